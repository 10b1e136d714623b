"""Makes labelled examples and training rows.

A scene is some days of a few sensors of one quantity, with faults injected, as a gateway might hold them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hushmote.config.node_settings import decimals_for
from hushmote.series.chunk_formats import decode
from hushmote.store.chunks import Chunk, Coding, Form
from hushmote_models.faults.candidates import Case, whole_cases
from hushmote_models.faults.classifier import DRIFT, GOOD, OFFSET, SPIKE, STUCK, Kinds
from hushmote_models.faults.features import features
from hushmote_models.faults.neighbours import FOR_10_HOURS
from hushmote_models.faults.trace import HOUR_MS, Floats, Indices, Prior, Trace
from hushmote_node.core.history import LineCoder
from hushmote_node.core.record import MAX_RECORD_SIZE
from hushmote_tools.training.faults.elm import Rows
from hushmote_tools.training.faults.injection import inject

_CLEAN_SHARE = 0.4
_ROWS_OF_A_FAULT = 20
_GOOD_ROWS = 110  # of an example
_FALSE_ALARM_COST = 2


@dataclass(frozen=True)
class Example:
    case: Case
    truth: Kinds


def scene(clean: Sequence[Trace], prior: Prior, chance: Generator, period_s: int = 0) -> list[Example]:
    """Puts faults into some of the traces. With a period, they then pass through a node's coder."""
    traces, truths = [], []
    bound = prior.grain * chance.choice([0.5, 1, 1, 1, 2])
    for trace in clean:
        values, truth = trace.value, np.zeros(len(trace), np.int8)
        if chance.random() > _CLEAN_SHARE:
            values, truth = inject(trace, prior, chance)
        faulty = Trace(trace.time_ms, values, trace.bound, trace.steady)
        if period_s:
            faulty = coded(faulty, bound or float(np.ptp(trace.value)) / 100 or 1, period_s, chance)
        elif trace.bound.any():  # a site's own history, which is coded already
            same = np.append(False, np.diff(values) == 0) & (truth > 0)
            steady = np.where(values != trace.value, same | np.roll(same, -1), trace.steady)
            faulty = Trace(trace.time_ms, values, trace.bound, steady)
        traces.append(faulty)
        truths.append(truth)
    return [Example(*pair) for pair in zip(whole_cases(traces, prior), truths, strict=True)]


def coded(trace: Trace, bound: float, period_s: int, chance: Generator) -> Trace:
    """Through the node's own coder and the gateway's decoder, cut as frames might cut it."""
    decimals = decimals_for(bound)
    coding, records = Coding(period_s, decimals, int(bound * 10**decimals) - 1, 1), list[bytes]()
    coder = LineCoder(0, coding.bound, 0, MAX_RECORD_SIZE, records.append)
    counts, at = np.rint(trace.value * 10**decimals).astype(int).tolist(), 0
    while at < len(counts):
        size = max(min(int(chance.integers(900, 6000)), 3600) // period_s, 1)
        coder.add(counts[at : at + size])
        coder.cut()
        at += size
    chunks = [Chunk(0, 0, 0, 0, Form.LINE, 0, 0, record) for record in records]
    (samples,) = decode(chunks, lambda _: coding)
    return Trace(trace.time_ms, samples.value, samples.bound, samples.steady)


def rows_of(examples: Iterable[Example], chance: Generator) -> Rows:
    """Long faults and calm days are thinned, and count for less than their length."""
    parts = []
    for example in examples:
        case, truth = example.case, example.truth
        at = np.unique(case.candidates()[1])
        # Drift looks like a thaw or a patch of sun, until it has lasted or has left the ordinary range.
        value, lasted = case.trace.value[at], case.departures[case.hour(at), FOR_10_HOURS] > 2
        plain = lasted | (value < case.prior.low) | (value > case.prior.high)
        at = at[(truth[at] >= 0) & ((truth[at] != DRIFT) | plain)]
        if not len(at):
            continue
        kinds, changed = truth[at], np.append(True, np.diff(truth) != 0)
        stretch = np.cumsum(changed)[at]
        good = int(np.count_nonzero(kinds == 0))
        share = np.where(
            kinds > 0, _ROWS_OF_A_FAULT / np.bincount(stretch)[stretch], _GOOD_ROWS / max(good, 1)
        )
        # The hard rows are those at a fault's ends, and the largest steps of a healthy sensor.
        edge = (changed | np.roll(changed, -1))[at]
        size = np.maximum(case.trace.size, np.roll(case.trace.size, -1))[at]
        large = (kinds == 0) & (size >= np.sort(size * (kinds == 0))[-min(24, len(at))])
        emphasis = _emphasis(example, at)
        share = np.where(edge | large, np.maximum(share, 0.6), share)
        share = np.where(emphasis > 1, np.maximum(share, 0.3), share).clip(max=1)
        kept = chance.random(len(at)) < share
        weight = emphasis * np.where(kinds > 0, share**-0.5, _FALSE_ALARM_COST * share**-0.6)
        weight *= np.where(kinds == 0, 1 + 2 * case.prior.abruptness, 1)
        weight *= np.where((kinds == STUCK) | (kinds == OFFSET), 1.5, np.where(kinds == SPIKE, 2, 1))
        if kept.any():
            parts.append(Rows(features(case, at[kept]), kinds[kept], weight[kept].astype(np.float32)))
    return Rows.joined(parts)


def _emphasis(example: Example, at: Indices) -> Floats:
    """More weight for faults that are plain to a person but rare among the rows, and for recoveries."""
    case, trace, kinds = example.case, example.case.trace, example.truth[at]
    hour, time_ms, run_start = case.hour(at), trace.time_ms[at], trace.run_start[at]
    baseline, _ = case.usual(hour)

    # A value that froze without a jump, in a sensor that seldom repeats itself. Few scenes have one coded.
    frozen = (kinds == STUCK) & (trace.size[run_start] < case.loud[hour])
    frozen &= np.minimum(case.run_end[at], case.horizon(at)[1]) - run_start > 5 * baseline.longest_run
    freezing = frozen & (time_ms - trace.time_ms[run_start] < HOUR_MS / 2)
    # A quiet offset shows only in its first jump, which looks much like the end of any other fault.
    jump, in_sight = case.last_jump(at)
    shifted = (kinds == OFFSET) & in_sight & (trace.size[jump] > 4 * baseline.record)
    drifted = (kinds == DRIFT) & (case.departures[hour, FOR_10_HOURS] > 2)
    faulty_ms = np.maximum.accumulate(np.where(example.truth > SPIKE, trace.time_ms, -np.inf))[at]
    recovered = (kinds == GOOD) & (time_ms - faulty_ms < 2 * HOUR_MS)
    weights = np.select(
        [freezing, shifted & (at == jump), shifted, drifted, recovered], [30, 30, 3, 5, 1.3], 1.0
    )
    return np.where(frozen & (trace.bound[at] > 0), 3 * weights, weights)
