"""The firmware's parsers, on both interpreters, and a backlog that flash has damaged."""

import subprocess

import pytest

from hushmote_node.core.flash import PAGE_PREFIX
from hushmote_node.folder import Folder
from tests.conftest import ROOT
from tests.fuzz.mutator import fuzz, spoil_bytes, spoilt
from tests.fuzz.on_node import TARGETS
from tests.world import HOUR, MINUTE, World

ON_MICROPYTHON = """
import sys
from tests.fuzz.on_node import TARGETS
for line in sys.stdin:
    print(line.strip())
    TARGETS[sys.argv[1]][1](bytes.fromhex(line.strip()))
"""


@pytest.mark.parametrize("name", TARGETS)
def test_nothing_that_it_hears_or_finds_stops_a_node(micropython, name):
    (seeds, take), rounds = TARGETS[name], 20 if name == "cluster packets" else 400
    fuzz(take, seeds, spoil_bytes, rounds)
    done = subprocess.run(
        [micropython, "-X", "heapsize=16M", "-c", ON_MICROPYTHON, name],
        input="".join(f"{case.hex()}\n" for case in spoilt(seeds, spoil_bytes, rounds)),
        env={"MICROPYPATH": f"{ROOT}:{ROOT / 'firmware'}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-500:] + done.stderr


def test_a_damaged_page_gives_no_wrong_value_and_holds_up_no_later_history(tmp_path):
    """The backlog is full, so pages are merged too."""
    world = World(tmp_path, frame_size=100, max_pages=5)
    world.connected = False
    while len(pages := [name for name in world.flash.files if name.startswith(PAGE_PREFIX)]) < 5:
        world.run(HOUR)
    files, empty = world.flash.files, world.backup()
    world.backup, world.flash = lambda: None, Folder(str(folder := tmp_path / "flash"))
    folder.mkdir()

    def spoil(chance, name):
        cut = chance.choice((40, len(files[name])))  # its head as often as the rest
        return name, spoil_bytes(chance, files[name][:cut]) + files[name][cut:]

    def take(case):
        for path in folder.iterdir():
            path.unlink()
        for name, data in (files | dict([case])).items():
            (folder / name).write_bytes(data)
        world.restore(empty)
        world.pipeline.analyses, world.connected = [], False
        world.flash.take_stock()
        world.boot = 1
        world.reboot_node()
        world.run(10 * MINUTE)
        world.reporter.spill()
        world.finish()
        world.check_history(coarse=True)
        (series,) = world.store.series.named("room", "pulses")
        assert world.store.chunks.latest_from_a_node(series.id).last_ms == 9.5 * MINUTE
        return not list(folder.glob("bad-*"))

    fuzz(take, pages, spoil, 12)
