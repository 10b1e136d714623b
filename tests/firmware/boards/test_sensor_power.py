"""A sensor with a power pin, and the board's other services to drivers, under the whole firmware."""

from hushmote_node.core.frame import ABSENT
from hushmote_node.core.settings import ChannelSettings
from tests.firmware.boards.bench import DEEP, LIGHT, MINUTE_MS, Bench
from tests.firmware.boards.chip import Module

SUPPLY, SELECT = 4, 5


def powered(kind, sleep, on_level, works):
    """Gives the bench, and at each reading for how long the sensor has had power."""
    options = {"kind": "powered", "pin": SUPPLY, "on_level": on_level, "warm_up_ms": 300}
    options.update(signal_pins=[SELECT], quantities=[""], sensor={"kind": "thirsty"})
    bench, ages_ms = Bench(kind, sleep, (options, ChannelSettings(0, 0, 0, 0))), []

    def create(board, options):
        board.output(SELECT, 1)
        return Module(start=lambda: 50, read=read)

    def read(quantity):
        assert (bench.chip.driven[SUPPLY], bench.chip.driven[SELECT]) == (on_level, 1)
        ages_ms.append(bench.chip.now_ms - bench.chip.driven_ms[SUPPLY])
        if not works:
            raise OSError(19)
        return 20

    bench.drivers["thirsty"] = create
    return bench.run(5 * MINUTE_MS - 5000), ages_ms


def test_a_sensor_has_power_from_its_warm_up_to_its_reading_and_no_pin_feeds_it_after():
    for kind, sleep, on_level in (("esp32c3", LIGHT, 1), ("esp32s3", DEEP, 0), ("mica", LIGHT, 1)):
        for works in (True, False):
            bench, ages_ms = powered(kind, sleep, on_level, works)
            assert len(ages_ms) == 10
            assert 350 <= min(ages_ms) <= max(ages_ms) <= 355
            assert bench.chip.driven == {SUPPLY: 1 - on_level}
            assert not bench.chip.floated
            assert bench.gateway.live() == [(0, 20) if works else (ABSENT, 0)]


def test_a_board_gives_drivers_a_uart_a_dht_and_pulses_that_no_interrupt_stretches():
    bench, got = Bench("esp32c3", LIGHT, ({"kind": "own"}, ChannelSettings(0, 0, 50, 0))), []

    def create(board, options):
        def drive(level):
            got.append((level, bench.chip.interrupts_on))

        got.append(board.uart(1, 9600, 6, 7) is bench.chip.serial)
        got.append(board.dht(3))
        got.append(board.shift_in(Module(value=drive), board.input(2, "up"), 2))
        return Module(start=lambda: 0, read=lambda quantity: 20)

    bench.drivers["own"] = create
    bench.run(5000)
    assert got == [True, b"\1\2\3\4\x0a"] + [(1, False), (0, False)] * 2 + [0b11]
    assert bench.chip.interrupts_on
