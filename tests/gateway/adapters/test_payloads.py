"""Sensors that share a topic, payloads with rules of their own, and probes' fault codes."""

import pytest

from hushmote.adapters.any_topic import AnyTopic
from hushmote.adapters.payloads import measurement
from hushmote.adapters.tasmota import Tasmota
from hushmote.times import iso
from tests.gateway.adapters.test_mqtt_adapters import Hub, read
from tests.gateway.ingest.devices.home import START_MS, Home
from tests.gateway.ingest.devices.makers import CHIRPSTACK, GATE, SHELLY, THINGS_STACK, rtl_433


class Topic(Home):
    def __init__(self, folder, more=""):
        super().__init__(folder, f'[mqtt]\n[devices.shed]\nid = "mqtt:t"\n{more}')

    def publish(self, payload):
        self.observe(*read(AnyTopic([], [("t", "")]), "t", payload, time_ms=self.now_ms))
        self.wait(60)


def listed(topic, payload):
    found = read(AnyTopic(["#"], []), topic, payload)
    return {it.device_id: {name: (r.value, r.unit) for name, r in it.readings.items()} for it in found}


@pytest.mark.parametrize(
    ("topic", "device"),
    [("tele/a/b/c", "a/b/c"), ("a/b/tele", "a/b"), ("home/tele/pump", "home/pump"), ("tele/tele", "tele")],
)
def test_a_tasmota_topic_may_have_slashes(topic, device):
    assert read(Tasmota(), f"{topic}/LWT", b"Online")[0].device_id == f"tasmota:{device}"


def test_a_tasmota_bridge_tells_devices_by_address_however_it_is_set_up():
    fields = GATE["ZbReceived"]["0x1A2B"]
    for message in (GATE, {"ZbReceived": {"Gate": fields}}, {"Gate": fields}):
        (gate,) = read(Tasmota(), "tele/hub/SENSOR", message)
        assert (gate.device_id, gate.name, gate.heard) == ("tasmota:hub#0x1A2B", "Gate", True)
        assert [(name, it.unit, it.kind) for name, it in gate.readings.items()] == [("power", "", "binary")]
    assert list(read(Tasmota(), "tele/hub/SENSOR", {"0x1A2B": fields | {"Endpoint": 2}})[0].readings) == [
        "power_2"
    ]
    assert not read(Tasmota(), "tele/hub/SENSOR", {"ZbInfo": {"0x1A2B": fields}})[0].heard


@pytest.mark.parametrize(
    ("topic", "payload", "expected"),
    [
        (
            "r/events",
            rtl_433(12, 4.2, battery_ok=1, humidity=50),
            {
                "mqtt:r/events#Acme-TH/1/12": {
                    "temperature_C": (4.2, "°C"),
                    "battery_ok": (1, ""),
                    "humidity": (50, "%"),
                }
            },
        ),
        (
            "s/events/rpc",
            SHELLY,
            {
                "mqtt:s/events/rpc": {
                    "battery": (5.9, "V"),
                    "battery_level": (84, "%"),
                    "humidity": (42.5, "%"),
                    "temperature": (19.5, "°C"),
                }
            },
        ),
        (
            "s/status/switch:1",
            {"id": 1, "output": True, "apower": 9, "aenergy": {"total": 7, "by_minute": [1], "minute_ts": 5}},
            {"mqtt:s/status/switch:1": {"output_1": (1, ""), "power_1": (9, "W"), "energy_1": (7, "Wh")}},
        ),
        ("s/status/em:0", {"c_act_power": 5}, {"mqtt:s/status/em:0": {"c_power": (5, "W")}}),
        ("shellyplus1/status/sys", {"uptime": 5}, {}),
        ("shellies/p/relay/0/power", 5, {"mqtt:shellies/p/relay/0/power": {"power": (5, "W")}}),
        (
            "e/status",
            {"deviceInfo": {"devEui": "e"}, "margin": 6, "batteryLevel": 75},
            {"mqtt:e/status": {"battery_level": (75, "%")}},
        ),
        ("e", {"deviceInfo": {"devEui": "e"}, "batteryLevelUnavailable": True, "batteryLevel": 0}, {}),
        ("a", {"device_id": 7, "t": 1}, {"mqtt:a#7": {"t": (1, "")}}),
        ("a/7", {"device_id": 7, "t": 1}, {"mqtt:a/7": {"t": (1, "")}}),
        ("a", {"id": 7, "t": 1}, {"mqtt:a": {"id": (7, ""), "t": (1, "")}}),
        (
            "a",
            {"a": "401234567890", "b": "12e4", "data": "1234", "c": "1_0", "d": "1234", "e": "1.5e3"},
            {"mqtt:a": {"d": (1234, ""), "e": (1500, "")}},
        ),
    ],
)
def test_a_payload_gives_its_readings_and_no_metadata(topic, payload, expected):
    assert listed(topic, payload) == expected


def test_a_decoders_field_names_its_unit():
    units = {"temperature_F": "°F", "temperature_1_C": "°C", "wind_avg_km_h": "km/h", "wind_max_mi_h": "mph"}
    units |= {
        "rain_in": "in",
        "rain_rate_mm_h": "mm/h",
        "pressure_kPa": "kPa",
        "battery_mV": "mV",
        "lux": "lx",
    }
    units |= {"phase_A": "", "people_in": "", "battery": "", "pressure": "", "temperature_min": "°C"}
    assert {name: measurement(name, 5.0).unit for name in units} == units


def test_an_uplink_that_is_not_decoded_says_so():
    (observation,) = read(AnyTopic(["#"], []), "up", THINGS_STACK | {"uplink_message": {"frm_payload": "AA"}})
    assert "payload formatter" in observation.problem


@pytest.mark.parametrize("payload", [SHELLY, THINGS_STACK, CHIRPSTACK])
@pytest.mark.parametrize(("after_s", "stamp_s"), [(0, -2.5), (-10, -10), (10**8, 10**8)])
def test_a_message_is_dated_by_its_sender_unless_that_clock_is_unset_or_ahead(
    tmp_path, payload, after_s, stamp_s
):
    topic = Topic(tmp_path)
    topic.now_ms += after_s * 1000
    topic.publish(payload)
    assert topic.history("TempC_SHT" if payload is THINGS_STACK else "temperature") == [(stamp_s, 19.5)]


def test_an_overtaken_message_is_history_and_not_the_live_value(tmp_path):
    topic = Topic(tmp_path)
    for seconds, celsius in ((-30, 4), (-900, 3), (100, 5)):
        topic.publish(
            CHIRPSTACK | {"time": iso(START_MS + seconds * 1000), "object": {"temperature": celsius}}
        )
        assert topic.latest("temperature").value == max(celsius, 4)
    assert topic.history() == [(-900, 3), (-30, 4), (100, 5)]


def test_a_declared_unit_takes_the_place_of_an_assumed_one(tmp_path):
    topic = Topic(tmp_path, 'channels.temperature.unit = "°F"')
    topic.publish(CHIRPSTACK)
    assert (topic.values(), topic.latest("temperature").unit) == ([19.5], "°F")


def test_a_topic_keeps_its_plain_channels_only_while_it_has_one_sender(tmp_path):
    topic = Topic(tmp_path)
    for sender, celsius in (("a", 1), ("a", 2), ("b", 3), ("a", 4)):
        topic.publish({"sensor_id": sender, "temperature": celsius})
    topic.restart()
    topic.publish({"sensor_id": "b", "temperature": 5})
    assert [topic.values(f"{each}temperature") for each in ("", "a_", "b_")] == [[1, 2], [4], [3, 5]]


@pytest.mark.parametrize(
    ("channel", "unit", "readings", "kept"),
    [
        ("temperature", "", [21, 85, 85, 21.5, -127, 22], [21, 21.5, 22]),
        ("probe", "°C", [85, 4], [4]),
        ("probe", "°F", [40, 185, -196.6, 85], [40, 85]),
        ("probe", "", [40, 85, -127], [40, 85]),
        ("temperature", "°C", [78, 85, 85], [78, 85, 85]),
        ("temperature", "°C", [55, 70, 85], [55, 70, 85]),
        ("temperature", "°C", [70, 55, 85], [70, 55]),
        ("temperature", "°C", [-120, -127], [-120, -127]),
        ("humidity", "", [40, 85], [40, 85]),
        ("rssi", "", [-70, -127], [-70, -127]),
    ],
)
def test_a_probes_fault_code_is_a_failed_read_unless_the_readings_lead_there(
    tmp_path, channel, unit, readings, kept
):
    topic = Topic(tmp_path, f'channels.{channel}.unit = "{unit}"' if unit else "")
    for value in readings:
        topic.publish({channel: value})
    assert [value for value in topic.values(channel) if not isinstance(value, str)] == kept


def test_a_replay_for_home_assistant_is_no_sign_of_life_even_with_other_values(tmp_path):
    hub = Hub(tmp_path)
    read(hub.adapter, "homeassistant/status", b"online", time_ms=hub.now_ms)
    hub.wait(30)
    hub.report(temperature=20)
    assert hub.latest().presence == "waiting"
