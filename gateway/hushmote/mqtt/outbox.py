"""Events and history that the broker has not acknowledged: whatever lies past two cursors."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from hushmote.mqtt.messages import Message, event_message, history_messages
from hushmote.series.reader import Reader
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store

_BATCH = 200
_STALE_S = 60


@dataclass(frozen=True)
class Batch:
    messages: list[Message]
    last_event: int  # the ids that the cursors move to, or 0
    last_chunk: int
    events: list[Event]  # that are among the messages
    more: bool  # may others be waiting?

    def acknowledge(self, store: Store) -> None:
        """Moves the cursors on, once the broker has every message."""
        for cursor, last in (
            (store.cursors.events, self.last_event),
            (store.cursors.history, self.last_chunk),
        ):
            if last:
                cursor.set(last)
        store.commit()


def next_batch(store: Store, prefix: str, last_chunk: float = math.inf) -> Batch | None:
    events = store.events.after(store.cursors.events.get(), _BATCH)
    chunks = store.chunks.after(store.cursors.history.get(), _BATCH)
    chunks, base = [each for each in chunks if each[0] <= last_chunk], store.cursors.id_base.get()
    messages = [event_message(prefix, base + at, event) for at, event in events if event.announce]
    messages += _switch_messages([event for _, event in events if event.kind == EventKind.SWITCH])
    series_of, read = cache(store.series.get), Reader(store).chunks([chunk for _, chunk in chunks])
    history = [(base + at, series_of(chunk.series), it) for (at, chunk), it in zip(chunks, read, strict=True)]
    messages += history_messages(prefix, history)
    ends = [rows[-1][0] if rows else 0 for rows in (events, chunks)]
    announced = [event for _, event in events if event.announce]
    more = _BATCH in (len(events), len(chunks))
    return Batch(messages, ends[0], ends[1], announced, more) if any(ends) else None


def _switch_messages(events: list[Event]) -> Iterator[Message]:
    """A threshold's own messages. Those that an outage has held up go only if none has overtaken them."""
    last_ms = {event.details["topic"]: event.time_ms for event in events}
    for event in events:
        it = event.details
        if event.time_ms == last_ms[it["topic"]] or time.time() - event.time_ms / 1000 < _STALE_S:
            yield Message(str(it["topic"]), str(it["payload"]), bool(it["retain"]))
