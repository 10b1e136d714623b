"""The link on real bleak, over a private D-Bus, with scripted callers."""

import asyncio
import os
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from hushmote.config.document import Document
from hushmote.config.table import Table
from hushmote.errors import UserError
from hushmote.links.ble import BleLink, advertisements, configure, connection_slots, gatt_session, scanning
from tests.end_to_end.rig import until
from tests.firmware.radios.bluetooth_stack import UUID
from tests.gateway.links.ble.bluez import Peripheral
from tests.gateway.links.ble.packets import ADDRESS, ID, KEY, advertisement, encrypted, plain

FRAME, FORGED = b"\x10" + b"true" * 62 + b"!", b"\x10" + bytes(30)


def table(**values):
    return Table(Document(Path("site.toml"), ""), (((), values),))


class Gateway(ExitStack):
    """The link's port, and a supervisor, on a thread."""

    def __init__(self, folder, adapter="", connections=4, quiet_s=60, entries=None):
        super().__init__()
        self.folder = folder / "links/ble"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.frames, self.observations, self.states = [], [], []
        self.adopted, self.observe = (entries or {}).get, self.observations.append
        thread = threading.Thread(
            target=asyncio.run, args=[self._keep(BleLink(adapter, connections, quiet_s))]
        )
        thread.start()
        self.callback(thread.join)
        self.callback(lambda: self._loop.call_soon_threadsafe(self._task.cancel))
        until(lambda: self.states)

    def up(self, kind):
        assert kind == "bthome"
        self.states.append("up")

    def deliver(self, frame, reply):
        self.frames.append(frame)
        if frame == FRAME:
            self._loop.call_soon(reply, frame[::-1])

    def samples(self):
        return [
            each.value
            for seen in list(self.observations)
            for each in seen.readings.values()
            if not each.cached
        ]

    async def _keep(self, link):
        self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
        with suppress(asyncio.CancelledError):
            while True:
                try:
                    await link.run(self)
                except ExceptionGroup as group:
                    self.states.append(str(group.exceptions[0]))
                await asyncio.sleep(0.05)


class Caller(Peripheral):
    """Calls until it has a receipt. `says` is what it sends when greeted, and None never connects."""

    def __init__(self, bluez, says=b"\xfa" + FRAME, mtu=517, lingers=False):
        super().__init__(bluez, f"02:00:00:00:00:{len(bluez.peripherals):02X}", mtu)
        self.says, self.lingers = says, lingers
        self.receipts, self.heard, self.calling = 0, b"", False
        self.call()

    def call(self):
        self.calling = True
        self.bluez.loop.call_soon_threadsafe(self._advertise)

    def served(self):
        until(lambda: not self.calling and not self.connected)

    def hear(self, kind, data):
        if kind == "connect" and self.says is not None and not self.connected:
            self.heard = b""
            self.bluez.on_air(self, "silent", b"")
            services = UUID(gatt_session.SERVICE) + UUID(gatt_session.STREAM) + b"\x14"
            self.air("connected", self.mtu.to_bytes(2, "little") + services)
        elif kind == "write":
            self.heard += data
            if self.heard == b"\0":
                for at in range(0, len(self.says), self.mtu - 3):
                    self.air("notify", self.says[at : at + self.mtu - 3])
            elif self.heard == b"\0\xfa" + FRAME[::-1]:
                self.receipts, self.calling = self.receipts + 1, False
                if not self.lingers:
                    self.bluez.loop.call_later(0.05, self.air, "disconnect")

    def _advertise(self):
        if self.calling:
            if not self.connected:
                self.bluez.on_air(self, "advertise", b"\x13\x21" + UUID(gatt_session.SERVICE) + os.urandom(2))
            self.bluez.loop.call_later(0.1, self._advertise)


def say(bluez, data):
    sensor = bluez.peripherals.get(f"/org/bluez/hci0/dev_{ADDRESS.replace(':', '_')}")
    (sensor or Peripheral(bluez, ADDRESS)).air("advertise", advertisement(data))


def test_a_crowd_of_nodes_is_served_within_the_limit_and_leaves_nothing_open(bluez, tmp_path):
    with Gateway(tmp_path, connections=3):
        nodes = [Caller(bluez, mtu=mtu) for mtu in (23, 100, 254) * 4]
        until(lambda: not any(node.calling or node.connected for node in nodes))
        for node in nodes:
            node.call()
        until(lambda: not any(node.calling or node.connected for node in nodes))
        assert 2 <= bluez.most_connections <= 3
        until(lambda: bluez.do(bluez.clients) == 1)
        # What BlueZ repeats about a node as it hangs up is not taken for a call.
        assert [(node.receipts, node.attempts) for node in nodes] == [(2, 2)] * 12


def test_imitators_cannot_keep_a_known_node_out_even_after_a_restart(bluez, tmp_path, monkeypatch):
    with Gateway(tmp_path):
        (node := Caller(bluez)).served()
    monkeypatch.setattr(connection_slots, "STRANGER_S", 600)
    with Gateway(tmp_path):
        hogs = [Caller(bluez, b"") for _ in range(8)]
        until(lambda: sum(hog.connected for hog in hogs) == 2)
        node.call()
        node.served()
        assert sum(hog.attempts for hog in hogs) == 2
    assert not any(hog.connected for hog in hogs)


@pytest.mark.parametrize(
    ("says", "most_frames"),
    [(None, 0), (b"", 0), (b"\xfahalf", 0), (b"\x80" * 5000, 0), ((b"\x1f" + FORGED) * 500, 3)],
    ids=["never connects", "says nothing", "stops halfway", "sends rubbish", "floods"],
)
def test_an_imitator_is_dropped_then_shunned_and_a_new_node_gets_in(
    bluez, tmp_path, monkeypatch, says, most_frames
):
    monkeypatch.setattr(connection_slots, "STRANGER_S", 0.2)
    monkeypatch.setattr(connection_slots, "FIRST_PAUSE_S", 60)
    monkeypatch.setattr(gatt_session, "CONNECT_S", 0.3)
    bluez.disconnect_s = 0.05
    with Gateway(tmp_path, connections=2) as gateway:
        imitator = Caller(bluez, says)
        until(lambda: imitator.attempts == 3)
        monkeypatch.setattr(connection_slots, "STRANGER_S", 60)
        monkeypatch.setattr(gatt_session, "CONNECT_S", 60)
        node = Caller(bluez)
        for _ in range(2):
            node.served()
            node.call()
        node.served()
        assert (imitator.attempts, imitator.connected) == (3, False)
        assert bluez.kept == {node.path}, "or imitators would fill BlueZ's memory and the disk"
        assert len(gateway.frames) - node.receipts <= 3 * most_frames
        assert gateway.states == ["up"]
        until(lambda: bluez.do(bluez.clients) == 1)


def test_a_connection_counts_against_the_limit_until_bluez_has_really_ended_it(bluez, tmp_path, monkeypatch):
    monkeypatch.setattr(connection_slots, "STRANGER_S", 0.1)
    bluez.disconnect_s = 2.5  # GLib rounds a timer of whole seconds
    with Gateway(tmp_path, connections=2):
        imitators = [Caller(bluez, b"") for _ in range(2)]
        until(
            lambda: (
                all(each.attempts for each in imitators) and imitators[0].connected | imitators[1].connected
            )
        )
        bluez.disconnect_s = 0
    assert bluez.most_connections == 1


def test_a_node_that_stays_connected_for_nothing_is_dropped(bluez, tmp_path, monkeypatch):
    monkeypatch.setattr(gatt_session, "IDLE_S", 0.5)
    with Gateway(tmp_path):
        Caller(bluez, lingers=True).served()


def test_a_quiet_room_is_no_fault_and_a_silent_stall_is_cured(bluez, tmp_path):
    with Gateway(tmp_path, quiet_s=0.2) as gateway:
        until(lambda: bluez.scans >= 3)
        say(bluez, plain("0101"))
        until(lambda: gateway.samples() == [1])
        bluez.do(setattr, bluez, "deaf", True)
        say(bluez, plain("0102"))
        until(lambda: gateway.samples() == [1, 2])
        assert gateway.states == ["up"]


def test_the_link_says_what_is_wrong_and_comes_back(bluez, tmp_path, monkeypatch):
    with Gateway(tmp_path, quiet_s=0.2) as gateway:
        (node := Caller(bluez)).served()
        for spoil, mend, message in [
            (bluez.unplug, bluez.plug_in, "No Bluetooth adapters found"),
            (lambda: bluez.power(False), lambda: bluez.power(True), "No powered Bluetooth adapters"),
            (bluez.crash, bluez.start, "BlueZ is not running"),
            (bluez.thawed.clear, bluez.thawed.set, "BlueZ does not answer"),
        ]:
            monkeypatch.setattr(scanning, "ANSWER_S", 0.5 if "answer" in message else 60)
            bluez.do(spoil)
            until(lambda message=message: message in gateway.states[-1])
            bluez.do(mend)
            until(lambda: gateway.states[-1] == "up")
            node.call()
            node.served()


def test_a_scan_that_bluez_starts_too_late_does_not_block_the_next(bluez, tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "ANSWER_S", 0.3)
    bluez.do(bluez.thawed.clear)
    with Gateway(tmp_path) as gateway:
        assert "does not answer" in gateway.states[0]
        monkeypatch.setattr(scanning, "ANSWER_S", 60)
        bluez.do(bluez.thawed.set)
        Caller(bluez).served()
        assert gateway.states[-1] == "up"


def test_an_adapter_pulled_out_during_a_connection_leaves_nothing_open(bluez, tmp_path):
    with Gateway(tmp_path, "hci0", quiet_s=0.2) as gateway:
        node = Caller(bluez, lingers=True)
        until(lambda: node.receipts)
        bluez.do(bluez.unplug)
        until(lambda: gateway.states[-1] == "Bluetooth adapter 'hci0' not found")
        until(lambda: bluez.do(bluez.clients) == 1)


def test_a_machine_without_d_bus_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    with Gateway(tmp_path) as gateway:
        assert "BlueZ cannot be reached" in gateway.states[0]


def test_what_bluez_only_remembers_is_not_heard(bluez, tmp_path):
    with Gateway(tmp_path) as gateway:
        absent = Peripheral(bluez, "02:00:00:00:01:01")
        bluez.do(
            bluez.remember,
            absent,
            {advertisements.bthome.SERVICE: plain("0101"), gatt_session.SERVICE: b"12"},
        )
        say(bluez, plain("0102"))
        assert until(gateway.samples) == [2]
        assert absent.attempts == 0


def test_a_restart_lets_in_neither_a_repeat_nor_a_replay(bluez, tmp_path):
    with Gateway(tmp_path, entries={ID: table(key=KEY)}) as gateway:
        for level in (1, 2):
            say(bluez, encrypted(f"010{level}", level))
            until(lambda level=level: level in gateway.samples())
    advertisements._sensors.cache_clear()  # as in a new process
    with Gateway(tmp_path, entries={ID: table(key=KEY)}) as gateway:
        say(bluez, encrypted("0101", 1))
        until(lambda: any("went back" in seen.problem for seen in gateway.observations))
        say(bluez, encrypted("0102", 2))
        say(bluez, encrypted("0103", 3))
        assert until(gateway.samples) == [3]


def test_a_damaged_notebook_does_not_keep_the_link_down(bluez, tmp_path, caplog):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/bthome.json").write_text('{"a": [1]}')
    with Gateway(tmp_path) as gateway:
        assert gateway.states == ["up"]
    assert "bthome.json is damaged" in caplog.text


@pytest.mark.parametrize(
    "values", [{"adapter": "/dev/hci0"}, {"connections": 1}, {"quiet_s": 0}, {"port": 1}]
)
def test_a_wrong_setting_is_named(values):
    with pytest.raises(UserError, match=next(iter(values))):
        configure(table(**values))
