"""Any topic with a number or JSON in it. One is a device, unless the owner adopts several with a wildcard.

JSON in the form of Shelly, a LoRaWAN server or rtl_433 is read by its own rules, whatever its topic.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from paho.mqtt.matcher import MQTTMatcher

from hushmote.adapters import lorawan, shelly
from hushmote.adapters.payloads import (
    Received,
    Report,
    Unreadable,
    availability,
    leaves,
    measurement,
    parse,
    reading_of,
    sender_id,
)
from hushmote.config.devices import split_id
from hushmote.ingest.devices.observation import Observation

_SENDER_KEY = re.compile(r"(dev|device|sensor|node|station|tag)_?(id|eui)|mac(_?address)?|id", re.IGNORECASE)
_MAC = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}", re.IGNORECASE)
_RTL_433_IDENTITY = ("model", "subtype", "channel", "id")


class AnyTopic:
    def __init__(self, listed: Sequence[str], adopted: Sequence[tuple[str, str]]) -> None:
        """`listed` are filters to look under. `adopted` has each device's address and availability topic."""
        self._listed, self._adopted = MQTTMatcher(), MQTTMatcher()  # type: ignore[no-untyped-call]
        self._whole = {address for address, _ in adopted}
        self._availability: dict[str, list[str]] = {}  # the addresses that each topic speaks for
        filters = [split_id(address)[0] for address, _ in adopted]
        for each in listed:
            self._listed[each] = each
        for each, (address, topic) in zip(filters, adopted, strict=True):
            self._adopted[each] = each
            if topic:
                self._availability.setdefault(topic, []).append(address)
        self.filters = [*listed, *filters, *self._availability]

    def read(self, message: Received) -> Iterator[Observation]:
        if message.topic in self._availability:
            available = availability(message.payload)
            for each in self._availability[message.topic]:
                heard = bool(available) and not message.retained
                yield Observation(f"mqtt:{each}", heard=heard, available=available)
        elif message.payload:  # an empty one only clears what the broker has retained
            adopted = list(self._adopted.iter_match(message.topic))  # type: ignore[no-untyped-call]
            for each in adopted:
                observation = _observation(each, message)
                if each in self._whole or split_id(observation.device_id)[1]:
                    yield observation
            if not adopted and any(self._listed.iter_match(message.topic)):  # type: ignore[no-untyped-call]
                observation = _observation(message.topic, message)
                if observation.readings or (observation.model and observation.problem):
                    yield observation


def _observation(topic_filter: str, message: Received) -> Observation:
    device_id = f"mqtt:{topic_filter}"
    try:
        content = parse(message.payload)
        report = shelly.report(message.topic, content) or lorawan.report(content) or _rtl_433(content)
        report = report or _plain(topic_filter, message.topic, content)
    except Unreadable as problem:
        return Observation(device_id, problem=str(problem), heard=False)
    if not (report.readings or report.model) and topic_filter == message.topic:
        return Observation(device_id, problem="its message has no number in it", heard=False)
    is_shared = report.sender and (report.is_relayed or not _names(topic_filter, report.sender))
    return Observation(
        sender_id(device_id, report.sender) if is_shared else device_id,
        report.model,
        report.readings,
        report.problem,
        sent_ms=report.sent_ms,
        heard=report.heard and not message.retained,
        name=report.name,
        is_relayed=report.is_relayed,
    )


def _names(topic: str, sender: str) -> bool:
    """Whether a level of the topic is this sender's id, with or without its colons."""
    return sender.replace(":", "").lower() in topic.replace(":", "").lower().split("/")


def _rtl_433(content: Any) -> Report | None:
    """An event has the time of its reception, the sensor's model, and the id or channel that it sends."""
    if not isinstance(content, dict) or not isinstance(model := content.get("model"), str):
        return None
    is_event = "time" in content or "protocol" in content or "mic" in content
    if not is_event or not ("id" in content or "channel" in content):
        return None
    readings = {
        name: reading
        for path, value in leaves(content)
        if path[0] not in _RTL_433_IDENTITY and (reading := measurement(name := "_".join(path), value))
    }
    sender = "/".join(_text(content[key]) for key in _RTL_433_IDENTITY if key in content)
    return Report(readings, model, sender, is_relayed=True)


def _plain(topic_filter: str, topic: str, content: Any) -> Report:
    """A channel is named by the levels that wildcards stood for, and then by its keys in the JSON."""
    levels, wanted = topic.split("/"), topic_filter.split("/")
    start = [level for at, level in enumerate(levels) if wanted[min(at, len(wanted) - 1)] in ("+", "#")]
    key, sender = _sender_of(content) if isinstance(content, dict) else ("", "")
    unit = "" if isinstance(content, dict | list) else shelly.topic_unit(topic)
    readings = {
        "_".join([*start, *path]) or levels[-1] or "value": replace(reading, unit=unit) if unit else reading
        for path, value in leaves(content)
        if not (sender and path == (key,)) and (reading := reading_of(value, path[-1] if path else ""))
    }
    return Report(readings, sender="" if not sender or _names(topic, sender) else sender)


def _sender_of(content: dict[str, Any]) -> tuple[str, str]:
    """The key of the sender's id, and the id. A plain `id` may count messages, so only a MAC counts."""
    for key in filter(_SENDER_KEY.fullmatch, content):
        if isinstance(value := content[key], str | float) and (
            key.lower() != "id" or _MAC.fullmatch(str(value))
        ):
            return key, _text(value)
    return "", ""


def _text(value: Any) -> str:
    return f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
