"""Runs every part, or those that are named: `make bench-interfaces ONLY="commands --nodes 500"`."""

import argparse
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import median

from tabulate import tabulate

from benchmarks.figures import SHARED, Figures
from benchmarks.interfaces import cases
from benchmarks.interfaces.cases import Command
from benchmarks.interfaces.sites import DAYS, build, pasts_until
from benchmarks.interfaces.timing import Timing, listed_commands, time_command, time_site
from hushmote.site.folder import Site

PARTS = "siteless", "requests", "commands", "training", "backup"
_COMMAND_S = 3
_HELP_MS, _HELP_RUNS = 150, 9
_NAME_WIDTH = 70


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1, help="chooses the motes, the movements and who asks")
    parser.add_argument("--nodes", type=int, nargs="+", default=[5, 500], help="the sizes of the sites")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    args, figures = parser.parse_args(), Figures()
    if unknown := (parts := set(args.parts or PARTS)).difference(PARTS):
        parser.error(f"there is no part {unknown.pop()}. The parts are {', '.join(PARTS)}.")
    uncovered = cases.uncovered(commands := listed_commands())
    figures.check(" ".join(["commands and routes with no case", *uncovered]), len(uncovered), high=0)
    for name, reason in cases.UNTIMED.items():
        figures.report(f"hushmote {name} is not timed:", reason)

    with tempfile.TemporaryDirectory() as folder:
        timings = _without_a_site(figures, commands, folder) if "siteless" in parts else []
        if parts - {"siteless"}:
            timings += _on_sites(figures, sorted(args.nodes), parts, Path(folder), Random(args.seed))
    failed = [each for each in timings if each.problem]
    for each in failed:
        figures.report(f"{each.name}:", each.problem)
    figures.check("answers that were not a success", len(failed), high=0)
    figures.finish()


def _without_a_site(figures: Figures, commands: list[str], folder: str) -> list[Timing]:
    helps = [time_command(Command("--help", "COMMAND"), {}) for _ in range(_HELP_RUNS)]
    figures.check("hushmote --help, median ms", median(it.wall_s for it in helps) * 1000, high=_HELP_MS)
    words = {"scratch": folder, "data": SHARED / "data"}
    helping = [Command(f"{name} --help", "usage") for name in commands]
    alone = [time_command(command, words) for command in (*cases.WITHOUT_A_SITE, *helping)]
    figures.heading("With no site, in ms")
    _show([alone], ["time", "CPU"])
    return helps + alone


def _on_sites(
    figures: Figures, sizes: list[int], parts: set[str], folder: Path, chance: Random
) -> list[Timing]:
    pasts, by_site = pasts_until(now_ms := time.time_ns() // 1_000_000, chance), []
    for size in sizes:
        (scratch := folder / str(size)).mkdir()
        building = build(Site(scratch / "site"), size, pasts, now_ms, chance)
        by_site.append(list(time_site(building, scratch, chance, parts)))
    figures.heading(f"By nodes, each with {DAYS} days behind it, in ms. `wait` is the longest for a receipt")
    _show(by_site, [f"{size}: {column}" for size in sizes for column in ("time", "CPU", "wait")])
    for each in by_site[-1]:
        if each.part == "commands":
            figures.check(f"{each.name}, at {sizes[-1]} nodes, s", each.wall_s, high=_COMMAND_S)
    return [each for timings in by_site for each in timings]


def _show(columns: Iterable[Sequence[Timing]], headers: list[str]) -> None:
    """The worst first, going by the last column."""
    rows = [
        [alike[0].name[:_NAME_WIDTH]]
        + [seconds and round(seconds * 1000) for it in alike for seconds in (it.wall_s, it.cpu_s, it.wait_s)]
        for alike in sorted(zip(*columns, strict=True), key=lambda alike: -alike[-1].wall_s)
    ]
    print(tabulate([row[: len(headers) + 1] for row in rows], ["", *headers], intfmt=","), flush=True)


if __name__ == "__main__":
    main()
