from hushmote_node.core.frame import ABSENT, NO_READING, POWER_UP
from hushmote_node.sensors import bme680
from tests.firmware.sensors.bench import Bench, Fault, near, sample
from tests.firmware.sensors.i2c_chips import Bme280, Bme680

# From raw words to °C, hPa and %, as Bosch's BME68x API 4.4.8 gives them for the emulated chip's registers.
BOSCH = {
    (498000, 350000, 21500): (25.3068, 1025.0228, 47.5252),
    (320000, 340000, 27000): (-31.1155, 950.9758, 79.1455),
    (418000, 600000, 14000): (-0.0558, 570.3569, 7.2758),
    (660000, 400000, 24000): (76.6876, 1014.4988, 71.6303),
    (498000, 350000, 40000): (25.3068, 1025.0228, 100.0000),
}


def wired():
    bench = Bench()
    bench.clock_rate = 1.05
    return bench, bme680.create(bench, {"sda": 4, "scl": 5, "address": 0x77}), Bme680(bench, 0x77)


def test_readings_agree_with_boschs_own_driver():
    bench, sensor, chip = wired()
    for (chip.raw_t, chip.raw_p, chip.raw_h), expected in BOSCH.items():
        for reading, figure in zip(sample(bench, sensor, "temperature", "pressure", "humidity"), expected):
            assert near(reading, figure, 0.001)


def test_a_measurement_that_is_late_is_not_replaced_by_the_one_before():
    bench, sensor, chip = wired()
    sample(bench, sensor, "temperature")
    chip.measuring_ms = 50
    assert sample(bench, sensor, "temperature") == Fault(NO_READING)


def test_a_restart_and_another_chip_are_faults():
    bench, sensor, chip = wired()
    assert sample(bench, sensor, "temperature", meanwhile=chip.power_up) == Fault(POWER_UP)
    Bme280(bench, 0x77)
    assert sample(bench, sensor, "temperature") == Fault(ABSENT)
