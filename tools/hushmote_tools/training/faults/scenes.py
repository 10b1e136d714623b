"""A scene is some days of a few sensors of one quantity, as a gateway might hold them, and the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hushmote.config.counts import decimals_for
from hushmote.series.decoding import decode
from hushmote.store.chunks import Chunk, Coding, Form
from hushmote_models.faults.group import whole_cases
from hushmote_models.faults.suspects import Case
from hushmote_models.faults.trace import Nature, Trace
from hushmote_models.faults.verdict import Kinds
from hushmote_node.core.history import LineCoder
from hushmote_node.core.record import MAX_RECORD_SIZE
from hushmote_tools.training.faults.injecting import inject

_CLEAN_SHARE = 0.4


@dataclass(frozen=True)
class Example:
    case: Case
    truth: Kinds


def scene(clean: Sequence[Trace], nature: Nature, chance: Generator, period_s: int = 0) -> list[Example]:
    """Puts faults into some of the traces. With a period, they then pass through a node's coder."""
    traces, truths = [], []
    bound = nature.grain * chance.choice([0.5, 1, 1, 1, 2])
    for trace in clean:
        values, truth = trace.value, np.zeros(len(trace), np.int8)
        if chance.random() > _CLEAN_SHARE:
            values, truth = inject(trace, nature, chance)
        faulty = Trace(trace.time_ms, values, trace.bound, trace.steady)
        if period_s:
            faulty = coded(faulty, bound or float(np.ptp(trace.value)) / 100 or 1, period_s, chance)
        elif trace.bound.any():  # a site's own history, which is coded already
            same = np.append(False, np.diff(values) == 0) & (truth > 0)
            steady = np.where(values != trace.value, same | np.roll(same, -1), trace.steady)
            faulty = Trace(trace.time_ms, values, trace.bound, steady)
        traces.append(faulty)
        truths.append(truth)
    return [Example(*pair) for pair in zip(whole_cases(traces, nature), truths, strict=True)]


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
