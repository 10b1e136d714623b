"""The CPU time that a gateway takes while nothing happens."""

import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.figures import Figures
from benchmarks.gateway.arena import hushmote, peer, unused
from benchmarks.gateway.rounds import side_by_side
from benchmarks.gateway.sites import HTTP_ON, declare, names, restless
from benchmarks.gateway.traffic import PERIOD_MS, Recorder

_COUNTS = 5, 500


def measure(figures: Figures) -> None:
    figures.heading("CPU seconds in an idle minute, in all processes")
    theirs, *ours = side_by_side([partial(_theirs_s), *(partial(_ours_s, count) for count in _COUNTS)])
    figures.report("Node-RED", median(theirs))
    for count, rounds in zip(_COUNTS, ours, strict=True):
        figures.check(f"Hushmote with {count} nodes online", median(rounds), high=0.02)


def _theirs_s() -> float:
    with peer() as running:
        return running.idle_s()


def _ours_s(count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        nodes, now_ms = names(count), time.time_ns() // 1_000_000
        site = declare(Path(folder), nodes, HTTP_ON)
        greetings = Recorder(site, now_ms, restless(nodes, now_ms, PERIOD_MS)).frames(1)
        with unused(site) as copy, hushmote(copy) as running:
            for frame in greetings:
                running.track.until_answered(frame.data)
            return running.idle_s()
