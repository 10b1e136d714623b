"""Fits and calibrates the fault model: the shipped one from public data, or a site's own."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from hushmote.analyses.faults.history import by_quantity, trace_of
from hushmote.config.settings import SiteConfig
from hushmote.series.periods import Period, clipped, latest_periods, length_ms, time_at
from hushmote.series.reader import ALWAYS, Reader
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote_models.faults import LAYOUT
from hushmote_models.faults.trace import HOUR_MS, Prior, Trace
from hushmote_models.model import Card, Model
from hushmote_models.runner import Runner
from hushmote_tools.training.faults import public
from hushmote_tools.training.faults.dataset import Example, rows_of, scene
from hushmote_tools.training.faults.elm import Elm, Rows, fit_elm
from hushmote_tools.training.faults.evaluation import TestSet
from hushmote_tools.training.model_promotion import Candidate, Report, TooLittleData

UNITS = 768
_ROUNDS = 30  # of all the public sources
_ROUGH_ROUNDS, _ROUGH_UNITS = 3, 96  # for a first model, which tells which rows are easy

_THRESHOLDS = (1.5, 2, 3)  # log odds. Alarms come in bunches, so a small test set can flatter a lower one
_ALARMS_A_WEEK = 0.5

_SITE_UNITS = 256
_SITE_SAMPLES = 6_000_000
_SITE_SCENES = 120
_SIMULATED_ROUNDS = 3
_SENSORS = 8  # in a scene
_DAY_MS = 24 * HOUR_MS
_FEWEST_DAYS, _MOST_DAYS, _SCENE_DAYS = 7, 90, 10
_LATER_SHARE = 0.3


def rebuild(data: Path, report: Report) -> Model:
    training, held_out = public.recordings(data)
    elm, rows = fit_public(training, held_out, report)
    tflite, test_set = elm.tflite(), TestSet(public.examples(held_out, 3, np.random.default_rng(3)))
    scores = test_set.tally(Runner(tflite)).scores()
    scores |= {f"{name}, as float": score for name, score in test_set.tally(elm).scores().items()}
    split = f"{len(rows.truth):,} samples to train on; other motes, days and simulations for the scores"
    return Model(tflite, Card(LAYOUT, public.CREDIT, split, _rounded(scores)))


def fit_public(training: public.Sources, held_out: public.Sources, report: Report) -> tuple[Elm, Rows]:
    chance = np.random.default_rng(1)
    rows = rows_of(public.examples(training, _ROUGH_ROUNDS, chance), chance)
    rough, parts = fit_elm(rows, _ROUGH_UNITS, chance, lambda done: None), []
    for done in range(_ROUNDS):
        parts.append(rows_of(public.examples(training, 1, chance), chance).thinned(rough, chance))
        report(0.4 * done / _ROUNDS)
    elm = fit_elm(rows := Rows.joined(parts), UNITS, chance, lambda done: report(0.4 + 0.4 * done))
    return _calibrated(elm, TestSet(public.examples(held_out, 2, np.random.default_rng(2)))), rows


def fit(store: Store, config: SiteConfig, old: Model | None, report: Report) -> Candidate:
    """Simulated places are mixed in, so that the model still knows a freezer when the site gets one."""
    reader, groups = Reader(store), by_quantity(store.series.all())
    every = [series for members in groups.values() for series in members]
    periods = latest_periods(reader, every, _FEWEST_DAYS * _DAY_MS, _MOST_DAYS * _DAY_MS)
    if length_ms(periods) < _FEWEST_DAYS * _DAY_MS:
        raise TooLittleData(f"it takes {_FEWEST_DAYS} days of analogue readings to train one.")
    cut_ms = time_at(periods, 1 - _LATER_SHARE)
    cut_ms = max(cut_ms, old.card.until_ms or cut_ms) if old else cut_ms
    before, after = clipped(periods, ALWAYS[0], cut_ms), clipped(periods, cut_ms, ALWAYS[1])

    chance = np.random.default_rng(1)
    earlier = list(_site_examples(reader, groups, before, _SITE_SCENES, chance))
    later = list(_site_examples(reader, groups, after, _SITE_SCENES // 3, chance))
    if not all(any(each.truth.any() for each in part) for part in (earlier, later)):
        raise TooLittleData("it takes a few days of good readings to learn from, and later ones to test on.")
    report(0.2)
    rows = rows_of([*earlier[len(earlier) // 5 :], *public.examples({}, _SIMULATED_ROUNDS, chance)], chance)
    elm = fit_elm(rows, _SITE_UNITS, chance, lambda done: report(0.3 + 0.6 * done))
    tflite, test_set = _calibrated(elm, TestSet(earlier[: len(earlier) // 5])).tflite(), TestSet(later)

    def error(model: Model) -> float:
        tally = test_set.tally(model.run)
        return 1 - tally.f1 + tally.alarm_rate / 10

    data = "Faults injected into this site's unmarked readings, and into simulated places"
    scores = _rounded(test_set.tally(Runner(tflite)).scores())
    card = Card(LAYOUT, data, "The last 30% of the site's readings", scores, until_ms=cut_ms)
    return Candidate(Model(tflite, card), "1 - F1, plus a tenth of the false alarms a sensor-week,", error)


def _calibrated(elm: Elm, test_set: TestSet) -> Elm:
    """With the lowest threshold at which its int8 form raises few enough false alarms."""
    for threshold in _THRESHOLDS:
        if test_set.tally(Runner(elm.with_threshold(threshold).tflite())).alarm_rate <= _ALARMS_A_WEEK:
            break
    return elm.with_threshold(threshold)


def _rounded(scores: dict[str, float]) -> dict[str, float]:
    return {name: round(score, 4) for name, score in scores.items()}


def _site_examples(
    reader: Reader,
    groups: dict[tuple[str, Prior], list[Series]],
    periods: Sequence[Period],
    scenes: int,
    chance: Generator,
) -> Iterator[Example]:
    quantities, samples = list(groups.items()), 0
    sizes = np.array([len(members) for _, members in quantities])
    lengths = np.array([length_ms([each]) for each in periods])
    for _ in range(scenes if periods else 0):
        start_ms, end_ms = periods[chance.choice(len(periods), p=lengths / lengths.sum())]
        (_, prior), members = quantities[chance.choice(len(sizes), p=sizes / sizes.sum())]
        from_ms = int(chance.integers(start_ms, max(end_ms - _SCENE_DAYS * _DAY_MS, start_ms) + 1))
        span = from_ms, min(from_ms + _SCENE_DAYS * _DAY_MS, end_ms)
        traces = _good_traces(
            reader, [members[at] for at in chance.permutation(len(members))[:_SENSORS]], *span
        )
        if traces:
            yield from scene(traces, prior, chance)
        samples += sum(map(len, traces))
        if samples > _SITE_SAMPLES * scenes / _SITE_SCENES:
            return


def _good_traces(reader: Reader, members: Sequence[Series], start_ms: int, end_ms: int) -> list[Trace]:
    """What is marked stays out, and what the owner has called good comes in."""
    found = ((series, reader.read(series.id, start_ms, end_ms)) for series in members)
    traces = (trace_of(series, samples[samples.quality == GOOD]) for series, samples in found)
    return [trace for trace in traces if len(trace) >= 48]
