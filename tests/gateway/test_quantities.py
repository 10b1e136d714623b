from itertools import permutations

import numpy as np
import pytest

from hushmote.quantities import QUANTITIES, ambient_quantity, default_bounds, possible_range, quantity_of
from hushmote.units import UNITS, conversion, convert, convert_difference, symbol


@pytest.mark.parametrize(
    ("channel", "unit", "quantity", "is_ambient"),
    [
        ("carbon_dioxide", "ppm", "co2", True),
        ("scd40_carbon_dioxide", "", "co2", True),
        ("CO₂", "%", "co2", True),
        ("bme280_temperature", "°F", "temperature", True),
        ("Temp2", "degC", "temperature", True),
        ("temperature_kitchen", "", "temperature", True),
        ("BatteryTemperature", "K", "temperature", False),
        ("probe", "°F", "temperature", False),
        ("target_temperature", "°C", "temperature", False),
        ("bme280_dew_point", "°C", "dew_point", True),
        ("battery_level", "%", "battery_level", True),
        ("battery", "%", "battery_level", True),
        ("battery", "mV", "battery", True),
        ("door_battery_voltage", "V", "battery", True),
        ("air_quality_index", "", "aqi", True),
        ("PM2.5", "ug/m3", "pm25", True),
        ("colour", "K", None, False),
        ("temperature", "counts", None, False),
        ("HumidityRatio", "", None, False),
        ("battery_low", "", None, False),
        ("temperature_offset", "", None, False),
    ],
)
def test_a_name_and_a_unit_tell_the_quantity(channel, unit, quantity, is_ambient):
    assert quantity_of(channel, unit) is QUANTITIES.get(quantity)
    assert ambient_quantity(channel, unit) is (QUANTITIES[quantity] if is_ambient else None)


@pytest.mark.parametrize(
    ("spellings", "usual"),
    [
        (("degF", "F", "f", "℉", "º F", "Fahrenheit"), "°F"),
        (("C", "Cel", "℃", "deg C", "˚C"), "°C"),
        (("%RH", "rh%", "percent"), "%"),
        (("ug/m3", "μg/m^3", "UG/M3"), "µg/m³"),
        (("hpa", "HPA"), "hPa"),
        (("Lux",), "lx"),
        (("furlongs",), "furlongs"),
    ],
)
def test_a_unit_is_known_in_any_spelling(spellings, usual):
    assert {symbol(each) for each in spellings} == {usual}


def test_values_and_differences_convert_exactly():
    assert [convert(it, "°F", "°C") for it in (46.4, 32, -40)] == [8, 0, -40]
    assert (convert(2, "°C", "degF"), convert(273.25, "K", "°C"), convert(3200, "mV", "V")) == (
        35.6,
        0.1,
        3.2,
    )
    assert (convert_difference(0.5, "°C", "°F"), convert_difference(1, "K", "°C")) == (0.9, 1)
    assert convert(29.92, "inHg", "hPa") == pytest.approx(1013.2, abs=0.05)
    assert convert(1, "°C", "%") is convert(1, "", "°C") is convert(1, "%", "ppm") is None
    assert (QUANTITIES["co2"].convert(0.1, "%"), QUANTITIES["no2"].convert(0.1, "ppm")) == (1000, 188)


def test_every_conversion_can_be_undone():
    values = np.random.default_rng(1).normal(0, 100, 5)
    for one, other in permutations(UNITS, 2):
        there, back = conversion(one.symbol, other.symbol), conversion(other.symbol, one.symbol)
        assert bool(there) == (one.base == other.base)
        if there:
            np.testing.assert_allclose(back.value(there.value(values)), values)
            np.testing.assert_allclose(there.reversed().value(values), back.value(values))


def test_every_row_is_found_by_its_own_name_and_takes_the_units_that_it_lists():
    for row in QUANTITIES.values():
        assert quantity_of(row.name, row.unit) is row
        assert all(symbol(unit) == unit and row.takes(unit) for unit in (*row.implied_by, *row.class_units))


def test_defaults_and_limits_follow_the_unit():
    assert default_bounds("temperature", "", None, None) == (0.5, 0.1)
    assert default_bounds("probe", "°F", None, None) == (0.9, 0.18)
    assert default_bounds("temperature", "°F", 2, None) == (2, 0.4)
    assert default_bounds("air_temperature", "", None, None) is None  # it may be in any unit
    assert possible_range("relative_humidity", "%RH") == (0, 100)
    assert possible_range("formaldehyde", "ppb")[0] == 0
