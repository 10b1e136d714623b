"""The expected classes are those that Home Assistant 2026.12 accepts for each unit and state class."""

import pytest

from hushmote.config.parsing import load_config
from hushmote.mqtt.entities import announcements
from tests.world import World


@pytest.fixture
def announced(tmp_path):
    store = World(tmp_path).store

    def entity(name, settings):
        (tmp_path / "site.toml").write_text(f"[nodes.hall]\nchannels.{name} = {{ {settings} }}\n", "utf-8")
        _, node = dict(announcements(load_config(tmp_path / "site.toml"), "hushmote", 0, store, {})).values()
        return next(each for each in node["components"].values() if each["name"].lower() == name)

    yield entity
    store.close()


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("temperature", "", ("temperature", "°C", "measurement")),
        ("battery", "", ("voltage", "V", "measurement")),
        ("pm25", 'unit = "µg/m³", live = 1', ("pm25", "µg/m³", "measurement")),
        ("humidity", 'unit = "g/m³", live = 1', (None, "g/m³", "measurement")),
        ("meter", 'unit = "kWh", live = 1', (None, "kWh", "measurement")),  # energy must be a total
        ("meter", 'kind = "counter", unit = "kWh"', ("energy", "kWh", "total_increasing")),
        ("gas", 'kind = "counter", unit = "m³"', ("gas", "m³", "total_increasing")),
        ("heat", 'kind = "counter", unit = "W"', (None, "W", "total_increasing")),  # power must not be
        ("floor", 'kind = "state"', (None, None, None)),
        ("door_battery", 'kind = "binary"', ("battery", None, None)),
        ("battery_charging", 'kind = "binary"', ("battery_charging", None, None)),
        ("carbon_monoxide", 'kind = "binary"', ("carbon_monoxide", None, None)),
    ],
)
def test_a_channel_gets_a_class_only_with_a_unit_and_state_class_that_suit_it(
    announced, name, settings, expected
):
    entity = announced(name, settings)
    assert tuple(map(entity.get, ("device_class", "unit_of_measurement", "state_class"))) == expected
