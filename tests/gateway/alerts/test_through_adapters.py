"""Each maker's own messages, through its adapter, to an alert."""

import json

import pytest

from hushmote.adapters.any_topic import AnyTopic
from hushmote.adapters.bthome import BtHome
from hushmote.adapters.esphome import Esphome
from hushmote.adapters.payloads import Received
from hushmote.adapters.tasmota import Tasmota
from hushmote.adapters.zigbee import Sensor
from hushmote.adapters.zigbee2mqtt import Zigbee2Mqtt
from tests.gateway.alerts.test_on_devices import in_force
from tests.gateway.ingest.devices.home import Home
from tests.gateway.ingest.devices.makers import DEVICE_LIST
from tests.gateway.links.ble.packets import ADDRESS, ID, plain


class Maker(Home):
    id, channel, more = "", "temperature", ""

    def __init__(self, folder, threshold="below = 3"):
        self.site = f'[mqtt]\n[devices.shed]\nid = "{self.id}"\n{self.more}\n'
        self.site += f'[thresholds.frost]\nchannel = "{self.channel}"\n{threshold}\n' if threshold else ""
        super().__init__(folder, self.site)
        self.connect()

    def fail(self):
        """Reports a failed read, if this maker has a way to."""
        return False

    def publish(self, topic, payload, retained=False):
        self.observe(*self.adapter.read(Received(topic, json.dumps(payload).encode(), retained, self.now_ms)))


class OnZigbee2Mqtt(Maker):
    id = "zigbee2mqtt:0x00158d0000000001"

    def connect(self):
        self.adapter = Zigbee2Mqtt("z", None)
        self.publish("z/bridge/devices", DEVICE_LIST, retained=True)

    def report(self, celsius, percent):
        self.publish("z/garden/shed", {"temperature": celsius, "battery": percent, "last_seen": self.now_ms})


class OnTasmota(Maker):
    id, channel = "tasmota:shed", "atc_temperature"

    def connect(self):
        self.adapter = Tasmota()

    def report(self, degrees, percent=90, unit="C"):
        self.publish(
            "tele/shed/SENSOR", {"ATC": {"Temperature": degrees, "Battery": percent}, "TempUnit": unit}
        )

    def fail(self):
        self.report(None)
        return True


class OnEsphome(Maker):
    id = "esphome:shed"

    def connect(self):
        self.adapter = Esphome()
        for name, unit in (("temperature", "°C"), ("battery", "%")):
            description = {"stat_t": f"shed/sensor/{name}/state", "unit_of_meas": unit}
            self.publish(f"homeassistant/sensor/shed/{name}/config", description, retained=True)

    def report(self, celsius, percent):
        self.publish("shed/sensor/temperature/state", celsius)
        self.publish("shed/sensor/battery/state", percent)

    def fail(self):
        self.report("nan", 90)
        return True


class OnAnyTopic(Maker):
    id = "mqtt:garden/shed"

    def connect(self):
        self.adapter = AnyTopic([], [("garden/shed", "")])

    def report(self, celsius, percent):
        self.publish("garden/shed", {"temperature": celsius, "battery_ok": int(percent > 10)})


class OnBtHome(Maker):
    id = ID

    def connect(self):
        self.adapter = BtHome({})

    def report(self, celsius, percent):
        data = plain(f"01{percent:02x} 02{(celsius * 100).to_bytes(2, 'little', signed=True).hex()}")
        self.observe(self.adapter.hear(ADDRESS, "", data, lambda _: None, self.now_ms / 1000))


class OnZigbee(Maker):
    id = "zigbee:00:15:8d:00:01:02:03:04"

    def connect(self):
        self.sensor = Sensor(self.id, "Acme", {1: {0x0001, 0x0402}}, {})

    def report(self, celsius, percent):
        self.observe(self.sensor.observe(1, 0x0402, {0: celsius * 100}))
        self.observe(self.sensor.observe(1, 0x0001, {0x21: percent * 2}))

    def fail(self):
        self.observe(self.sensor.observe(1, 0x0402, {0: -0x8000}))
        return True


MAKERS = [OnZigbee2Mqtt, OnTasmota, OnEsphome, OnAnyTopic, OnBtHome, OnZigbee]


@pytest.mark.parametrize("maker", MAKERS)
def test_a_threshold_and_a_low_battery_alert(tmp_path, maker):
    home = maker(tmp_path)
    for celsius, percent, expected in ((4, 90, []), (-5, 90, ["(frost)"]), (4, 3, ["low"]), (4, 100, [])):
        home.report(celsius, percent)
        home.wait(60)
        assert [message.split()[-1] for message in in_force(home)] == expected


@pytest.mark.parametrize(
    ("values", "alerts"),
    [
        ((80, 11, 9, 3, 20, 100), "..!!!."),
        ((8, 7), ".!"),
        ((3.1, 3, 2.9, 3), "...."),  # volts
        ((12.6, 12, 9.8), "..."),
        ((3000, 2900, 0), "..."),
        ((4, 3, 0, 1), "...."),  # bars, or a flag
    ],
)
def test_a_battery_with_no_unit_is_judged_once_its_readings_show_a_percentage(tmp_path, values, alerts):
    home = OnAnyTopic(tmp_path, "")
    for value, alert in zip(values, alerts, strict=True):
        home.publish("garden/shed", {"battery": value})
        home.wait(60)
        home.restart()
        assert in_force(home) == ["shed battery is low"] * (alert == "!")


class Leak(OnEsphome):
    channel = "wet"

    def say(self, state, retained=False):
        self.publish("shed/binary_sensor/wet/state", state, retained)


def test_a_leak_that_began_during_a_restart_alerts_and_only_the_device_can_end_that(tmp_path):
    home = Leak(tmp_path, "above = 0")
    home.say("OFF")
    home.wait(1)
    home.restart(away_s=10)
    home.say("ON", retained=True)
    assert in_force(home)
    home.restart(away_s=10)
    home.say("OFF", retained=True)  # a broker that has lost its power may serve an old one
    assert in_force(home)
    home.say("OFF")
    assert not in_force(home)


@pytest.mark.parametrize("outage", ["gateway", "broker"])
@pytest.mark.parametrize(("retained", "alerts"), [(None, True), ("ON", True), ("OFF", False)])
def test_a_flag_that_is_never_repeated_is_counted_on_after_a_long_outage(tmp_path, outage, retained, alerts):
    home = Leak(tmp_path, "above = 0\nduration_s = 600")
    home.say("ON")
    home.wait(200)
    if outage == "gateway":
        home.restart(away_s=3600, in_doubt=True)
    else:
        home.carrier("esphome", is_up=False)
        home.wait(3600)
        home.carrier("esphome", is_up=True)
    if retained:
        home.say(retained, retained=True)
    home.wait(399)
    assert not in_force(home)
    home.wait(1)
    assert bool(in_force(home)) == alerts


@pytest.mark.parametrize("threshold", ["below = 3", ""])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_tasmota_that_stops_its_readings_but_not_its_state_alerts(tmp_path, threshold, restarts):
    home = OnTasmota(tmp_path, threshold)
    for step in range(10):
        home.publish("tele/shed/STATE", {})
        if step < 6:
            home.report(4)
        assert bool(in_force(home)) == (step > 7)
        home.wait(300)
        if restarts:
            home.restart()
    assert "shed atc_temperature has not been reported for 15 min" in in_force(home)
    assert (home.latest().presence, home.latest("atc_temperature").status) == ("online", "stale")
    home.report(4)
    home.wait(100)
    assert not in_force(home)
    assert restarts or home.values("atc_temperature")[-3:] == [4, "gap:no_reading", 4]


def test_a_channel_that_reports_on_change_teaches_how_long_it_may_be_quiet(tmp_path):
    home = OnEsphome(tmp_path, "")
    for quiet_s in [60, 7200, 60, 60, 600, 3000] * 30:
        home.publish("shed/sensor/temperature/state", 4)
        for _ in range(quiet_s // 60):
            home.publish("shed/sensor/battery/state", 90)
            home.wait(60)
    assert home.events() == ["online"]


def test_a_threshold_keeps_its_unit_when_a_tasmota_is_switched_to_fahrenheit(tmp_path):
    home = OnTasmota(tmp_path)
    home.report(4)
    home.wait(300)
    home.restart()
    home.report(39.2, unit="F")
    home.wait(300)
    assert in_force(home) == [
        'shed atc_temperature is in °F, and threshold "frost" is taken to be in °C. '
        "Give it a `unit` to be sure"
    ]
    home.report(23, unit="F")
    assert in_force(home)[0] == "shed atc_temperature is below 37.4 °F (frost)"
    home.declare(home.site + 'unit = "°C"')
    assert in_force(home) == ["shed atc_temperature is below 37.4 °F (frost)"]


def test_a_threshold_with_no_unit_takes_that_of_a_device_that_was_always_in_fahrenheit(tmp_path):
    home = OnTasmota(tmp_path, "below = 35")
    for degrees, alerts in ((39, 0), (34, 1)):
        home.report(degrees, unit="F")
        home.wait(300)
        assert len(in_force(home)) == alerts
