"""Takes all that the outbox holds, as a broker that acknowledges every message would."""

import math

from hushmote.mqtt.outbox import next_events, next_history


def drain_events(store):
    messages = []
    while found := next_events(store, "hushmote"):
        messages += found[0].messages
        store.cursors.events.set(found[0].last)
    store.commit()
    return messages


def drain_history(store, last_chunk=math.inf):
    messages = []
    while batch := next_history(store, "hushmote", last_chunk):
        messages += batch.messages
        store.cursors.history.set(batch.last)
    store.commit()
    return messages
