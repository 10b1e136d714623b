"""500 nodes that never keep quiet: the most readings a second without loss, and the delay of a reading."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from hushmote.site.folder import Site
from hushmote_tools.bench.figures import Figures
from hushmote_tools.bench.gateway.arena import Running, hushmote, peer, unused
from hushmote_tools.bench.gateway.sites import CALM_PERIODS, declare, names, restless
from hushmote_tools.bench.gateway.track import GRACE_S, Lap
from hushmote_tools.bench.gateway.traffic import Datagram, Recorder, as_json, at_rate

NODES, LAP_S = 500, 8
_LEAST, _MOST, _PRECISION = 2_000, 64_000, 1.06  # readings a second
_WARM_UP, _WARM_UP_PER_S = 12_000, 2_500  # datagrams, in which Node-RED's code is compiled
_CALM_PER_S, _CALM_LAPS = 1_000, 3

Start = Callable[[], AbstractContextManager[Running]]


def measure(figures: Figures) -> None:
    with tempfile.TemporaryDirectory() as folder:
        nodes, start_ms = names(NODES), time.time_ns() // 1_000_000
        site = declare(Path(folder), nodes, period_s=1)
        recorder = Recorder(site, start_ms, restless(nodes, start_ms, 1000))
        frames = recorder.frames(CALM_PERIODS + (_WARM_UP + _MOST // 4 * LAP_S) // NODES)
        fours = [as_json(0, frame.readings) for frame in frames if frame.readings]
        ones = [as_json(0, [reading]) for frame in frames for reading in frame.readings]
        ours = partial(_afresh, site)

        figures.heading(f"Readings a second without loss, from {NODES} nodes for {LAP_S} s")
        figures.report("Node-RED, 1 to a message", theirs := _fastest(peer, ones))
        figures.report("Node-RED, 4 to a message", theirs_in_fours := _fastest(peer, fours))
        figures.report("Hushmote, 4 to a frame", fastest := _fastest(ours, frames))
        figures.check("times Node-RED's at 1 to a message", fastest / theirs, low=2)
        figures.report("times Node-RED's at 4 to a message", fastest / theirs_in_fours)

        figures.heading(f"Datagram to subscriber at {_CALM_PER_S:,} a second, with 4 readings in each")
        laps = [(_lap(peer, fours, _CALM_PER_S), _lap(ours, frames, _CALM_PER_S)) for _ in range(_CALM_LAPS)]
        theirs_ms, ours_ms = (_percentiles_ms(each) for each in zip(*laps, strict=True))
        figures.report("Node-RED, median ms", theirs_ms[0])
        figures.report("Hushmote, median ms", ours_ms[0])
        figures.report("Node-RED, p99 ms", theirs_ms[1])
        figures.check("Hushmote, p99 ms", ours_ms[1], high=theirs_ms[1])


@contextmanager
def _afresh(site: Site) -> Iterator[Running]:
    with unused(site) as copy, hushmote(copy) as running:
        yield running


def _fastest(start: Start, datagrams: Sequence[Datagram]) -> float:
    in_each = sum(len(each.readings) for each in datagrams) / len(datagrams)
    kept_up, failed = float(_LEAST), float(_MOST)
    while failed / kept_up > _PRECISION:
        tried = (kept_up * failed) ** 0.5
        lap = _lap(start, datagrams, tried / in_each)
        kept_up, failed = (kept_up, tried) if lap.lost or lap.late_s > GRACE_S else (tried, failed)
    if kept_up == _LEAST:
        raise SystemExit(f"A gateway lost readings even at about {_LEAST:,} a second.")
    return kept_up


def _lap(start: Start, datagrams: Sequence[Datagram], per_s: float) -> Lap:
    with start() as running:
        running.track.play(at_rate(datagrams[:_WARM_UP], _WARM_UP_PER_S))
        return running.track.play(at_rate(datagrams[_WARM_UP:][: round(per_s * LAP_S)], per_s))


def _percentiles_ms(laps: Sequence[Lap]) -> list[float]:
    """The median and the p99, each from the middle one of the laps."""
    return [median(1000 * np.quantile(lap.delay_s, q, method="higher") for lap in laps) for q in (0.5, 0.99)]
