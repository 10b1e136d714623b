"""The pipeline's part for other makers' sensors. Observations and the time go in."""

from collections.abc import Callable, Collection, Mapping

from hushmote.alerts.engine import DEVICES, note_part
from hushmote.alerts.monitor import Monitor
from hushmote.config.devices import MAX_ID_LENGTH, OVER_MQTT, canonical_id, kind_of
from hushmote.config.settings import DeviceConfig
from hushmote.ingest.devices.device import STATES, Device
from hushmote.ingest.devices.discovery import DeviceDiscovery, SharedTopics
from hushmote.ingest.devices.observation import Observation
from hushmote.ingest.devices.recorder import Recorder
from hushmote.ingest.devices.screening import screened
from hushmote.series.samples import UNHEARD
from hushmote.state.presence import BRIEF_ABSENCE_MS
from hushmote.state.present import Presence, SourceChange
from hushmote.store.store import Store

BEAT_MS = 500  # samples that arrive within one share a write
_STATE_BEAT_MS = 100  # a routine may be waiting to call the lift


class Devices:
    def __init__(self, store: Store, publish: Callable[[SourceChange], None], monitor: Monitor) -> None:
        self._store = store
        self._monitor = monitor
        self._publish = publish
        self._recorder = Recorder(store)
        self._recorder.seal()  # what the last run left, since that run's clock stamped it
        self.discovery = DeviceDiscovery(store)
        self._shared_topics = SharedTopics(self.discovery)
        self.adopted: dict[str, Device] = {}  # by id
        self.unsynced = False  # samples were written. Whoever syncs the store clears it
        self.has_new_channels = False  # or units, on an adopted device. Whoever deals with that clears it
        self._lost_ms: dict[str, int] = {}  # since when each kind of device could not be heard
        self._changed: set[Device] = set()
        self._beat_ms: int | None = None
        self._timeout_ms: int | None = None  # no later than the first time-out

    def configure(
        self, configs: Mapping[str, DeviceConfig], now_ms: int, in_doubt: bool
    ) -> list[SourceChange]:
        """Gives what had been published, and is no longer part of the site."""
        self._write(now_ms)
        self._changed.clear()  # all that stay are looked at below
        before = self.published()
        for device_id, device in list(self.adopted.items()):
            config = configs.get(device_id)
            if config and config.name == device.config.name:
                device.configure(config)
            else:
                if self.adopted.pop(device_id).discovered.presence is Presence.ONLINE:
                    device.end_series(UNHEARD, now_ms)
                device.discovered.presence, device.discovered.samples = Presence.WAITING, 0
                self.discovery.changed(device.discovered, urgent=True)
        self.discovery.keep(configs.keys())
        for device_id in configs.keys() - self.adopted.keys():
            discovered = self.discovery.find(device_id)
            device = Device(self._store, self._recorder, self._monitor, configs[device_id], discovered)
            self.adopted[device_id] = device
            device.start(now_ms, in_doubt)
            self.discovery.changed(device.discovered, urgent=True)
        self.discovery.save(everything=True)
        self._timeout_ms = now_ms if self.adopted else None
        for device in self.adopted.values():
            for change in device.refresh(now_ms):
                self._publish(change)
        kept = {change.subject for change in self.published()}
        return [change for change in before if change.subject not in kept]

    def resume(self, clock_error_ms: int, in_doubt: bool) -> None:
        """After the first `configure`, whose gaps are dated by the last run's clock too."""
        self._recorder.resume(clock_error_ms, is_same_clock=not in_doubt)
        if in_doubt:  # values may have changed unheard
            self._monitor.pause(self._store.last_run.alive_ms.get())

    def rename(self, old: str, new: str) -> list[SourceChange]:
        """Gives what had been published under the old name."""
        devices = [each for each in self.adopted.values() if each.config.name == old]
        return [change for device in devices for change in device.rename(new)]

    def judge_present(self, now_ms: int) -> None:
        """After `configure`, once the thresholds are in place."""
        for device in self.adopted.values():
            device.judge_present(now_ms)
        self._note_losses(now_ms)
        self.advance(now_ms)

    def observe(self, observation: Observation, now_ms: int) -> None:
        for each in self._shared_topics.route(observation, self.adopted):
            self._observe(each, now_ms)

    def _observe(self, observation: Observation, now_ms: int) -> None:
        device_id = canonical_id(observation.device_id)
        if len(device_id) > MAX_ID_LENGTH or not device_id.isprintable():
            return
        if observation.heard and (kind := kind_of(device_id)) in self._lost_ms and kind not in OVER_MQTT:
            self.regain_touch([kind], now_ms)  # one link of its kind is down, but another is up
        discovered = self.discovery.find(device_id)
        outline, units = discovered.outline(), [each.unit for each in discovered.channels.values()]
        device = self.adopted.get(device_id)
        observation = screened(observation, discovered, device.config.channels if device else {}, now_ms)
        if device and observation.heard and 0 <= now_ms - (discovered.heard_ms or 0) < observation.age_ms:
            device.keep_overtaken(observation, now_ms)
            observation = Observation(device_id, heard=False)
        confirmed = discovered.take(observation, now_ms)
        if device:
            for change in device.observe(observation, confirmed, now_ms):
                self._publish(change)
            self._changed.add(device)
            self.has_new_channels |= units != [each.unit for each in discovered.channels.values()]
        self.discovery.changed(discovered, urgent=discovered.outline() != outline)
        switched = device and any(each.kind in STATES for each in observation.readings.values())
        beat_ms = now_ms + (_STATE_BEAT_MS if switched else BEAT_MS)
        self._beat_ms = beat_ms if self._beat_ms is None else min(self._beat_ms, beat_ms)

    def lose_touch(self, kinds: Collection[str], now_ms: int) -> None:
        """Whatever carries these kinds of device is down."""
        self._lost_ms = dict.fromkeys(kinds, now_ms) | self._lost_ms
        self._note_losses(now_ms)
        for discovered in self.discovery:
            if kind_of(discovered.id) not in kinds or not (discovered.in_touch or discovered.available):
                continue
            if device := self.adopted.get(discovered.id):
                device.lose_touch(now_ms)
                self.discovery.changed(discovered, urgent=True)
                self._timeout_ms = now_ms
            else:
                discovered.doubt()

    def regain_touch(self, kinds: Collection[str], now_ms: int) -> None:
        lost_ms = {kind: self._lost_ms.pop(kind) for kind in kinds if kind in self._lost_ms}
        self._note_losses(now_ms)
        for device_id, device in self.adopted.items():
            if (since_ms := lost_ms.get(kind_of(device_id))) is not None:
                device.regain_touch(now_ms, is_brief=0 <= now_ms - since_ms <= BRIEF_ABSENCE_MS)
                self._timeout_ms = now_ms

    def advance(self, now_ms: int) -> None:
        if self._timeout_ms is not None and self._timeout_ms <= now_ms:
            self._changed.update(self.adopted.values())
            self._timeout_ms, self._beat_ms = None, now_ms
        if self._beat_ms is not None and self._beat_ms <= now_ms:
            self._write(now_ms)
            for device in self._changed:
                self._check(device, now_ms)
            self._changed, self._beat_ms = set(), None
            self.discovery.save(everything=False)
        self._recorder.advance(now_ms)

    def next_due(self) -> int | None:
        times = self._beat_ms, self._timeout_ms, self._recorder.due_ms
        return min((each for each in times if each is not None), default=None)

    def published(self) -> list[SourceChange]:
        return [change for device in self.adopted.values() for change in device.published()]

    def save(self, now_ms: int) -> None:
        self._write(now_ms)
        self.discovery.save(everything=True)

    def seal(self, now_ms: int) -> None:
        """Puts every sample so far into a chunk."""
        self._write(now_ms)
        self._recorder.seal()

    def clock_is_right(self) -> None:
        self._recorder.clock_is_right()

    def clock_jumped(self, by_ms: int, now_ms: int) -> None:
        self._write(now_ms)
        restamp = not self._recorder.clock_is_proven
        self._recorder.clock_jumped(by_ms)
        self._store.last_run.alive_ms.set(now_ms)  # the next start may date gaps by it
        for discovered in self.discovery:
            discovered.shift(by_ms, restamp)
            self.discovery.changed(discovered, urgent=True)
        for device in self.adopted.values():
            device.forget_published()
        self._timeout_ms = self._beat_ms = now_ms

    def _note_losses(self, now_ms: int) -> None:
        """A link that is down has an alert of its own."""
        is_lost = any(kind in self._lost_ms and kind in OVER_MQTT for kind in map(kind_of, self.adopted))
        problem = (
            "adopted devices cannot be heard, since the broker or Zigbee2MQTT is away. What they send is lost"
        )
        note_part(self._monitor.engine, DEVICES, problem if is_lost else "", now_ms)

    def _write(self, now_ms: int) -> None:
        if samples := [sample for device in self._changed for sample in device.take_unsaved()]:
            self._recorder.add(samples, now_ms)
            self.unsynced = True

    def _check(self, device: Device, now_ms: int) -> None:
        presence = device.discovered.presence
        if (due_ms := device.check(now_ms, kind_of(device.config.id) not in self._lost_ms)) is not None:
            self._timeout_ms = min(due_ms, self._timeout_ms or due_ms)
        self.discovery.changed(device.discovered, urgent=device.discovered.presence is not presence)
        for change in device.refresh(now_ms):
            self._publish(change)
