from hushmote_node.core.frame import ABSENT, OUT_OF_RANGE
from hushmote_node.sensors import veml7700
from tests.firmware.sensors.bench import Bench, Fault, near, sample
from tests.firmware.sensors.i2c_chips import Veml7700


def wired(integration_ms=100, correction=True):
    bench = Bench()
    bench.clock_rate = 1.05
    options = {
        "sda": 4,
        "scl": 5,
        "address": 0x10,
        "integration_ms": integration_ms,
        "correction": correction,
    }
    return bench, veml7700.create(bench, options), Veml7700(bench, 0x10)


def test_vishays_example_of_the_correction_comes_out():
    bench, sensor, chip = wired()
    chip.lux = 1500
    assert near(sample(bench, sensor, "light"), 1658, 1)


def test_each_integration_time_gives_the_present_light_and_leaves_the_chip_off():
    for integration_ms in (25, 50, 100, 200, 400, 800):
        bench, sensor, chip = wired(integration_ms, correction=False)
        for chip.lux in (0, 3000, 40):
            assert near(sample(bench, sensor, "light"), chip.lux, 27 / integration_ms)
            assert chip.registers[0] & 1


def test_too_much_light_a_restart_and_a_shorted_line_are_faults():
    for integration_ms, lux in ((800, 4500), (100, 25_000)):
        bench, sensor, chip = wired(integration_ms)
        chip.lux = lux
        assert sample(bench, sensor, "light") == Fault(OUT_OF_RANGE)
    assert sample(bench, sensor, "light", meanwhile=chip.power_up) == Fault(ABSENT)
    bench.sda_held_low = True
    assert sample(bench, sensor, "light") == Fault(ABSENT)
