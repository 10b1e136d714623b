from hushmote_node.core.frame import CHECKSUM, OUT_OF_RANGE
from hushmote_node.sensors import sht3x
from tests.firmware.sensors.bench import NO_ANSWER, Bench, Fault, near, sample
from tests.firmware.sensors.i2c_chips import Sht3x, with_checksums


def wired():
    bench = Bench()
    sensor = sht3x.create(bench, {"sda": 4, "scl": 5, "address": 0x45})
    return bench, sensor, Sht3x(bench, 0x45)


def test_words_convert_by_sensirions_formulas():
    bench, sensor, chip = wired()
    for word, celsius, percent in ((0x3333, -10, 20), (0x6666, 25, 40), (0xCCCC, 95, 80)):
        chip.measurement = with_checksums(word, word)
        temperature, humidity = sample(bench, sensor, "temperature", "humidity")
        assert near(temperature, celsius, 0.0001)
        assert near(humidity, percent, 0.0001)


def test_the_ends_of_the_scale_are_humidities_but_not_temperatures():
    bench, sensor, chip = wired()
    for word, percent in ((0, 0), (0xFFFF, 100)):
        chip.measurement = with_checksums(word, word)
        assert sample(bench, sensor, "temperature", "humidity") == [Fault(OUT_OF_RANGE), percent]


def test_a_line_held_low_and_a_chip_that_restarts_give_no_reading():
    bench, sensor, chip = wired()
    assert sample(bench, sensor, "humidity", meanwhile=chip.power_up) == NO_ANSWER
    bench.sda_held_low = True
    assert sample(bench, sensor, "humidity") == Fault(CHECKSUM)
