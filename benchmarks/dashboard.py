"""make bench-dashboard: how quickly pages and charts load with 500 nodes, marks, events and alerts."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.figures import Figures
from benchmarks.year import YEAR_MS, Mote, build_site, intel_motes
from hushmote.site.folder import Site
from hushmote.store.alerts import ACKNOWLEDGED, OFFLINE, Alerts, Response, Subject
from hushmote.store.events import Event, EventKind
from hushmote.store.marks import Mark
from hushmote.store.store import Store
from hushmote.times import DAY_MS
from hushmote.web.dashboard.rendering import link
from hushmote.web.dashboard.saving import FACTORS, frames_a_day
from hushmote.web.dashboard.window import SPANS_MS
from hushmote_tools.simulator.node_replay import Conditions, replay_node
from hushmote_tools.simulator.ports import free_port
from tests.rigs.browser import chromium

NODES, MOTES, LIMIT_MS = 500, 5, 300
# Only a node's own pages read further back than two months, so only those that are timed have a year.
_WITH_A_YEAR, _OTHERS_MS = 40, 61 * DAY_MS
_OFFLINE, _MARKS_IN_A_YEAR, _EVENTS, _PAST_ALERTS = 60, 400, 100_000, 5000
_PAGES = (
    *(
        "/",
        "/?find=r1&page=2",
        "/alerts",
        "/building",
        "/batteries",
        "/network",
        "/routines",
        "/relationships",
    ),
    *("/devices", "/query", "/threshold", "/compare"),
)
_QUERY = "SELECT ?room ?node { ?room bot:containsElement ?node }"
_ALL_DRAWN = (
    "[...document.querySelectorAll('[data-chart]')].every((each) => each.drawnAt) && performance.now()"
)


def main() -> None:
    figures, port = Figures(), free_port()
    motes = (every := intel_motes())[:: len(every) // MOTES][:MOTES]
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        figures.heading(f"{NODES} nodes: 6 days of {MOTES} Intel Lab motes, replayed and then repeated")
        now_ms, spans_ms = time.time_ns() // 1_000_000, [YEAR_MS] * _WITH_A_YEAR
        spans_ms += [_OTHERS_MS] * (NODES - _WITH_A_YEAR)
        build_site(site, motes, spans_ms, now_ms, port)
        size_mb = site.store_file.stat().st_size / 1e6
        figures.check("MB a node-year, with roll-ups", size_mb / (sum(spans_ms) / YEAR_MS), high=10)
        figures.report("made-up marks, events and alerts", _add_trouble(site, spans_ms, now_ms))
        command = [sys.executable, "-m", "hushmote_tools", "run", "--site", folder]
        with psutil.Popen(command, stderr=subprocess.DEVNULL) as gateway:
            try:
                _time_answers(figures, f"http://127.0.0.1:{port}", gateway)
                _time_browser(figures, f"http://127.0.0.1:{port}")
            finally:
                gateway.terminate()
    _judge_model(figures, motes)
    figures.finish()


def _add_trouble(site: Site, spans_ms: list[int], now_ms: int) -> str:
    """The nodes that are offline come first on the Overview, which must then find their last readings."""
    chance, marks = Random(1), 0
    with Store.for_writing(site.store_file) as store:
        every, alerts = store.series.all(), store.table(Alerts)
        for series in every:
            span_ms = spans_ms[int(series.node.split()[1])]
            count = _MARKS_IN_A_YEAR * span_ms // YEAR_MS
            for start_ms in sorted(chance.sample(range(now_ms - span_ms, now_ms), count)):
                store.marks.add(Mark(series.id, start_ms, start_ms + 600_000, "fault:noise", "faults"))
            marks += count
        for time_ms in range(now_ms - YEAR_MS, now_ms, YEAR_MS // _EVENTS):
            series, kind = chance.choice(every), chance.choice([EventKind.UNUSUAL, *[EventKind.ONLINE] * 9])
            details = {"state": "on", "probability": 0.001}
            store.events.add(
                Event(kind, time_ms, "", series.node, series.channel, details=details, announce=False)
            )
        for time_ms in range(now_ms - YEAR_MS, now_ms, YEAR_MS // _PAST_ALERTS):
            subject = Subject(OFFLINE, chance.choice(every).node)
            alert = alerts.add(subject, f"{subject.node} is offline", time_ms, time_ms, time_ms + 60_000)
            alerts.respond(alert.id, Response(time_ms, ACKNOWLEDGED))
        for board in store.boards.all()[-_OFFLINE:]:
            store.boards.save(replace(board, offline=True))
            alerts.add(Subject(OFFLINE, board.node), f"{board.node} is offline", now_ms, now_ms)
        store.commit()
    return f"{marks:,}, {_EVENTS:,}, {_PAST_ALERTS + _OFFLINE:,}"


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
        kinds[f"a chart's {span}"] = [
            link("/chart", series=at, span=span) for at in range(1, 4 * _WITH_A_YEAR, 33)
        ]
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
        kinds = {
            path: [path] * 5 for path in ("/devices", "/", "/alerts", "/building", "/batteries", "/network")
        }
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
    return [link("/node", name=f"node {at:03}", span=span) for at in range(first, _WITH_A_YEAR, 8)]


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
