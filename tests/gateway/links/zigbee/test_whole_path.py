"""The real daemon and commands, with real firmware on MicroPython and emulated XBees between them."""

import csv
import json
import math
import shlex
import signal
import subprocess
import sys
from collections import Counter
from datetime import datetime
from itertools import dropwhile
from pathlib import Path

import pytest

from hushmote.actions.provision import provision
from hushmote.config.parsing import load_config
from hushmote.daemon.session import session
from hushmote_tools.flashing.bundle import build_bundle
from tests.end_to_end.rig import Rig, until
from tests.firmware.radios.xbee_module import DIGI
from tests.gateway.links.zigbee.emulated_sensor import TEMPERATURE, ZONE, door, thermometer

NODE = """
[nodes.shed]
period_s = 1
heartbeat_s = 4
board = "mica"
radio = { kind = "xbee", tx = 4, rx = 5, sleep_pin = 6 }
sensors.file = { driver = "playback", path = "readings", step_ms = 1000 }
channels.temperature = { live = 0.5, history = 0.1, sensor = "file", quantity = "temperature" }
channels.step = { kind = "counter", live = 50, sensor = "file", quantity = "step" }
"""
TRUTH = [round(20 + math.sin(step / 9) + step // 5 % 2 * 2, 2) for step in range(300)]


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def start_gateway(rig, stick, more=""):
    rig.declare(f'[links.zigbee]\nserial = "{stick.path}"\n{more}')
    gateway = rig.start_gateway()
    rig.logged("link zigbee is up")
    return gateway


def start_pairing(rig):
    command = [sys.executable, "-m", "hushmote_tools", "pair", "--site", rig.site.folder]
    return rig.own(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))


def line_with(text, process):
    return next(line for line in process.stdout if text in line)


def start_node(rig, xbee, micropython):
    bundle = build_bundle(rig.site, load_config(rig.site.config_file), "shed")
    with session(rig.site) as call:
        issued = call(provision, nodes=["shed"], frame_size=bundle.frame_size)["shed"]
    files = bundle.files | issued
    files["readings"] = "".join(
        ["temperature,step\n", *(f"{t},{at}\n" for at, t in enumerate(TRUTH))]
    ).encode()
    for name, data in files.items():
        (path := rig.folder / "board" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    command = [micropython, Path(__file__).with_name("mica_on_unix.py"), xbee.path, xbee.sleep_pin]
    return rig.own(subprocess.Popen(command, cwd=rig.folder / "board", stdin=subprocess.DEVNULL))


def exported(rig, hushmote, channel):
    rows = csv.DictReader(hushmote("export", "--site", rig.site.folder).splitlines())
    ours = (row for row in rows if row["channel"] == channel)
    return list(dropwhile(lambda row: row["quality"] == "gap", ours))  # a board takes seconds to boot


def test_a_node_keeps_both_bounds_in_66_bytes_through_loss_and_an_unplugged_coordinator(
    rig, bench, stick, hushmote, micropython
):
    counts = Counter()

    def loses(sender, address, payload):
        """Every fourth frame, and every third receipt."""
        counts[sender] += address == DIGI
        return address == DIGI and counts[sender] % (3 if sender is stick.module else 4) == 0

    bench.air.loses = loses
    rig.start_broker()
    subscriber, xbee = rig.subscribe(), bench.stick("xbee")
    start_gateway(rig, stick, NODE)
    pairing, node = start_pairing(rig), start_node(rig, xbee, micropython)
    assert "zigbee:00:13:a2:00:40:00:00:02" in line_with("is a node's XBee", pairing)
    pairing.send_signal(signal.SIGINT)
    assert (pairing.stdout.read(), pairing.wait()) == ("The network is closed.\n", 0)
    assert not stick.module.is_open()

    def history():
        by_id = {message["id"]: message for message in subscriber.objects("history/shed/temperature")}
        samples = (sample for _, message in sorted(by_id.items()) for sample in message["samples"])
        return [sample for sample in samples if sample["value"] is not None]

    until(lambda: len(history()) >= 7 and xbee.module.asleep())
    before = history()
    bench.do(stick.unplug)
    rig.logged("link zigbee is down")
    unheard = counts[xbee.module] + 2
    until(lambda: counts[xbee.module] >= unheard)
    bench.do(stick.plug)
    bench.do(stick.module.power_up)
    bench.do(xbee.module.lose_parent)
    until(lambda: len(history()) >= len(before) + 4)
    node.kill()

    steps = [int(row["value"]) for row in exported(rig, hushmote, "step")]
    stored = [float(row["value"]) for row in exported(rig, hushmote, "temperature")]
    assert len(steps) > len(before)
    assert steps == list(range(steps[0], steps[0] + len(steps)))
    assert all(abs(value - TRUTH[step]) <= 0.1 for value, step in zip(stored, steps, strict=False))
    live = [
        (at, json.loads(text)["value"])
        for at, topic, text in subscriber.messages
        if topic.endswith("live/shed/temperature")
    ]
    for sample, step in zip(before[2:7], steps[2:], strict=False):
        taken = datetime.fromisoformat(sample["time"]).timestamp()
        held = [value for at, value in live if at <= taken][-1:]
        held += [value for at, value in live if taken < at <= taken + 3]  # time for two retries
        assert any(value is not None and abs(value - TRUTH[step]) <= 0.5 for value in held)
    assert max(len(payload) for _, address, payload in bench.air.sent if address == DIGI) <= 66
    assert "Traceback" not in rig.log.read_text()


def test_a_paired_sensor_is_stored_once_adopted_as_pair_says(rig, bench, stick, hushmote):
    gateway, sensor = start_gateway(rig, stick), bench.do(thermometer, bench.air)
    pairing = start_pairing(rig)
    assert "(Acme TH1) reports temperature, humidity" in line_with("reports", pairing)
    advice = line_with("hushmote adopt", pairing).split("hushmote ", 1)[1]
    until(lambda: "zigbee:00:15:8d:00:01:02:03:04" in hushmote("devices", "--site", rig.site.folder))
    assert exported(rig, hushmote, "temperature") == []

    hushmote(*shlex.split(advice.replace("NAME", "hall")))
    with bench.lock:
        sensor.send(*sensor.measure(TEMPERATURE, 1925))
    until(lambda: exported(rig, hushmote, "temperature"))

    contact = bench.do(door, bench.air)
    hushmote(
        *shlex.split(line_with("hushmote adopt", pairing).split("hushmote ", 1)[1].replace("NAME", "gate"))
    )
    bench.do(contact.measure, ZONE, 1, 2)
    until(lambda: exported(rig, hushmote, "opening"))
    rows = exported(rig, hushmote, "temperature") + exported(rig, hushmote, "opening")
    assert [(row["node"], row["value"]) for row in rows] == [("hall", "19.25"), ("gate", "on")]
    pairing.send_signal(signal.SIGINT)
    assert pairing.wait() == 0
    gateway.terminate()
    assert gateway.wait() == 0
    assert "Traceback" not in rig.log.read_text()


def test_pair_says_what_is_wrong(rig, bench, stick, hushmote):
    def pair(*arguments, fails=True):
        return hushmote("pair", "--site", rig.site.folder, *arguments, fails=fails)

    assert "hushmote run" in pair()
    start_gateway(rig, stick)
    assert "up to 254" in pair("--seconds", 255)
    assert "Nothing joined" in pair("--seconds", 1, fails=False)
    bench.do(stick.unplug)
    rig.logged("link zigbee is down")
    assert "link zigbee is down" in pair()
