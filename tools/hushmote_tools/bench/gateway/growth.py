"""Ten times the nodes must cost at most ten times as much."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from hushmote_tools.bench.figures import Figures
from hushmote_tools.bench.gateway.arena import hushmote, unused
from hushmote_tools.bench.gateway.sites import declare, intel_lab, names
from hushmote_tools.bench.gateway.traffic import Recorder, at_rate
from hushmote_tools.bench.gateway.weight import start_s

SMALL, LARGE = 500, 5000
_PERIODS, _LAP_S = 120, 40  # an hour


class _Cost(NamedTuple):
    start_s: float
    cpu_s: float
    memory_mb: float
    unanswered: int


def measure(figures: Figures) -> None:
    figures.heading(f"{LARGE:,} nodes against {SMALL}: a start, and their first hour played in {_LAP_S} s")
    small, large = _cost(SMALL), _cost(LARGE)
    for name, at in (("s to the first receipt", 0), ("CPU s", 1), ("MB at the most", 2)):
        figures.check(
            f"{name}: {large[at]:.4g} against {small[at]:.4g}, times", large[at] / small[at], high=10
        )
    figures.check("frames unanswered", small.unanswered + large.unanswered, high=0)


def _cost(count: int) -> _Cost:
    with tempfile.TemporaryDirectory() as folder:
        nodes, now_ms = names(count), time.time_ns() // 1_000_000
        site = declare(Path(folder), nodes)
        frames = Recorder(site, now_ms, intel_lab(nodes, now_ms)).frames(_PERIODS)
        with unused(site) as copy:
            first_s = start_s(copy, frames[0])
        with unused(site) as copy, hushmote(copy) as running:
            lap = running.track.play(at_rate(frames, len(frames) / _LAP_S))
            running.until_calm()
            return _Cost(first_s, running.cpu_s(), running.peak_mb(), len(frames) - lap.receipts)
