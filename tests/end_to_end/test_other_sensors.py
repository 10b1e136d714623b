"""Other makers' sensors through real Mosquitto and the real daemon."""

import json
import time

from hushmote.times import iso
from tests.end_to_end.rig import until
from tests.gateway.ingest.devices.makers import (
    CHIRPSTACK,
    DEVICE_LIST,
    GATE,
    LOFT,
    SHELLY,
    TASMOTA_SENSOR,
    THINGS_STACK,
    rtl_433,
)

LISTENING = "listening for other makers' sensors"


def start(rig, declared="", more=""):
    rig.declare(declared, f'host = "127.0.0.1"\nport = {rig.mqtt_port}\n{more}')
    broker, subscriber = rig.start_broker(), rig.subscribe()

    def publish(topic, payload, retain=False):
        text = payload if isinstance(payload, str) else json.dumps(payload)
        subscriber.client.publish(topic, text, qos=1, retain=retain).wait_for_publish()

    return broker, subscriber, publish


def exported(hushmote, rig, node, channel):
    rows = [line.split(",") for line in hushmote("export", "--site", rig.site.folder).splitlines()]
    return [row[3] or row[4] for row in rows if row[1:3] == [node, channel]]


def test_sensors_are_listed_adopted_published_and_kept_through_a_kill(rig, hushmote):
    def listed():
        found = json.loads(hushmote("devices", "--json", "--site", rig.site.folder))["devices"]
        return {each["id"]: each for each in found}

    def live(topic):
        return [(each["value"], each["status"]) for each in subscriber.objects(f"live/{topic}")]

    _, subscriber, publish = start(rig, more='topics = ["#"]')
    publish("zigbee2mqtt/garden/shed", {"temperature": 19}, retain=True)
    publish("zigbee2mqtt/bridge/devices", DEVICE_LIST, retain=True)
    publish("tele/pump/LWT", "Online", retain=True)
    publish("porch/sensor/inside/state", "7.5", retain=True)
    gateway = rig.start_gateway()
    rig.logged(LISTENING)
    publish("tele/pump/SENSOR", "[" * 100_000)
    publish("tele/pump/SENSOR", TASMOTA_SENSOR)
    until(lambda: listed().get("tasmota:pump", {}).get("channels"))
    assert listed()["esphome:porch"]["channels"]["inside"]["value"] == 7.5
    assert "temperature 19 °C" in hushmote("devices", "--site", rig.site.folder)

    assert "as hall" in hushmote("adopt", "--all", "zigbee2mqtt", "--site", rig.site.folder)
    hushmote("adopt", "tasmota:pump", "well", "--site", rig.site.folder)
    hushmote("adopt", "esphome:porch", "--site", rig.site.folder)
    for temperature in (20.25, 20.25, 21):
        publish("zigbee2mqtt/garden/shed", {"temperature": temperature})
    publish("tele/pump/LWT", "Offline", retain=True)
    until(lambda: subscriber.payloads("node/well") == ["online", "offline"])
    until(lambda: live("garden-shed/temperature") == [(19, "stale"), (20.25, "live"), (21, "live")])
    assert subscriber.objects("live/garden-shed/temperature")[-1]["bound"] is None
    until(lambda: subscriber.objects("history/garden-shed/temperature"))

    publish("porch/sensor/inside/state", "8", retain=True)
    until(lambda: exported(hushmote, rig, "porch", "inside"))
    gateway.kill()
    gateway.wait()
    rig.start_gateway()
    (history, *_) = until(lambda: subscriber.objects("history/porch/inside"))
    assert [each["value"] for each in history["samples"]] == [8]
    until(lambda: live("porch/inside") == [(7.5, "stale"), (8, "live"), (8, "stale")])
    assert exported(hushmote, rig, "garden-shed", "temperature") == ["20.25", "21"]
    assert exported(hushmote, rig, "porch", "inside") == ["8"]
    nodes = json.loads(hushmote("nodes", "--json", "--site", rig.site.folder))["nodes"]
    states = {"garden-shed": "online", "hall": "waiting", "porch": "online", "well": "offline"}
    assert {each["node"]: each["state"] for each in nodes} == states
    assert not [each for each in listed() if "hushmote" in each]
    assert "Traceback" not in rig.log.read_text()


def test_an_entry_by_hand_outlasts_the_broker_and_times_out(rig, hushmote):
    broker, subscriber, publish = start(rig)
    rig.start_gateway()
    rig.logged(LISTENING)
    soil = rig.site.config_file.read_text() + '[devices.soil]\nid = "mqtt:garden/+"\n'
    rig.site.config_file.write_text(soil)
    until(lambda: rig.log.read_text().count(LISTENING) == 2)
    publish("garden/moisture", "31", retain=True)
    until(lambda: exported(hushmote, rig, "soil", "moisture"))

    broker.terminate()
    broker.wait()
    rig.start_broker()
    until(lambda: rig.log.read_text().count(LISTENING) == 3 and subscriber.client.is_connected())
    until(lambda: subscriber.payloads("node/soil")[-1] == "stale")
    publish("garden/moisture", "30")
    until(lambda: subscriber.payloads("node/soil")[-1] == "online")
    rig.site.config_file.write_text(soil + "timeout_s = 1\n")
    until(lambda: subscriber.objects("event/offline"))
    assert exported(hushmote, rig, "soil", "moisture") == ["31", "gap", "30", "gap"]


def test_messages_as_their_makers_send_them_give_the_right_series(rig, hushmote):
    ids = {
        "barn": "tasmota:barn/north",
        "gate": "tasmota:hub#0x1A2B",
        "hub": "tasmota:hub",
        "fridge": "mqtt:rtl_433/box/events#Acme-TH/1/12",
        "radio": "mqtt:rtl_433/box/events",
        "tag": "mqtt:ble/AABBCC",
        "ht": "mqtt:shellyht/#",
        "field": "mqtt:v3/farm/devices/field/up",
        "yard": "mqtt:application/+/device/+/event/+#0011223344556677",
    }
    declared = "".join(f'[devices.{name}]\nid = "{each}"\n' for name, each in ids.items())
    _, subscriber, publish = start(
        rig, declared + '[thresholds.hot]\nchannel = "ds18b20_temperature"\nabove = 50'
    )
    rig.start_gateway()
    rig.logged(LISTENING)
    sent_ms = (int(time.time()) - 120) * 1000
    for celsius in (21, 85):
        publish("tele/barn/north/SENSOR", {"DS18B20": {"Temperature": celsius}, "TempUnit": "C"})
        until(lambda: subscriber.objects("live/barn/ds18b20_temperature"))  # or both may share a millisecond
    for message in (GATE, LOFT):
        publish("tele/hub/SENSOR", message)
    for message in (rtl_433(12, 4.2), rtl_433(201, 21.7), rtl_433(12, 4.3)):
        publish("rtl_433/box/events", message)
    publish("ble/AABBCC", {"rssi": -60, "servicedata": "401234567890"})
    publish("shellyht/events/rpc", SHELLY | {"params": {"ts": sent_ms / 1000, "temperature:0": {"tC": 19.5}}})
    publish("v3/farm/devices/field/up", THINGS_STACK | {"received_at": iso(sent_ms)})
    publish("application/1/device/0011223344556677/event/up", CHIRPSTACK | {"time": iso(sent_ms)})
    until(lambda: exported(hushmote, rig, "yard", "level"))

    series = {}
    for row in (line.split(",") for line in hushmote("export", "--site", rig.site.folder).splitlines()[1:]):
        series.setdefault(f"{row[1]} {row[2]}", []).append(f"{row[3] or row[4]} {row[-1]}".strip())
        assert (row[0] == iso(sent_ms)) == (row[1] in ("ht", "field", "yard"))
    assert series == {
        "barn ds18b20_temperature": ["21 °C", "gap °C"],
        "gate power": ["on"],
        "hub 0x3C4D_temperature": ["18.25 °C"],
        "fridge temperature_C": ["4.2 °C", "4.3 °C"],
        "radio Acme-TH_1_201_temperature_C": ["21.7 °C"],
        "tag rssi": ["-60"],
        "ht temperature": ["19.5 °C"],
        "field BatV": ["3.05 V"],
        "field Hum_SHT": ["42.5 %"],
        "field TempC_SHT": ["19.5 °C"],
        "yard temperature": ["19.5 °C"],
        "yard level": ["80 cm"],
    }
    until(lambda: subscriber.objects("live/barn/ds18b20_temperature")[-1]["status"] == "fault:no_reading")
    assert 85 not in [each["value"] for each in subscriber.objects("live/barn/ds18b20_temperature")]
    assert not subscriber.objects("event/threshold")
    assert "as Loft" in hushmote("adopt", "Loft", "--site", rig.site.folder)


def test_a_cached_state_does_not_revive_a_dead_sensor_after_a_restart(rig):
    declared = '[devices.shed]\nid = "zigbee2mqtt:0x00158d0000000001"\ntimeout_s = 1\n'
    _, subscriber, publish = start(rig, declared + '[devices.last]\nid = "mqtt:last"')
    publish("zigbee2mqtt/bridge/devices", DEVICE_LIST, retain=True)
    gateway = rig.start_gateway()
    rig.logged(LISTENING)
    publish("zigbee2mqtt/garden/shed", {"temperature": 17.5, "linkquality": 40})
    until(lambda: subscriber.payloads("node/shed")[-2:] == ["online", "offline"])
    gateway.terminate()
    gateway.wait()
    rig.start_gateway()
    rig.logged(LISTENING)
    publish("zigbee2mqtt/garden/shed", {"temperature": 17.5, "linkquality": 40})
    publish("last", "1")
    until(lambda: subscriber.payloads("live/last/last"))
    assert subscriber.payloads("node/shed").count("online") == 1
    publish("zigbee2mqtt/garden/shed", {"temperature": 17.5, "linkquality": 44})
    until(lambda: subscriber.payloads("node/shed").count("online") == 2)
