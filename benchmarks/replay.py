"""make bench-replay: frames saved on the Intel Lab recording, and the speed and memory of replay."""

import csv
import lzma
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.command import HUSHMOTE, measured
from benchmarks.figures import SHARED, Figures

RAW = SHARED / "data/intel_lab/readings.csv.xz"


def main() -> None:
    figures = Figures()
    figures.heading("Frames on intel_lab/grid_30s.csv.xz, against per-channel send-on-delta")
    figures.score("radio")

    with lzma.open(RAW, "rb") as file:
        rows = sum(1 for _ in file) - 1
    figures.heading(f"The raw recording: {rows:,} rows")
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder, "site")
        report, seconds, memory_mb = measured("replay", RAW, "--period", 30, "--site", site, "--json")
        figures.check("rows a second", rows / seconds, low=30_000)
        figures.check("MB of memory, all processes together", memory_mb, high=300)
        figures.report("frames", report["frames"])
        figures.report("MB stored", (site / "store.sqlite").stat().st_size / 1e6)

        with subprocess.Popen(
            [*HUSHMOTE, "export", "--site", site], stdout=subprocess.PIPE, text=True
        ) as export:
            assert export.stdout
            exported = Counter((row[4] == "gap", bool(row[3])) for row in csv.reader(export.stdout))
        figures.check("samples exported as gaps", exported[True, False], low=1)
        figures.check("gaps with a value", exported[True, True], high=0)
        unaccounted = (
            exported[False, True] - 1 + report["left_out"] + report["out_of_range"] - _values_in(RAW)
        )
        figures.check("values invented or unaccounted for", abs(unaccounted), high=0)
    figures.finish()


def _values_in(path: Path) -> int:
    with lzma.open(path, "rt") as file:
        next(file)
        return sum(bool(cell) for row in csv.reader(file) for cell in row[4:])


if __name__ == "__main__":
    main()
