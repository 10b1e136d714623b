from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from bthome_ble.const import MEAS_TYPES
from bthome_ble.event import BUTTON_EVENTS, COMMAND_EVENTS
from bthome_ble.parser import BTHomeBluetoothDeviceData

from hushmote.adapters.bthome import MOST_REMEMBERED, SERVICE, BtHome
from hushmote.config.document import Document
from hushmote.config.settings import Kind
from hushmote.config.table import Table
from tests.gateway.links.ble.packets import ADDRESS, ID, KEY, encrypted, plain


class Ear:
    def __init__(self, **entry):
        self.entry, self.memory, self.now_s = entry, {}, 0
        self.adapter = BtHome(self.memory)

    def hear(self, data, address=ADDRESS, after_s=60):
        self.now_s += after_s
        return self.adapter.hear(address, "SBHT-003C", data, self.entry_of, self.now_s)

    def values(self, data):
        seen = self.hear(data)
        return (
            {name: reading.value for name, reading in seen.readings.items() if not reading.cached}
            if seen
            else {}
        )

    def entry_of(self, device_id):
        return Table(Document(Path("site.toml"), ""), (((), self.entry),)) if device_id == ID else None


def test_the_formats_own_examples_are_read():
    seen = Ear().hear(plain("02C409 03BF13"))
    assert (seen.device_id, seen.model, seen.heard, seen.problem) == (ID, "SBHT-003C", True, "")
    assert [(name, each.value, each.unit) for name, each in seen.readings.items()] == [
        ("temperature", 25.0, "°C"),
        ("humidity", 50.55, "%"),
    ]
    sealed = bytes.fromhex("41 a47266c95f73 00112233 78237214")
    assert Ear(key=KEY).values(sealed) == {"temperature": 25.06, "humidity": 50.55}


def test_several_of_one_type_are_numbered_and_an_idle_button_keeps_its_place():
    assert Ear().values(plain("02C409 0238FF 451101 3A00 3A02 3C0103 3C020A 3C0000")) == {
        "temperature": 25,
        "temperature_2": -2,
        "temperature_3": 27.3,
        "button": None,
        "button_2": 2,
        "dimmer": -3,
        "dimmer_2": 10,
        "dimmer_3": None,
    }


def test_a_channel_has_one_unit_and_kind_whichever_object_it_comes_in():
    found = {}
    for object_id in range(256):
        for name, reading in Ear().hear(plain(f"{object_id:02x}01010101fe")).readings.items():
            assert found.setdefault(name, (reading.unit, reading.kind)) == (reading.unit, reading.kind)
    assert found["energy"] == ("kWh", Kind.COUNTER)
    assert found["battery_level"] == ("%", Kind.ANALOGUE)
    assert found["door"] == ("", Kind.BINARY)


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        ("EE 02C409", "0xEE, which is not known"),
        ("02C4", "0x02 is cut"),
        ("5309 02C409", "cut"),
        ("53", "cut"),
    ],
)
def test_what_stands_before_an_unknown_or_cut_object_is_kept(rest, problem):
    seen = Ear().hear(plain("0161" + rest))
    assert list(seen.readings) == ["battery_level"]
    assert problem in seen.problem


def test_a_repeat_is_a_sign_of_life_now_and_then_but_no_sample():
    ear = Ear()
    assert ear.values(plain("1A01")) == {"door": 1}
    assert ear.hear(plain("1A01"), after_s=1) is None
    again = ear.hear(plain("1A01"))
    assert again.heard
    assert all(reading.cached for reading in again.readings.values())
    assert [ear.values(plain(each)) for each in ("1A00", "1A01")] == [{"door": 0}, {"door": 1}]


def test_a_new_packet_id_makes_a_new_sample_also_when_it_wraps_or_starts_again():
    ear = Ear()
    presses = [ear.values(plain(f"00{number:02x} 3A01")) for number in (254, 254, 255, 0, 0, 90, 1)]
    assert [bool(each) for each in presses] == [True, False, True, True, False, True, True]


def test_under_one_packet_id_only_what_differs_is_new():
    ear = Ear()
    packets = ["0007 0161 02C409", "0007 3A01", "0007 0161 02C409", "0007 3A01", "0007 0161 02CA09"]
    assert [list(ear.values(plain(each))) for each in packets] == [
        ["battery_level", "temperature"],
        ["button"],
        [],
        [],
        ["temperature"],
    ]


def test_a_rising_counter_under_one_packet_id_is_one_press():
    ear = Ear(key=KEY)
    assert [ear.values(encrypted("0007 3A01", counter)) for counter in (1, 2)] == [{"button": 1}, {}]


def test_a_replay_is_refused_even_with_a_low_counter_and_after_a_restart():
    ear = Ear(key=KEY)
    closed, opened = encrypted("1A00", 3), encrypted("1A01", 4)
    assert [ear.values(closed), ear.values(opened)] == [{"door": 0}, {"door": 1}]
    ear.adapter = BtHome(ear.memory)
    assert ear.hear(opened) is None
    refused = ear.hear(closed)
    assert (refused.heard, refused.readings) == (False, {})
    assert "restarts = 1" in refused.problem


def test_the_owner_can_accept_a_counter_that_started_again_once():
    ear = Ear(key=KEY)
    ear.hear(encrypted("1A00", 5000))
    ear.entry["restarts"] = 1
    assert ear.values(encrypted("1A01", 2)) == {"door": 1}
    assert "restarts = 2" in ear.hear(encrypted("1A00", 1)).problem


def test_packets_that_share_a_counter_count_once_each_but_a_stuck_counter_is_named():
    ear = Ear(key=KEY)
    parts = [encrypted(f"01{level:02x}", 9) for level in (1, 2, 1, 2, 3, 4, 5)]
    assert [bool(ear.values(part)) for part in parts[:-1]] == [True, True, False, False, True, True]
    assert "does not go up" in ear.hear(parts[-1]).problem


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (plain("1A01"), "plain packet was not believed"),
        (encrypted("1A01", 2**32 - 1, key="00" * 16), "does not open"),
        (encrypted("1A01", 2**32 - 1, address="00:00:00:00:00:01"), "does not open"),
        (encrypted("1A01", 9)[:7], "cut short"),
    ],
)
def test_with_a_key_nothing_else_is_believed_and_it_changes_nothing(data, problem):
    ear = Ear(key=KEY)
    seen = ear.hear(data)
    assert (seen.heard, seen.readings) == (False, {})
    assert problem in seen.problem
    assert ear.values(encrypted("1A00", 1)) == {"door": 0}


def test_an_encrypted_sensor_is_listed_and_is_read_as_soon_as_it_has_its_key():
    ear, packet = Ear(), encrypted("1A01", 1)
    assert "adopt it with its key" in ear.hear(packet).problem
    ear.entry["key"] = KEY.upper()
    assert ear.values(packet) == {"door": 1}


def test_an_address_in_the_packet_names_the_device():
    data = b"\x42" + bytes.fromhex(ADDRESS.replace(":", ""))[::-1] + b"\x1a\x01"
    seen = Ear().hear(data, "7F:00:00:00:00:01")
    assert (seen.device_id, list(seen.readings)) == (ID, ["door"])


def test_a_crowd_sending_rubbish_breaks_nothing_and_displaces_no_adopted_sensor():
    ear, chance = Ear(key=KEY), Random(1)
    ear.hear(encrypted("1A01", 9))
    ear.hear(plain("1A01"), first := "00:00:00:00:00:00")
    for _ in range(6 * MOST_REMEMBERED):
        data = bytes([chance.choice([0x40, 0x40, 0x41, 0x42, 0x43, 0x20])]) + chance.randbytes(24)
        ear.hear(data[: chance.randrange(25)], chance.choice([ADDRESS, *[chance.randbytes(6).hex(":")] * 5]))
    assert list(ear.memory) == [ID]
    assert not ear.values(encrypted("1A00", 8))
    assert ear.hear(plain("1A01"), first).readings  # forgotten, so the memory is bounded


def by_the_oracle(data, key):
    info = SimpleNamespace(name="x", address=ADDRESS, rssi=-60, time=0, service_data={SERVICE: data})
    update = BTHomeBluetoothDeviceData(bytes.fromhex(key)).update(info)
    found = []
    for name, each in update.entity_values.items():
        unit = update.entity_descriptions[name].native_unit_of_measurement
        if not name.key.startswith(("signal_strength", "packet_id", "timestamp", "text", "raw", "settings")):
            scale = {"lb": 0.45359237, "mL": 0.001}.get(unit, 1)
            found.append(each.native_value * (0.001 if "distance" in name.key and unit == "mm" else scale))
    found += [int(each.native_value) for each in update.binary_entity_values.values()]
    codes = {name: code for code, name in [*BUTTON_EVENTS.items(), *COMMAND_EVENTS.items()]}
    for event in update.events.values():
        sign = {"rotate_left": -1, "rotate_right": 1}.get(event.event_type)
        found.append(sign * event.event_properties["steps"] if sign else codes[event.event_type])
    return sorted(found)


def some_object(object_id, chance):
    special = {
        0x3A: bytes([chance.choice(list(BUTTON_EVENTS))]),
        0x3B: bytes([1, chance.choice(list(COMMAND_EVENTS)), 5]),
        0x3C: bytes([chance.randrange(3), chance.randrange(256)]),
        0x53: b"\x02hi",
        0x54: b"\x03\x02\xc4\x09",
        0x58: (2 * chance.randrange(-64, 64)).to_bytes(signed=True),  # the oracle rounds it to a tenth
    }
    return bytes([object_id]) + special.get(object_id, chance.randbytes(MEAS_TYPES[object_id].data_length))


@pytest.mark.parametrize("key", ["", KEY])
def test_values_agree_with_bthome_ble_for_every_object(key):
    chance, known = Random(2), [each for each in MEAS_TYPES if each <= 0x65 or 0xF0 <= each <= 0xF2]
    # The oracle gives one name to the objects of each of these groups, and keeps only the last.
    clashing = {0x07, 0x41, 0x48}
    for object_id in known * 10:
        others = [] if object_id in clashing else chance.choices(sorted(set(known) - clashing - {0}), k=3)
        payload = b"".join(some_object(each, chance) for each in sorted([object_id, *others])).hex()
        data = encrypted(payload, chance.randrange(2**32)) if key else plain(payload)
        seen = Ear(key=key).hear(data)
        ours = sorted(each.value for each in seen.readings.values() if each.value is not None)
        assert not seen.problem
        assert ours == pytest.approx(by_the_oracle(data, key), rel=1e-12), payload
