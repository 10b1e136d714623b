"""Ten times the nodes must cost at most ten times as much."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import Figures
from benchmarks.gateway.arena import Running, hushmote, unused
from benchmarks.gateway.models_at_work import with_models
from benchmarks.gateway.sites import declare, intel_lab, names
from benchmarks.gateway.traffic import Datagram, Recorder, at_rate
from benchmarks.gateway.weight import start_s

SMALL, LARGE = 500, 5000
_PERIODS, _LAP_S = 120, 40  # an hour


class _Cost(NamedTuple):
    start_s: float
    cpu_s: float
    memory_mb: float


def measure(figures: Figures) -> None:
    figures.heading(f"{LARGE:,} nodes against {SMALL}: a start, and their second hour played in {_LAP_S} s")
    small, large = _cost(figures, SMALL), _cost(figures, LARGE)
    for name, at in (("s to the first receipt", 0), ("CPU s", 1), ("MB at the most", 2)):
        figures.check(
            f"{name}: {large[at]:.4g} against {small[at]:.4g}, times", large[at] / small[at], high=10
        )


def _cost(figures: Figures, count: int) -> _Cost:
    with tempfile.TemporaryDirectory() as folder:
        nodes, now_ms = names(count), time.time_ns() // 1_000_000
        site = declare(Path(folder), nodes)
        recorder = Recorder(site, now_ms, intel_lab(nodes, now_ms))
        before, frames = recorder.frames(_PERIODS), recorder.frames(_PERIODS)
        with unused(site) as copy:
            first_s = start_s(copy, before[0])
            with hushmote(copy) as running:  # so that the models have some history
                _play(running, before[1:])
            with with_models(copy) as (running, models):
                unanswered = len(frames) - _play(running, frames)
                models.until_done()
                running.until_calm()
                models.check(figures)
                figures.check(f"frames of {count:,} nodes unanswered", unanswered, high=0)
                return _Cost(first_s, running.cpu_s(), running.peak_mb())


def _play(running: Running, frames: Sequence[Datagram]) -> int:
    return running.track.play(at_rate(frames, len(frames) / _LAP_S)).receipts
