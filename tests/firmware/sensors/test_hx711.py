from hushmote_node.core.frame import ABSENT, OUT_OF_RANGE, WIRING
from hushmote_node.sensors import hx711
from tests.firmware.sensors.bench import Bench, Fault, near, sample
from tests.firmware.sensors.serial_chips import Hx711

OPTIONS = {"sck": 6, "dout": 7, "counts_per_kg": 1, "zero_counts": 0}


def weigh(*counts, **options):
    bench = Bench()
    bench.clock_rate, chip = 1.05, Hx711(bench, 6, 7)
    chip.counts = list(counts)
    sensor = hx711.create(bench, dict(OPTIONS, **options))
    bench.wait(1)
    weight = sample(bench, sensor, "weight")
    bench.wait(1)
    assert chip.is_off()
    return weight


def test_counts_are_24_bits_in_twos_complement():
    for counts in (0, 1, -1, 0x7FFFFE, -0x7FFFFF, 0x555555):
        assert weigh(counts) == counts


def test_the_weight_is_scaled_from_zero_and_one_wild_conversion_is_outvoted():
    assert near(weigh(-26_000, 0x7FFFFF, -26_000, zero_counts=16_000, counts_per_kg=-21_000), 2, 0.00001)


def test_a_saturated_converter_is_a_fault():
    assert [weigh(0x7FFFFF), weigh(-0x800000)] == [Fault(OUT_OF_RANGE)] * 2


def test_a_missing_chip_and_a_line_that_is_held_low_are_faults():
    bench = Bench()
    sensor = hx711.create(bench, OPTIONS)
    assert sample(bench, sensor, "weight") == Fault(ABSENT)
    bench.pin(7).level = 0
    assert sample(bench, sensor, "weight") == Fault(WIRING)
    assert bench.pin(6).level == 1
