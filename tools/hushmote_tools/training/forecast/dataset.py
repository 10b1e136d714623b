"""Turns bins into examples to learn from."""

from collections.abc import Iterable

import numpy as np

from hushmote_models.forecast import HOUR
from hushmote_models.forecast.features import describe, in_blocks
from hushmote_models.forecast.live import Live
from hushmote_models.forecast.past import Floats, Past
from hushmote_tools.training.forecast.augmentation import copies, first_hours, regrouped, simulated
from hushmote_tools.training.forecast.network import Examples
from hushmote_tools.training.forecast.nodes import through_random_nodes

_LARGEST_CHANGE = 20  # in scales: beyond it, only the direction teaches anything


def examples_from(
    past: Past, count: int, random: np.random.Generator, truth: Floats | None = None, live: Live | None = None
) -> Examples:
    """About `count` of them. `truth` is what came next, if that is known better than `past` shows.

    Errors are learnt in the scale of the moment but judged in the channel's unit. So lively moments
    are drawn more often, in proportion.
    """
    truth = past.values if truth is None else truth
    possible = np.flatnonzero(~np.isnan(truth[:, HOUR:]).all(0))
    steps = np.sort(random.permutation(possible)[: max(2 * count // len(truth), 50)])
    parts, odds = [], []
    for block in in_blocks(past, steps):
        inputs = describe(past, past.first + block, live and live.at(block))
        changes = truth[:, block[:, None] + np.arange(1, HOUR + 1)] - inputs.present[..., None]
        changes = (changes / inputs.scale[..., None]).clip(-_LARGEST_CHANGE, _LARGEST_CHANGE)
        usable = ~np.isnan(changes[..., -1]) & inputs.has_moved
        if live:
            usable &= ~np.isnan(live.value[:, block])
        parts.append(Examples(inputs.rows[usable], changes[usable]))
        odds.append((inputs.scale / inputs.usual)[usable].clip(0.3, 4).astype(float))
    if not sum(map(len, odds)):
        return Examples(np.zeros((0, 0), np.float32), np.zeros((0, HOUR), np.float32))
    weights = np.concatenate(odds)
    drawn = random.choice(len(weights), count, p=weights / weights.sum())
    return Examples(*(column[drawn] for column in joined(parts)))


def live_examples(past: Past, count: int, random: np.random.Generator) -> Examples:
    """As a gateway would have had the readings from nodes, while their history was still to come."""
    stored, live = through_random_nodes(past, past.values, random)
    return examples_from(stored, count, random, past.values, live)


def varied_examples(past: Past, count: int, live_copies: int, random: np.random.Generator) -> Examples:
    """About `count` from each poorer copy of a recording, and from each of some copies made by nodes."""
    parts = [examples_from(copy, count, random, truth) for copy, truth in copies(past, random)]
    parts += [live_examples(regrouped(past, random), count, random) for _ in range(live_copies)]
    newborn = first_hours(past, count // 20, random)
    return joined(
        [*parts, examples_from(newborn, count // 3, random), live_examples(newborn, count // 3, random)]
    )


def simulated_examples(sites: int, random: np.random.Generator) -> Examples:
    parts = []
    for _ in range(sites):
        parts.append(varied_examples(site := simulated(random), 300, 0, random))
        parts.append(live_examples(regrouped(site, random), 3000, random))
    return joined(parts)


def joined(parts: Iterable[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*(part for part in parts if len(part.rows)), strict=True)))
