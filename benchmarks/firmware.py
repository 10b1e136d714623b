"""make bench-firmware: the same frames everywhere, instructions and heap on QEMU, and power cuts."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import power_cuts
from benchmarks.figures import SHARED, Figures
from benchmarks.script import CHANNELS, on_qemu, on_unix_port, write_script
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from hushmote_tools.simulator.trace import gather

PROGRAMS = Path(".tools/bin")
SAMPLES = 100_000
HEAP_BYTES = 48 * 1024
OUTAGE_DAYS = (10, 18)
ERASE_CYCLES = 100_000  # what the NOR flash of ESP32 modules is rated for


def main() -> None:
    figures = Figures()
    figures.heading(
        f"{SAMPLES:,} Intel Lab samples of 4 channels, with 10% of frames lost and an 8-day outage"
    )
    script = write_script(_readings(), OUTAGE_DAYS)
    figures.check("samples missing or outside their bound", script.misses, high=0)
    on_unix = on_unix_port(script, PROGRAMS / "micropython")
    figures.check("unix port's frames are CPython's", on_unix["digest"] == script.digest, low=1)
    on_board = on_qemu(script, PROGRAMS / "qemu-system-arm", HEAP_BYTES)
    figures.check(
        f"QEMU's frames are CPython's, in a {HEAP_BYTES} B heap", on_board["digest"] == script.digest, low=1
    )

    in_core, whole = (on_board[part] / on_board["silent_wakes"] for part in ("silent_in_core", "silent"))
    figures.check("instructions for a silent sample, in the core", in_core, high=40_000)
    figures.report("the same with the main loop, and readings turned to counts", whole)
    figures.report("instructions for a frame", on_board["speaking"] / on_board["frames"])
    years = SAMPLES * 30 / (365.25 * 86_400)
    figures.check(
        "years until the most erased block wears out", ERASE_CYCLES / on_board["erases"] * years, low=10
    )

    figures.heading("Power cuts on QEMU")
    counts = vars(power_cuts.measure(200))
    for name, count in counts.items():
        if name in ("failed_boots", "reused_nonces", "lost_records"):
            figures.check(name.replace("_", " "), count, high=0)
        elif name in ("cuts", "in_backlog_writes", "in_update_writes"):
            figures.check(name.replace("_", " "), count, low=200 if name == "cuts" else 1)
        elif isinstance(count, int):
            figures.report(name.replace("_", " "), count)
    figures.finish()


def _readings() -> NDArray[np.float64]:
    """The first motes' recordings, end to end."""
    recording = gather(read_recording(SHARED / "data/intel_lab/grid_30s.csv.xz", ReadOptions()))
    motes = [recording.columns(node) for node in recording.pieces]
    return np.column_stack([np.concatenate([mote[name][1] for mote in motes])[:SAMPLES] for name in CHANNELS])


if __name__ == "__main__":
    main()
