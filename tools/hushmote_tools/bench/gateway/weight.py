"""A site of 500 nodes with a year stored: how soon it answers, and its memory."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote_tools.bench.figures import Figures
from hushmote_tools.bench.gateway.arena import HTTP_PORT, Running, hushmote, hushmote_command, peer, started
from hushmote_tools.bench.gateway.sites import HTTP_ON, MODELS_OFF, declare, intel_lab, names
from hushmote_tools.bench.gateway.traffic import Datagram, Recorder, at_rate, send_on_delta, spread
from hushmote_tools.bench.year import HISTORY, build_year, intel_motes

NODES, MOTES, STARTS = 500, 5, 5
_PERIODS, _LAP_S = 120, 40  # an hour of readings, played for long enough that every model takes a step
_QUERY = "SELECT ?room ?node { ?room bot:containsElement ?node }"


def measure(figures: Figures) -> None:
    nodes, now_ms = names(NODES), time.time_ns() // 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder, "site"))
        rooms = _store_a_year(site, now_ms)
        frames = _reflash(site, nodes, now_ms)
        figures.heading(f"Start to first receipt, with a year of {NODES} nodes stored")
        figures.report("MB stored", site.store_file.stat().st_size / 1e6)
        declare(site.folder, nodes, rooms)
        figures.check("median s", median(start_s(site, frame) for frame in frames[:STARTS]), high=1)

        figures.heading(f"The most MB of memory in all processes, with those {NODES} nodes at work")
        with peer() as running:
            messages = spread(send_on_delta(nodes, intel_lab(nodes, 0), HISTORY, _PERIODS))
            figures.report("Node-RED", theirs := _most_mb(running, messages))
        half = (STARTS + len(frames)) // 2
        declare(site.folder, nodes, rooms + HTTP_ON)
        with hushmote(site) as running:
            opener, root = build_opener(ProxyHandler({})), f"http://127.0.0.1:{HTTP_PORT}"
            for path in ("/", f"/sparql?{urlencode({'query': _QUERY})}"):
                opener.open(root + path).close()
            figures.check(
                "Hushmote with models, graph and HTTP", _most_mb(running, frames[STARTS:half]), high=theirs
            )
        declare(site.folder, nodes, MODELS_OFF)
        with hushmote(site) as running:
            figures.check("Hushmote without them", _most_mb(running, frames[half:]), high=theirs / 2)


def start_s(site: Site, frame: Datagram) -> float:
    with started(hushmote_command(site), site.folder) as running:
        running.track.until_answered(frame.data)
        return time.monotonic() - running.began_s


def _store_a_year(site: Site, now_ms: int) -> str:
    """Gives the [building] table."""
    build_year(site, intel_motes()[:MOTES], NODES, now_ms, HTTP_PORT)
    with Store.for_writing(site.store_file) as store:
        store.bookmarks.set("outbox:history", store.chunks.last_id())
        store.commit()
    declared = site.config_file.read_text()
    return declared[declared.index("[building]") : declared.index("[nodes.")]


def _reflash(site: Site, nodes: Sequence[str], now_ms: int) -> list[Datagram]:
    """Gives the site new boards, and returns their frames."""
    with tempfile.TemporaryDirectory() as folder:
        twin = declare(Path(folder), nodes)
        frames = Recorder(twin, now_ms, intel_lab(nodes, now_ms)).frames(2 * _PERIODS)
        shutil.rmtree(site.keys_folder)
        shutil.copytree(twin.keys_folder, site.keys_folder)
    return frames


def _most_mb(running: Running, datagrams: Sequence[Datagram]) -> float:
    running.track.play(at_rate(datagrams, len(datagrams) / _LAP_S))
    running.until_calm()
    return running.peak_mb()
