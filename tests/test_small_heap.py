"""The core on a 32-bit MicroPython with a 48 KB heap, loaded from .mpy files.

It runs on QEMU, because the unix port's 64-bit objects take half as much again.
"""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.script import run_to_the_prompt
from hushmote_tools.flashing.modules import compiled, firmware_modules, needed
from tests.conftest import ROOT, provided
from tests.firmware.rig import provisioned, thermometer

# Frozen, like the files that it unpacks, so that the heap is left to the core.
MAIN = """
import os, machine
from files import PAGES
if "hushmote_node" not in os.listdir():
    from files import FILES
    for folder in ("hushmote_node", "hushmote_node/core", "node"):
        os.mkdir(folder)
    for path, data in FILES:
        with open(path, "wb") as file:
            file.write(data)
    machine.reset()

import cryptolib, gc, random
gc.threshold(2048)  # as MicroPython advises for a small heap: collecting early keeps it in one piece
from hushmote_node.core.reporter import Reporter
from hushmote_node.core.ccm import Ccm
from hushmote_node.core.receipt import Receipt
from hushmote_node.core.sealing import Seal, fingerprint

class Flash:
    def read(self, name, start=0, size=256):
        with open("node/" + name, "rb") as file:
            file.seek(start)
            return file.read(size)
    def write(self, name, *pieces):
        with open("node/" + name, "wb") as file:
            for piece in pieces:
                file.write(piece)
    def remove(self, name):
        os.remove("node/" + name)
    def names(self):
        return os.listdir("node")

# Four noisy channels: in reach, then an outage of 33 hours, then catching up.
seal = Seal(1, bytes(32), lambda key: Ccm(cryptolib.aes(key, 1).encrypt))
reporter, levels = Reporter(seal, Flash(), 250, PAGES), 0
for number in range(5000):
    now_ms = number * 30_000
    reporter.sample(now_ms, [number // 4 + random.getrandbits(5) for _ in range(4)])
    while reporter.due_ms <= now_ms:
        frame = reporter.frame(now_ms)
        if not 500 < number < 4500:
            receipt, history = Receipt(0, 0, 0), reporter.backlog.offer(100)
            if history:
                receipt.put_marks(history.through, history.through)
                levels |= 1 << (history.records[1] >> 4) if history.records else 0
            assert reporter.receive(now_ms, seal.seal_receipt(fingerprint(frame), bytes(8), receipt.encode()))
print("caught up:", not reporter.backlog.waiting, "coarsened:", levels > 1)
"""


@pytest.mark.parametrize(("heap_kb", "pages", "coarsened"), [(48, 128, False), (56, 5, True)])
def test_the_core_with_four_channels_runs_in_48_kb_and_coarsens_in_56(tmp_path, heap_kb, pages, coarsened):
    modules = needed(["hushmote_node.core.reporter", "hushmote_node.core.ccm"], firmware_modules())
    files = [(module.path.replace(".py", ".mpy"), compiled(module)) for module in modules]
    files += [(f"node/{name}", data) for name, data in provisioned([thermometer()] * 4).files.items()]
    (tmp_path / "files.py").write_text(f"PAGES = {pages}\nFILES = {tuple(files)!r}")
    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "manifest.py").write_text("module('files.py')\nmodule('main.py')")
    options = [
        "--manifest",
        tmp_path / "manifest.py",
        "--heap",
        str(heap_kb * 1024),
        "--out",
        tmp_path / "node.elf",
    ]
    subprocess.run([sys.executable, ROOT / "scripts/qemu_image.py", *options], check=True)
    printed = run_to_the_prompt(
        Path(provided("qemu-system-arm")), tmp_path / "node.elf", tmp_path / "flash.bin"
    )
    assert f"caught up: True coarsened: {coarsened}" in printed, printed
