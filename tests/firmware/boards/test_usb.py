from tests.firmware.boards.bench import DEEP, LIGHT, MINUTE_MS, Bench
from tests.firmware.boards.chip import WDT_RESET

NATIVE_USB = (("esp32c3", False), ("esp32c6", False), ("esp32s3", True), ("esp32s3", False))


def test_a_node_stays_awake_while_a_computer_is_on_its_usb_port_and_sleeps_once_it_has_gone():
    for kind, has_tinyusb in NATIVE_USB:
        for sleep, state in ((LIGHT, "light"), (DEEP, "deep")):
            bench = Bench(kind, sleep, period_s=600)
            bench.chip.has_tinyusb, bench.chip.usb_host_ms = has_tinyusb, (0, 3 * MINUTE_MS)
            spent_ms = bench.run(9 * MINUTE_MS).chip.spent_ms
            assert 3 * MINUTE_MS <= spent_ms["awake"] < 3 * MINUTE_MS + 3000
            assert spent_ms[state] > 5 * MINUTE_MS
            assert not bench.boots(WDT_RESET)


def test_a_node_in_deep_sleep_that_is_plugged_in_stays_awake_from_its_next_wake():
    bench = Bench("esp32c3", DEEP)
    bench.chip.usb_host_ms = (100_000, 10 * MINUTE_MS)
    assert bench.run(5 * MINUTE_MS).chip.spent_ms["deep"] < 120_000


def test_looking_for_a_computer_costs_a_node_on_battery_no_time():
    awake_ms = [Bench(kind, LIGHT).run(5 * MINUTE_MS).chip.spent_ms["awake"] for kind in ("esp32", "esp32c3")]
    assert awake_ms[0] == awake_ms[1]


def test_a_node_that_keeps_crashing_can_be_reached_by_usb():
    bench = Bench("esp32c3", DEEP)
    bench.chip.usb_host_ms = (0, 10 * MINUTE_MS)
    bench.disk.files["node/identity.json"] = b"{"
    chip = bench.run(5 * MINUTE_MS).chip
    assert 4 <= len(chip.resets) <= 7, "it still backs off"
    assert chip.spent_ms["deep"] < 10
    assert not bench.boots(WDT_RESET)
