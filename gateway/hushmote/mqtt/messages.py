"""Makes the MQTT messages for state changes, events and history."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import orjson

from hushmote.names import topic
from hushmote.series.samples import Samples
from hushmote.series.text import iso_bytes, json_values, shown_time_errors
from hushmote.state.present import DerivedValue, LiveValue, PresenceChange, StateChange
from hushmote.store.events import Event
from hushmote.store.series import Series
from hushmote.times import iso

_SAMPLE = b'{"time":"%b","value":%b},'

as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
_own_topic = lru_cache(1 << 16)(topic)  # for names that the owner gave
_iso = lru_cache(1)(iso)  # the news of one moment comes together


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool = False


def gateway_message(prefix: str, online: bool) -> Message:
    return Message(topic(prefix, "status"), "online" if online else "offline", True)


def change_message(prefix: str, change: StateChange) -> Message:
    if isinstance(change, LiveValue):
        node, channel, value, status, bound, unit, time_ms = change
        fields = {"value": value, "status": status, "bound": bound, "unit": unit, "time": _iso(time_ms)}
        return Message(_own_topic(prefix, "live", node, channel), orjson.dumps(fields).decode(), True)
    if isinstance(change, PresenceChange):
        return Message(topic(prefix, "node", change.node), change.presence.value, True)
    if isinstance(change, DerivedValue):
        return Message(_own_topic(prefix, change.kind, change.node, change.channel), change.as_json())
    # An empty retained message clears the topic.
    levels = ("live", change.node, change.channel) if change.channel else ("node", change.node)
    return Message(topic(prefix, *levels), "", True)


def event_message(prefix: str, event_id: int, event: Event) -> Message:
    fields = {"id": event_id, "kind": event.kind, "time": iso(event.time_ms), "message": event.message}
    fields |= {name: text for name, text in (("node", event.node), ("channel", event.channel)) if text}
    if event.end_ms is not None:
        fields["end"] = iso(event.end_ms)
    return Message(topic(prefix, "event", event.kind), as_json({**event.details, **fields}))


def answer_message(prefix: str, requester: str, fields: dict[str, object]) -> Message:
    return Message(topic(prefix, "answer", requester), as_json(fields))


def history_messages(prefix: str, chunks: Sequence[tuple[int, Series, Samples]]) -> Iterator[Message]:
    """For each chunk's id, series and samples. All their times are put into words in one go."""
    if not chunks:
        return
    joined = [
        np.concatenate([getattr(samples, column) for _, _, samples in chunks])
        for column in ("time_ms", "bound", "time_error_s")
    ]
    starts = list(accumulate((len(samples) for _, _, samples in chunks[:-1]), initial=0))
    times, (bounds, errors_s) = iso_bytes(joined[0]), (np.maximum.reduceat(it, starts) for it in joined[1:])
    heads = zip(starts, bounds.tolist(), shown_time_errors(errors_s).tolist(), strict=True)
    for (chunk_id, series, samples), (start, bound, error_s) in zip(chunks, heads, strict=True):
        cells = [b""] * (2 * len(samples))
        cells[::2], cells[1::2] = times[start : start + len(samples)], json_values(samples.value, series.kind)
        fields = {
            "id": chunk_id,
            "node": series.node,
            "channel": series.channel,
            "unit": series.unit,
            "bound": bound,
            "time_error_s": error_s,  # null if infinite
            "samples": orjson.Fragment(b"[%b]" % (_SAMPLE * len(samples) % tuple(cells))[:-1]),
        }
        yield Message(
            _own_topic(prefix, "history", series.node, series.channel), orjson.dumps(fields).decode()
        )
