from hushmote_node.core.frame import ABSENT, OUT_OF_RANGE, POWER_UP, WIRING
from hushmote_node.sensors import max31865
from tests.firmware.sensors.bench import Bench, Fault, near, sample
from tests.firmware.sensors.spi_chips import Max31865

# The data sheet's Table 9, for a PT100 and 400 Ω: every 50 °C, and the rows around 0 °C.
# fmt: off
TABLE_9 = {
    -200: 0x0BDA, -150: 0x196C, -100: 0x2690, -50: 0x3366, -20: 0x3AFC, -10: 0x3D7E, 0: 0x4000,
    10: 0x4280, 20: 0x44FC, 50: 0x4C6A, 100: 0x58A4, 150: 0x64B0, 200: 0x708C, 250: 0x7C3A,
    300: 0x87B6, 350: 0x9304, 400: 0x9E24, 450: 0xA914, 500: 0xB3D4, 550: 0xBE64,
}
# fmt: on
BIAS = 0x80


def wired(bench=None, **changes):
    options = {"sck": 6, "mosi": 7, "miso": 2, "cs": 10, "wires": 4, "mains_hz": 50}
    options.update(probe="pt100", reference_ohm=400)
    options.update(changes)
    bench = bench or Bench()
    return bench, max31865.create(bench, options), Max31865(bench, options["cs"])


def register_at(t, reference_ratio):
    ratio = 1 + 3.9083e-3 * t - 5.775e-7 * t * t - (4.183e-12 * (t - 100) * t**3 if t < 0 else 0)
    return round(ratio / reference_ratio * 32768) << 1


def test_the_data_sheets_table_comes_out_within_one_step_of_the_converter():
    for nominal_ohm in (100, 1000):
        bench, sensor, chip = wired(probe="pt%d" % nominal_ohm, reference_ohm=4 * nominal_ohm)
        for celsius, chip.register in TABLE_9.items():
            assert near(sample(bench, sensor, "temperature"), celsius, 0.03), celsius


def test_the_whole_platinum_curve_is_inverted_within_half_a_step():
    bench, sensor, chip = wired(reference_ohm=430)
    for celsius in range(-200, 851, 5):
        chip.register = register_at(celsius, 4.3)
        assert near(sample(bench, sensor, "temperature"), celsius, 0.023), celsius


def test_the_chip_knows_its_wires_and_mains_and_is_left_without_bias():
    for wires, mains_hz, configuration in ((2, 60, 0x00), (3, 50, 0x11), (3, 60, 0x10), (4, 50, 0x01)):
        bench, sensor, chip = wired(wires=wires, mains_hz=mains_hz)
        assert sample(bench, sensor, "temperature", "temperature") == [0, 0]
        assert chip.memory[0] == configuration


def test_two_chips_share_a_bus():
    bench, first, _ = wired()
    _, second, chip = wired(bench, cs=3)
    chip.register = TABLE_9[100]
    bench.wait(max(first.start(), second.start()))
    assert [round(first.read("temperature")), round(second.read("temperature"))] == [0, 100]


def test_an_open_or_shorted_probe_is_a_wiring_fault_until_it_is_mended():
    bench, sensor, chip = wired()
    for chip.register in (0xFFFE, 0x0000, 0x0060):
        assert sample(bench, sensor, "temperature") == Fault(WIRING)
        assert not chip.memory[0] & BIAS
    chip.register = TABLE_9[0]
    assert sample(bench, sensor, "temperature") == 0


def test_a_cable_fault_is_found_though_the_reading_looks_right():
    bench, sensor, chip = wired()
    for chip.cable_faults in (0x20, 0x10, 0x08):
        assert sample(bench, sensor, "temperature") == Fault(WIRING)


def test_a_resistance_off_the_platinum_curve_is_out_of_range():
    for reference_ohm in (400, 600):
        bench, sensor, chip = wired(reference_ohm=reference_ohm)
        for chip.register in (register_at(-210, reference_ohm / 100), 0xFFFC):
            assert sample(bench, sensor, "temperature") == Fault(OUT_OF_RANGE)


def test_a_missing_chip_is_absent_whichever_way_miso_floats_and_may_come_back():
    bench, sensor, _ = wired()
    for bench.idle_miso in (0x00, 0xFF):
        assert sample(bench, sensor, "temperature", meanwhile=bench.spi_chips.clear) == Fault(ABSENT)
        assert sample(bench, sensor, "temperature") == Fault(ABSENT)
        Max31865(bench, 10)
        assert sample(bench, sensor, "temperature") == 0


def test_a_chip_that_hears_but_cannot_answer_is_left_without_bias():
    bench, sensor, chip = wired()
    chip.miso_broken = True
    assert sample(bench, sensor, "temperature") == Fault(ABSENT)
    assert not chip.memory[0] & BIAS


def test_a_restart_during_the_measurement_spoils_only_that_sample():
    bench, sensor, chip = wired()
    assert sample(bench, sensor, "temperature", meanwhile=chip.power_up) == Fault(POWER_UP)
    assert sample(bench, sensor, "temperature") == 0


def test_a_fast_clock_never_gives_the_previous_reading():
    bench, sensor, chip = wired()
    bench.clock_rate = 1.05
    for celsius in (0, 100):
        chip.register = TABLE_9[celsius]
        assert near(sample(bench, sensor, "temperature"), celsius, 0.04)
