"""The firmware on MicroPython, the mock BlueZ, bleak, the daemon and Mosquitto, in real time."""

import csv
import json
import math
import socket
import subprocess
import threading
import time
from contextlib import suppress
from datetime import datetime
from random import Random

import pytest

from hushmote.actions.provision import provision
from hushmote.config.parsing import load_config
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote_tools.flashing.radios import check_radio
from hushmote_tools.simulator import hosted
from tests.conftest import ROOT
from tests.end_to_end.rig import until
from tests.gateway.links.ble.bluez import Peripheral
from tests.gateway.links.ble.packets import ADDRESS, ID, KEY, advertisement, encrypted, plain

LINK = "[links.ble]\nquiet_s = 1\n"
NODES = """
[templates.quick]
period_s = 1
heartbeat_s = 3
board = "esp32c3"
radio = "ble"
channels.temperature = { live = 0.5, history = 0.1 }
[nodes.narrow]
template = "quick"
[nodes.wide]
template = "quick"
"""
MOVING_S = 12  # then the temperature stays put
SLOW_S = 2  # the first connection takes this long


class Chip(Peripheral):
    """The radio of a node's process. Now and then a connection breaks as a piece goes by, either way."""

    def __init__(self, bluez, address, mtu):
        super().__init__(bluez, address, mtu)
        self.server = socket.create_server(("127.0.0.1", 0))
        self.first_call_s = math.inf
        self.losses, self.longest_piece = {"notify": 0, "write": 0}, 0
        self._pieces = {"notify": 0, "write": 0}
        self._doings = []  # (time, kind)
        threading.Thread(target=self._listen, daemon=True).start()

    def hear(self, kind, data):
        if kind == "connect" and time.time() < self.first_call_s + SLOW_S:
            return
        if not (len(data) > 1 and self._breaks(kind)):
            self._node.sendall(f"{kind} {data.hex()}\n".encode())

    def settled(self, at_s):
        """Had the node hung up by then, with a receipt?"""
        return [kind for time_s, kind in self._doings if time_s <= at_s][-2:] == ["write", "disconnect"]

    def _breaks(self, kind):
        self._doings.append((time.time(), kind))
        if kind not in self._pieces:
            return False
        self._pieces[kind] += 1
        if self._pieces[kind] % 7 != 3:
            return False
        self.losses[kind] += 1
        self._doings.append((time.time(), "loss"))
        self.air("disconnect")
        return True

    def _listen(self):
        with self.server:
            self._node, _ = self.server.accept()
        self._node.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._node.makefile() as lines, suppress(OSError, RuntimeError):
            for line in lines:
                kind, _, data = line.strip().partition(" ")
                self.first_call_s = min(self.first_call_s, time.time())
                if kind == "notify":
                    self.longest_piece = max(self.longest_piece, len(data) // 2)
                if not self._breaks(kind):
                    self.air(kind, bytes.fromhex(data))
        self.bluez.peripherals.pop(self.path)
        self._node.close()


def start_node(rig, micropython, name, chip, temperatures):
    config, folder = load_config(rig.site.config_file), rig.folder / name
    plan = check_radio(config.nodes[name].table, config)
    with session(rig.site) as call:
        files = call(provision, nodes=[name], frame_size=plan.frame_size)[name]
    hosted.prepare(folder, config.nodes[name], files, 0, {"temperature": temperatures})
    wiring = json.loads((folder / "wiring.json").read_text()) | {"radio": plan.options}
    (folder / "wiring.json").write_text(json.dumps(wiring))
    command = [micropython, ROOT / "tests/gateway/links/ble/node.py", str(chip.server.getsockname()[1])]
    rig.own(subprocess.Popen(command, cwd=folder, env={"MICROPYPATH": f"{ROOT}:{ROOT / 'firmware'}"}))


def exported(rig, hushmote, node, channel):
    rows = csv.DictReader(hushmote("export", "--site", rig.site.folder).splitlines())
    return [row for row in rows if (row["node"], row["channel"]) == (node, channel)]


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def test_both_bounds_hold_through_broken_connections_and_an_unplugged_adapter(
    bluez, rig, micropython, hushmote
):
    rig.declare(LINK + NODES)
    rig.start_broker()
    gateway = rig.start_gateway()
    subscriber, chance = rig.subscribe(), Random(3)
    truth = [20 + 3 * math.sin(at / 2) + chance.gauss(0, 0.3) for at in range(MOVING_S)] + [30] * 300
    chips = {"narrow": Chip(bluez, "02:00:00:00:00:01", 23), "wide": Chip(bluez, "02:00:00:00:00:02", 517)}
    for name, chip in chips.items():
        start_node(rig, micropython, name, chip, truth)

    def history(name):
        return exported(rig, hushmote, name, "temperature")

    def live(name):
        return [each for each in subscriber.objects(f"live/{name}/temperature") if each["status"] == "live"]

    def held(name):
        """The live value that stood for each sample, late in its period, if the node had been answered."""
        late_s = [seconds(row["time"]) + 0.8 for row in history(name)]
        return {
            number: [each["value"] for each in live(name) if seconds(each["time"]) <= at_s][-1]
            for number, at_s in enumerate(late_s[:-2])
            if chips[name].settled(at_s)
        }

    until(lambda: all(len(live(name)) >= 4 for name in chips))
    bluez.do(bluez.unplug)
    rig.logged("link ble is down")
    bluez.do(bluez.plug_in)
    until(
        lambda: all(
            len(history(name)) > MOVING_S and abs(live(name)[-1]["value"] - 30) <= 0.5 for name in chips
        ),
        120,
    )

    for name, chip in chips.items():
        until(lambda name=name: len(held(name)) >= 5)
        assert all(abs(value - truth[number]) <= 0.5 for number, value in held(name).items())
        rows = history(name)
        assert all(abs(float(row["value"]) - true) <= 0.1 for row, true in zip(rows, truth, strict=False))
        # A frame built before the slow connection was up would put the first sample that much late.
        assert seconds(rows[0]["time"]) - chip.first_call_s < SLOW_S * 0.75
        assert min(chip.losses.values()) >= 1
    assert chips["narrow"].longest_piece == 20 < chips["wide"].longest_piece
    gateway.terminate()
    assert gateway.wait() == 0
    assert "Traceback" not in rig.log.read_text()


def test_an_encrypted_sensor_is_listed_adopted_and_stored_without_its_repeats(bluez, rig, hushmote):
    rig.declare(LINK)
    rig.start_gateway()
    sensor = Peripheral(bluez, ADDRESS)

    def say(data, then):
        sensor.air("advertise", advertisement(data))
        until(then)

    def listed(text):
        return lambda: text in hushmote("devices", "--site", rig.site.folder)

    def stored():
        return [row["value"] for row in exported(rig, hushmote, "hall", "temperature")]

    say(encrypted("02C409", 1), listed("encrypted"))
    hushmote("adopt", ID, "hall", "--key", KEY, "--site", rig.site.folder)
    until(stored)
    say(encrypted("02CA09", 2), lambda: len(stored()) > 1)
    sensor.air("advertise", advertisement(encrypted("02C409", 1)))
    sensor.air("advertise", advertisement(plain("020000")))
    say(encrypted("02CB09", 3), lambda: len(stored()) > 2)
    assert stored() == ["25", "25.06", "25.07"]


def test_a_node_is_not_flashed_for_a_gateway_that_would_not_hear_it(rig):
    rig.declare(NODES)
    config = load_config(rig.site.config_file)
    with pytest.raises(UserError, match=r"Add \[links.ble\]"):
        check_radio(config.nodes["wide"].table, config)
