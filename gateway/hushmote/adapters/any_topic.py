"""Any topic with a number or JSON in it. One is a device, unless the owner adopts several with a wildcard."""

from collections.abc import Iterator, Sequence

from paho.mqtt.matcher import MQTTMatcher

from hushmote.adapters.payloads import Received, Unreadable, availability, leaves, parse, reading_of
from hushmote.ingest.devices.observation import Observation, Reading


class AnyTopic:
    def __init__(self, listed: Sequence[str], adopted: Sequence[tuple[str, str]]) -> None:
        """`listed` are filters to look under. `adopted` has each device's filter and availability topic."""
        self._listed, self._adopted = MQTTMatcher(), MQTTMatcher()  # type: ignore[no-untyped-call]
        self._vouched: dict[str, list[str]] = {}
        for each in listed:
            self._listed[each] = each
        for each, topic in adopted:
            self._adopted[each] = each
            if topic:
                self._vouched.setdefault(topic, []).append(each)
        self.filters = [*listed, *(each for each, _ in adopted), *self._vouched]

    def read(self, message: Received) -> Iterator[Observation]:
        if message.topic in self._vouched:
            available = availability(message.payload)
            for each in self._vouched[message.topic]:
                heard = bool(available) and not message.retained
                yield Observation(f"mqtt:{each}", heard=heard, available=available)
        elif message.payload:  # an empty one only clears what the broker has retained
            adopted = list(self._adopted.iter_match(message.topic))  # type: ignore[no-untyped-call]
            for each in adopted:
                yield _observation(each, message)
            listed = not adopted and any(self._listed.iter_match(message.topic))  # type: ignore[no-untyped-call]
            if listed and (observation := _observation(message.topic, message)).readings:
                yield observation


def _observation(topic_filter: str, message: Received) -> Observation:
    try:
        readings = _readings(topic_filter, message)
    except Unreadable as problem:
        return Observation(f"mqtt:{topic_filter}", problem=str(problem), heard=False)
    if not readings and topic_filter == message.topic:
        return Observation(f"mqtt:{topic_filter}", problem="its message has no number in it", heard=False)
    return Observation(f"mqtt:{topic_filter}", "", readings, heard=not message.retained)


def _readings(topic_filter: str, message: Received) -> dict[str, Reading]:
    """A channel is named by the levels that wildcards stood for, and then by its keys in the JSON."""
    levels, wanted = message.topic.split("/"), topic_filter.split("/")
    start = [level for at, level in enumerate(levels) if wanted[min(at, len(wanted) - 1)] in ("+", "#")]
    return {
        "_".join([*start, *path]) or levels[-1] or "value": reading
        for path, value in leaves(parse(message.payload))
        if (reading := reading_of(value))
    }
