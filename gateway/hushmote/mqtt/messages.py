"""What is published for each kind of news, event and history."""

import json
import math
from functools import lru_cache
from typing import NamedTuple

import orjson

from hushmote.analyses.seam import DerivedValue
from hushmote.mqtt.topics import topic
from hushmote.nodes.live import LiveValue
from hushmote.nodes.liveness import NodePresence
from hushmote.pipeline.pipeline import News
from hushmote.series.samples import Samples
from hushmote.series.text import iso_times, shown_values
from hushmote.store.events import Event
from hushmote.store.series import Series
from hushmote.times import iso

_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
_live_topic = lru_cache(1 << 16)(topic)
_iso = lru_cache(1)(iso)  # the news of one moment comes together


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool = False


def gateway_message(prefix: str, online: bool) -> Message:
    return Message(topic(prefix, "status"), "online" if online else "offline", True)


def news_message(prefix: str, news: News) -> Message:
    if isinstance(news, LiveValue):
        node, channel, value, status, bound, unit, time_ms = news
        fields = {"value": value, "status": status, "bound": bound, "unit": unit, "time": _iso(time_ms)}
        return Message(_live_topic(prefix, "live", node, channel), orjson.dumps(fields).decode(), True)
    if isinstance(news, NodePresence):
        return Message(topic(prefix, "node", news.node), news.presence.value, True)
    if isinstance(news, DerivedValue):
        return Message(topic(prefix, news.kind, news.node, news.channel), _json(news.fields))
    # An empty retained message clears the topic.
    levels = ("live", news.node, news.channel) if news.channel else ("node", news.node)
    return Message(topic(prefix, *levels), "", True)


def event_message(prefix: str, event_id: int, event: Event) -> Message:
    fields = {"id": event_id, "kind": event.kind, "time": iso(event.time_ms), "message": event.message}
    fields |= {name: text for name, text in (("node", event.node), ("channel", event.channel)) if text}
    if event.end_ms is not None:
        fields["end"] = iso(event.end_ms)
    return Message(topic(prefix, "event", event.kind), _json({**event.details, **fields}))


def answer_message(prefix: str, requester: str, fields: dict[str, object]) -> Message:
    return Message(topic(prefix, "answer", requester), _json(fields))


def history_message(prefix: str, chunk_id: int, series: Series, samples: Samples) -> Message:
    time_error_s = float(samples.time_error_s.max())
    rows = zip(iso_times(samples.time_ms), shown_values(samples.value, series.kind), strict=True)
    fields = {
        "id": chunk_id,
        "node": series.node,
        "channel": series.channel,
        "unit": series.unit,
        "bound": float(samples.bound.max()),
        "time_error_s": math.ceil(time_error_s * 10) / 10 if math.isfinite(time_error_s) else None,
        "samples": [{"time": time, "value": value} for time, value in rows],
    }
    return Message(topic(prefix, "history", series.node, series.channel), orjson.dumps(fields).decode())
