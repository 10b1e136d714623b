from hushmote_node.core.frame import ABSENT, OUT_OF_RANGE
from hushmote_node.sensors import ina219
from tests.firmware.sensors.bench import Bench, Fault, near, sample
from tests.firmware.sensors.i2c_chips import Ina219


def wired(shunt_ohm):
    bench = Bench()
    bench.clock_rate = 1.05
    sensor = ina219.create(bench, {"sda": 4, "scl": 5, "address": 0x40, "shunt_ohm": shunt_ohm})
    return bench, sensor, Ina219(bench, 0x40)


def test_the_registers_become_volts_amperes_and_watts_and_the_chip_is_left_off():
    bench, sensor, chip = wired(0.002)
    volts, amperes, watts = sample(bench, sensor, "voltage", "current", "power")
    assert chip.registers[1:] == [0x07D0, 0x5D98 | 2]
    assert (near(volts, 11.98, 0.0001), near(amperes, 10, 0.0001), near(watts, 119.8, 0.001)) == (True,) * 3
    assert chip.registers[0] & 7 == 0


def test_a_current_that_flows_back_is_negative():
    bench, sensor, chip = wired(0.1)
    chip.shunt_uv, chip.bus_mv = -319_990, 24_000
    assert near(sample(bench, sensor, "power"), -3.1999 * 24, 0.001)


def test_a_current_beyond_the_range_spoils_the_power_but_not_the_voltage():
    bench, sensor, chip = wired(0.1)
    for chip.shunt_uv in (400_000, -400_000):
        assert sample(bench, sensor, "current", "power") == [Fault(OUT_OF_RANGE)] * 2
        assert near(sample(bench, sensor, "voltage"), 11.98, 0.0001)


def test_a_restart_and_a_shorted_line_are_faults():
    bench, sensor, chip = wired(0.1)
    assert sample(bench, sensor, "current", meanwhile=chip.power_up) == Fault(ABSENT)
    bench.sda_held_low = True
    assert sample(bench, sensor, "current") == Fault(ABSENT)
