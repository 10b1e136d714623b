import random
import sys

from tests.firmware.boards.bench import AUTO, DEEP, HOUR_MS, LIGHT, MINUTE_MS, WIFI, Bench, load, probe
from tests.firmware.boards.chip import DEEPSLEEP_RESET, HARD_RESET, TICKS, WDT_RESET
from tests.firmware.rig import between


def ramp(bench, period_ms=30_000):
    bench.reading = lambda: (bench.chip.now_ms // period_ms) ** 2 % 101
    return bench


def assert_whole_ramp(bench, at_least):
    samples = bench.gateway.samples()
    assert len(samples) >= at_least
    assert samples == {number: number**2 % 101 for number in range(len(samples))}


def test_every_board_delivers_every_sample_in_one_boot_however_it_sleeps():
    for kind in ("esp32", "esp32c3", "esp32s3", "qemu"):
        for sleep, state in ((LIGHT, "light"), (DEEP, "deep"), ({"sleep": "none"}, "awake")):
            bench = ramp(Bench(kind, sleep, heartbeat_s=300)).run(20 * MINUTE_MS)
            assert_whole_ramp(bench, 30)
            assert {frame.boot for frame in bench.gateway.frames} == {1}
            assert bench.chip.spent_ms[state] > 19 * MINUTE_MS
            assert not bench.boots(WDT_RESET)


def test_the_mica_profile_sleeps_lightly_within_its_short_watchdog():
    bench = Bench("mica", LIGHT, heartbeat_s=300).run(20 * MINUTE_MS)
    assert len(bench.chip.resets) == 1
    assert bench.chip.spent_ms["light"] > 19 * MINUTE_MS
    assert len(bench.gateway.samples()) >= 30


def test_auto_sleeps_deeply_only_when_the_sleep_is_long_enough_to_pay_for_the_boot():
    assert not Bench("esp32", AUTO, period_s=15).run(10 * MINUTE_MS).chip.spent_ms["deep"]
    assert Bench("esp32", AUTO, period_s=60).run(10 * MINUTE_MS).chip.spent_ms["deep"] > 9 * MINUTE_MS


def test_deep_sleep_changes_nothing_that_the_node_decides():
    light, deep = (ramp(Bench("esp32", sleep)).run(HOUR_MS).gateway for sleep in (LIGHT, DEEP))
    assert len(light.frames) > 10
    assert [frame.sections for frame in light.frames] == [frame.sections for frame in deep.frames]


def test_node_time_keeps_step_through_deep_sleep_and_the_wrapping_of_ticks():
    for sleep in (LIGHT, DEEP):
        bench = ramp(Bench("esp32", sleep))
        bench.chip.first_tick = TICKS - 4000
        gateway = bench.run(HOUR_MS).gateway
        assert {heard - frame.time_ms for heard, frame in zip(gateway.heard_ms, gateway.frames)} == {300}


def test_node_time_never_goes_back_or_leaps_when_the_rtc_does():
    random.seed(1)
    bench = ramp(Bench("esp32", DEEP))
    bench.at_boot = lambda: setattr(bench.chip, "rtc_offset_ms", between(-1000, 1000) * HOUR_MS)
    gateway = bench.run(HOUR_MS).gateway
    times = [frame.time_ms for frame in gateway.frames]
    assert times == sorted(times)
    assert abs(gateway.heard_ms[-1] - times[-1]) < MINUTE_MS


def test_a_silent_wake_loads_no_radio_or_maintenance_and_writes_nothing():
    bench, seen = Bench("esp32", DEEP, radio=WIFI), []
    rare = ("radios.wifi", "radios.udp", "maintenance", "error_log", "boards.line")

    def at_boot():
        seen.append([name for name in rare if sys.modules.pop("hushmote_node." + name, None)])
        bench.disk.failing = len(seen) > 1

    bench.at_boot = at_boot
    bench.run(20 * MINUTE_MS)
    assert "radios.wifi" in seen[1]
    assert len(seen) > 35
    assert not any(seen[2:])
    assert bench.wlan.starts == 1


def test_no_nonce_repeats_whenever_the_chip_resets_and_whatever_it_gives_as_the_cause():
    random.seed(2)
    bench = Bench("esp32", DEEP, probe(live=0))
    chip, hear = bench.chip, bench.gateway.hear

    def hear_then_reset(sealed):
        receipt = hear(sealed)
        if not between(0, 3):
            chip.now_ms += HOUR_MS  # so that failures are not in a row
            try:
                sys.modules["machine"].reset()
            finally:
                chip.cause = (HARD_RESET, WDT_RESET, DEEPSLEEP_RESET)[between(0, 2)]
        return receipt

    bench.reading, bench.gateway.hear = lambda: between(0, 1000), hear_then_reset
    gateway = bench.run(40 * HOUR_MS).gateway
    assert gateway.frames[-1].boot > 10
    assert len(set(gateway.headers)) == len(gateway.headers) > 50


def test_a_damaged_snapshot_or_another_firmwares_starts_a_new_boot():
    def damage(bench):
        memory = bench.chip.memory
        bench.chip.memory = memory[:20] + bytes([memory[20] ^ 1]) + memory[21:]

    for upset in (damage, lambda bench: setattr(bench, "slot", "slot_b")):
        bench = Bench("esp32", DEEP)
        bench.at_boot = lambda bench=bench, upset=upset: len(bench.chip.resets) == 3 and upset(bench)
        assert [frame.boot for frame in bench.run(5 * MINUTE_MS).gateway.frames][:2] == [1, 2]


def test_history_that_would_not_fit_rtc_memory_goes_to_flash_and_none_is_lost():
    bench = Bench("esp32", DEEP, *[probe(live=10**8) for _ in range(8)], heartbeat_s=1800)
    bench.reading = lambda: (bench.chip.now_ms // 30_000) ** 5 % 1_000_003
    pages = []

    def at_boot():
        pages.append(len(bench.pages()))
        bench.gateway.listening = not MINUTE_MS < bench.chip.now_ms < HOUR_MS

    bench.at_boot = at_boot
    bench.run(2 * HOUR_MS)
    assert max(pages) > 1
    assert bench.chip.spent_ms["light"] < 5 * MINUTE_MS
    samples = bench.gateway.samples(7)
    assert [samples[number] for number in range(150)] == [number**5 % 1_000_003 for number in range(150)]


def test_a_state_too_large_for_rtc_memory_is_kept_by_sleeping_lightly():
    bench = ramp(Bench("esp32", DEEP, heartbeat_s=300))
    make = bench.drivers["probe"]
    bench.drivers["probe"] = lambda board, options: board.kept("x").extend(range(900)) or make(board, options)
    assert_whole_ramp(bench.run(20 * MINUTE_MS), 30)
    assert len(bench.chip.resets) == 1


def test_a_long_measurement_is_waited_for_in_light_sleep():
    bench = Bench("esp32c3", LIGHT)

    def program():
        board = load("boards.esp32c3").create(LIGHT)
        board.resume("")
        board.wait(15_000)
        assert board.now_ms() == 15_001
        board.radio_on = True
        board.wait(2000)

    assert bench.run(MINUTE_MS, program).chip.spent_ms["light"] == 5000  # the first 10 s are for Ctrl-C
