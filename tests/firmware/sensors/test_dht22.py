from hushmote_node.core.frame import CHECKSUM, OUT_OF_RANGE, POWER_UP
from hushmote_node.sensors import dht22
from tests.firmware.sensors.bench import NO_ANSWER, Bench, Fault, near, sample
from tests.firmware.sensors.serial_chips import Dht22


def wired():
    bench = Bench()
    bench.clock_rate = 1.05
    return bench, dht22.create(bench, {"pin": 3}), Dht22(bench)


def framed(data):
    return data + bytes([sum(data) & 0xFF])


def test_the_data_sheets_example_comes_out_at_the_first_sample():
    bench, sensor, _ = wired()
    humidity, temperature = sample(bench, sensor, "humidity", "temperature")
    assert near(humidity, 65.2, 0.0001)
    assert near(temperature, 35.1, 0.0001)


def test_a_sample_is_of_the_present_air_and_frost_may_be_written_either_way():
    bench, sensor, chip = wired()
    for word, celsius in ((b"\x80\x65", -10.1), (b"\x00\x00", 0), (b"\xff\x9b", -10.1)):
        chip.measurement = framed(b"\x02\x8c" + word)
        assert near(sample(bench, sensor, "temperature"), celsius, 0.0001)
        bench.wait(2200)


def test_noise_zeros_nonsense_and_a_missing_sensor_are_faults():
    for data, status in (
        (b"\2\0\1\0\4", CHECKSUM),
        (bytes(5), POWER_UP),
        (framed(b"\4\0\4\0"), OUT_OF_RANGE),
    ):
        bench, sensor, chip = wired()
        chip.measurement = data
        assert sample(bench, sensor, "humidity", "temperature") == [Fault(status)] * 2
    bench.dht_sensor = None
    assert sample(bench, sensor, "humidity") == NO_ANSWER
