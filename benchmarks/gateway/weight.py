"""A site of 500 nodes with a year stored: how soon it answers, and its memory."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.figures import Figures
from benchmarks.gateway import memory
from benchmarks.gateway.arena import HTTP_PORT, hushmote_command, started
from benchmarks.gateway.sites import HTTP_ON, MODELS_OFF, declare, intel_lab, names
from benchmarks.gateway.traffic import Datagram, Recorder, send_on_delta, spread
from benchmarks.year import HISTORY, YEAR_MS, build_site, intel_motes
from hushmote.site.folder import Site
from hushmote.store.store import Store

NODES, MOTES, STARTS = 500, 5, 5
_PERIODS = 120  # an hour of readings for each run


def measure(figures: Figures) -> None:
    now_ms, nodes = time.time_ns() // 1_000_000, names(NODES)
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder, "site"))
        rooms = _store_a_year(site, now_ms)
        greetings, first_hour, second_hour = _reflash(site, nodes, now_ms)

        # Node-RED goes first, since after a long pause the gateway would take its nodes' values for stale.
        figures.heading(f"MB of memory in all processes, with {NODES} nodes at work and a year stored")
        theirs = memory.of_peer(figures, spread(send_on_delta(nodes, intel_lab(nodes, 0), HISTORY, _PERIODS)))
        declare(site.folder, nodes, rooms)
        starts_s = [start_s(site, frame) for frame in greetings[:STARTS]]
        with started(hushmote_command(site), site.folder) as running:  # so that each has a value to forecast
            for frame in greetings[STARTS:]:
                running.track.until_answered(frame.data)
        declare(site.folder, nodes, rooms + HTTP_ON)
        memory.with_everything(figures, site, first_hour, theirs)
        declare(site.folder, nodes, MODELS_OFF)
        memory.with_nothing(figures, site, second_hour, theirs)

        figures.heading("Start to first receipt, with that year")
        figures.report("MB stored", site.store_file.stat().st_size / 1e6)
        figures.check("median s", median(starts_s), high=1)


def start_s(site: Site, frame: Datagram) -> float:
    with started(hushmote_command(site), site.folder) as running:
        running.track.until_answered(frame.data)
        return time.monotonic() - running.began_s


def _store_a_year(site: Site, now_ms: int) -> str:
    """Gives the [building] table."""
    build_site(site, intel_motes()[:MOTES], [YEAR_MS] * NODES, now_ms, HTTP_PORT)
    with Store.for_writing(site.store_file) as store:
        store.cursors.history.set(store.chunks.last_id())
        store.commit()
    declared = site.config_file.read_text()
    return declared[declared.index("[building]") : declared.index("[nodes.")]


def _reflash(site: Site, nodes: Sequence[str], now_ms: int) -> list[list[Datagram]]:
    """Gives the site new boards, and returns their first frames and those of two hours."""
    with tempfile.TemporaryDirectory() as folder:
        twin = declare(Path(folder), nodes)
        recorder = Recorder(twin, now_ms, intel_lab(nodes, now_ms))
        frames = [recorder.frames(periods) for periods in (1, _PERIODS, _PERIODS)]
        shutil.rmtree(site.keys_folder)
        shutil.copytree(twin.keys_folder, site.keys_folder)
    return frames
