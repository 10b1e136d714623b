from hushmote_node.core.frame import ABSENT, CHECKSUM, NO_READING, OUT_OF_RANGE, POWER_UP, WIRING
from hushmote_node.sensors import ds18b20
from tests.firmware.sensors.bench import Bench, Fault, sample
from tests.firmware.sensors.one_wire import Probe, Wire, crc8

FIRST, SECOND = "28139bbb0b00001f", "28ff7c5a611604ee"
# fmt: off
TABLE_1 = {
    0x07D0: 125, 0x0550: 85, 0x0191: 25.0625, 0x00A2: 10.125, 0x0008: 0.5,
    0x0000: 0, 0xFFF8: -0.5, 0xFF5E: -10.125, 0xFE6F: -25.0625, 0xFC90: -55,
}
# fmt: on


def driver(bench, rom="", bits=12):
    return ds18b20.create(bench, {"pin": 4, "rom": rom, "bits": bits})


def wired(rom="", bits=12):
    bench = Bench()
    Wire(bench)
    return bench, driver(bench, rom, bits), Probe(bench, bytes.fromhex(FIRST))


def test_the_emulated_checksum_matches_a_real_probes_first_scratchpad():
    assert crc8(bytes.fromhex("50054b467fff0c10")) == 0x1C


def test_the_data_sheets_table_comes_out_with_a_true_85_degrees():
    bench, sensor, probe = wired()
    for probe.register, celsius in TABLE_1.items():
        assert sample(bench, sensor, "temperature") == celsius


def test_fewer_bits_are_quicker_and_the_undefined_ones_are_ignored():
    for bits, longest_ms in ((9, 103), (10, 206), (11, 412)):
        bench, sensor, probe = wired(bits=bits)
        probe.register = 0xFFF8
        assert sample(bench, sensor, "temperature") == -0.5
        assert bench.time_ms <= longest_ms


def test_probes_on_one_wire_measure_side_by_side():
    bench, first, _ = wired(FIRST)
    Probe(bench, bytes.fromhex(SECOND)).register = 0xFF5E
    second = driver(bench, SECOND)
    bench.wait(max(first.start(), second.start()))
    assert [first.read("temperature"), second.read("temperature")] == [25.0625, -10.125]


def test_a_missing_probe_is_never_taken_for_its_neighbour_and_may_come_back():
    bench, sensor, _ = wired(SECOND)
    assert sample(bench, sensor, "temperature") == Fault(ABSENT)
    Probe(bench, bytes.fromhex(SECOND)).register = 0x0008
    assert sample(bench, sensor, "temperature") == 0.5
    bench.wire.probes.clear()
    assert sample(bench, sensor, "temperature") == Fault(ABSENT)


def test_several_probes_without_a_rom_code_are_a_fault_that_lists_them():
    bench, sensor, _ = wired()
    Probe(bench, bytes.fromhex(SECOND))
    fault = sample(bench, sensor, "temperature")
    assert fault == Fault(WIRING)
    assert FIRST + " " + SECOND in fault.reason


def test_a_power_up_value_is_a_fault_even_from_a_clone_that_starts_at_25_degrees():
    bench, sensor, probe = wired()
    for probe.first_register in (0x0550, 0x0190):
        assert sample(bench, sensor, "temperature", meanwhile=probe.power_up) == Fault(POWER_UP)
        assert sample(bench, sensor, "temperature") == 25.0625


def test_a_probe_that_missed_its_first_command_does_not_read_85_degrees():
    bench, sensor, probe = wired()
    probe.hears_convert = False
    assert sample(bench, sensor, "temperature") == Fault(POWER_UP)


def test_any_flipped_bit_is_a_bad_checksum():
    bench, sensor, probe = wired()
    for bit in range(72):
        probe.noise = (1 << bit).to_bytes(9, "little")
        assert sample(bench, sensor, "temperature") == Fault(CHECKSUM)


def test_a_shorted_wire_does_not_read_0_degrees():
    bench, sensor, _ = wired()

    def short():
        bench.wire.held_low = True

    assert sample(bench, sensor, "temperature", meanwhile=short) == Fault(WIRING)
    assert sample(bench, sensor, "temperature") == Fault(WIRING)


def test_a_failed_conversion_and_a_missing_supply_are_faults():
    bench, sensor, probe = wired()
    probe.register = 0x07FF
    assert sample(bench, sensor, "temperature") == Fault(OUT_OF_RANGE)
    probe.supplied = False
    assert sample(bench, sensor, "temperature") == Fault(WIRING)


def test_a_slow_clone_or_a_fast_clock_never_gives_the_previous_reading():
    for bits, conversion_ms in ((12, None), (9, None), (9, 101), (9, 523), (11, 523)):
        bench, sensor, probe = wired(bits=bits)
        bench.clock_rate, probe.conversion_ms, probe.register = 1.05, conversion_ms, 0x0040
        probe.first_register = 25 * 16  # as those clones start
        probe.power_up()
        assert sample(bench, sensor, "temperature") == 4
    probe.conversion_ms = 2000
    assert sample(bench, sensor, "temperature") == Fault(NO_READING)
