"""The CPU time that a gateway takes while nothing happens."""

import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figures
from benchmarks.gateway.arena import hushmote, peer, unused
from benchmarks.gateway.sites import HTTP_ON, declare, intel_lab, names
from benchmarks.gateway.traffic import Recorder

_SETTLE_S = 10


def measure(figures: Figures) -> None:
    figures.heading("CPU seconds in an idle minute, in all processes")
    with peer() as running:
        figures.report("Node-RED", running.idle_s())
    for count in (5, 500):
        with tempfile.TemporaryDirectory() as folder:
            nodes, now_ms = names(count), time.time_ns() // 1_000_000
            site = declare(Path(folder), nodes, HTTP_ON)
            greetings = Recorder(site, now_ms, intel_lab(nodes, now_ms)).frames(1)
            with unused(site) as copy, hushmote(copy) as running:
                for frame in greetings:
                    running.track.until_answered(frame.data)
                time.sleep(_SETTLE_S)
                figures.check(f"Hushmote with {count} nodes online", running.idle_s(), high=0.02)
