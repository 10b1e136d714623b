from hushmote_node.core.frame import CHECKSUM, NO_READING, POWER_UP
from hushmote_node.sensors import aht20
from tests.firmware.sensors.bench import NO_ANSWER, Bench, Fault, near, sample
from tests.firmware.sensors.i2c_chips import Aht20


def wired():
    bench = Bench()
    return bench, aht20.create(bench, {"sda": 4, "scl": 5, "address": 0x38}), Aht20(bench, 0x38)


def test_a_frame_that_a_real_chip_sent_gives_the_readings_of_aosongs_formulas():
    bench, sensor, chip = wired()
    humidity, temperature = sample(bench, sensor, "humidity", "temperature")
    assert chip.read(7) == b"\x1c\x3b\x5e\x86\x88\xb2\xd2"
    assert near(humidity, 23.19107, 0.0001)
    assert near(temperature, 31.67458, 0.0001)


def test_a_chip_without_its_calibration_loads_it_first():
    bench, sensor, chip = wired()
    chip.unloaded = {0x1B, 0x1C, 0x1E}
    assert near(sample(bench, sensor, "temperature"), 31.67, 0.01)


def test_a_slow_chip_is_waited_for_but_not_for_ever():
    bench, sensor, chip = wired()
    chip.measuring_ms = 130
    assert near(sample(bench, sensor, "temperature"), 31.67, 0.01)
    chip.measuring_ms = 1000
    assert sample(bench, sensor, "temperature") == Fault(NO_READING)


def test_a_restart_noise_a_shorted_line_and_a_missing_chip_are_faults():
    bench, sensor, chip = wired()
    assert sample(bench, sensor, "humidity", meanwhile=chip.power_up) == Fault(POWER_UP)
    chip.noise = 1
    assert sample(bench, sensor, "humidity") == Fault(CHECKSUM)
    bench.i2c_chips.clear()
    assert sample(bench, sensor, "humidity") == NO_ANSWER
    bench.sda_held_low = True
    assert sample(bench, sensor, "humidity") == Fault(CHECKSUM)
