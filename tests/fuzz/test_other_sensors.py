"""Other makers' messages, all the way to what is stored and published."""

import json

import pytest

from hushmote.adapters.any_topic import AnyTopic
from hushmote.adapters.bthome import BtHome
from hushmote.adapters.esphome import Esphome
from hushmote.adapters.payloads import Received, Unreadable
from hushmote.adapters.tasmota import Tasmota
from hushmote.adapters.zigbee import IAS_ZONE, MEASURES, Sensor
from hushmote.adapters.zigbee2mqtt import Zigbee2Mqtt
from hushmote.links.zigbee.messages import parse
from hushmote.mqtt.messages import change_message
from tests.fuzz.mutator import fuzz, spoil_bytes, spoil_fields, spoil_text
from tests.gateway.ingest.devices.home import START_MS, Home
from tests.gateway.ingest.devices.makers import (
    CHIRPSTACK,
    DEVICE_LIST,
    GATE,
    SHELLY,
    TASMOTA_SENSOR,
    THINGS_STACK,
    rtl_433,
)
from tests.gateway.links.ble.packets import ADDRESS, ID, encrypted, plain

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ZIGBEE_ID = "zigbee:00:15:8d:00:01:02:03:04"
SITE = f"""
[mqtt]
[thresholds.warm]
channel = "temperature"
above = 25
[devices]
ble.id = "{ID}"
stick.id = "{ZIGBEE_ID}"
hub = {{ id = "zigbee2mqtt:0x00158d0000000001", channels.temperature.calibration.gain = 10 }}
pump.id = "tasmota:pump"
esp.id = "esphome:esp"
soil = {{ id = "mqtt:garden/+", availability_topic = "up", channels.soil_door.kind = "state" }}
"""
STATE = {"temperature": 21.5, "contact": True, "voltage": 2900, "last_seen": "2027-01-15T08:00:00Z"}
ESPHOME = {"stat_t": "esp/sensor/temperature/state", "unit_of_meas": "°C", "stat_cla": "measurement"}
# For each adapter: how to make it, and its messages. The first of them is heard at the start.
OVER_MQTT = {
    "zigbee2mqtt": (
        lambda: Zigbee2Mqtt("z", lambda is_up: None),
        [
            ("z/bridge/devices", DEVICE_LIST),
            *[("z/garden/shed", STATE)] * 3,
            ("z/garden/shed/availability", {"state": "online"}),
            ("z/bridge/state", {"state": "online"}),
        ],
    ),
    "tasmota": (
        Tasmota,
        [
            *[("tele/pump/SENSOR", TASMOTA_SENSOR)] * 3,
            ("tele/pump/LWT", "Online"),
            ("tele/pump/SENSOR", GATE),
        ],
    ),
    "esphome": (
        Esphome,
        [
            ("homeassistant/sensor/esp/t/config", ESPHOME),
            (ESPHOME["stat_t"], 21.5),
            ("esp/binary_sensor/door/state", "ON"),
            ("esp/status", "online"),
        ],
    ),
    "relayed": (
        lambda: AnyTopic(["#"], [("garden/+", "")]),
        [("garden/a", each) for each in (SHELLY, THINGS_STACK, CHIRPSTACK, rtl_433(12, 4.2))],
    ),
    "any topic": (
        lambda: AnyTopic(["#"], [("garden/+", "up")]),
        [("garden/soil", {"wet": [1, "2"], "door": 3}), ("garden/temperature", 3), ("else", 1), ("up", 1)],
    ),
}


@pytest.fixture
def hear(tmp_path):
    home = Home(tmp_path, SITE)

    def hear(*observations):
        home.observe(*observations)
        home.wait(20)
        while home.news:
            change_message("hushmote", home.news.pop()).payload.encode()
        return any(each.readings for each in observations)

    yield hear
    home.restart()
    home.pipeline.analyse(now_ms=home.now_ms)
    assert home.drain_outbox()
    stored = [chunk for _, chunk in home.store.chunks.after(0, -1)]
    assert min(chunk.first_ms for chunk in stored) >= START_MS - 30 * 86_400_000  # as a sender may date it
    assert max(chunk.last_ms for chunk in stored) <= home.now_ms + 1


@pytest.mark.parametrize("name", OVER_MQTT)
def test_messages_over_mqtt(hear, name):
    create, messages = OVER_MQTT[name]
    adapter, seeds = create(), [(topic, json.dumps(fields).encode()) for topic, fields in messages]

    def spoil(chance, message):
        topic, payload = message
        if chance.random() < 0.1:  # a broker passes on only topics that are UTF-8
            return spoil_fields(chance, {"": topic})[""].encode(errors="replace").decode(), payload
        return topic, spoil_text(chance, payload)

    def take(message):
        return hear(*adapter.read(Received(*message, False, START_MS)))

    def take_after_a_sound_one(message):
        take(seeds[0])
        return take(message)

    fuzz(take_after_a_sound_one, seeds, spoil, 300, Unreadable)


def test_bthome_advertisements(hear):
    adapter = BtHome({})
    objects = [
        "0001 02C409 03BF13 0C020C",
        "1A01 3A02 3C0103",
        "5303616263 3E01020304 5C010203F4",
        "3B010302",
    ]
    seeds = [*map(plain, objects), encrypted(objects[0], 1), b"\x42" + bytes(6) + b"\x02\x01\x02"]

    def take(data):
        seen = adapter.hear(ADDRESS, "Sensor", data, lambda _: None, 0)
        return seen and hear(seen)

    fuzz(take, seeds, spoil_bytes, 1000)


def test_zigbee_cluster_messages(hear):
    sensor = Sensor(ZIGBEE_ID, "Sensor", {1: [*MEASURES, IAS_ZONE]}, {1: 0x15})
    reports = ["18010a 0000 29 6608", "180201 0000 00 39 0000c03f", "18030a 2000 20 1e 2100 42 026162"]
    reports += ["18040a 0000 48 20 0200 0102", "18040a 0000 3a 000000000000f07e"]
    seeds = [(cluster, bytes.fromhex(each)) for cluster in MEASURES for each in reports]
    seeds += [(IAS_ZONE, bytes.fromhex(each)) for each in ("190500 0100 00 01 0400", "190601 1500 0000")] * 8

    def take(case):
        try:
            message = parse(*case)
        except (ValueError, LookupError, TypeError):  # which the link catches
            return False
        return hear(sensor.observe(1, case[0], message.attributes, message.age_ms))

    fuzz(take, seeds, lambda chance, seed: (seed[0], spoil_bytes(chance, seed[1])), 1000)
