"""make bench-dashboard: the size of a year of 200 nodes, and how quickly its pages and charts load."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.figures import Figures
from benchmarks.year import Mote, build_year, intel_motes
from hushmote.series.hours import DAY_MS
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.web.dashboard.rendering import link
from hushmote.web.dashboard.saving import FACTORS, frames_a_day
from hushmote.web.dashboard.window import SPANS_MS
from hushmote_tools.simulator.node_replay import Conditions, replay_node
from hushmote_tools.simulator.ports import free_port
from tests.rigs.browser import chromium

NODES, MOTES, LIMIT_MS = 200, 5, 300
_PAGES = ("/", "/network", "/routines", "/relationships", "/devices", "/query")
_QUERY = "SELECT ?room ?node { ?room bot:containsElement ?node }"
_ALL_DRAWN = (
    "[...document.querySelectorAll('[data-chart]')].every((each) => each.drawnAt) && performance.now()"
)


def main() -> None:
    figures, port = Figures(), free_port()
    motes = (every := intel_motes())[:: len(every) // MOTES][:MOTES]
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        figures.heading(
            f"A year of {NODES} nodes: 6 days of {MOTES} Intel Lab motes, replayed and then repeated"
        )
        build_year(site, motes, NODES, time.time_ns() // 1_000_000, port)
        figures.check("MB a node-year, with roll-ups", site.store_file.stat().st_size / 1e6 / NODES, high=10)
        command = [sys.executable, "-m", "hushmote_tools", "run", "--site", folder]
        with psutil.Popen(command, stderr=subprocess.DEVNULL) as gateway:
            try:
                _time_answers(figures, f"http://127.0.0.1:{port}", gateway)
                _time_browser(figures, f"http://127.0.0.1:{port}")
            finally:
                gateway.terminate()
    _judge_model(figures, motes)
    figures.finish()


def _time_answers(figures: Figures, root: str, gateway: psutil.Process) -> None:
    opener = build_opener(ProxyHandler({}))

    def load_ms(path: str) -> tuple[float, float]:
        began, cpu_s = time.perf_counter(), sum(gateway.cpu_times()[:2])
        with opener.open(root + path) as answer:
            answer.read()
        return (time.perf_counter() - began) * 1000, (sum(gateway.cpu_times()[:2]) - cpu_s) * 1000

    while gateway.status() != psutil.STATUS_ZOMBIE:
        with suppress(URLError):
            load_ms("/static/icon.svg")
            break
        time.sleep(0.2)
    while gateway.cpu_percent(2) > 10:  # its analyses are starting
        pass
    kinds = {path: [path] * 5 for path in _PAGES}
    for first, span in enumerate(SPANS_MS):  # no node twice, since the gateway remembers some of its page
        kinds[f"a node's {span}"] = _node_pages(first, span)
        kinds[f"a chart's {span}"] = [link("/chart", series=at, span=span) for at in range(1, 4 * NODES, 161)]
    kinds["a query's result"] = [link("/query", query=_QUERY)] * 5
    figures.heading("Milliseconds until the gateway's answer has arrived: the median of 5")
    for name, paths in kinds.items():
        waits, cpus = zip(*map(load_ms, paths), strict=True)
        figures.check(f"{name} (first {waits[0]:.0f}; CPU {median(cpus):.0f})", median(waits), high=LIMIT_MS)
        while gateway.cpu_percent(0.2) > 20:  # suggestions are learnt in the background
            pass


def _time_browser(figures: Figures, root: str) -> None:
    figures.heading(
        "Milliseconds in Chromium until the page is loaded and its 4 charts drawn: the median of 5"
    )
    with chromium(shutil.which("chromium") or "chromium") as browser:
        page = browser.new_page()
        kinds = {path: [path] * 5 for path in ("/devices", "/")}
        for first, span in enumerate(("day", "week", "year"), len(SPANS_MS)):
            kinds[f"a node's {span}"] = _node_pages(first, span)
        for name, paths in kinds.items():
            times_ms, cpu_s = [], _family_cpu_s()
            for path in paths:
                page.goto(root + path)
                times_ms.append(page.wait_for_function(f"() => {_ALL_DRAWN}").json_value())
            cpu_ms = (_family_cpu_s() - cpu_s) * 1000 / len(times_ms)
            figures.check(
                f"{name} (CPU of browser and gateway {cpu_ms:.0f})", median(times_ms), high=LIMIT_MS
            )


def _node_pages(first: int, span: str) -> list[str]:
    return [link("/node", name=f"node {at:03}", span=span) for at in range(first, NODES, 41)]


def _family_cpu_s() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def _judge_model(figures: Figures, motes: list[Mote]) -> None:
    figures.heading(
        "The model of other bounds, over real replays of each mote's last 3 days: median, least, most"
    )
    ratios: dict[float, list[float]] = {factor: [] for factor in FACTORS if factor != 1}
    for node, whole in motes:
        late = whole.time_ms >= whole.end_ms - 3 * DAY_MS
        life = replace(
            whole,
            start_ms=int(whole.time_ms[late][0]),
            time_ms=whole.time_ms[late],
            values=whole.values[late],
        )
        with Store.in_memory() as store:
            store.merge(replay_node(node, [life], Conditions(), None)[1])
            modelled = frames_a_day(store, node, [1], life.end_ms)
        for factor, found in ratios.items():
            scaled = (
                replace(each, live=each.live * factor, history=each.history * factor)
                for each in node.channels
            )
            outcome, _ = replay_node(replace(node, channels=tuple(scaled)), [life], Conditions(), None)
            found.append(modelled[factor] / (outcome.frames / 3))
    for factor, found in ratios.items():
        figures.report(f"bounds × {factor}", f"{median(found):.2f}, {min(found):.2f}, {max(found):.2f}")


if __name__ == "__main__":
    main()
