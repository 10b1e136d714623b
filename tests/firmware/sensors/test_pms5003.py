from hushmote_node.core.frame import ABSENT, CHECKSUM, POWER_UP
from hushmote_node.sensors import pms5003
from tests.firmware.sensors.bench import Bench, Fault, sample
from tests.firmware.sensors.serial_chips import Pms5003


def wired(after_ms=30_000):
    bench = Bench()
    chip = Pms5003(bench)
    bench.wait(after_ms)
    return bench, pms5003.create(bench, {"uart": 1, "tx": 6, "rx": 7}), chip


def test_a_sample_is_the_next_whole_frame_wherever_in_one_it_begins():
    for into_ms in (0, 1, 15, 16, 17, 31, 32, 2299):
        bench, sensor, chip = wired(20 * 2300 + into_ms)
        chip.buffer, chip.ambient = chip.frame() * 3, (30, 300, 310)
        assert sample(bench, sensor, "pm1", "pm25", "pm10") == [30, 300, 310]


def test_readings_wait_for_the_fan():
    bench, sensor, _ = wired(20_000)
    assert sample(bench, sensor, "pm25") == Fault(POWER_UP)


def test_one_damaged_frame_is_passed_over_and_many_are_a_fault():
    bench, sensor, chip = wired()
    chip.spoiled_frames = 1
    assert sample(bench, sensor, "pm25") == 12
    chip.spoiled_frames = 9
    assert sample(bench, sensor, "pm25") == Fault(CHECKSUM)


def test_a_sensor_that_was_left_asleep_is_woken_and_given_time_for_its_fan():
    bench, sensor, chip = wired()
    chip.awake = chip.sends_by_itself = False
    assert [sample(bench, sensor, "pm25") for _ in range(2)] == [Fault(ABSENT), Fault(POWER_UP)]
    bench.wait(30_000)
    assert sample(bench, sensor, "pm25") == 12
