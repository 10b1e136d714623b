"""The part of bench-battery that runs on QEMU: what a wake's imports cost, and updating a released node."""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figures
from hil_tests.bench import NODE, ROWS, Bench, temperature_in
from hil_tests.boards import Qemu
from hushmote_tools.flashing.linker import link
from hushmote_tools.flashing.modules import PACKAGE, compiled, firmware_modules, needed
from tests.rigs.qemu_board import Clock, QemuBoard

RELEASED = "3768e6d"

_ROOTS = [f"{PACKAGE}.{name}" for name in ("start", "boards.qemu", "sensors.sht4x")]
# The board's clock counts a nanosecond for each instruction.
_TIMED_IMPORT = f"""
import sys, time
sys.path.insert(0, "slot")
began = time.ticks_us()
for name in {_ROOTS}:
    __import__(name)
took = time.ticks_diff(time.ticks_us(), began)
ours = [it for name, it in sys.modules.items() if name.startswith("{PACKAGE}")]
print(took * 1000, sum(type(it) is type(sys) for it in ours))
"""


def measure(figures: Figures) -> None:
    figures.heading("5. The imports of a wake that sends nothing, from littlefs on QEMU's Cortex-M3")
    (apart, files), (linked, linked_files) = _import_cost(linked=False), _import_cost(linked=True)
    figures.check("modules loaded", linked_files, high=8)
    figures.report("instructions", linked)
    figures.report(f"instructions, if the {files} modules are not linked", apart)

    figures.heading("6. A node that the released version flashed, and that sleeps deeply, on QEMU")
    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder)) as bench:
        bench.attach(Qemu(Path(folder, "flash.bin"), bench.udp_port))
        bench.board.patience_s = 900  # the whole firmware crosses the radio
        bench.configure(period_s=2, sleep="deep")
        _flash_as_released(bench, Path(folder, "released"))
        bench.start_gateway()
        before = bench.watch(3)
        bench.await_stored(before)
        figures.check("samples that today's gateway stored from it", len(bench.stored()[0]), low=3)
        bench.hushmote("update", NODE)
        bench.until(lambda: any(word in bench.hushmote("nodes") for word in ("done", "went back")))
        figures.check(
            "it keeps today's firmware, sent over the air", "done" in bench.hushmote("nodes"), low=1
        )
        after = bench.watch(3)
        bench.until(lambda: set(after) <= set(bench.stored()[-1]))
        figures.check("samples stored from that", len(bench.stored()[-1]), low=3)


def _import_cost(linked: bool) -> tuple[int, int]:
    modules = needed(_ROOTS, firmware_modules())
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(
            QemuBoard(
                Path(".tools/bin/qemu-system-arm"), Path(".tools/qemu/firmware.elf"), Path(folder, "flash")
            )
        ) as board,
    ):
        for module in link(modules, _ROOTS) if linked else modules:
            path = Path(folder, "slot", module.path).with_suffix(".mpy")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(compiled(module))
        board.power_on(Clock.COUNTING)
        mpremote = [sys.executable, "-m", "mpremote", "connect", board.port]
        subprocess.run(
            [*mpremote, "cp", "-r", "slot", ":"], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
        instructions, loaded = map(int, subprocess.check_output([*mpremote, "exec", _TIMED_IMPORT]).split())
    return instructions, loaded


def _flash_as_released(bench: Bench, folder: Path) -> None:
    folder.mkdir()
    subprocess.run(
        ["tar", "-x"], input=subprocess.check_output(["git", "archive", RELEASED]), cwd=folder, check=True
    )
    readings, todays_driver = folder / "readings.csv", bench.driver.read_bytes()
    readings.write_text("row,temperature\n" + "".join(f"{n},{temperature_in(n)}\n" for n in range(3 * ROWS)))
    bench.mpremote("cp", readings, ":readings.csv")
    bench.driver.write_bytes((folder / "hil_tests/feed.py").read_bytes())
    packages = os.pathsep.join(str(folder / name) for name in ("firmware", "gateway", "models", "tools"))
    command = [sys.executable, "-m", "hushmote_tools", "flash", NODE, "--port", bench.board.port]
    subprocess.run(
        [*command, "--site", bench.site.folder], env=os.environ | {"PYTHONPATH": packages}, check=True
    )
    bench.driver.write_bytes(todays_driver)
