"""Plays a rehearsal on CPython against the real gateway, and then has MicroPython repeat it."""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import serial
from numpy.typing import NDArray

from hushmote.actions.provision import board_files
from hushmote.config.settings import ChannelConfig, NodeConfig, SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.quantities import QUANTITIES
from hushmote.series.reader import Reader
from hushmote.site.keys import new_key
from hushmote.store.store import Store
from hushmote_tools.simulator.cpython_node import imitate_micropython
from tests.rigs.qemu_board import Clock, QemuBoard

CHANNELS = ("humidity", "light", "temperature", "voltage")
_REHEARSAL = Path(__file__).with_name("rehearsal.py")
_DAY_MS = 86_400_000
_LOSS = 0.1
_PATIENCE_S = 900

# A real board and radio are imported too, so that the heap holds what theirs would.
_MAIN = """
import hushmote_node.boards.qemu, hushmote_node.radios.uart, rehearsal, script
rehearsal.perform_on_qemu(script)
"""


@dataclass(frozen=True)
class Script:
    source: str  # a module for rehearsal.perform
    digest: str  # of the frames that CPython sent
    misses: int  # samples before the last two hours that the gateway lacks, or has outside their bound


def write_script(readings: NDArray[np.float64], outage_days: tuple[float, float]) -> Script:
    """`readings` has a row every 30 s, and a column for each of CHANNELS."""
    imitate_micropython()
    from benchmarks.rehearsal import SCALES, WIRING, Rehearsal

    usual = [QUANTITIES[name].bounds or (0, 0) for name in CHANNELS]
    channels = tuple(
        ChannelConfig(name, live=each[0], history=each[1], decimals=len(str(scale)) - 1)
        for name, each, scale in zip(CHANNELS, usual, SCALES, strict=True)
    )
    chance, config, receipts = Random(1), NodeConfig("mote", channels), bytearray()
    key, pipeline = new_key(config, 250, [], chance), Pipeline(Store.in_memory(), drift=0)
    pipeline.configure(SiteConfig({"mote": config}), [key], 0)
    files = board_files(pipeline.registry.boards[key.address]) | {"wiring.json": json.dumps(WIRING).encode()}

    def answer(frame: bytes, now_ms: int) -> bytes:
        lost = chance.random() < _LOSS or outage_days[0] <= now_ms / _DAY_MS < outage_days[1]
        receipt = (not lost and pipeline.receive(frame, now_ms)) or b""
        pipeline.durable_offsets.synced(pipeline.durable_offsets.pending())
        receipts.extend([len(receipt), *receipt])
        return receipt

    counts = np.rint(readings * SCALES).astype("<u2")
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        digest = Rehearsal(counts.tobytes(), answer).run(folder)["digest"]

    misses, due = 0, (counts / SCALES)[:-240]
    for column, series in enumerate(pipeline.store.series.all()):
        stored = Reader(pipeline.store).read(series.id).value[: len(due)]
        close = np.abs(stored - due[: len(stored), column]) <= usual[column][1] + 1e-9
        misses += len(due) - int(close.sum())
    source = (
        f"FILES = {tuple(files.items())!r}\nROWS = {counts.tobytes()!r}\nRECEIPTS = {bytes(receipts)!r}\n"
    )
    return Script(source, digest, misses)


def on_unix_port(script: Script, micropython: Path) -> Any:
    program = "import json, rehearsal, script; print(json.dumps(rehearsal.perform(script)))"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.py").write_text(script.source)
        environment = {"MICROPYPATH": f"{folder}:{_REHEARSAL.parent}:{Path('firmware').resolve()}"}
        command = [str(micropython.resolve()), "-X", "heapsize=32M", "-c", program]
        return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


def on_qemu(script: Script, qemu: Path, heap_bytes: int) -> Any:
    """Builds an image with everything frozen. Run from the project's root."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "script.py").write_text(script.source)
        (folder / "main.py").write_text(_MAIN)
        (folder / "manifest.py").write_text(
            f"include({str(Path('firmware/manifest.py').resolve())!r})\n"
            f"module('rehearsal.py', base_path={str(_REHEARSAL.parent)!r})\n"
            "module('script.py')\nmodule('main.py')\n"
        )
        options = [
            "--manifest",
            f"{name}/manifest.py",
            "--heap",
            str(heap_bytes),
            "--out",
            f"{name}/node.elf",
        ]
        subprocess.run([sys.executable, "scripts/qemu_image.py", *options], check=True)
        printed = run_to_the_prompt(qemu, folder / "node.elf", folder / "flash.bin")
    if not (found := re.search(r"result (.*)", printed)):
        raise RuntimeError(f"the node did not get to the end:\n{printed}")
    return json.loads(found[1])


def run_to_the_prompt(qemu: Path, image: Path, flash_file: Path) -> str:
    """Powers a board that counts instructions, and gives what its main.py printed."""
    with (
        closing(QemuBoard(qemu, image, flash_file)) as board,
        serial.Serial(board.port, timeout=_PATIENCE_S) as port,
    ):
        board.power_on(Clock.COUNTING)
        return port.read_until(b">>> ").decode(errors="replace")
