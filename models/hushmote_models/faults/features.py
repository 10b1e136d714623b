"""Describes a sample to the ELM. Sizes are logarithms of ratios, so no unit or period is special."""

import numpy as np

from hushmote_models.faults import neighbours, weather
from hushmote_models.faults.candidates import Case
from hushmote_models.faults.trace import LEVEL, STEP, Floats, Indices, quantiles

LIMIT = 4.0  # no feature is further from 0
_SIDE, _FAR = 12, 36  # samples


def features(case: Case, at: Indices) -> Floats:
    """A row for each sample."""
    sample = _Sample(case, at)
    with np.errstate(all="ignore"):
        columns = [*sample.shape(), *sample.run(), *sample.level(), *sample.jump(), *sample.setting()]
        columns += sample.texture()
        table = np.array(columns, np.float32).T
    return np.clip(np.nan_to_num(table), -LIMIT, LIMIT)


def _log(ratio: Floats) -> Floats:
    """From 0, through about 1 for a ratio of 4, up to the limit at about 600."""
    return np.log1p(np.abs(ratio), dtype=np.float32) * 0.625


def _signed_log(ratio: Floats) -> Floats:
    return np.copysign(_log(ratio), ratio)


def _median(values: Floats) -> Floats:
    return quantiles(values, 0.5)[0]


class _Sample:
    def __init__(self, case: Case, at: Indices) -> None:
        self.case, self.trace, self.at = case, case.trace, at
        self.hour = case.hour(at)
        baseline, recurring = case.usual(self.hour)
        self.baseline, self.recurring, self.shared = baseline, recurring.T, case.shared[self.hour].T
        self.first, self.last = case.horizon(at)
        self.value = case.trace.value[at]
        self.spread = np.fmax(baseline.high - baseline.low, np.fmax(5 * baseline.grain, 2 * baseline.step))

    def shape(self) -> list[Floats]:
        """Spikes and noise. Beside a fault, a good sample agrees with its calm side."""
        step, values = self.baseline.step, self._around(_SIDE)
        steps = np.diff(values)
        # From the sample outward, on each side.
        sides = (
            (values[:, _SIDE - 1 :: -1], steps[:, _SIDE - 1 :: -1]),
            (values[:, _SIDE + 1 :], steps[:, _SIDE:]),
        )
        before, after = (self._side(*side) for side in sides)
        paired = [
            extreme(*pair) for pair in zip(before, after, strict=True) for extreme in (np.fmin, np.fmax)
        ]

        into, out_of = steps[:, _SIDE - 1], steps[:, _SIDE]
        calm, middling = quantiles(np.abs(steps), 0.25, 0.5)
        from_middle = [np.abs(_median(side) + self.value - self.baseline.middle) for side, _ in sides]
        off_centre = _median(values[:, _SIDE - 3 : _SIDE + 4])
        return [
            *paired,
            _log(np.where(into * out_of < 0, np.minimum(np.abs(into), np.abs(out_of)), 0) / step),
            _log(off_centre / step),
            _log(off_centre / (middling + step)),
            _log(_median(values) / self.spread),
            _log(calm / step),
            _log(middling / step),
            _log(middling / self.baseline.grain),
            _log(np.fmax(np.abs(into), np.abs(out_of)) / self.baseline.grain) * 0.8,
            _log(np.fmax(np.abs(into), np.abs(out_of)) / np.fmax(self.baseline.peak, step)),
            _log(np.fmin(np.abs(into), np.abs(out_of)) / self.spread * 4),
            _log((values[:, _SIDE + 1] - values[:, _SIDE - 1]) / step),
            _log(np.fmax(np.abs(into), np.abs(out_of)) / np.fmax(self.baseline.record, step) * 3),
            _log(middling / self.spread * 20),
            _log(middling / np.fmax(self.baseline.lively_step, step) * 2),
            _log(middling / np.fmax(self.baseline.step_yesterday, step) * 2),
            _log(np.fmin(*(_median(np.abs(side)) for _, side in sides)) / self.baseline.grain),
            _log(self.case.summary[self.hour, STEP] / step),
            _log(self.case.earlier[self.hour, STEP] / step),
            # Real change keeps its direction for a while. Noise goes as far in one step as in three.
            _log(middling / (_median(np.abs(values[:, 3:] - values[:, :-3])) + step / 4) * 4) * 2,
            # A fault ends where the side ahead is the calmer, and the nearer to the usual level.
            _log(_median(np.abs(steps[:, _SIDE:])) / step) - _log(_median(np.abs(steps[:, :_SIDE])) / step),
            _signed_log((from_middle[1] - from_middle[0]) / self.spread * 4),
            *self._weather(middling, np.fmax(np.abs(into), np.abs(out_of))),
        ]

    def _weather(self, scatter: Floats, largest: Floats) -> list[Floats]:
        """Scatter beside that of earlier days at this time, and that of other sensors now. 0 if unknown."""
        step, summary = self.baseline.step, self.case.summary[self.hour]
        recurring, shared = self.recurring, self.shared
        peers = np.where(shared > 0, shared, np.nan)
        expected = np.fmax(recurring[weather.MEDIAN_STEP], peers[weather.PEER_MEDIAN_STEP])
        at_most = np.fmax(recurring[weather.HIGH_STEP], peers[weather.PEER_HIGH_STEP])
        return [
            _log(scatter / np.maximum(recurring[weather.MEDIAN_STEP], step) * 3),
            _log(scatter / np.maximum(recurring[weather.HIGHEST_STEP], step) * 3),
            _log(scatter / np.maximum(peers[weather.PEER_HIGH_STEP], step) * 3),
            _log(scatter / np.fmax(expected, step) * 3),
            _log(scatter / np.fmax(at_most, step) * 3),
            _log(summary[:, STEP] / np.fmax(expected, step) * 3),
            _log(largest / np.fmax(recurring[weather.HIGH_PEAK], step) * 3),
            _log(largest / np.fmax(expected, step)),
            _log(recurring[weather.MEDIAN_STEP] / step),
            _log(shared[weather.PEER_RISE]),
            _signed_log(recurring[weather.WARMTH] / self.baseline.grain / 10),
            _signed_log((summary[:, LEVEL] - self.baseline.middle) / self.spread * 4),
        ]

    def texture(self) -> list[Floats]:
        """Noise is even, lasts, turns at every other step and goes both ways. Sunshine only adds heat."""
        baseline, recurring, shared = self.baseline, self.recurring, self.shared
        values = self._around(_FAR)
        steps = np.nan_to_num(np.diff(values))
        known, sizes, step = values == values, np.abs(steps), baseline.step
        columns, means = [], []
        for start in (_FAR - _SIDE, 0):
            part, size = steps[:, start:], sizes[:, start:]
            total, power, count = size.sum(1), np.square(part).sum(1), known[:, start:].sum(1) - 1
            longer = np.nan_to_num(np.abs(values[:, start + 4 :] - values[:, start:-4])).sum(1)
            means.append(total / count)
            columns += [
                (part[:, 1:] * part[:, :-1]).sum(1) / power * 4,
                total**2 / power / count * 4,
                _log(total / longer * 4) * 3,
                _log(total / count / step),
            ]
        near = np.fmin.reduce(values[:, _FAR - _SIDE :], axis=1) + self.value
        expected = np.fmax(np.fmax(recurring[weather.MEDIAN_STEP], shared[weather.PEER_MEDIAN_STEP]), step)
        return [
            *columns,
            _log(means[0] / expected * 3),
            _log(means[0] / baseline.grain),
            _log(shared[weather.PEER_GUSTINESS] * 4),
            _log(
                means[0]
                / np.maximum(recurring[weather.MEDIAN_STEP] * shared[weather.PEER_GUSTINESS], step)
                * 3
            ),
            _log(recurring[weather.HEAT] / baseline.grain / 5),
            _log(recurring[weather.HEAT] / means[0]),
            _signed_log((near - baseline.low) / self.spread * 4),
            _signed_log((near - baseline.level_yesterday) / self.spread * 4),
            _log(recurring[weather.FOR_3_HOURS] / step),
            _log(recurring[weather.FOR_8_HOURS] / step),
            _log(recurring[weather.FOR_3_HOURS] / means[0] * 6) * 2,
            _log(recurring[weather.UNTIMELY]) * 1.5,
            _log(np.minimum(recurring[weather.UNTIMELY], means[0] / step)) * 1.5,
            (self.trace.run_start[self.at] <= self.first) * 2.0,
        ]

    def _around(self, behind: int) -> Floats:
        """The values from so many samples before to `_SIDE` after, less its own. NaN beyond the horizon."""
        places = self.at[:, None] + np.arange(-behind, _SIDE + 1)
        seen = np.clip(places, self.first[:, None], self.last[:, None])
        return np.where(seen == places, self.trace.value[seen] - self.value[:, None], np.nan).astype(
            np.float32
        )

    def _side(self, values: Floats, steps: Floats) -> list[Floats]:
        step, sizes = self.baseline.step, np.abs(steps)
        near, far, away = _median(sizes[:, 1:4]), _median(sizes[:, 1:]), _median(values[:, :5])
        turns = np.where(steps[:, 1:] * steps[:, :-1] < 0, np.minimum(sizes[:, 1:], sizes[:, :-1]), 0)
        zigzag = _log(turns[:, 1:] / step[:, None]).sum(axis=1) / np.count_nonzero(sizes[:, 2:] >= 0, axis=1)
        return [
            _log(sizes[:, 0] / step),
            _log(sizes[:, 1] / step),
            _log(near / step),
            _log(far / step),
            _log(away / step),
            _log(away / (near + step)),
            zigzag * 2,
        ]

    def run(self) -> list[Floats]:
        """Stuck values."""
        trace, baseline = self.trace, self.baseline
        start = np.maximum(trace.run_start[self.at], self.first)
        end = np.minimum(self.case.run_end[self.at], self.last)
        repeats, hours = (end - start).astype(np.float32), (trace.time_ms[end] - trace.time_ms[start]) / 3.6e6
        entry = trace.size[start] * (start > self.first) * (repeats > 1)
        leaving = trace.size[np.minimum(end + 1, self.last)] * (end < self.last) * (repeats > 1)
        return [
            _log(repeats),
            _log(hours * 10),
            _log(repeats / self.case.long[self.hour] * 4),
            # How unlikely the run is by chance. A lamp or a saturated sensor rests whenever it likes.
            _log(repeats * np.log(np.clip(baseline.repeats, 0.02, 1))) * (1 - self.case.prior.abruptness),
            _log(repeats / np.fmax(baseline.longest_run, 1)) * (1 - self.case.prior.abruptness) * 1.5,
            _log(entry / baseline.step),
            _log(leaving / baseline.step),
            _log(entry / np.fmax(baseline.peak, baseline.step) * 4),
            _log(hours * self.spread / np.fmax(baseline.finest, 1e-9) / 4),
            baseline.repeats * 3,
            np.sqrt(baseline.flat) * 3,
        ]

    def level(self) -> list[Floats]:
        """Drift, and values far outside the usual range."""
        baseline, prior = self.baseline, self.case.prior
        outside = np.maximum(np.maximum(baseline.low - self.value, self.value - baseline.high), 0)
        beyond = np.maximum(np.maximum(prior.low - self.value, self.value - prior.high), 0)
        departure = self.case.departures[self.hour]
        gap = departure[:, neighbours.GAP]
        own_gap = (gap + self.value - self.case.summary[self.hour, LEVEL]) * np.sign(gap)
        return [
            _log(outside / self.spread * 4),
            _log(
                np.maximum(np.maximum(baseline.lowest - self.value, self.value - baseline.highest), 0)
                / self.spread
                * 4
            ),
            _log((self.value - baseline.level_yesterday) / self.spread * 4),
            _log((self.value - baseline.middle) / baseline.grain) * 0.8,
            _log(beyond / baseline.grain) * 0.8,
            _signed_log(own_gap / baseline.grain) * 0.8,
            _log(departure[:, neighbours.MISSES]),
            _signed_log(departure[:, neighbours.FOR_3_HOURS]),
            _signed_log(departure[:, neighbours.FOR_10_HOURS]),
            departure[:, neighbours.GROWTH] * 2,
            _log(departure[:, neighbours.CONSENSUS]),
            _log(
                np.minimum(departure[:, neighbours.FOR_10_HOURS], departure[:, neighbours.CONSENSUS]).clip(0)
            )
            * 1.5,
        ]

    def jump(self) -> list[Floats]:
        """Offsets: did the last jump lead away from the usual, and has no other undone it?"""
        case, trace, baseline = self.case, self.trace, self.baseline
        jump, in_sight = case.last_jump(self.at)
        rise = np.where(in_sight, trace.step[jump], 0)
        toward = np.sign(rise)
        total = np.append(0, np.cumsum(trace.step[case.jumps], dtype=np.float64))
        since = case.jumps.searchsorted(trace.time_ms.searchsorted(trace.time_ms[self.first] + 3_600_000))
        until = case.jumps.searchsorted(self.at, "right")
        gap = case.departures[self.hour, neighbours.GAP]
        net = np.clip((total[until] - total[np.minimum(since, until)]) / rise, -1, 1) * in_sight
        held = np.clip((self.value - trace.value[jump - 1]) / rise, -1, 1.5) * in_sight
        away = (self.value - baseline.middle) * toward
        before = trace.value[jump - 1]
        was_broken = jump - 1 - trace.run_start[jump - 1] >= 3
        was_broken |= (before < case.prior.low) | (before > case.prior.high)
        stands = (net > 0.5) & (held > 0.4) & (away > 0.55 * np.abs(rise)) & ~was_broken
        # The end of a long fault is a jump too, but back to a level that the sensor has had before.
        unseen = np.where(rise > 0, self.value - baseline.highest, baseline.lowest - self.value).clip(0)
        return [
            _log(rise / baseline.step * stands),
            _log(unseen / baseline.step * stands),
            _log(rise / baseline.step),
            _log(rise / np.fmax(baseline.record, baseline.step) * 3),
            _log(rise / baseline.grain) * 0.8,
            np.clip(away / np.abs(rise), -1, 1.5) * 2 * in_sight,
            net * 2,
            held * 2,
            _signed_log(away / self.spread * 4),
            np.clip(gap / rise, -1, 1.5) * 2 * in_sight,
            _log((self.at - jump) * in_sight) * 0.7,
            _log(np.maximum(until - since, 0) * 1.0),
        ]

    def setting(self) -> list[Floats]:
        """What kind of sensor this is, and how much is known of it."""
        baseline, time_ms = self.baseline, self.trace.time_ms
        back = np.maximum(self.at - _SIDE, self.first)
        before_ms = time_ms[self.at] - time_ms[np.maximum(self.at - 1, self.first)]
        spacing_ms = (time_ms[self.last] - time_ms[back]) / (self.last - back)
        return [
            _log(spacing_ms / 20_000),
            _log(before_ms / spacing_ms),
            _log(baseline.step / baseline.grain * 2),
            _log(self.spread / baseline.step) * 0.8,
            _log(baseline.record / baseline.step),
            _log(baseline.hours),
            _log(np.minimum(self.last - self.at, _SIDE) * 1.0),
            (self.trace.bound[self.at] > 0) * 1.0,
            np.full(len(self.at), self.case.prior.abruptness * 3),
        ]
