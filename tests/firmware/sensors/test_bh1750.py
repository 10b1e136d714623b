from hushmote_node.core.frame import OUT_OF_RANGE, WIRING
from hushmote_node.sensors import bh1750
from tests.firmware.sensors.bench import NO_ANSWER, Bench, Fault, near, sample
from tests.firmware.sensors.i2c_chips import Bh1750


def wired(exposure):
    bench = Bench()
    sensor = bh1750.create(bench, {"sda": 4, "scl": 5, "address": 0x5C, "exposure": exposure})
    return bench, sensor, Bh1750(bench, 0x5C)


def test_the_data_sheets_example_comes_out_and_the_chip_is_left_asleep():
    bench, sensor, chip = wired(69)
    chip.lux = 28067
    assert near(sample(bench, sensor, "light"), 28067, 0.5)
    assert chip.counts == 0b1000_0011_1001_0000
    assert not chip.awake


def test_every_exposure_gives_the_present_light():
    for exposure in range(31, 255):
        bench, sensor, chip = wired(exposure)
        chip.lux = 1000
        assert near(sample(bench, sensor, "light"), 1000, 1)


def test_full_sun_needs_a_short_exposure_and_is_a_fault_otherwise():
    bench, sensor, chip = wired(31)
    chip.lux = 100_000
    assert near(sample(bench, sensor, "light"), 100_000, 1)
    bench, sensor, chip = wired(69)
    chip.lux = 100_000
    assert sample(bench, sensor, "light") == Fault(OUT_OF_RANGE)


def test_a_chip_that_comes_back_gets_its_exposure_again():
    bench, sensor, _ = wired(31)
    sample(bench, sensor, "light")
    bench.i2c_chips.clear()
    assert sample(bench, sensor, "light") == NO_ANSWER
    Bh1750(bench, 0x5C)
    assert near(sample(bench, sensor, "light"), 500, 1)


def test_a_line_held_low_is_not_darkness():
    bench = Bench()
    sensor = bh1750.create(bench, {"sda": 4, "scl": 5, "address": 0x23, "exposure": 69})
    Bh1750(bench, 0x23).lux = 0
    assert sample(bench, sensor, "light") == 0
    bench.sda_held_low = True
    assert sample(bench, sensor, "light") == Fault(WIRING)


def test_a_fast_clock_never_gives_the_previous_reading():
    for exposure in (31, 69, 254):
        bench, sensor, chip = wired(exposure)
        bench.clock_rate = 1.05
        for chip.lux in (100, 1000):
            assert near(sample(bench, sensor, "light"), chip.lux, 1)
