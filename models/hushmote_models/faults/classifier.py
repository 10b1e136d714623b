"""Turns the ELM's scores into a kind of fault for each sample, with hysteresis."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hushmote_models.faults.candidates import Case
from hushmote_models.faults.features import features
from hushmote_models.faults.trace import Flags, Floats, Indices

KINDS = ("good", "spike", "noise", "stuck", "offset", "drift")
GOOD, SPIKE, NOISE, STUCK, OFFSET, DRIFT = range(len(KINDS))

Kinds = NDArray[np.int8]
# From rows of features to rows of scores. The first is above 0 for a fault; the rest rank its kinds.
Model = Callable[[Floats], Floats]

_BATCH = 4096
_HYSTERESIS = 3.5  # log odds: it takes this much less to go on with a fault than to begin one


def classify(case: Case, model: Model, before: int = GOOD) -> Kinds:
    """For the samples in `case.judged`. `before` is the verdict on the one before them."""
    candidates, proxies = case.candidates()
    asked, which = np.unique(proxies, return_inverse=True)
    batches = [model(features(case, asked[at : at + _BATCH])) for at in range(0, len(asked), _BATCH)]
    return decide(
        case, candidates, np.concatenate(batches)[which] if batches else np.empty((0, len(KINDS))), before
    )


def decide(case: Case, candidates: Indices, scores: Floats, before: int = GOOD) -> Kinds:
    trace = case.trace
    kinds, doubtful = np.zeros(len(trace), np.int8), np.zeros(len(trace), bool)
    kinds[candidates] = (scores[:, 0] > 0) * (1 + scores[:, 1:].argmax(axis=1))
    doubtful[candidates] = scores[:, 0] > -_HYSTERESIS
    if case.judged.start:
        kinds[case.judged.start - 1] = before
    if kinds.any():
        kinds = np.where(kinds, kinds, _carried(kinds, kinds > 0, doubtful & ~np.isnan(trace.step)))
        # A stuck sensor stays so until its value moves, though in time it comes to look usual.
        kinds = np.where(_carried(kinds, kinds == STUCK, trace.repeats | (trace.step == 0)), STUCK, kinds)
    return kinds[case.judged].astype(np.int8)


def _carried(kinds: Kinds, source: Flags, through: Flags) -> Kinds:
    """Each source's kind, carried forward for as long as `through` holds. A spike does not last."""
    places = np.arange(len(kinds))
    origin = np.maximum.accumulate(places * (source | ~through))
    return np.where(source[origin] & (kinds[origin] != SPIKE), kinds[origin], GOOD).astype(np.int8)
