"""Passes readings through the firmware's own core, to learn from what a gateway would have had of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.series.chunk_formats import decode
from hushmote.store.chunks import Chunk, Coding, Form
from hushmote_models.forecast import BIN_MS, HOUR
from hushmote_models.forecast.live import Live
from hushmote_models.forecast.past import Floats, Past
from hushmote_node.core.channels import Channels
from hushmote_node.core.frame import NO_READING
from hushmote_node.core.predictor import predict
from hushmote_node.core.record import MAX_RECORD_SIZE
from hushmote_node.core.settings import ANALOGUE, ChannelSettings, Settings

PERIOD_S = 60
SAMPLES_IN_A_BIN = BIN_MS // 1000 // PERIOD_S

_BOUND = 500  # the live bound, in counts
_ORIGIN = 100 * _BOUND  # keeps counts away from 0, which a node treats as "off"
_RIPE_S = 900  # a node sends a record once it is this old, or a quarter of a heartbeat


class Node(NamedTuple):
    live_bound: float
    history_bound: float
    heartbeat_s: int = 3600
    other_frames_an_hour: float = 0  # which its other channels ask for


def through_random_nodes(past: Past, truth: Floats, random: np.random.Generator) -> tuple[Past, Live]:
    """With bounds from far tighter to far wider than an hour's change."""
    bins = np.arange(truth.shape[1])
    moments = (np.arange(len(bins) * SAMPLES_IN_A_BIN) + 0.5) / SAMPLES_IN_A_BIN - 0.5
    changes = np.nan_to_num(np.abs(truth[:, HOUR:] - truth[:, :-HOUR]))
    usual = np.maximum(changes.sum(1) / np.maximum(np.count_nonzero(changes, axis=1), 1), 1e-6)
    samples, nodes, looseness = [], [], np.exp(random.uniform(np.log(0.4), np.log(5)))
    for own, change in zip(truth, usual.tolist(), strict=True):
        bound = change * looseness * random.uniform(0.7, 1.4)
        noise = change * np.exp(random.uniform(np.log(0.01), np.log(0.15)))
        samples.append(np.interp(moments, bins, own) + random.normal(0, noise, len(moments)))
        heartbeat_s = int(random.choice([900, 3600, 10_800], p=[0.08, 0.84, 0.08]))
        others = random.choice([0, 0.3, 1, 3], p=[0.3, 0.3, 0.3, 0.1])
        nodes.append(Node(bound, bound / random.choice([2, 4, 5, 5, 10]), heartbeat_s, others))
    history, live = through_nodes(np.array(samples), nodes, random)
    return replace(past, values=history, fresh=history), live


def through_nodes(
    samples: NDArray[np.float64], nodes: list[Node], random: np.random.Generator
) -> tuple[Floats, Live]:
    """From [channels, samples]: the bins of the stored history, and what is live as each bin ends."""
    tables = np.array([_reported(own, node, random) for own, node in zip(samples, nodes, strict=True)])
    history, *live = tables.swapaxes(0, 1)
    return history, Live(*live)


def _reported(samples: NDArray[np.float64], node: Node, random: np.random.Generator) -> Floats:
    """A row of history's bins, and then one for each field of `Live`."""
    present, table = ~np.isnan(samples), np.full((8, len(samples) // SAMPLES_IN_A_BIN), np.nan)
    if not present.any():
        return table.astype(np.float32)
    unit = node.live_bound / _BOUND
    zero = samples[present].min() - _ORIGIN * unit
    counts = [None if it != it else round(it) for it in ((samples - zero) / unit).tolist()]
    records, steps = _run(counts, node, random)

    coding = Coding(PERIOD_S, 0, _history_counts(node), 0)
    (decoded,) = decode([Chunk(0, 0, 0, 0, Form.LINE, 0, 0, each) for each in records], lambda _: coding)
    history = decoded.value * unit + zero
    by_bin = history.reshape(-1, SAMPLES_IN_A_BIN)
    with np.errstate(invalid="ignore"):
        table[0] = np.nansum(by_bin, 1) / np.count_nonzero(by_bin == by_bin, axis=1)

    now, sent, origin, *values = np.array(steps, np.int64).reshape(-1, 6).T
    newest = np.maximum.accumulate(np.where(present, np.arange(len(samples)), -1))[sent - 1]
    heard = (sent > 0) & (newest >= 0)
    ages = (now - np.array([newest, origin])) / SAMPLES_IN_A_BIN
    live = np.vstack(
        [history[newest], ages, np.array(values) * unit + zero, np.full(len(now), node.live_bound)]
    )
    table[1:, now[heard] // SAMPLES_IN_A_BIN - 1] = live[:, heard]
    return table.astype(np.float32)


def _history_counts(node: Node) -> int:
    return round(_BOUND * node.history_bound / node.live_bound)


def _run(
    counts: list[int | None], node: Node, random: np.random.Generator
) -> tuple[list[bytes], list[tuple[int, ...]]]:
    """The node's records. And as each bin ends: the sample's number, how many have been sent as history,
    the model's origin, and its value then, now and in an hour.
    """
    records, steps = list[bytes](), list[tuple[int, ...]]()
    settings = Settings(
        0, PERIOD_S, node.heartbeat_s, 0, [ChannelSettings(ANALOGUE, 0, _BOUND, _history_counts(node))]
    )
    channels = Channels(settings, 0, MAX_RECORD_SIZE, records.append)
    (channel,) = channels.all
    prompted = (random.random(len(counts)) < node.other_frames_an_hour * PERIOD_S / 3600).tolist()
    heartbeat, ripe = node.heartbeat_s // PERIOD_S, min(node.heartbeat_s // 4, _RIPE_S) // PERIOD_S
    origin, sent = 0, 0
    for number, count in enumerate(counts):
        if channels.sample([count]) or prompted[number] or number - origin >= heartbeat:
            channels.live_section(origin := number, MAX_RECORD_SIZE, MAX_RECORD_SIZE)
            channels.confirm(0)
            if channel.coder.first <= number - ripe:
                channel.coder.cut()
            sent = channel.coder.first
        if (now := number + 1) % SAMPLES_IN_A_BIN == 0 and channel.status < NO_READING:
            ages = 0, now - origin, now - origin + HOUR * SAMPLES_IN_A_BIN
            steps.append((now, sent, origin, *(predict(channel.model, age, _BOUND) for age in ages)))
    channels.digest()
    channel.coder.cut()
    return records, steps
