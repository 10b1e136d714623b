"""Events and history that the broker has not acknowledged: whatever lies past two cursors."""

import math
from dataclasses import dataclass
from functools import cache

from hushmote.mqtt.messages import Message, event_message, history_messages
from hushmote.series.reader import Reader
from hushmote.store.bookmarks import EVENTS_CURSOR, HISTORY_CURSOR, ID_BASE
from hushmote.store.events import Event
from hushmote.store.store import Store

_BATCH = 200


@dataclass(frozen=True)
class Batch:
    messages: list[Message]
    cursors: dict[str, int]  # bookmarks to set once the broker has them all
    events: list[Event]  # that are among the messages
    more: bool  # may others be waiting?


def next_batch(store: Store, prefix: str, last_chunk: float = math.inf) -> Batch | None:
    events = store.events.after(store.bookmarks.get(EVENTS_CURSOR, 0), _BATCH)
    chunks = store.chunks.after(store.bookmarks.get(HISTORY_CURSOR, 0), _BATCH)
    chunks, base = [each for each in chunks if each[0] <= last_chunk], store.bookmarks.get(ID_BASE, 0)
    messages = [event_message(prefix, base + at, event) for at, event in events if event.announce]
    series_of, read = cache(store.series.get), Reader(store).chunks([chunk for _, chunk in chunks])
    history = [(base + at, series_of(chunk.series), it) for (at, chunk), it in zip(chunks, read, strict=True)]
    messages += history_messages(prefix, history)
    cursors = {
        name: rows[-1][0] for name, rows in ((EVENTS_CURSOR, events), (HISTORY_CURSOR, chunks)) if rows
    }
    announced = [event for _, event in events if event.announce]
    return Batch(messages, cursors, announced, _BATCH in (len(events), len(chunks))) if cursors else None
