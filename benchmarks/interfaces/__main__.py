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

SIZES = 5, 500
_HELP_MS, _HELP_RUNS = 150, 9
_NAME_WIDTH = 70


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1, help="chooses the motes, the movements and who asks")
    figures, chance, now_ms = Figures(), Random(parser.parse_args().seed), time.time_ns() // 1_000_000
    uncovered = cases.uncovered(commands := listed_commands())
    figures.check(" ".join(["commands and routes with no case", *uncovered]), len(uncovered), high=0)
    for name, reason in cases.UNTIMED.items():
        figures.report(f"hushmote {name} is not timed:", reason)

    with tempfile.TemporaryDirectory() as folder:
        helps = [time_command(Command("--help", "commands"), {}) for _ in range(_HELP_RUNS)]
        figures.check("hushmote --help, median ms", median(it.wall_s for it in helps) * 1000, high=_HELP_MS)
        words = {"scratch": folder, "data": SHARED / "data"}
        helping = [Command(f"{name} --help", "usage") for name in commands]
        alone = [time_command(command, words) for command in (*cases.WITHOUT_A_SITE, *helping)]
        figures.heading("With no site, in ms")
        _show([alone], ["time", "CPU"])

        pasts, by_site = pasts_until(now_ms, chance), []
        for size in SIZES:
            (scratch := Path(folder, str(size))).mkdir()
            building = build(Site(scratch / "site"), size, pasts, now_ms, chance)
            by_site.append(list(time_site(building, scratch, chance)))
    figures.heading(f"By nodes, each with {DAYS} days behind it, in ms. `wait` is the longest for a receipt")
    _show(by_site, [f"{size}: {column}" for size in SIZES for column in ("time", "CPU", "wait")])
    for each in by_site[-1]:
        if each.target_s:
            figures.check(f"{each.name}, at {SIZES[-1]} nodes, s", each.wall_s, high=each.target_s)

    failed = [each for timings in (helps, alone, *by_site) for each in timings if each.problem]
    for each in failed:
        figures.report(f"{each.name}:", each.problem)
    figures.check("answers that were not a success", len(failed), high=0)
    figures.finish()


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
