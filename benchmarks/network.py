"""make bench-network: delivery and modelled battery life in the simulator, and the simulator's speed."""

import json
import lzma
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

from tabulate import tabulate

from benchmarks.figures import SHARED, Figures
from hushmote_tools.simulator.network.outcome import Outcome
from hushmote_tools.simulator.network.run import links_of, simulate
from hushmote_tools.simulator.network.scenario import Scenario, load_scenario
from hushmote_tools.simulator.network.tables import HEADINGS, summary

INTEL = (SHARED / "data/intel_lab").resolve()
LOSSY_TESTS = "tests/gateway/ingest/nodes/test_frame_sizes.py"
COMPARED = ("leach", "every-sample", "m-leach", "leach-suppressed", "direct", "leach-bare")  # slowest first

_CHANNELS = "channels = { temperature = {}, humidity = {}, light = {}, voltage = {} }"
_GRID = f"readings = {json.dumps(str(INTEL / 'grid_30s.csv.xz'))}"
_LAB = f"""{_CHANNELS}
settle_hours = 2
positions = {json.dumps(str(INTEL / "mote_locs.txt"))}
links.file = {json.dumps(str(INTEL / "connectivity.txt"))}
readings = "lab.csv"
bridges.0 = {{}}
cluster.battery_heads = true
"""
SCENARIOS = {
    "mica": f'{_LAB}board = "mica2dot"\nhours = 24',
    "c3": f"{_LAB}hours = 8",
    "dying": f'{_LAB}board = "mica2dot"\nhours = 24\nfailures.head_every_hours = 1',
    "office": f"{_GRID}\n"
    + files("hushmote_tools.simulator.network").joinpath("examples/office.toml").read_text(encoding="utf-8"),
    "thousand": f"{_CHANNELS}\n{_GRID}\nhours = 24\n"
    "scatter = { count = 1000, storeys = 10, width_m = 70, depth_m = 25 }\n"
    + "".join(
        f"bridges.b{n} = {{ x_m = {15 + n % 2 * 40}, y_m = 12, storey = {n // 2} }}\n" for n in range(20)
    ),
}

Runs = dict[tuple[str, str], Future[Outcome]]


def main() -> None:
    figures = Figures()
    with ExitStack() as stack:
        folder, pool = Path(stack.enter_context(tempfile.TemporaryDirectory())), ProcessPoolExecutor(2)
        stack.callback(pool.shutdown, cancel_futures=True)
        _cut_out_two_days(folder / "lab.csv")
        for scenario, text in SCENARIOS.items():
            (folder / f"{scenario}.toml").write_text(text, encoding="utf-8")
        wanted = [(board, protocol) for board in ("mica", "c3") for protocol in COMPARED]
        wanted += [("dying", "m-leach"), ("office", "direct")]
        thousand = pool.submit(_timed_command, folder)
        runs = {
            (name, protocol): pool.submit(_run, folder / f"{name}.toml", protocol)
            for name, protocol in wanted
        }
        lossy = pool.submit(_lossy_tests, folder)

        _intel_lab(figures, runs, _only_ways(load_scenario(folder / "mica.toml")))
        figures.heading("2. The core's lossy property tests at each radio's frame size, and through a head")
        passed, failed = lossy.result()
        figures.check("tests passed", passed, low=1)
        figures.check("tests that failed or were skipped", failed, high=0)
        _scale(figures, runs["office", "direct"].result(), *thousand.result())
    figures.finish()


def _intel_lab(figures: Figures, runs: Runs, only_ways: set[str]) -> None:
    figures.heading(
        "1. The Intel Lab's 54 motes: their positions, measured links and readings. Life is a model."
    )
    for board, title in (("mica", "Mica2Dot on 560 mAh, 24 hours"), ("c3", "ESP32-C3 on 2,500 mAh, 8 hours")):
        rows = [summary(runs[board, protocol].result()) for protocol in COMPARED]
        print(f"\n{title}\n{tabulate(rows, HEADINGS, missingval='-', intfmt=',')}\n", flush=True)
    for name, what in (
        ("mica", "Mica2Dot"),
        ("c3", "ESP32-C3"),
        ("dying", "Mica2Dot, a head dying each hour"),
    ):
        outcome = runs[name, "m-leach"].result()
        figures.check(f"motes with a whole history ({what})", outcome.whole(), low=53)
        (alone,) = (node for node in outcome.nodes if node.place.name == "5")
        figures.check("mote 5 is offline", alone.delivery.presence == "offline", low=1)
    figures.check("heads that died", runs["dying", "m-leach"].result().heads_killed, low=23)
    ours, classic = (runs["mica", protocol].result() for protocol in ("m-leach", "leach"))
    figures.report("first node's life, times classic LEACH's", ours.life_days(0) / classic.life_days(0))
    figures.report(
        "motes that are another's only way to the gateway:", ", ".join(sorted(only_ways)) or "none"
    )
    first, classic_first = (
        min(node.life_days for node in each.on_battery() if node.place.name not in only_ways)
        for each in (ours, classic)
    )
    figures.check("first of the other nodes' lives, times classic LEACH's", first / classic_first, low=2)
    figures.report("median node's life, times classic LEACH's", ours.life_days(0.5) / classic.life_days(0.5))
    for board, what in (("mica", "Mica2Dot"), ("c3", "ESP32-C3")):
        clustered, direct = (
            runs[board, protocol].result().life_days(0.5) for protocol in ("m-leach", "direct")
        )
        figures.report(
            f"median node's life with battery heads, times going direct ({what})", clustered / direct
        )


def _only_ways(scenario: Scenario) -> set[str]:
    """The motes that are some other mote's only way to the gateway, and so must be heads all the time."""
    first = len(scenario.bridges)
    return {scenario.nodes[place - first].name for place in links_of(scenario).only_ways(range(first))}


def _scale(figures: Figures, office: Outcome, seconds: float, whole: int) -> None:
    figures.heading("3. 300 nodes on five storeys with a bridge that dies, and 1,000 nodes for a day")
    figures.check("of 300 nodes, those with a whole history", office.whole(), low=300)
    figures.check(
        "times that a node was called offline", sum(node.delivery.outages for node in office.nodes), high=0
    )
    figures.check("nodes that the busiest bridge answered, with 20 peers", office.most_peers, low=21)
    figures.check("seconds for `hushmote simulate` on 1,000 nodes, report included", seconds, high=180)
    figures.check("of 1,000 nodes, those with a whole history", whole, low=1000)


def _cut_out_two_days(path: Path) -> None:
    """1 and 2 March, without the impossible values of dying batteries."""
    with lzma.open(INTEL / "readings.csv.xz", "rt") as raw, path.open("w") as cut:
        cut.write("time,node,temperature,humidity,light,voltage\n")
        for line in raw:
            if line.startswith(("2004-03-01", "2004-03-02")):
                day, clock, _, mote, *values = line.split(",")
                if values[0] and values[1] and float(values[0]) < 60 and float(values[1]) > 0:
                    cut.write(",".join([f"{day}T{clock}Z", mote, *values]))


def _run(path: Path, protocol: str) -> Outcome:
    return simulate(load_scenario(path), protocol)


def _timed_command(folder: Path) -> tuple[float, int]:
    command = [
        sys.executable,
        "-m",
        "hushmote_tools",
        "simulate",
        "thousand.toml",
        "--protocol",
        "direct",
        "--json",
    ]
    began = time.monotonic()
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return time.monotonic() - began, json.loads(done.stdout)[0]["whole_nodes"]


def _lossy_tests(folder: Path) -> tuple[int, int]:
    command = [sys.executable, "-m", "pytest", LOSSY_TESTS, f"--junitxml={folder / 'tests.xml'}"]
    subprocess.run(command, check=False, stdout=subprocess.DEVNULL)
    counts = ElementTree.parse(folder / "tests.xml").getroot()[0].attrib
    failed = sum(int(counts[kind]) for kind in ("errors", "failures", "skipped"))
    return int(counts["tests"]) - failed, failed


if __name__ == "__main__":
    main()
