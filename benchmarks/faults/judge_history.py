"""Every reading is stored within its bound and its stated time, or lies in a gap that the design allows."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.faults.outcome import HISTORY_BOUNDS, SLOW, STATE, Boot, Outcome, Sample
from benchmarks.faults.verdict import HISTORY, Verdict

_HOUR_MS = 3_600_000
_ROUNDING = 1e-9

Place = tuple[int, int]  # of a reading: its boot, and its index among that boot's readings


def judge_history(outcome: Outcome, verdict: Verdict) -> None:
    for node, channel in sorted({(boot.node, name) for boot in outcome.boots for name in boot.readings}):
        for breach in _Series(outcome, node, channel, verdict).breaches():
            verdict.breaches[HISTORY].append(f"{node} {channel}: {breach}")


class _Series:
    def __init__(self, outcome: Outcome, node: str, channel: str, verdict: Verdict) -> None:
        self._outcome = outcome
        self._node, self._channel = node, channel
        self._judged = verdict.judged
        self._boots = {boot.number: boot for boot in outcome.boots if boot.node == node}
        self._times = {
            number: [node_ms for node_ms, _ in boot.readings.get(channel, ())]
            for number, boot in self._boots.items()
        }
        self._held_up_ms = {number: self._longest_wait_ms(boot) for number, boot in self._boots.items()}

    def breaches(self) -> Iterator[str]:
        stored: dict[Place, bool] = {}  # and whether a recorded gap comes before it
        after_a_gap = False
        for sample in self._outcome.ledger.samples.get((self._node, self._channel), ()):
            place = self._place_of(sample)
            if math.isnan(sample.value):
                after_a_gap = True
            elif place is None or place in stored:
                yield f"{sample} was {'stored twice' if place else 'never read'}"
            else:
                stored[place], after_a_gap = after_a_gap, False
                yield from self._check(sample, place)
        if any(later < earlier for earlier, later in pairwise(stored)):
            yield "the samples are out of order"
        yield from self._check_missing(stored)

    def _place_of(self, sample: Sample) -> Place | None:
        """A sample is dated at the start of its period, and a change of state just after it was read."""
        times = self._times.get(sample.boot, [])
        if self._channel == STATE:
            index = bisect_right(times, sample.node_ms) - 1
            return (sample.boot, index) if index >= 0 else None
        index = bisect_left(times, sample.node_ms)
        found = index < len(times) and times[index] < sample.node_ms + sample.period_ms
        return (sample.boot, index) if found else None

    def _check(self, sample: Sample, place: Place) -> Iterator[str]:
        boot = self._boots[sample.boot]
        value, true_ms = boot.readings[self._channel][place[1]][1], boot.began_ms + sample.node_ms
        self._judged["samples stored"] += 1
        if abs(sample.value - value) > sample.bound + _ROUNDING:
            yield f"{sample} was really {value}"
        if sample.bound > HISTORY_BOUNDS[self._channel] + _ROUNDING:
            self._judged["samples at a wider bound, from a full backlog"] += 1
            backlogs = self._outcome.partitions if self._node == self._outcome.cramped else []
            if not any(start <= true_ms <= end + 1000 * SLOW.heartbeat_s for start, end in backlogs):
                yield f"{sample} has a wider bound, with no full backlog"
        if abs(sample.time_ms - true_ms) > 1000 * sample.time_error_s + self._held_up_ms[sample.boot]:
            yield f"{sample} is dated {(sample.time_ms - true_ms) / 1000:+} s from the truth"

    def _check_missing(self, stored: dict[Place, bool]) -> Iterator[str]:
        last_stored = dict(sorted(stored))
        missing, begun = False, False
        for number, boot in sorted(self._boots.items()):
            for index, node_ms in enumerate(self._times[number]):
                if (number, index) in stored:
                    if missing and begun and not stored[number, index]:
                        yield f"no gap is recorded before {node_ms} ms of boot {number}"
                    missing, begun = False, True
                elif boot.began_ms + node_ms < self._outcome.end_ms:
                    missing = True
                    if excuse := self._excuse(boot, node_ms, index > last_stored.get(number, -1)):
                        self._judged[f"samples lost {excuse}"] += 1
                    else:
                        yield f"the reading at {node_ms} ms of boot {number} is missing"

    def _excuse(self, boot: Boot, node_ms: int, at_the_end: bool) -> str:
        """A restore costs what was delivered since its backup, and a node's death the end of its boot."""
        key, true_ms = (self._node, self._channel, boot.number), boot.began_ms + node_ms
        # A sample is read up to a period after the time that it is stored under.
        dated_ms = node_ms if self._channel == STATE else node_ms - node_ms % 1000
        for at_ms, backup, replaced in self._outcome.restores:
            delivered = true_ms < at_ms if replaced is None else dated_ms <= replaced.get(key, -1)
            if delivered and dated_ms > backup.get(key, -1):
                return "to a restore"
        killed_ms = boot.killed_ms
        if at_the_end and killed_ms and killed_ms < self._outcome.end_ms and true_ms >= killed_ms - _HOUR_MS:
            return "with a node's power"
        return ""

    def _longest_wait_ms(self, boot: Boot) -> int:
        """Only the next frame can tell the gateway that one was held up, and a boot's last has none."""
        answered = [
            each.answered_ms - each.sent_ms
            for each in self._outcome.exchanges[self._node]
            if each.answered_ms and boot.began_ms <= each.sent_ms <= (boot.killed_ms or each.sent_ms)
        ]
        return max(answered, default=0)
