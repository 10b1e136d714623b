"""The payloads have the shapes in each maker's documentation."""

import json
import random
from contextlib import suppress

import pytest

from hushmote.adapters.any_topic import AnyTopic
from hushmote.adapters.esphome import Esphome
from hushmote.adapters.payloads import Received, Unreadable
from hushmote.adapters.tasmota import Tasmota
from hushmote.adapters.zigbee2mqtt import Zigbee2Mqtt
from hushmote.times import iso
from tests.gateway.ingest.devices.home import START_MS, Home
from tests.gateway.ingest.devices.makers import DEVICE_LIST, TASMOTA_SENSOR


def read(adapter, topic, payload, retained=False, time_ms=START_MS):
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return list(adapter.read(Received(topic, data, retained, time_ms)))


def shape(observation):
    return {name: (str(it.value), it.unit, it.kind) for name, it in observation.readings.items()}


@pytest.mark.parametrize(
    ("payload", "values"),
    [
        (b"21.5", {"soil": "21.5"}),
        (b"\xef\xbb\xbf +021.5\r\n\0", {"soil": "21.5"}),
        (b"ON", {"soil": "1.0"}),
        (b"nan", {"soil": "nan"}),
        (b'{"a":{"b":"3","c":[1,false]},"at":"noon"}', {"a_b": "3.0", "a_c_1": "1.0", "a_c_2": "0.0"}),
    ],
)
def test_any_topic_gives_its_numbers(payload, values):
    (observation,) = read(AnyTopic(["garden/#"], []), "garden/soil", payload)
    assert observation.device_id == "mqtt:garden/soil"
    assert {name: each[0] for name, each in shape(observation).items()} == values


@pytest.mark.parametrize(
    ("payload", "problem"),
    [
        (b"21,5", "no number"),
        (b'{"a": 1', "not valid JSON"),
        (b"[" * 9 + b"1" + b"]" * 9, "nested deeper"),
        (b"[" * 60_000, "nested deeper"),
        (b"1" * 64_001, "limit of 64 kB"),
    ],
)
def test_an_unreadable_message_is_explained_only_for_an_adopted_topic(payload, problem):
    adapter = AnyTopic(["garden/#"], [("garden/soil", "")])
    (observation,) = read(adapter, "garden/soil", payload)
    assert problem in observation.problem
    assert not observation.heard
    assert not read(adapter, "garden/other", payload)


def test_a_wildcard_makes_one_device_of_many_topics():
    adapter = AnyTopic([], [("shellies/ht/sensor/+", "shellies/ht/online")])
    (observation,) = read(adapter, "shellies/ht/sensor/humidity", b"40")
    assert (observation.device_id, list(observation.readings)) == ("mqtt:shellies/ht/sensor/+", ["humidity"])
    assert read(adapter, "shellies/ht/online", b"false")[0].available is False


@pytest.mark.parametrize("start", ["tele/pump", "pump/tele"])
def test_tasmota_gives_nested_readings_with_their_units(start):
    (observation,) = read(Tasmota(), f"{start}/SENSOR", TASMOTA_SENSOR)
    assert observation.device_id == "tasmota:pump"
    assert shape(observation) == {
        "switch1": ("0.0", "", "binary"),
        "bme280_temperature": ("72.5", "°F", "analogue"),
        "bme280_dew_point": ("nan", "°F", "analogue"),
        "bme280_pressure": ("1013.2", "hPa", "analogue"),
        "ds18b20_1_temperature": ("40.1", "°F", "analogue"),
        "energy_total": ("12.345", "kWh", "counter"),
        "energy_power_1": ("80.0", "W", "analogue"),
        "energy_power_2": ("0.0", "W", "analogue"),
    }
    assert read(Tasmota(), f"{start}/LWT", b"Offline")[0].available is False
    assert not read(Tasmota(), f"{start}/SENSOR", TASMOTA_SENSOR, retained=True)[0].heard


def test_esphome_takes_units_from_discovery_and_skips_text():
    adapter, topic = Esphome(), "shed/sensor/inside/state"
    read(adapter, "homeassistant/sensor/shed/inside/config", {"stat_t": topic, "unit_of_meas": "°C"})
    assert shape(*read(adapter, topic, b"21.3")) == {"inside": ("21.3", "°C", "analogue")}
    assert shape(*read(adapter, topic, b"None")) == {"inside": ("nan", "°C", "analogue")}
    assert shape(*read(adapter, "shed/binary_sensor/door/state", b"ON")) == {"door": ("1.0", "", "binary")}
    assert not read(adapter, "shed/sensor/address/state", b"192.168.1.9")


class Hub(Home):
    def __init__(self, folder):
        super().__init__(folder, '[mqtt]\n[devices.shed]\nid = "zigbee2mqtt:0x00158D0000000001"')
        self.connect()

    def connect(self):
        self.adapter = Zigbee2Mqtt("z", lambda is_up: self.carrier("zigbee2mqtt", is_up))
        self.publish("bridge/devices", DEVICE_LIST, retained=True)

    def publish(self, name, payload, retained=False):
        self.observe(*read(self.adapter, f"z/{name}", payload, retained, self.now_ms))
        self.wait(10)

    def report(self, retained=False, **state):
        self.publish("garden/shed", state, retained)


def test_the_device_list_gives_channels_under_our_names():
    sensor, thermostat = read(Zigbee2Mqtt("z", None), "z/bridge/devices", DEVICE_LIST)
    assert (sensor.name, sensor.model, sensor.heard) == ("garden/shed", "Acme T1", False)
    assert {name: it.unit for name, it in sensor.readings.items()} == {
        "temperature": "°C",
        "contact": "",
        "battery_level": "%",
        "battery": "V",
        "light": "lx",
    }
    assert list(thermostat.readings) == ["local_temperature", "color_x"]


def test_only_what_has_changed_in_the_cached_state_is_a_sample(tmp_path):
    hub = Hub(tmp_path)
    hub.report(temperature=20, contact=True, voltage=3005)
    hub.report(temperature=20, contact=False, voltage=3005)
    hub.restart()
    hub.connect()
    hub.report(temperature=20.5, contact=False, voltage=3005)
    assert hub.history() == [(10, 20), (40, 20.5)]
    assert hub.values("battery") == [3.005]
    assert hub.history("contact")[:2] == [(10, 0), (20, 1)]  # its `value_on` is false


@pytest.mark.parametrize("last_seen", [None, START_MS, iso(START_MS), "2027-01-15T09:00:00+01:00"])
def test_replays_of_the_cache_do_not_keep_a_dead_sensor_alive(tmp_path, last_seen):
    hub, state = Hub(tmp_path), {"temperature": 20, "linkquality": 90, "last_seen": last_seen}
    hub.report(**state)
    for _ in range(26):
        hub.wait(3600)
        hub.report(**state)
    assert hub.latest().presence == "offline"

    hub.restart()
    hub.connect()
    hub.publish("bridge/state", {"state": "online"})
    hub.publish("garden/shed/availability", {"state": "online"})
    hub.report(**state)
    assert hub.events() == ["online", "offline"]
    assert hub.values() == [20, "gap:offline"]


def test_last_seen_tells_a_report_from_a_replay(tmp_path):
    hub = Hub(tmp_path)
    hub.report(temperature=20, last_seen=START_MS - 86_400_000)
    assert hub.latest().presence == "waiting"
    assert hub.pipeline.devices.adopted["zigbee2mqtt:0x00158d0000000001"].discovered.heard_ms < START_MS
    for _ in range(30):
        hub.report(temperature=20, last_seen=hub.now_ms - 7_200_000)  # whatever the hub's clock says
        hub.wait(3600)
    assert hub.events() == ["online"]
    assert hub.values() == []


def test_a_retained_message_is_shown_but_is_no_sample(tmp_path):
    hub = Hub(tmp_path)
    hub.report(retained=True, temperature=20)
    assert hub.latest("temperature")[2:4] == (20, "stale")
    assert not hub.store.series.all()
    hub.report(temperature=20, contact=True)
    assert (hub.values(), hub.values("contact")) == ([], [0])


def test_a_stopped_hub_makes_its_devices_stale_and_an_offline_device_is_offline(tmp_path):
    hub = Hub(tmp_path)
    hub.report(temperature=20)
    hub.publish("garden/shed/set", {"temperature": 5})
    hub.publish("bridge/state", b"offline")
    assert hub.latest().presence == "stale"
    assert hub.values() == [20, "gap:unheard"]
    hub.publish("garden/shed/availability", b"offline")
    assert hub.latest().presence == "offline"


def test_no_json_breaks_an_adapter_or_the_store(tmp_path):
    chance = random.Random(1)
    words = ["type", "binary", "numeric", "features", "composite", "access", "property", "unit", "definition"]
    words += ["exposes", "last_seen", "temperature", "state", "stat_t", "TempUnit", "ENERGY", "", "\ud800"]

    def rubbish(depth):
        if depth and chance.random() < 0.6:
            inner = {chance.choice(words): rubbish(depth - 1) for _ in range(chance.randrange(6))}
            return chance.choice([inner, inner, list(inner.values())])
        return chance.choice([*words, None, True, 1, -1e308, 10**400, float("nan"), "0001-01-01"])

    hub = Hub(tmp_path)
    hub.declare(hub.file.read_text() + '\n[devices.a]\nid = "mqtt:#"\n[devices.b]\nid = "tasmota:a"')
    topics = [
        "z/garden/shed",
        "z/bridge/state",
        "tele/a/SENSOR",
        "tele/a/LWT",
        "a/sensor/b/state",
        "a/status",
    ]
    adapters = [hub.adapter, Tasmota(), Esphome(), AnyTopic([], [("#", "")])]
    for _ in range(2000):
        topic, payload = chance.choice([*topics, "homeassistant/sensor/a/b/config"]), rubbish(4)
        for adapter in adapters:
            hub.observe(*read(adapter, topic, payload))
        with suppress(Unreadable):
            listed = chance.choice([payload, [{"definition": {"exposes": payload}}]])
            hub.observe(*read(Zigbee2Mqtt("z", None), "z/bridge/devices", listed))
        hub.wait(0.1)
    hub.restart()
    assert hub.drain_outbox()
