"""Fits the routing network: the shipped one from public data, or a site's own."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from hushmote.building.relationships.agreement import COMPARABLE, binned, series_of
from hushmote.building.relationships.graph import gather
from hushmote.config.settings import SiteConfig
from hushmote.series.periods import latest_periods
from hushmote.series.reader import Reader
from hushmote.store.store import Store
from hushmote.times import DAY_MS
from hushmote_models.forecast import BIN_MS, DAY, HOUR
from hushmote_models.model import Card, Model
from hushmote_models.routing import LAYOUT
from hushmote_models.routing.network import LIMIT, best_first, expected_errors
from hushmote_tools.training import perceptron
from hushmote_tools.training.forecast import public
from hushmote_tools.training.model_promotion import Candidate, Report, TooLittleData
from hushmote_tools.training.routing import dataset
from hushmote_tools.training.routing.dataset import Example, Recording

_HIDDEN = (48, 48, 48)
_LARGEST_ERROR = 12  # in scales, so that one wild reading cannot rule a batch
_LAB_COPIES = {"temperature": 400, "humidity": 400, "light": 60}
_SIMULATED_SITES = 2500

_FEWEST_DAYS, _MOST_DAYS = 4, 28
_SITE_REQUESTS, _SITE_SIMULATED_SITES = 12_000, 60
_FEWEST_TESTED = 50

_DATA = (
    "Requests among two thirds of the Intel Berkeley Lab's motes (Bodik, Hong, Guestrin, Madden, Paskin and "
    "Thibaux), 28 February to 12 March 2004, and on simulated sites"
)
_SPLIT = "Other simulated sites. `make bench-social` scores the rest of the recording, and the other motes."
_MEASURE = "error over that of the rules' choice"


def is_held_out(mote: str) -> bool:
    return int(mote) % 3 == 0


def rebuild(data: Path, report: Report) -> Model:
    random = np.random.default_rng(0)
    examples = lab_examples(data, public.INTEL_TEST, random)
    examples += dataset.simulated(_SIMULATED_SITES, 16, random)
    report(0.5)
    tflite, floats = _fitted(examples, None, random, lambda done: report(0.5 + done / 2))
    unseen = list(dataset.simulated(100, 24, np.random.default_rng(1)))
    ratio = error_ratio(Model(tflite, Card(LAYOUT, _DATA, _SPLIT, {})), unseen)
    return Model(tflite, Card(LAYOUT, _DATA, _SPLIT, {_MEASURE: round(ratio, 4)}), floats)


def lab_examples(data: Path, end: int, random: Generator) -> list[Example]:
    """From the bins before `end`, and without the motes that are held out."""
    path, profiles = data / "intel_lab/six_minutes.csv.xz", dataset.intel_profiles(data)
    lab, motes = public.trace(path), public.nodes_in(path)
    rows = [row for row, mote in enumerate(motes) if mote in profiles and not is_held_out(mote)]
    examples: list[Example] = []
    for name, copies in _LAB_COPIES.items():
        past = public.before(lab[name], end // HOUR * HOUR)
        values = np.pad(past.values[rows], ((0, 0), (past.first % DAY, 0)), constant_values=np.nan)
        for _ in range(copies):
            part = dataset.parts_of_lab(
                [profiles[motes[at]] for at in rows], COMPARABLE[name], values, random
            )
            examples += dataset.requests(part, 24, range(values.shape[1]), random)
    return examples


def fit(store: Store, config: SiteConfig, old: Model | None, report: Report) -> Candidate:
    """The site's devices ask each other, under the owner's own accepted and rejected relationships."""
    random = np.random.default_rng(0)
    recordings, start_ms, first, end = _site_recordings(store, config)
    split = end - (end - first) * 3 // 10
    if old and old.card.until_ms:
        split = max(split, (old.card.until_ms - start_ms) // BIN_MS)
    count = _SITE_REQUESTS // len(recordings)
    earlier = [it for each in recordings for it in dataset.requests(each, count, range(split), random)]
    later = [
        it for each in recordings for it in dataset.requests(each, count // 4, range(split, end), random)
    ]
    if min(sum(len(each.errors) > 1 for each in part) for part in (earlier, later)) < _FEWEST_TESTED:
        raise TooLittleData("it takes three related devices of one quantity, with new readings to test on.")
    report(0.4)
    earlier += dataset.simulated(_SITE_SIMULATED_SITES, 24, random)
    tflite, floats = _fitted(earlier, old, random, lambda done: report(0.5 + done / 2))
    data = "Requests among this site's devices, and on simulated sites"
    card = Card(LAYOUT, data, "The last 30% of the site's readings", {}, until_ms=start_ms + split * BIN_MS)
    return Candidate(Model(tflite, card, floats), _MEASURE, lambda model: error_ratio(model, later))


def _site_recordings(store: Store, config: SiteConfig) -> tuple[list[Recording], int, int, int]:
    """With the time of their first bin, the first bin that has a reading, and the bin after the last."""
    reader = Reader(store)
    periods = latest_periods(reader, store.series.all(), _FEWEST_DAYS * DAY_MS, _MOST_DAYS * DAY_MS)
    end_ms = periods[-1].end_ms if periods else 0
    local = datetime.fromtimestamp(end_ms / 1000, config.time_zone)
    midnight_ms = int(local.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()) * 1000
    start_ms, count = midnight_ms - _MOST_DAYS * DAY_MS, (_MOST_DAYS + 1) * DAY
    graph, recordings = gather(config, store, end_ms), []
    for quantity in COMPARABLE.values():
        series = [series_of(store, profile, quantity) for profile in graph.profiles]
        if sum(map(bool, series)) > 2:
            values = np.array([binned(reader, each, quantity, start_ms, count, BIN_MS) for each in series])
            recordings.append(Recording(graph, quantity, values))
    filled = np.flatnonzero(np.any([~np.isnan(each.values).all(0) for each in recordings], axis=0))
    if not len(filled) or np.ptp(filled) < _FEWEST_DAYS * DAY:
        raise TooLittleData(f"it takes {_FEWEST_DAYS} days of readings from three devices of one quantity.")
    return recordings, start_ms, int(filled[0]), int(filled[-1]) + 1


def error_ratio(model: Model, examples: Sequence[Example]) -> float:
    """The error of the device that the model puts first, over that of the one that the rules do."""
    chosen = ruled = 0.0
    for example in examples:
        candidates, errors = example.candidates, example.errors / example.candidates.inputs.scale
        expected = expected_errors(model, candidates.inputs)
        chosen += errors[best_first(expected, candidates.inputs, candidates.rejected)[0]]
        ruled += errors[0]
    return float(chosen / ruled) if ruled else 1.0


def _fitted(
    examples: Sequence[Example], old: Model | None, random: Generator, report: Report
) -> tuple[bytes, bytes]:
    """In int8, and as floats from which training can go on."""
    import jax.numpy as jnp

    def gamma_deviance(outputs: Any, errors: Any) -> Any:
        """It is least where the output is the logarithm of the mean error."""
        return (errors * jnp.exp(-outputs[:, 0]) + outputs[:, 0]).mean()

    rows, errors = dataset.as_rows(examples)
    if old:
        layers, epochs, rate = perceptron.unpacked(old.floats), 4, 1e-3
    else:
        layers, epochs, rate = perceptron.fresh_layers((rows.shape[1], *_HIDDEN, 1), random), 8, 3e-3
        layers[-1][0][:] = 0
        layers[0][0][rows.std(0) < 0.1] = 0  # so that a relationship that it seldom meets says nothing
    columns = rows, errors.clip(0.02, _LARGEST_ERROR)
    layers = perceptron.trained(
        layers, columns, gamma_deviance, random, report, epochs=epochs, rate=rate, decay=0.3
    )
    sample = rows[:: len(rows) // 20_000 + 1]
    return perceptron.in_int8(layers, sample, (-LIMIT, LIMIT), (-LIMIT, LIMIT)), perceptron.packed(layers)
