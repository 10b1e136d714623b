"""The record of one device, adopted or not. Its text comes from anyone in range, so it is checked."""

import json
import math
import re
from dataclasses import astuple, dataclass, field
from typing import Self

from hushmote.config.devices import OVER_MQTT, split_id
from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Observation, Reading
from hushmote.names import MAX_NAME_LENGTH, composed, name_problem
from hushmote.state.presence import Liveness
from hushmote.state.present import Presence
from hushmote.store.devices import DeviceRow

MAX_CHANNELS = 64

LARGEST = 1e30  # beyond this a value stands for a failure, as 3.4e38 does, and sums of it would overflow
_ECHO_MS = 1000  # the same value again so soon is one message that came two ways, unless it is a button's
_MEASURING_TIMEOUT_S = 3 * 3600  # Zigbee thermometers report about hourly when nothing changes
_SWITCHING_TIMEOUT_S = 25 * 3600  # door and leak sensors may check in only daily
_ASIDES = ("battery_low", "tamper")  # states that a thermometer may have too
_MISSED = 3  # of its longest intervals
_SHORTEST_MS = 900_000
_STREAK = 4  # intervals alike, which show a timer at work
_ESTABLISHED_MS = 3_600_000
_WATCHED_MS = 86_400_000  # or else it must be heard for so long, since it may report only on change
_HALF_LIFE_MS = 7 * 86_400_000  # of the longest interval, so that one outage does not dull it for ever


@dataclass(slots=True)
class Rhythm:
    longest_ms: int = 0
    latest_ms: int = 0
    streak: int = 0
    watched_ms: int = 0

    @property
    def allowance_ms(self) -> int | None:
        """None until it is known."""
        is_known = self.streak >= _STREAK or self.watched_ms >= _WATCHED_MS
        return max(_MISSED * self.longest_ms, _SHORTEST_MS) if is_known else None

    @property
    def is_established(self) -> bool:
        """Until then it may be a burst, as from a sensor that has just been paired."""
        return self.watched_ms >= _ESTABLISHED_MS

    def take(self, interval_ms: int, is_change: bool = False) -> None:
        """`is_change` is for a state's, which comes when it happens and so says nothing of a timer."""
        if interval_ms < _ECHO_MS or is_change:
            return
        faded_ms = round(self.longest_ms * 0.5 ** (interval_ms / _HALF_LIFE_MS))
        self.longest_ms = max(faded_ms, min(interval_ms, self.allowance_ms or interval_ms))
        if self.streak < _STREAK:
            self.streak = self.streak + 1 if abs(interval_ms - self.latest_ms) <= interval_ms // 10 else 1
        self.latest_ms, self.watched_ms = interval_ms, min(self.watched_ms + interval_ms, _WATCHED_MS)


@dataclass(slots=True)
class Latest:
    """A channel's newest value, under the device's own name for it."""

    unit: str
    kind: Kind
    value: float | None = None
    time_ms: int = 0
    confirmed_ms: int | None = None  # None while the device may have replaced the value without our knowing
    stamped_here: bool = False  # by this run's clock, which may yet jump
    quiet_since_ms: int | None = None  # its last report, or when the gateway last began to listen
    rhythm: Rhythm = field(default_factory=Rhythm)
    previous: float | None = None  # the last other value that was not a failed reading


@dataclass
class DiscoveredDevice(Liveness):
    """Its presence, deadline and count of samples change only while it is adopted."""

    id: str
    name: str = ""
    model: str = ""
    problem: str = ""
    channels: dict[str, Latest] = field(default_factory=dict)
    heard_ms: int | None = None
    samples: int = 0
    available: bool | None = None  # these two last only while we keep listening
    in_touch: bool = False
    stamped_here: bool = False

    @classmethod
    def from_row(cls, row: DeviceRow) -> Self:
        channels = {
            name: Latest(unit, Kind(kind), value, time_ms, None, False, quiet_since_ms, Rhythm(*rhythm))
            for name, (unit, kind, value, time_ms, quiet_since_ms, *rhythm) in json.loads(
                row.channels
            ).items()
        }
        words = row.id, row.name, row.model, row.problem
        return cls(
            *words,
            channels,
            row.heard_ms,
            row.samples,
            presence=Presence(row.presence),
            deadline_ms=row.deadline_ms,
        )

    def row(self) -> DeviceRow:
        channels = {
            name: [it.unit, it.kind, it.value, it.time_ms, it.quiet_since_ms, *astuple(it.rhythm)]
            for name, it in self.channels.items()
        }
        words = self.id, self.name, self.model, self.problem, json.dumps(channels)
        return DeviceRow(*words, self.heard_ms, self.presence, self.deadline_ms, self.samples)

    @property
    def usual_timeout_s(self) -> int:
        kinds = {each.kind for name, each in self.channels.items() if name not in _ASIDES}
        measures = Kind.ANALOGUE in kinds and not kinds & {Kind.BINARY, Kind.STATE}
        return _MEASURING_TIMEOUT_S if measures else _SWITCHING_TIMEOUT_S

    def outline(self) -> object:
        """Changes when someone who is watching the list would want to know at once."""
        states = [
            each.value == 1 if each.kind is Kind.BINARY else each.value is None
            for each in self.channels.values()
        ]
        return self.name, self.model, self.problem, self.presence, self.heard_ms is None, states

    def take(self, observation: Observation, now_ms: int) -> dict[str, bool]:
        """Gives the channels whose values the device stands by, and whether each is a new sample."""
        time_ms = now_ms - observation.age_ms
        self.name = _printable(composed(observation.name), MAX_NAME_LENGTH) or self.name
        self.model = _printable(observation.model, MAX_NAME_LENGTH) or self.model
        if observation.problem or (observation.heard and observation.readings):
            self.problem = _printable(observation.problem, 300)
        if observation.available is not None:
            self.available = observation.available
        if observation.heard:
            self.heard_ms, self.in_touch, self.stamped_here = time_ms, True, True
            self.available = self.available or observation.available
        elif observation.age_ms:
            self.heard_ms = max(time_ms, self.heard_ms or time_ms)

        confirmed = {}
        for spelled, reading in observation.readings.items():
            name = composed(spelled)
            if (latest := self._channel(name, reading)) and reading.value is not None:
                value = float(reading.value) if abs(reading.value) < LARGEST else math.nan
                changed = value != latest.value
                if observation.heard:
                    echo = reading.kind is not Kind.STATE and abs(time_ms - latest.time_ms) < _ECHO_MS
                    confirmed[name] = changed or not (reading.cached or (echo and latest.confirmed_ms))
                    if latest.quiet_since_ms is not None and reading.kind is not Kind.STATE:
                        is_change = changed and reading.kind is Kind.BINARY
                        latest.rhythm.take(now_ms - latest.quiet_since_ms, is_change)
                    latest.confirmed_ms = latest.quiet_since_ms = now_ms
                elif latest.confirmed_ms is not None:
                    continue  # what we heard ourselves is newer than any cache
                if changed and latest.value is not None and not math.isnan(latest.value):
                    latest.previous = latest.value
                if changed or confirmed.get(name):
                    latest.value, latest.time_ms, latest.stamped_here = value, time_ms, True
        return confirmed

    def doubt(self) -> None:
        self.in_touch = False
        for latest in self.channels.values():
            latest.confirmed_ms = None

    def shift(self, by_ms: int, restamp: bool) -> None:
        """Follows a jump of the gateway's clock. With `restamp`, it had been wrong until now."""
        self.deadline_ms += by_ms
        self.stamped_here &= restamp
        if self.stamped_here and self.heard_ms is not None:
            self.heard_ms += by_ms
        for latest in self.channels.values():
            if latest.confirmed_ms is not None:
                latest.confirmed_ms += by_ms
            if latest.quiet_since_ms is not None:
                latest.quiet_since_ms += by_ms
            latest.stamped_here &= restamp
            if latest.stamped_here:
                latest.time_ms += by_ms

    def _channel(self, name: str, reading: Reading) -> Latest | None:
        latest, unit = self.channels.get(name), _printable(reading.unit, 20)
        if latest and latest.kind is reading.kind and unit in ("", latest.unit):
            return latest
        if not latest and len(self.channels) >= MAX_CHANNELS:
            self.problem = f"it has more than the limit of {MAX_CHANNELS} channels, and the rest are left out"
        elif latest or not name_problem(name):
            self.channels[name] = Latest(unit, reading.kind, rhythm=latest.rhythm if latest else Rhythm())
        return self.channels.get(name)


def _printable(text: str, longest: int) -> str:
    text = text[:longest]
    return (
        text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text).strip()
    )


def suggested_name(discovered: DiscoveredDevice) -> str:
    kind, _, address = discovered.id.partition(":")
    address = split_id(address)[1] or address
    own = address if kind in OVER_MQTT else f"{kind}-{address.replace(':', '')[-6:].lower()}"
    return (re.sub(r"[/+#]+", "-", discovered.name or composed(own)).strip("- ") or kind)[
        : MAX_NAME_LENGTH - 5
    ]
