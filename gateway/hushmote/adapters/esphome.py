"""ESPHome's MQTT client: a topic for each sensor, with its unit in what it tells Home Assistant."""

from collections.abc import Iterator
from dataclasses import replace

from hushmote.adapters.payloads import Received, Unreadable, availability, parse, reading_of
from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Observation, Reading

_MOST_DESCRIBED = 20_000
_LONGEST_TEXT = 300


class Esphome:
    # Descriptions come first, so that a retained value finds its unit.
    filters = ("homeassistant/sensor/+/+/config", "+/sensor/+/state", "+/binary_sensor/+/state", "+/status")

    def __init__(self) -> None:
        self._described: dict[str, Reading] = {}  # by state topic

    def read(self, message: Received) -> Iterator[Observation]:
        heard = not message.retained
        match message.topic.split("/"):
            case ["homeassistant", "sensor", _, _, "config"]:
                self._learn(parse(message.payload))
            case [device, "status"] if (available := availability(message.payload)) is not None:
                yield Observation(f"esphome:{device}", heard=heard and available, available=available)
            case [device, "sensor" | "binary_sensor" as component, channel, "state"]:
                try:
                    reading = reading_of(parse(message.payload))
                except Unreadable:  # text sensors share these topics
                    return
                if reading and (reading.kind is Kind.BINARY) == (component == "binary_sensor"):
                    reading = replace(self._described.get(message.topic, reading), value=reading.value)
                    yield Observation(f"esphome:{device}", "ESPHome", {channel: reading}, heard=heard)

    def _learn(self, description: object) -> None:
        if not isinstance(description, dict):
            return
        topic, unit, state_class = (
            str(description.get(short, description.get(long, "")))[:_LONGEST_TEXT]
            for short, long in (
                ("stat_t", "state_topic"),
                ("unit_of_meas", "unit_of_measurement"),
                ("stat_cla", "state_class"),
            )
        )
        if topic in self._described or len(self._described) < _MOST_DESCRIBED:
            kind = Kind.COUNTER if state_class == "total_increasing" else Kind.ANALOGUE
            self._described[topic] = Reading(None, unit, kind)
