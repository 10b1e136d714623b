"""`hushmote flash --scan`, on a real MicroPython whose `machine` leads to the emulated chips."""

import json

import pytest

from hushmote.config.parsing import load_config
from hushmote_tools.flashing.bundle import build_bundle
from hushmote_tools.flashing.console import Console
from tests.conftest import ROOT

WIRED = f"""
import sys, time
sys.path.extend(["{ROOT}", "{ROOT}/firmware"])
from tests.firmware.sensors.bench import Bench, I2c
from tests.firmware.sensors.i2c_chips import *
bench = Bench()
%s
bench.wait(1000)

class Pin:
    IN, PULL_DOWN = 1, 1
    def __init__(self, number, mode=None, pull=None):
        self.number = number
    def init(self, mode, pull): pass
    def value(self):
        return self.number in PINS

class SoftI2C(I2c):
    def __init__(self, scl, sda, freq):
        assert scl.value() and sda.value(), "a pin that is no bus was driven"
        self.is_right = (sda.number, scl.number) == PINS
        super().__init__(bench)
    def scan(self):
        return list(range(8, 120)) if bench.sda_held_low else sorted(bench.i2c_chips) * self.is_right

class time:
    sleep = lambda seconds: bench.wait(1000 * seconds)

sys.modules["machine"].Pin, sys.modules["machine"].SoftI2C = Pin, SoftI2C
"""


@pytest.fixture
def scan(desk, hushmote, monkeypatch):
    def scan(chips, *options, pins=(6, 7), fails=False):
        def load(console, file):
            real_load(console, file)
            if file == "on_board.py":
                console._transport.exec("def facts(): return 'esp32', 'XIAO with ESP32C3', (1, 29), 6")
            else:
                console._transport.exec(WIRED % f"PINS = {pins}; {chips}")

        monkeypatch.setattr(Console, "load", load)
        return hushmote("flash", "my loft", "--scan", *desk.arguments[2:], *options, fails=fails)

    real_load = Console.load
    return scan


def flashable(desk, entry):
    desk.site.config_file.write_text(
        f'links.bridge.serial = "/dev/null"\n{entry}radio = {{ kind = "uart", tx = 0, rx = 1 }}'
    )
    return json.loads(
        build_bundle(desk.site, load_config(desk.site.config_file), "my loft").files["wiring.json"]
    )


def test_chips_are_told_apart_and_the_entry_can_be_flashed_as_it_stands(scan, desk):
    entry = scan(
        "Sht3x(bench, 0x44); Sht4x(bench, 0x45); Ina219(bench, 0x46); Bme680(bench, 0x76); "
        "Aht20(bench, 0x38); Bme280(bench, 0x77).chip_id = 0x58; Veml7700(bench, 0x10); "
        "Bh1750(bench, 0x23); Bh1750(bench, 0x3C); Scd4x(bench, 0x62).has_single_shot = False"
    )
    wiring = flashable(desk, entry)
    assert {it["address"]: it["kind"] for it in wiring["sensors"].values()} == {
        0x10: "veml7700",
        0x23: "bh1750",
        0x38: "aht20",
        0x44: "sht3x",
        0x45: "sht4x",
        0x62: "scd4x",
        0x76: "bme680",
        0x77: "bme280",
    }
    assert wiring["sensors"]["scd4x"]["model"] == "scd40"
    assert ["bme280", "humidity"] not in wiring["sources"], "a BMP280 has none"
    assert "# No driver knows the device at 0x3c" in entry
    assert (
        '# sensors.ina219 = { driver = "ina219", sda = 6, scl = 7, address = 0x46, shunt_ohm = ? }' in entry
    )
    assert list(desk.files()) == ["readings"]


def test_the_manuals_example_is_what_it_prints(scan):
    entry = scan("Scd4x(bench, 0x62); Bh1750(bench, 0x23)").replace('"my loft"', "loft")
    assert entry in (ROOT / "docs/guide/nodes.md").read_text(encoding="utf-8")


def test_a_sites_driver_is_found_on_pins_that_are_named(scan, desk):
    (desk.site.folder / "drivers").mkdir()
    (desk.site.folder / "drivers/lamp.py").write_text(
        'QUANTITIES = {"light": "lx"}\nBUS = "i2c"\nOPTIONS = {"address": {"choices": (0x29,)}}\n'
        'PROBES = {"LAMP": {"commands": [[0xD0]], "read": 1, "answer": "60"}}\n'
        "def create(board, options): ..."
    )
    entry = scan("Bme280(bench, 0x29)", "--sda", 2, "--scl", 3, pins=(2, 3))
    assert flashable(desk, entry)["sources"] == [["lamp", "light"]]


@pytest.mark.parametrize(
    ("chips", "options", "complaint"),
    [
        ("Sht4x(bench, 0x44)", [], "Name your pins with --sda and --scl"),
        ("Sht4x(bench, 0x44)", ["--sda", 3, "--scl", 2], "Are the two swapped?"),
        ("Sht4x(bench, 0x44)", ["--sda", 2, "--scl", 4], "is not pulled up"),
        ("Sht4x(bench, 0x44)", ["--sda", 2, "--scl", 12], "belongs to the flash"),
        ("bench.sda_held_low = True", ["--sda", 2, "--scl", 3], "every address answers"),
        ("pass", ["--sda", 2], "go together"),
    ],
)
def test_a_scan_that_finds_nothing_says_why(scan, chips, options, complaint):
    assert complaint in scan(chips, *options, pins=(2, 3), fails=True)
