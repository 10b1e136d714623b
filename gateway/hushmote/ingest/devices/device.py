"""An adopted device as subscribers see it: whether it is there, and what its channels read."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from hushmote.alerts.monitor import Monitor
from hushmote.alerts.timer import Zone, zones
from hushmote.config.calibration import correction_at
from hushmote.config.settings import DeviceChannel, DeviceConfig, Kind
from hushmote.config.thresholds import Threshold
from hushmote.ingest.devices.discovered import LARGEST, DiscoveredDevice, Latest
from hushmote.ingest.devices.observation import Observation
from hushmote.ingest.devices.recorder import Recorder
from hushmote.series.samples import NO_READING, OFFLINE, UNHEARD
from hushmote.series.text import shown
from hushmote.state.battery import is_bare_battery, is_percentage, judge_battery, reported_low
from hushmote.state.presence import BRIEF_ABSENCE_MS, PresenceMachine
from hushmote.state.present import LiveValue, Origin, Presence, PresenceChange, Source, SourceChange
from hushmote.store import alerts
from hushmote.store.devices import Recent
from hushmote.store.events import Event, EventKind
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import duration
from hushmote.units import conversion, convert

STATES = (Kind.BINARY, Kind.STATE)  # these hold until they change, and a device may not repeat them

# In each beat of half a second, a channel stores this many samples. After that, only the last counts.
_MOST_IN_A_BEAT = 25
_TOLD_AT_ONCE = 2  # enough for a pulse. A later value waits for the end of the beat
_LAPSE_MS = 25 * 3_600_000  # for a measurement whose rhythm is not known, and that no threshold watches


@dataclass(slots=True)
class _Channel:
    latest: Latest
    declared: DeviceChannel
    unsaved: list[tuple[int, float]] = field(default_factory=list)
    last_stored: float | None = None  # None since a gap
    series: Series | None = None
    was_live: bool = False  # when the gateway lost touch

    @property
    def kind(self) -> Kind:
        return self.declared.kind or self.latest.kind

    @property
    def unit(self) -> str:
        """The declared one, unless the device states one that cannot be converted to it."""
        declared, stated = self.declared.unit, self.latest.unit
        return declared if declared and (not stated or conversion(stated, declared)) else stated

    @property
    def value(self) -> float | None:
        """The latest, in its unit."""
        value, stated = self.latest.value, self.latest.unit
        return convert(value, stated, self.unit) if stated and value is not None else value


class Device:
    def __init__(
        self,
        store: Store,
        recorder: Recorder,
        monitor: Monitor,
        config: DeviceConfig,
        discovered: DiscoveredDevice,
    ) -> None:
        self._monitor = monitor
        self._store = store
        self._recorder = recorder
        self.config = config
        self.discovered = self.liveness = discovered
        self._machine = PresenceMachine(config.name, discovered, store, monitor)
        self._state: Source | None = None
        self._channels: dict[str, _Channel] = {}  # by the device's own names
        self._published: dict[str, SourceChange] = {}  # by channel, and "" for its presence

    def start(self, now_ms: int, in_doubt: bool) -> None:
        """Carries on from the store. A device is not blamed for silence while the gateway was away."""
        seen = self.discovered
        if seen.presence is Presence.WAITING:
            seen.deadline_ms = now_ms + self._timeout_ms()
        if seen.in_touch and seen.heard_ms is not None:
            if now_ms < seen.heard_ms + self._timeout_ms() and not self._declared_gone():
                self._heard(seen.heard_ms, now_ms)
            return
        if seen.presence is Presence.ONLINE:  # a brief restart costs a measurement a sample at most
            for channel in self._all_channels():
                if in_doubt or channel.kind in STATES:
                    self._end_where_listening_stopped(channel)
        if in_doubt:
            self._doubt(now_ms)
            self.regain_touch(now_ms, is_brief=False)

    def configure(self, config: DeviceConfig) -> None:
        if config.channels != self.config.channels:
            self._channels.clear()
            self.forget_published()
        before_ms, self.config = self._timeout_ms(), config
        self.discovered.deadline_ms += self._timeout_ms() - before_ms

    def rename(self, name: str) -> list[SourceChange]:
        """Gives what had been published under the old name."""
        published, self.config = list(self.published()), replace(self.config, name=name)
        self._machine = PresenceMachine(name, self.discovered, self._store, self._monitor)
        self._state = None
        self._published.clear()
        return published

    def forget_series(self) -> None:
        for channel in self._channels.values():
            channel.series = channel.last_stored = None

    def observe(
        self, observation: Observation, confirmed: Mapping[str, bool], now_ms: int
    ) -> Iterator[SourceChange]:
        """`confirmed` is what `DiscoveredDevice.take` gave for the observation."""
        if observation.available is False and self._declared_gone():
            self._go_offline(now_ms, "its hub or broker says so")
        elif observation.heard:
            self._heard(now_ms - observation.age_ms, now_ms)
        for source, is_new in confirmed.items():
            if channel := self._channel(source):
                self._take(channel, is_new, now_ms - observation.age_ms)
                self._judge(channel, now_ms - observation.age_ms, now_ms)
        if observation.readings and not observation.heard:
            self._judge_stale_flags(now_ms)
        yield from self.refresh(now_ms)

    def keep_overtaken(self, observation: Observation, now_ms: int) -> None:
        """Stores a message that a later one has overtaken, as history alone."""
        for source, reading in observation.readings.items():
            channel = self._channel(source) if source in self.discovered.channels else None
            if channel and reading.value is not None and len(channel.unsaved) < _MOST_IN_A_BEAT:
                value = convert(reading.value, reading.unit or channel.unit, channel.unit)
                if value is not None and abs(value) < LARGEST:
                    channel.unsaved.insert(0, (now_ms - observation.age_ms, value))

    def lose_touch(self, now_ms: int) -> None:
        """Messages may have been missed, and a device sends none of them again."""
        self._monitor.pause(now_ms, self.config.name)
        for channel in self._all_channels():
            channel.was_live = channel.latest.confirmed_ms is not None
        if self.discovered.presence is Presence.ONLINE:
            self.end_series(UNHEARD, now_ms)
        self._doubt(now_ms)

    def regain_touch(self, now_ms: int, is_brief: bool) -> None:
        """After a brief loss, a threshold's duration runs on from the latest value."""
        for channel in self._known_channels():
            if is_brief and channel.was_live:
                self._judge(channel, now_ms, now_ms)
            elif not is_brief and self.discovered.presence in (Presence.ONLINE, Presence.STALE):
                channel.latest.quiet_since_ms = now_ms
            channel.was_live = False
        self._judge_stale_flags(now_ms)

    def judge_present(self, now_ms: int) -> None:
        """For a new threshold, since a wet leak sensor may not speak again for a day."""
        for channel in self._all_channels():
            if channel.latest.confirmed_ms is not None:
                self._judge(channel, now_ms, now_ms)
        self._judge_stale_flags(now_ms)

    def units(self) -> dict[str, str]:
        return {channel.declared.name: channel.unit for channel in self._known_channels()}

    def end_series(self, cause: str, now_ms: int) -> None:
        for channel in self._all_channels():
            channel.last_stored = None
            if self._has_series(channel):
                self._recorder.add_gap(self._series(channel), cause, now_ms + 1)

    def take_unsaved(self) -> list[Recent]:
        samples = []
        for channel in self._channels.values():
            if channel.unsaved:
                series = self._series(channel)
                samples += [Recent(series, *sample) for sample in channel.unsaved]
                channel.unsaved.clear()
        self.discovered.samples += len(samples)
        return samples

    def check(self, now_ms: int, is_listening: bool) -> int | None:
        """Applies the time-outs. Gives the next time at which one may apply."""
        seen = self.discovered
        if seen.presence is Presence.OFFLINE:
            return None
        # A broker may retain "online" for a device that died while it was down. So it revives nobody.
        vouched = seen.available and seen.presence is Presence.ONLINE and self.config.trust_availability
        due_ms = seen.deadline_ms
        if vouched and not self.config.timeout_s:
            seen.deadline_ms, due_ms = now_ms + self._timeout_ms(), now_ms + self._timeout_ms() // 2
        elif seen.is_overdue(now_ms):
            silence = f"for {duration(max(now_ms - (seen.heard_ms or 0), 0) / 1000)}"
            self._go_offline(
                now_ms, f"it has not been heard {silence if seen.heard_ms else 'since it was adopted'}"
            )
            return None
        lapses_ms = (
            self._check_channel(channel, now_ms) for channel in self._known_channels() if is_listening
        )
        return min([due_ms, *filter(None, lapses_ms)])

    def refresh(self, now_ms: int) -> Iterator[SourceChange]:
        """What has changed since it was last told."""
        self._state = None
        presence = PresenceChange(self.config.name, self.discovered.presence)
        if self._published.get("") != presence:
            self._published[""] = presence
            yield presence
        for channel in self._all_channels():
            if len(channel.unsaved) <= _TOLD_AT_ONCE:
                value, before = self._live_value(channel, now_ms), self._published.get(channel.declared.name)
                # The same state at a new time is news too, such as a second press of a button.
                compared = slice(None if channel.kind is Kind.STATE and value.status == "live" else -1)
                if not before or before[compared] != value[compared]:
                    self._published[value.channel] = value
                    yield value

    def state(self, now_ms: int, afresh: bool = False) -> Source:
        """With the values that were last published, or `afresh` where none are being published."""
        if afresh or not self._state:
            seen = self.discovered
            told = (
                (self._live_value(it, now_ms) for it in self._all_channels())
                if afresh
                else self._published.values()
            )
            values = {each.channel: each for each in told if isinstance(each, LiveValue)}
            self._state = Source(self.config.name, Origin.DEVICE, seen.presence, seen.heard_ms, values)
        return self._state

    def published(self) -> list[SourceChange]:
        return list(self._published.values())

    def forget_published(self) -> None:
        self._published.clear()

    def _take(self, channel: _Channel, is_new: bool, time_ms: int) -> None:
        value, last = channel.value, channel.last_stored
        assert value is not None
        if math.isnan(value):
            is_new = last is None or not math.isnan(last)  # one marks the whole gap
        elif channel.kind in STATES:
            # A state holds until it changes, so a device that is there vouches for it.
            is_new |= value != last
        if is_new:
            channel.unsaved[_MOST_IN_A_BEAT - 1 :] = [(time_ms, value)]
            channel.last_stored = value

    def _check_channel(self, channel: _Channel, now_ms: int) -> int | None:
        """One channel may stop while the device goes on. Gives the time at which it will count as stopped."""
        latest, name = channel.latest, channel.declared.name
        rhythm_ms, is_watched = latest.rhythm.allowance_ms, self._monitor.watches(self.config.name, name)
        if latest.quiet_since_ms is None or not (rhythm_ms or channel.kind is Kind.ANALOGUE):
            return None
        allowance_ms = rhythm_ms or (self._timeout_ms() if is_watched else max(_LAPSE_MS, self._timeout_ms()))
        if not latest.rhythm.is_established and (self.discovered.heard_ms or 0) <= latest.quiet_since_ms:
            allowance_ms = max(allowance_ms, self._timeout_ms())  # the whole device is quiet
        lapse_ms = latest.quiet_since_ms + max(allowance_ms, (self.config.timeout_s or 0) * 1000)
        if now_ms < lapse_ms:
            return lapse_ms
        if latest.confirmed_ms is not None and rhythm_ms and channel.last_stored is not None:
            self._recorder.add_gap(self._series(channel), NO_READING, now_ms)
            channel.last_stored = None
        latest.confirmed_ms = None
        if rhythm_ms or is_watched:
            what = f"has not been reported for {duration((now_ms - latest.quiet_since_ms) / 1000)}"
            self._raise_fault(name, what, now_ms, latest.quiet_since_ms)
            self._monitor.pause(now_ms, self.config.name, name)
        return None

    def _judge(self, channel: _Channel, time_ms: int, now_ms: int) -> None:
        value, names = self._calibrated(channel), (self.config.name, channel.declared.name)
        if math.isnan(value):
            self._raise_fault(names[1], "has no reading", now_ms, now_ms)
        elif (subject := alerts.Subject(alerts.FAULT, *names)) in self._monitor.engine.in_force:
            self._store.events.add(
                Event(EventKind.RECOVERED, now_ms, f"{' '.join(names)} is live again", *names)
            )
            self._monitor.engine.end(subject, now_ms)
        with self._monitor.channel(*names, channel.unit) as excursions:
            for each in excursions:
                each.take_value(value, channel.kind, time_ms, now_ms)
        if low := reported_low(names[1], channel.unit, channel.kind) or self._low_of_bare_battery(channel):
            judge_battery(self._monitor.engine, self._store.events, names[0], low, value, now_ms)

    def _low_of_bare_battery(self, channel: _Channel) -> Threshold | None:
        """One with no unit is judged if its readings show a percentage, and then until it has recovered."""
        name, latest = channel.declared.name, channel.latest
        if channel.unit or not is_bare_battery(name):
            return None
        is_low = alerts.Subject(alerts.BATTERY, self.config.name, name) in self._monitor.engine.in_force
        is_level = is_low or is_percentage(latest.previous, latest.value)
        return reported_low(name, "%", channel.kind) if is_level else None

    def _judge_stale_flags(self, now_ms: int) -> None:
        """A wet probe or an open door will not say so again, so the last word on it counts, even if retained.

        That word may be out of date. So it can raise an alert or pause a count, but never ends an alert.
        """
        for channel in self._all_channels() if self.discovered.presence is not Presence.OFFLINE else ():
            if channel.kind is Kind.BINARY and channel.latest.confirmed_ms is None:
                value = self._calibrated(channel)
                with self._monitor.channel(self.config.name, channel.declared.name, channel.unit) as found:
                    for each in found:
                        if zones(each.threshold, value) == Zone.PAST:
                            each.take_value(value, channel.kind, now_ms, now_ms)
                        else:
                            each.pause(now_ms)

    def _doubt(self, now_ms: int) -> None:
        seen = self.discovered
        seen.doubt()
        seen.available, seen.deadline_ms = None, now_ms + self._timeout_ms()
        if seen.presence is Presence.ONLINE:
            seen.presence = Presence.STALE

    def _end_where_listening_stopped(self, channel: _Channel) -> None:
        """In the last run. A gap dated now would show the value as holding through the whole absence."""
        if self._has_series(channel):
            series, alive_ms = self._series(channel), self._store.last_run.alive_ms.get()
            last_ms = self._recorder.last_sample_ms(series)
            stopped_ms = last_ms if alive_ms < last_ms < alive_ms + BRIEF_ABSENCE_MS else alive_ms
            self._recorder.add_gap(series, UNHEARD, stopped_ms + 1)

    def _has_series(self, channel: _Channel) -> bool:
        return bool(channel.series or self._store.series.named(self.config.name, channel.declared.name))

    def _raise_fault(self, channel: str, what: str, now_ms: int, began_ms: int) -> None:
        names, engine = (self.config.name, channel), self._monitor.engine
        if engine.on_duty and (subject := alerts.Subject(alerts.FAULT, *names)) not in engine.in_force:
            message, details = f"{' '.join(names)} {what}", {"fault": "no_reading"}
            self._store.events.add(Event(EventKind.FAULT, now_ms, message, *names, details=details))
            engine.begin(subject, message, now_ms, began_ms)

    def _calibrated(self, channel: _Channel) -> float:
        value = channel.value
        assert value is not None
        if channel.declared.calibration and channel.kind is Kind.ANALOGUE:
            return correction_at(channel.declared.calibration, channel.latest.time_ms)[0].value(value)
        return value

    def _heard(self, time_ms: int, now_ms: int) -> None:
        if self._machine.heard(time_ms + self._timeout_ms(), now_ms):
            self.regain_touch(now_ms, is_brief=False)

    def _go_offline(self, now_ms: int, why: str) -> None:
        seen = self.discovered
        if seen.presence is Presence.ONLINE:
            self.end_series(OFFLINE, now_ms)
        self._machine.go_offline(why, now_ms)
        for latest in seen.channels.values():
            latest.quiet_since_ms = None  # so that the outage is not taken for its rhythm
        seen.doubt()

    def _declared_gone(self) -> bool:
        return self.discovered.available is False and self.config.trust_availability

    def _timeout_ms(self) -> int:
        return (self.config.timeout_s or self.discovered.usual_timeout_s) * 1000

    def _known_channels(self) -> list[_Channel]:
        """A hub may name some that have had no value yet."""
        return [channel for channel in map(self._channel, self.discovered.channels) if channel]

    def _all_channels(self) -> list[_Channel]:
        return [channel for channel in self._known_channels() if channel.latest.value is not None]

    def _channel(self, source: str) -> _Channel | None:
        """None if the owner ignores it, or has given its name to another."""
        latest, channel = self.discovered.channels[source], self._channels.get(source)
        if channel and channel.latest is latest:
            return channel
        declared = self.config.channels.get(source)
        if declared.ignore if declared else any(it.name == source for it in self.config.channels.values()):
            return None
        if channel and channel.unsaved:  # its unit or kind has changed, so these belong to the old series
            series = self._series(channel)
            self._recorder.add([Recent(series, *sample) for sample in channel.unsaved], latest.time_ms)
        self._channels[source] = _Channel(latest, declared or DeviceChannel(source))
        return self._channels[source]

    def _series(self, channel: _Channel) -> int:
        if not channel.series:
            names = self.config.name, channel.declared.name
            channel.series = self._store.series.ensure(*names, channel.kind, channel.unit)
        return channel.series.id

    def _live_value(self, channel: _Channel, now_ms: int) -> LiveValue:
        latest, value, time_ms = channel.latest, self._calibrated(channel), channel.latest.time_ms
        if self.discovered.presence is Presence.OFFLINE:
            status, value, time_ms = "offline", math.nan, now_ms
        elif latest.confirmed_ms is None or self.discovered.presence is not Presence.ONLINE:
            status = "stale"
        else:
            status = "fault:no_reading" if math.isnan(value) else "live"
        names = self.config.name, channel.declared.name
        return LiveValue(*names, shown(value, channel.kind), status, None, channel.unit, time_ms)
