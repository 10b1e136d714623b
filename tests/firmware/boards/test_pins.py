import random

from hushmote_node.core.settings import ChannelSettings
from tests.firmware.boards.bench import AUTO, DEEP, LIGHT, MINUTE_MS, WIFI, Bench, door, load, meter
from tests.firmware.boards.chip import WDT_RESET, Module
from tests.firmware.rig import between

ESPRESSIF = ("esp32", "esp32c3", "esp32c6", "esp32s3")


def test_a_door_wakes_each_chip_from_either_sleep_at_once():
    for kind in ESPRESSIF:
        for sleep, state in ((LIGHT, "light"), (DEEP, "deep")):
            bench = Bench(kind, sleep, door(4), period_s=600)
            bench.chip.pulse(4, 100_000, 50_000)
            gateway = bench.run(5 * MINUTE_MS).gateway
            assert gateway.levels() == [1, 0, 1]
            assert [heard_ms // 500 * 500 for heard_ms in gateway.heard_ms] == [0, 100_000, 150_000]
            assert bench.chip.spent_ms[state] > 280_000
            assert bench.chip.spent_ms["awake"] < 12_000
            assert not bench.chip.floated


def test_a_door_that_wakes_a_chip_from_light_sleep_does_not_reset_it():
    for kind in ESPRESSIF:
        bench = Bench(kind, LIGHT, door(4), door(13 if kind == "esp32" else 5))
        for at_ms in range(20_000, 100_000, 9000):
            bench.chip.pulse(4, at_ms, 4000)
        assert bench.run(2 * MINUTE_MS).gateway.levels() == [1] + [0, 1] * 9
        assert not bench.boots(WDT_RESET)


def test_a_light_sleep_of_a_drivers_own_finds_no_pin_armed():
    def create(board, options):
        return Module(start=lambda: __import__("machine").lightsleep(2000), read=lambda _: 1)

    for kind in ESPRESSIF:
        for sleep in (LIGHT, DEEP):
            bench = Bench(kind, sleep, door(4), ({"kind": "dozing"}, ChannelSettings(0, 0, 5, 0)))
            bench.drivers["dozing"] = create
            bench.chip.pulse(4, 61_000, 9000)
            assert bench.run(2 * MINUTE_MS).gateway.levels() == [1, 0, 1]
            assert not bench.boots(WDT_RESET)


def test_a_door_opened_and_shut_while_the_chip_boots_is_reported():
    for kind, pins, version in (
        ("esp32", (4, 13), (1, 24)),
        ("esp32c3", (4,), (1, 27)),
        ("esp32c6", (7,), (1, 27)),
        ("esp32s3", (4, 5, 6), (1, 29)),
    ):
        bench = Bench(kind, DEEP, *[door(pin) for pin in pins], version=version)
        bench.chip.pulse(pins[-1], 100_000, 120)
        gateway = bench.run(3 * MINUTE_MS).gateway
        assert [gateway.levels(index) for index in range(len(pins))] == [[1]] * (len(pins) - 1) + [[1, 0, 1]]


def test_a_glitch_in_light_sleep_and_a_bounce_are_not_changes():
    bench = Bench("esp32", LIGHT, door(4))
    for at_ms, length_ms in ((50_000, 1), (60_000, 20), (70_000, 2), (70_004, 3), (70_010, 9000)):
        bench.chip.pulse(4, at_ms, length_ms)
    assert bench.run(2 * MINUTE_MS).gateway.levels() == [1, 0, 1]


def test_a_door_that_shuts_while_wifi_joins_is_heard_open_and_keeps_its_times():
    bench = Bench("esp32", LIGHT, door(4), radio=WIFI)
    bench.wlan.dhcp_ms = 3000
    bench.chip.pulse(4, 2_000_300, 400)
    gateway = bench.run(2_100_000).gateway
    assert gateway.levels() == [1, 0, 1]
    assert [(time_ms // 100, value) for time_ms, value in gateway.changes()[1:]] == [(20_000, 0), (20_004, 1)]


def test_a_pulse_during_a_slow_measurement_is_not_lost():
    bench = Bench("esp32", LIGHT, door(4), ({"kind": "slow"}, ChannelSettings(0, 0, 5, 0)))
    bench.drivers["slow"] = lambda board, options: Module(start=lambda: 5000, read=lambda _: 1)
    bench.chip.pulse(4, 61_000, 200)
    assert bench.run(2 * MINUTE_MS).gateway.levels() == [1, 0, 1]


def test_pins_that_cannot_wake_the_chip_are_polled_and_rule_out_deep_sleep():
    for kind, pins, version in (
        ("esp32", (18,), (1, 29)),
        ("esp32", (4, 13, 14), (1, 29)),
        ("esp32c3", (4,), (1, 26)),
        ("esp32c3", (7,), (1, 29)),
        ("esp32c6", (4,), (1, 26)),
        ("esp32c6", (18,), (1, 29)),
        ("mica", (7,), (1, 29)),
    ):
        bench = Bench(kind, LIGHT if kind == "mica" else DEEP, *[door(pin) for pin in pins], version=version)
        bench.chip.pulse(pins[-1], 20_000, 100)
        assert bench.run(40_000).gateway.levels(len(pins) - 1) == [1, 0, 1]
        assert not bench.chip.spent_ms["deep"]
        assert bench.chip.spent_ms["light"] > 20_000


def test_no_change_of_several_doors_is_lost_on_any_chip():
    random.seed(3)
    for kind, pins in (("esp32", (4, 13, 14)), ("esp32c3", (3, 4)), ("esp32s3", (4, 5, 6, 7))):
        bench, changes = Bench(kind, DEEP, *[door(pin) for pin in pins]), []
        for pin in pins:
            at_ms = 11_000
            for _ in range(4):
                at_ms, length_ms = at_ms + between(500, 8000), between(500, 8000)
                bench.chip.pulse(pin, at_ms, length_ms)
                at_ms += length_ms
            changes.append([1] + [0, 1] * 4)
        gateway = bench.run(80_000).gateway
        assert [gateway.levels(index) for index in range(len(pins))] == changes


def test_shut_doors_on_an_esp32s_input_only_pins_can_be_read_after_a_light_sleep():
    bench = Bench("esp32", LIGHT, door(34), door(35), door(36))
    bench.chip.levels.update({34: 0, 35: 0, 36: 0})
    bench.chip.pulse(36, 20_000, 5000, level=1)
    assert bench.run(40_000).gateway.levels(2) == [0, 1, 0]


def test_bouncing_pulses_are_counted_exactly_awake_and_in_light_sleep():
    for kind in ESPRESSIF:
        bench = Bench(kind, AUTO, meter(4))
        for at_ms in range(9000, 34_000, 50):  # across the first sleep, a sample and a frame
            bench.chip.pulse(4, at_ms, 1)
            bench.chip.pulse(4, at_ms + 2, 20)
        assert bench.run(70_000).gateway.levels()[-1] == 500
        assert not bench.chip.spent_ms["deep"]


def test_pulses_are_counted_at_forty_a_second():
    bench = Bench("esp32", LIGHT, meter(4))
    for at_ms in range(25_000, 35_000, 25):
        bench.chip.pulse(4, at_ms, 12)
    assert bench.run(70_000).gateway.levels()[-1] == 400


def test_slow_pulses_are_counted_through_deep_sleep_if_the_owner_asks_for_it():
    for kind in ESPRESSIF:
        bench = Bench(kind, DEEP, meter(4))
        for count, at_ms in enumerate(range(20_000, 200_000, 4500)):
            bench.chip.pulse(4, at_ms, (50, 2000)[count % 2])
        assert bench.run(250_000).gateway.levels()[-1] == 40
        assert bench.chip.spent_ms["deep"] > 200_000


def test_an_output_holds_through_sleep_and_follows_again_after_it():
    def create(board, options):
        select = board.output(18, 1)
        return Module(start=lambda: select.value(0) or 50, read=lambda _: select.value(1) or 7)

    for kind, sleep in (("esp32", LIGHT), ("esp32", DEEP), ("esp32c6", DEEP)):
        bench = Bench(kind, sleep, heartbeat_s=60)
        bench.drivers["probe"] = create
        assert set(bench.run(5 * MINUTE_MS).gateway.samples().values()) == {7}
        assert not bench.chip.floated


def test_a_battery_is_read_through_its_divider_on_every_board():
    for kind, pin in (("esp32", 35), ("esp32c3", 3), ("esp32c6", 6), ("esp32s3", 3), ("mica", 26)):
        cell = {"kind": "adc", "pin": pin, "scale": 2, "offset": 0, "lowest_v": 0.15, "highest_v": 2.45}
        bench = Bench(kind, LIGHT, (cell, ChannelSettings(0, 2, 0, 0)))
        bench.chip.microvolts = lambda: 1_850_000
        assert bench.run(20_000).gateway.levels() == [370]


def test_sensors_on_the_same_pins_share_a_bus():
    def program():
        board = load("boards.esp32").create(LIGHT)
        bus = board.i2c(21, 22)
        assert (bus.sda, bus.scl) == (21, 22)
        assert bus is board.i2c(21, 22) is not board.i2c(4, 5)
        assert board.spi(18, 23, 19, 1) is board.spi(18, 23, 19, 1)
        assert [board.spi(18, 23, 19, phase).phase for phase in (0, 1)] == [0, 1]

    Bench("esp32", LIGHT).run(MINUTE_MS, program)
