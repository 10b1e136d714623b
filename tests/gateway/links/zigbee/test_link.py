"""The link, with real zigpy, on an emulated XBee."""

import asyncio
import stat
import threading
from contextlib import suppress
from random import Random

import pytest

from hushmote.errors import UserError
from hushmote.links.zigbee import ZigbeeLink, coordinator, reporting, sensors
from hushmote.links.zigbee.settings import LIBRARIES
from tests.end_to_end.rig import until
from tests.firmware.radios.xbee_module import DIGI, LINK_KEY, Station, framed
from tests.gateway.links.zigbee.emulated_sensor import (
    BASIC,
    HOME_AUTOMATION,
    HUMIDITY,
    POWER,
    TEMPERATURE,
    ZONE,
    EmulatedSensor,
    door,
    thermometer,
)


class Gateway:
    """A port, and a thread on which the link runs once."""

    def __init__(self, stick, folder):
        folder.mkdir(exist_ok=True)
        self.folder, self.observations, self.is_up, self.error = folder, [], False, None
        self.link = ZigbeeLink(str(stick.path), LIBRARIES["xbee"], 57_600, 20)
        self.complaints = []
        self.thread = threading.Thread(target=lambda: asyncio.run(self._run()))
        self.loop = None
        self.thread.start()
        until(lambda: self.loop)

    async def _run(self):
        self.task, self.loop = asyncio.current_task(), asyncio.get_running_loop()
        self.loop.set_exception_handler(lambda _, context: self.complaints.append(context))
        try:
            await self.link.run(self)
        except (Exception, asyncio.CancelledError) as error:
            self.error = error

    def stop(self):
        with suppress(RuntimeError):
            self.loop.call_soon_threadsafe(self.task.cancel)
        self.thread.join()

    def started(self):
        until(lambda: self.is_up or self.error)
        assert self.error is None
        return self

    def failure(self):
        assert isinstance(until(lambda: self.error), UserError), repr(self.error)
        self.thread.join()
        return str(self.error)

    def pair(self, seconds=None):
        return asyncio.run_coroutine_threadsafe(self.link.pair(seconds), self.loop).result()

    def states(self):
        return [each["state"] for each in self.pair()["devices"]]

    def pair_up(self, count=1):
        self.pair(60)
        until(lambda: self.states() == ["ready"] * count)

    def values(self, channel):
        readings = [each.readings.get(channel) for each in list(self.observations)]
        return [each.value for each in readings if each and each.value is not None]

    def up(self, kind):
        self.is_up = kind == "zigbee"

    def deliver(self, frame, reply):
        reply(frame[::-1])

    def observe(self, observation):
        self.observations.append(observation)

    def adopted(self, device_id):
        return None


class Node(Station):
    def __init__(self, air, ieee):
        super().__init__(air, ieee)
        self.receipts = []

    def tick(self):
        pass

    def hear(self, sender, address, payload):
        self.receipts += [payload] if address == DIGI else []
        return True


@pytest.fixture
def run(tmp_path):
    gateways = []

    def run(stick, folder="link"):
        gateways.append(Gateway(stick, tmp_path / folder))
        return gateways[-1]

    yield run
    for gateway in gateways:
        gateway.stop()
        assert gateway.complaints == []


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(coordinator, "_FEED_S", 0.1)
    monkeypatch.setattr(reporting, "STALE_S", 0.1)
    monkeypatch.setattr(sensors, "STALE_S", 0.1)


def test_a_blank_radio_gets_a_closed_network_with_a_key_of_its_own_and_keeps_it(bench, stick, run):
    other = bench.stick("other")
    first, _ = run(stick).started(), run(other, "other link").started()
    module, network = stick.module, stick.module.network
    assert (module.saved["EE"], module.saved["KY"], module.saved["SC"]) == (1, LINK_KEY, 1 << 20 - 11)
    assert len(network[1]) == 16
    assert network[0] != other.module.network[0]
    assert network[1] != other.module.network[1]
    assert not module.is_open()
    assert (first.folder / "pan_id").read_text() == f"{network[0]:016x}\n"
    assert {stat.S_IMODE(path.stat().st_mode) for path in first.folder.iterdir()} == {0o600}

    first.stop()
    bench.do(module.power_up)
    run(stick).started().stop()
    assert (module.network, module.writes) == (network, 1)

    spare = bench.stick("spare")
    run(spare).started()
    assert spare.module.network[0] == network[0]
    assert spare.module.network[1] != network[1]


def test_a_radio_that_runs_an_unencrypted_network_is_refused_and_left_as_it_is(bench, run):
    stick = bench.stick("stick", CE=1)
    assert "restore the module's defaults" in run(stick).failure()
    assert stick.module.writes == 0


def test_a_damaged_database_is_named(stick, run, tmp_path):
    (tmp_path / "link").mkdir()
    (tmp_path / "link/zigpy.sqlite").write_bytes(b"rubbish" * 999)
    assert "zigpy.sqlite cannot be used" in run(stick).failure()


def test_a_node_is_answered_though_zigpy_never_saw_it_join_and_is_not_interviewed(bench, stick, run):
    gateway, node = run(stick).started(), bench.do(Node, bench.air, 0x0013A200400000AA)
    for count, nwk in enumerate((0x1111, 0x7E7D), 1):
        node.network, node.nwk = stick.module.network, nwk
        bench.do(node.send, DIGI, bytes(range(count, 66 + count)))
        until(lambda count=count: len(node.receipts) == count)
        assert node.receipts[-1] == bytes(range(count, 66 + count))[::-1]
    assert [address for _, address, _ in bench.air.sent if address != DIGI] == []
    assert gateway.observations == []


def test_pairing_opens_for_the_time_asked_each_time(bench, stick, run):
    gateway = run(stick).started()
    for _ in range(2):
        assert 0 < gateway.pair(30)["left_s"] <= 30
        assert 0 < stick.module.open_until_ms - bench.air.now_ms <= 30_000
        stick.module.open_until_ms = 0  # the time runs out
    gateway.pair(30)
    assert gateway.pair(0)["left_s"] == 0
    assert not stick.module.is_open()


def test_sensors_are_bound_configured_enrolled_and_read(bench, stick, run):
    gateway = run(stick).started()
    climate, contact = bench.do(thermometer, bench.air, model=b"TH\x1b1"), bench.do(door, bench.air)
    clusters = {0x040D: {0: ("float", 0.000812)}, 0x0406: {0: ("map8", 1)}, 0x0400: {0: ("u16", 20001)}}
    room = bench.do(EmulatedSensor, bench.air, 0x77, b"Room", clusters)
    gateway.pair_up(3)
    assert [(each["model"], each["channels"]) for each in gateway.pair()["devices"]] == [
        ("Acme TH1", ["temperature", "humidity", "battery", "battery_level"]),
        ("Acme Door", ["opening", "tamper", "battery_low"]),
        ("Acme Room", ["co2", "occupancy", "light"]),
    ]
    assert climate.reporting[TEMPERATURE, 0] == (10, 600, 20)
    assert room.reporting[0x040D, 0] == (10, 600, pytest.approx(25e-6))
    until(lambda: contact.enrolled)
    for sensor, *reading in ((climate, TEMPERATURE, -512), (room, 0x0406, 0), (contact, ZONE, 0b1001, 2)):
        assert bench.do(sensor.measure, *reading)
    expected = {"temperature": [21.5, -5.12], "humidity": [48], "battery_level": [90.5], "battery": []}
    expected |= {"co2": [812], "occupancy": [1, 0], "light": [100], "opening": [0, 1], "battery_low": [0, 1]}
    until(lambda: len(gateway.values("opening")) == 2)
    assert {channel: gateway.values(channel) for channel in expected} == expected

    contact.enrolled = False
    bench.do(contact.speak, ZONE, 0x19, 1, b"\x15\0\0\0")
    until(lambda: contact.enrolled)


def test_repeats_other_makers_attributes_and_the_cache_are_not_samples(bench, stick, run):
    gateway, sensor = run(stick).started(), bench.do(thermometer, bench.air)
    contact = bench.do(door, bench.air)
    gateway.pair_up(2)
    with bench.lock:
        first = sensor.measure(TEMPERATURE, 2200)
        sensor.send(*first)
        sensor.measure(TEMPERATURE, 2300)
        sensor.send(*first)
        sensor.send((1, 1, TEMPERATURE, HOME_AUTOMATION), b"\x1c\x5f\x11\x63\x0a\0\0\x29\1\1")
        sensor.measure(TEMPERATURE, 2300)
        sensor.measure(HUMIDITY, 5000)
    until(lambda: 50 in gateway.values("humidity"))
    assert gateway.values("temperature") == [21.5, 22, 23, 23]

    gateway.stop()
    gateway = run(stick).started()
    listed = {each.model: next(iter(each.readings)) for each in gateway.observations if not each.heard}
    assert (listed, len(gateway.observations)) == ({"Acme TH1": "temperature", "Acme Door": "opening"}, 2)
    assert gateway.values("temperature") == []
    contact.patience = 0
    bench.do(contact.measure, ZONE, 1, 2)
    assert until(lambda: gateway.values("opening")) == [1]


def test_a_sensor_that_takes_anothers_short_address_keeps_its_own_readings(bench, stick, run):
    gateway, one = run(stick).started(), bench.do(thermometer, bench.air, 1)
    two = bench.do(thermometer, bench.air, 2)
    gateway.pair_up(2)
    with bench.lock:
        two.nwk, one.nwk = one.nwk, 0x4444
        two.measure(TEMPERATURE, 3000)
    until(lambda: 30 in gateway.values("temperature"))
    warm = [
        each for each in gateway.observations if getattr(each.readings.get("temperature"), "value", 0) == 30
    ]
    assert {each.device_id for each in warm} == {"zigbee:00:00:00:00:00:00:00:02"}


def test_a_sensor_that_keeps_dozing_off_is_set_up_over_several_wakes(bench, stick, run, impatient):
    gateway, sensor = run(stick).started(), bench.do(thermometer, bench.air)
    sensor.patience = 2
    sensor.ignores = lambda cluster, command: (cluster, command) == (HUMIDITY, 0)
    gateway.pair(60)
    until(lambda: sensor.nwk and sensor.left == 0)
    assert sensor.reporting == {}

    def wake():
        threading.Event().wait(0.15)
        bench.do(sensor.measure, BASIC, b"TH1", 5, unasked=True)
        return len(sensor.reporting) == 3 and gateway.values("battery_level")

    until(wake)
    assert sensor.bound == {TEMPERATURE, HUMIDITY, POWER}


def test_a_sensor_that_polls_slowly_is_set_up_and_again_after_a_reset(bench, stick, run, impatient):
    gateway, sensor = run(stick).started(), bench.do(door, bench.air)
    sensor.delay_ms = 150
    gateway.pair_up()
    until(lambda: sensor.enrolled)
    sensor.delay_ms = 0
    bench.do(sensor.reset)
    until(lambda: sensor.enrolled)


def test_rubbish_in_sound_frames_changes_nothing(bench, stick, run):
    gateway, sensor, chance = run(stick).started(), bench.do(thermometer, bench.air), Random(4)
    gateway.pair_up()
    with bench.lock:
        stick.show(b"\x13")  # XOFF
        for _ in range(60):
            stick.show(framed(bytes([chance.choice((0x88, 0x8B, 0x90, 0x91, 0x55))]) + chance.randbytes(5)))
            endpoint, cluster = (
                chance.choice((0, 1, 9)),
                chance.choice((0x13, 0x8001, 0x7777, ZONE, HUMIDITY)),
            )
            start = chance.choice((b"", b"\x18\1\x0a\0\0", b"\x18\1\1\0\0\0"))
            sensor.send(
                (endpoint, endpoint, cluster, HOME_AUTOMATION), start + chance.randbytes(chance.randrange(4))
            )
        sensor.measure(TEMPERATURE, 2500)
    until(lambda: 25 in gateway.values("temperature"))
    gateway.pair(1)
    assert gateway.error is None


@pytest.mark.parametrize("fault", ["unplugged", "restarted", "stopped answering"])
def test_a_failing_stick_ends_the_link_and_the_next_run_works(bench, stick, run, impatient, fault):
    gateway = run(stick).started()
    with bench.lock:
        if fault == "unplugged":
            stick.unplug()
        elif fault == "restarted":
            stick.module.power_up()
        else:
            stick.show(b"~\xff\xff")  # zigpy-xbee now waits for 64 KB
    assert fault in gateway.failure()
    if fault == "unplugged":
        assert "plugged in?" in run(stick).failure()
        bench.do(stick.plug)
    run(stick).started()


def test_a_link_that_is_stopped_while_it_starts_lets_go_of_the_port(stick, run):
    typed, stick.module.typed = stick.module.typed, lambda data, baud: asked.append(data)
    asked = []
    gateway = run(stick)
    until(lambda: asked)
    gateway.stop()
    stick.module.typed = typed
    run(stick).started()
