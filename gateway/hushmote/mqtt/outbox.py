"""Events and history that the broker has not acknowledged: whatever lies past two cursors."""

import math
import time
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from hushmote.mqtt.messages import Message, event_message, history_messages
from hushmote.series.reader import Reader
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store

_BATCH = 200
_STALE_S = 60


class Batch(NamedTuple):
    messages: list[Message]
    last: int  # the id that the cursor moves to, once the broker has every message
    more: bool  # may others be waiting?


def next_events(store: Store, prefix: str) -> tuple[Batch, list[Event]] | None:
    """With the events that are among the messages."""
    if not (events := store.events.after(store.cursors.events.get(), _BATCH)):
        return None
    base = store.cursors.id_base.get()
    messages = [event_message(prefix, base + at, event) for at, event in events if event.announce]
    messages += _switch_messages([event for _, event in events if event.kind == EventKind.SWITCH])
    announced = [event for _, event in events if event.announce]
    return Batch(messages, events[-1][0], len(events) == _BATCH), announced


def next_history(store: Store, prefix: str, last_chunk: float = math.inf) -> Batch | None:
    waiting = store.chunks.after(store.cursors.history.get(), _BATCH)
    if not (chunks := [each for each in waiting if each[0] <= last_chunk]):
        return None
    base, series_of = store.cursors.id_base.get(), cache(store.series.get)
    read = Reader(store).chunks([chunk for _, chunk in chunks])
    history = [(base + at, series_of(chunk.series), it) for (at, chunk), it in zip(chunks, read, strict=True)]
    return Batch(list(history_messages(prefix, history)), chunks[-1][0], len(chunks) == _BATCH)


def _switch_messages(events: list[Event]) -> Iterator[Message]:
    """A threshold's own messages. Those that an outage has held up go only if none has overtaken them."""
    last_ms = {event.details["topic"]: event.time_ms for event in events}
    for event in events:
        it = event.details
        if event.time_ms == last_ms[it["topic"]] or time.time() - event.time_ms / 1000 < _STALE_S:
            yield Message(str(it["topic"]), str(it["payload"]), bool(it["retain"]))
