"""Passes what a node's frames say of its channels, now and in their history, to the alerts."""

import math
from collections.abc import Sequence

import numpy as np

from hushmote.alerts.engine import AlertEngine
from hushmote.alerts.excursions import Excursions, Moment, Stretch
from hushmote.alerts.monitor import Monitor
from hushmote.alerts.timer import Zone, zones
from hushmote.config.calibration import Correction, correction_at
from hushmote.config.node_settings import limit_of, stated_bound
from hushmote.config.settings import ChannelConfig
from hushmote.config.thresholds import Threshold
from hushmote.ingest.nodes.board import Board, Opened
from hushmote.ingest.nodes.history import Record
from hushmote.ingest.nodes.live import FAULTS
from hushmote.series.calibrating import calibrated
from hushmote.series.clock import clock_map
from hushmote.series.samples import Samples
from hushmote.store.alerts import FAULT, UNRELIABLE, Subject, Timers
from hushmote.store.chunks import Form
from hushmote.store.store import Store
from hushmote_node.core.limits import CLEAR, HELD, NEAR, decode_limits
from hushmote_node.core.predictor import predict
from hushmote_node.core.rebuilding import Changes, Line
from hushmote_node.core.record import bound_at
from hushmote_node.core.settings import STATE

_VERDICTS = {CLEAR: Zone.BACK, NEAR: Zone.PAUSED, HELD: Zone.PAST}
_ROUNDING = 1 + 1e-6  # widens a bound, so that binary fractions never make a value look certain
# Failures fade over about this many samples. One in 40, kept up, reaches the alert.
_MEMORY = 240
_OFTEN, _SELDOM, _FORGOTTEN = 6, 1.5, 0.1


class FailureRate:
    def __init__(self, store: Store, engine: AlertEngine, node: str, channel: str) -> None:
        self._timers = store.table(Timers)
        self._engine = engine
        self._subject = Subject(UNRELIABLE, node, channel)
        self._failures = float(self._timers.get(self._subject) or 0)

    def take(self, runs: Sequence[int], now_ms: int) -> None:
        """The lengths of runs of readings and of failed reads, in turn. A run of failed reads counts once."""
        if not self._failures and len(runs) == 1:
            return
        for at, length in enumerate(runs):
            if at % 2 == 0:
                self._failures *= (1 - 1 / _MEMORY) ** length
            elif runs[at - 1]:  # or else it goes on from the last record, or from the boot
                self._failures += 1
            if self._failures >= _OFTEN:
                _, node, channel, _ = self._subject
                message = f"{node} {channel} often fails to read. Check the probe and its wiring"
                self._engine.begin(self._subject, message, now_ms)
        if self._failures < _SELDOM:
            self._engine.end(self._subject, now_ms)
        self._failures *= self._failures >= _FORGOTTEN
        self._timers.set(self._subject, str(self._failures) if self._failures else None)


class ChannelAlerts:
    """For one channel of one node."""

    def __init__(self, store: Store, monitor: Monitor, node: str, channel: ChannelConfig) -> None:
        self._store = store
        self._monitor = monitor
        self._channel = channel
        self._names = node, channel.name
        self._fault = Subject(FAULT, *self._names)
        self._failures: FailureRate | None = None

    def take_live(
        self, board: Board, opened: Opened, entry: tuple[int, int, tuple[int, int, int]], now_ms: int
    ) -> None:
        (index, status, model), engine = entry, self._monitor.engine
        if status in FAULTS:
            engine.begin(self._fault, f"{' '.join(self._names)} has no reading ({FAULTS[status]})", now_ms)
        elif engine.in_force:
            engine.end(self._fault, now_ms)
        if not (opened.settings and self._monitor.watches(*self._names)):
            return
        running, (correction, _) = (
            opened.settings.channels[index],
            correction_at(self._channel.calibration, now_ms),
        )
        value = correction.value(predict(model, 0, running.model_bound) / 10**running.decimals)
        value, at = (
            math.nan if status in FAULTS else value,
            Moment(board.timing.boot.id, opened.frame.time_ms),
        )
        with self._monitor.channel(*self._names, self._channel.unit) as found:
            for each in found:
                if running.kind == STATE:
                    each.take_value(value, self._channel.kind, now_ms, now_ms, at)
                    continue
                slot = _slot(each.threshold, correction, opened, index)
                side = 0 if slot is None else opened.frame.sides[index] >> 2 * slot & 3
                bound = correction.bound(stated_bound(running.live, running.decimals, running.rounded))
                each.take_verdict(
                    _VERDICTS[side] if side else _certain(each.threshold, value, bound),
                    value,
                    bound,
                    at,
                    now_ms,
                )

    def take_excursion(self, board: Board, opened: Opened, now_ms: int) -> None:
        """The frame tells of one on this channel. It comes before the frame's verdicts."""
        if not opened.settings:
            return
        index, slot, first_boot, began_s, ended_s = opened.excursion
        ended = Moment(board.timing.boot.id, ended_s * 1000)
        span = (
            min(Moment(ended.boot - (first_boot and opened.frame.boot - first_boot), began_s * 1000), ended),
            ended,
        )
        correction, _ = correction_at(self._channel.calibration, now_ms)
        with self._monitor.channel(*self._names, self._channel.unit) as found:
            for each in found:
                if _slot(each.threshold, correction, opened, index) == slot:
                    each.take_report(span, now_ms)

    def take_history(self, boot: int, record: Record, is_all_told: bool, now_ms: int) -> None:
        """`is_all_told` says that the node has no excursion left to tell of."""
        if record.form == Form.LINE:
            self._count_failures(record, now_ms)
        if self._monitor.watches(*self._names):
            with self._monitor.channel(*self._names, self._channel.unit) as found:
                if stretch := self._stretch(boot, record, found):
                    for each in found:
                        each.take_history(stretch, now_ms)
                        if is_all_told:
                            each.forget()

    def _count_failures(self, record: Record, now_ms: int) -> None:
        self._failures = self._failures or FailureRate(self._store, self._monitor.engine, *self._names)
        samples = (record.last_ms - record.first_ms) // (record.coding.period_s * 1000) + 1
        runs = Line(record.data, record.coding.bound).runs if record.readings < samples else [samples]
        self._failures.take(runs, now_ms)

    def _stretch(self, boot: int, record: Record, found: list[Excursions]) -> Stretch | None:
        """None for one that can change nothing, as most cannot."""
        coding, calibration = record.coding, self._channel.calibration
        if record.form == Form.CHANGES:
            changes = Changes(record.data)
            time_ms, value = np.array(changes.times_ms), np.array(changes.values, np.float64)
            return Stretch(boot, time_ms, value, 0, changes.serial, changes.serial + len(value), holds=True)
        line, scale, period_ms = Line(record.data, coding.bound), 10**coding.decimals, coding.period_s * 1000
        if not calibration and all(each.ignores(knot / scale for knot in line.knots) for each in found):
            return None
        time_ms = record.first_ms + period_ms * np.arange(line.count)
        value = np.array(list(line.samples()), np.float64) / scale
        bound = bound_at(coding.bound, line.level) / scale
        if calibration:
            utc_ms = clock_map(self._store, boot, "node_ms", record.first_ms, record.last_ms).to_utc(time_ms)
            samples = calibrated(Samples.of(utc_ms, value, bound), calibration)
            value, bound = samples.value, float(samples.bound.max())
        return Stretch(boot, time_ms, value, bound * _ROUNDING, record.first_ms, record.last_ms + period_ms)


def _slot(threshold: Threshold, correction: Correction, opened: Opened, index: int) -> int | None:
    """Where the node has this threshold among the channel's limits, if it has it yet."""
    assert opened.settings
    running = opened.settings.channels[index]
    limit = limit_of(threshold, correction, running.decimals, opened.settings.period_s)
    limits = decode_limits(running.limits)
    return limits.index(limit) if limit in limits else None


def _certain(threshold: Threshold, value: float, bound: float) -> Zone | None:
    """The verdict that a live value allows, on a node that has given none."""
    low, high = zones(threshold, [value - bound * _ROUNDING, value + bound * _ROUNDING]).tolist()
    is_settled = low == Zone.BACK or (low == Zone.PAST and not threshold.duration_s)
    return Zone(low) if low == high and is_settled else None
