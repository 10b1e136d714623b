import re

from hushmote import doctor
from hushmote.site.folder import Site
from hushmote_tools.settings_check import check_settings

SOUND = """[links.udp]
[alerts]
notify = ["json://127.0.0.1/a"]
[templates.wifi]
board = "esp32c3"
radio = { kind = "wifi", ssid = "home", password = "swordfish", gateway = "192.168.1.10" }
channels.temperature = {}
[nodes.hall]
template = "wifi"
sensors.air = { driver = "bme280", sda = 4, scl = 5 }
[nodes.by_hand]
channels.co2 = {}
[thresholds.warm]
channel = "temperature"
above = 8
"""
# Each marked line has one mistake.
FAULTY = """[nodes.a]
template = "wifi"
sensors.air = { driver = "bme208", sda = 4, scl = 5 }  # Did you mean `bme280`
sensors.probe = { driver = "ds18b20", pin = 3, bitz = 9 }  # Did you mean `bits`
sensors.door = { driver = "contact", pin = 19 }  # belongs to USB
channels.depth = {}  # give `live`
[nodes.b]
template = "wifi"
radio.pasword = "hunter2"  # Did you mean `password`
sensors.air = { driver = "bh1750", sda = 4, scl = 5 }
channels.light.unit = "V"  # is in lx
channels.temperature.sensor = "air2"  # is not known
[nodes.c]
period_s = 0  # must be from 1
channels.co2 = {}
[devices.d]
id = "nonsense"  # an id is a kind
[thresholds.typo]
channel = "temprature"  # Did you mean `temperature`
above = 8
[thresholds.elsewhere]
node = "hal"  # Did you mean `hall`
channel = "temperature"
above = 8
[thresholds.named]
node = "hall"
channel = "temprature"  # has no such channel
above = 8
[thresholds.text]
channel = "temperature"
above = "8"  # must be a number
[links.other]
kind = "udq"  # Did you mean `udp`
[http]
prot = 1  # Did you mean `port`
"""


def problems(folder, text):
    (folder / "site.toml").write_text(text)
    return check_settings(Site(folder))[0]


def test_a_sound_site_has_no_problem(tmp_path):
    assert problems(tmp_path, SOUND) == []


def test_every_mistake_is_reported_once_with_its_line(tmp_path):
    text = SOUND.replace('"json://127.0.0.1/a"]', '"nosuch://hunter2"]  # does not understand') + FAULTY
    wanted = {at: line.partition("  # ")[2] for at, line in enumerate(text.splitlines(), 1) if "  # " in line}
    found = sorted((int(re.search(r"line (\d+)", each)[1]), each) for each in problems(tmp_path, text))
    assert [line for line, _ in found] == list(wanted)
    assert all(wanted[line] in problem and "hunter2" not in problem for line, problem in found)


def test_an_own_driver_that_a_board_cannot_compile_is_reported(tmp_path):
    (tmp_path / "drivers").mkdir()
    source = 'QUANTITIES = {"temperature": "°C"}\ndef create(board, options):\n'
    source += "    match board:\n        case 1: pass\n"
    (tmp_path / "drivers/mine.py").write_text(source, encoding="utf-8")
    (problem,) = problems(tmp_path, SOUND.replace('"bme280"', '"mine"'))
    assert "mine.py" in problem


def test_it_names_a_wifi_interface_that_saves_power(tmp_path, monkeypatch):
    for name, state in (("wlan0", "up"), ("wlan1", "up"), ("wlan2", "down")):
        (tmp_path / name / "wireless").mkdir(parents=True)
        (tmp_path / name / "operstate").write_text(f"{state}\n")
    iw = '[ "$3 $4" = "get power_save" ] && [ $2 != wlan1 ] && echo "Power save: on" || echo off'
    (tmp_path / "iw").write_text(f"#!/bin/sh\n{iw}\n")
    (tmp_path / "iw").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(doctor, "INTERFACES", tmp_path)
    site = Site(tmp_path / "site").ensure()
    site.config_file.write_text(SOUND.replace("[links.udp]", '[links.udp]\nlisten = "127.0.0.1"'))
    (found,) = (each for each in doctor.run_checks(site, check_settings) if each.subject.startswith("Wi-Fi"))
    assert found.subject == "Wi-Fi wlan0"
    assert "wifi.powersave disable" in found.remark
