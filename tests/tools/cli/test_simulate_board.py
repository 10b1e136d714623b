"""A node of a real site, on a board that is simulated."""

import os
import re
import subprocess
import sys

import pytest

from hushmote_tools.flashing.modules import firmware_modules
from tests.conftest import ROOT
from tests.end_to_end.rig import Rig, until

FRIDGE = """
[nodes.fridge]
board = "esp32s3"
radio = { kind = "wifi", ssid = "home", password = "password", gateway = "192.0.2.1" }
period_s = 1
sensors.air = { driver = "sht4x", sda = 4, scl = 5 }
sensors.door = { driver = "contact", pin = 6 }
channels.temperature.unit = "°F"
channels.door.kind = "state"

[thresholds.warm]
channel = "temperature"
above = 80
"""


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(ROOT / ".tools/bin"), prepend=os.pathsep)
    with Rig(tmp_path) as rig:
        rig.declare(FRIDGE)
        yield rig


def test_a_nodes_own_entry_is_flashed_raises_an_alert_and_takes_an_update(rig, hushmote):
    site = "--site", rig.site.folder
    command = [sys.executable, "-m", "hushmote_tools", "simulate-board", "fridge", *site]
    board = rig.own(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
    rig.callback(board.wait)
    rig.callback(board.terminate)

    def typed(line):
        print(line, file=board.stdin, flush=True)
        return board.stdout.readline()

    greeting = "".join(iter(board.stdout.readline, "  quit\n"))
    assert "temperature 69.8 °F" in greeting
    rig.start_gateway()
    assert "fridge is online" in hushmote(
        "flash", "fridge", "--port", re.search(r"/dev/\S+\d", greeting)[0], *site
    )

    assert "Did you mean `temperature`" in typed("temperatur 5")
    assert "neither a number" in typed("temperature warm")
    assert "temperature 90.5 °F" in typed("temperature = 90,5")
    until(lambda: "warm" in hushmote("alerts", *site))
    typed("door 1")
    until(lambda: ",door,1," in hushmote("export", *site))

    rig.declare(FRIDGE.replace("pin = 6", "pin = 7"))
    hushmote("update", "fridge", *site)
    typed("door 0")  # so that it calls
    until(lambda: "trial" in hushmote("nodes", *site))
    print("quit", file=board.stdin, flush=True)
    assert board.wait() == 0


def test_a_node_that_has_a_real_board_is_not_simulated(rig, hushmote, tmp_path):
    site = "--site", rig.site.folder
    assert "Did you mean `fridge`" in hushmote("simulate-board", "frige", *site, fails=True)
    hushmote("provision", "fridge", tmp_path / "files", *site)
    assert "already has a board" in hushmote("simulate-board", "fridge", *site, fails=True)


def test_any_part_that_may_be_linked_into_the_firmware_imports_on_a_simulated_board(micropython):
    hardware = (ROOT / "tools/hushmote_tools/simulator/unix_hardware.py").read_text()
    program = f"{hardware}\nsys.modules['machine'] = Part()\nfit({{}}, '', 0, '')\n"
    program += "".join(f"import {name}\n" for name in firmware_modules() if "bridge" not in name)
    subprocess.run([micropython, "-c", program], env={"MICROPYPATH": f"{ROOT}/firmware"}, check=True)
