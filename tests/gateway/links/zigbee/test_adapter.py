import math
import struct

import pytest

from hushmote.adapters.zigbee import IAS_ZONE, ZONE_STATUS, Repeats, Sensor
from hushmote.links.zigbee.messages import parse


def values(sensor, endpoint, cluster, attributes):
    return {name: each.value for name, each in sensor.observe(endpoint, cluster, attributes).readings.items()}


def single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


@pytest.mark.parametrize(
    ("cluster", "attribute", "raw", "channel", "value", "invalid"),
    [
        (0x0001, 0x20, 29, "battery", 2.9, 0xFF),
        (0x0001, 0x21, 200, "battery_level", 100, 0xFF),
        (0x0400, 0, 0, "light", 0, 0xFFFF),
        (0x0400, 0, 1, "light", 1, 0xFFFF),
        (0x0400, 0, 30_001, "light", 1000, 0xFFFF),
        (0x0402, 0, -27_315, "temperature", -273.15, -0x8000),
        (0x0403, 0, 1013, "pressure", 1013, -0x8000),
        (0x0404, 0, 25, "flow", 2.5, 0xFFFF),
        (0x0405, 0, 4567, "humidity", 45.67, 0xFFFF),
        (0x0406, 0, 0b10, "occupancy", 0, math.nan),
        (0x0408, 0, 3000, "soil_moisture", 30, 0xFFFF),
        (0x0409, 0, 680, "ph", 6.8, 0xFFFF),
        (0x040C, 0, single(9e-6), "co", 9, math.inf),
        (0x040D, 0, single(0.000415), "co2", 415, math.nan),
        (0x042A, 0, single(12.3), "pm25", 12.3, math.nan),
    ],
)
def test_a_measure_is_scaled_and_its_invalid_value_is_a_failed_reading(
    cluster, attribute, raw, channel, value, invalid
):
    sensor = Sensor("zigbee:1", "", {1: [cluster]}, {})
    assert values(sensor, 1, cluster, {attribute: raw, 0x4000: 1}) == {channel: value}
    assert values(sensor, 1, cluster, {attribute: b"?"}) == {channel: None}
    assert math.isnan(values(sensor, 1, cluster, {attribute: invalid})[channel])


def test_a_second_endpoint_never_shares_a_channel_with_the_first():
    sensor = Sensor("zigbee:1", "", {3: [0x0402, 0x0405], 2: [0x0402]}, {})
    assert set(sensor.listing().readings) == {"temperature", "temperature_3", "humidity"}
    assert values(sensor, 2, 0x0403, {0: 990}) | values(sensor, 3, 0x0403, {0: 991}) == {
        "pressure": 990,
        "pressure_3": 991,
    }


@pytest.mark.parametrize(
    ("types", "alarm"), [({1: 0x0D}, {"motion": 1}), ({1: 0x8001}, {"alarm": 1}), ({}, {})]
)
def test_a_zones_type_names_its_alarm(types, alarm):
    sensor = Sensor("zigbee:1", "", {1: [IAS_ZONE]}, types)
    assert values(sensor, 1, IAS_ZONE, {ZONE_STATUS: 0b110110}) == alarm | {"tamper": 1, "battery_low": 0}


@pytest.mark.parametrize(("tail", "age_ms"), [(b"", 0), (b"\0\x08\0", 2000), (b"\0\xff\xff", 0)])
def test_a_zones_change_is_dated_by_its_delay_if_it_gives_one(tail, age_ms):
    message = parse(IAS_ZONE, b"\x19\x07\x00\x21\x00\x00" + tail)
    assert (message.attributes, message.age_ms) == ({ZONE_STATUS: 0x21}, age_ms)


def test_a_door_that_never_advances_its_sequence_number_loses_no_change():
    repeats = Repeats()
    sent = [("open", 0), ("open", 1), ("shut", 2), ("open", 3), ("open", 600)]
    assert [repeats.is_repeat(0, *each) for each in sent] == [False, True, False, False, False]
