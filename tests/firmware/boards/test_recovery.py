import sys

from hushmote_node.core.frame import ABSENT, NO_READING, OK
from tests.firmware.boards.bench import DEEP, HOUR_MS, LIGHT, MINUTE_MS, Bench, door, load, probe
from tests.firmware.boards.chip import HARD_RESET, WDT_RESET, Module
from tests.firmware.rig import raises


def crash_when(bench, condition, error=None):
    """In the radio, where nothing but the outermost handler catches it."""
    write = bench.gateway.write

    def crashing(data):
        if condition():
            raise error or ZeroDivisionError("a bug")
        return write(data)

    bench.gateway.write = crashing


def test_a_crash_saves_history_is_recorded_and_the_node_starts_again():
    for kind in ("esp32", "qemu", "mica"):
        bench = Bench(kind, LIGHT, heartbeat_s=600)
        crash_when(bench, lambda chip=bench.chip: chip.now_ms > MINUTE_MS and len(chip.resets) == 1)
        gateway = bench.run(15 * MINUTE_MS).gateway
        assert gateway.frames[-1].boot == 2
        assert gateway.samples() == dict.fromkeys(range(21), 20)
        assert b"ZeroDivisionError" in bench.errors()
        assert b"watchdog" not in bench.errors()


def test_a_crash_loop_backs_off_to_an_hour_even_with_a_busy_pin():
    for kind in ("esp32", "mica"):
        bench = Bench(kind, LIGHT, door(4))
        crash_when(bench, lambda: True)
        for at_ms in range(5000, 4 * HOUR_MS, 10 * MINUTE_MS):
            bench.chip.pulse(4, at_ms, 1000)
        starts = [at_ms for at_ms, _ in bench.run(4 * HOUR_MS).chip.resets]
        assert len(starts) == 10
        assert starts[-1] - starts[-2] >= HOUR_MS
        assert bench.chip.spent_ms["awake"] < MINUTE_MS


def test_an_hour_of_good_running_forgives_earlier_crashes():
    bench = Bench("esp32", DEEP, heartbeat_s=600)
    chip = bench.chip
    crash_when(
        bench, lambda: chip.now_ms < 80_000 or 2 * HOUR_MS < chip.now_ms < 2 * HOUR_MS + 10 * MINUTE_MS
    )
    bench.run(3 * HOUR_MS)
    later = [at_ms for at_ms, _ in chip.resets if at_ms > 2 * HOUR_MS]
    assert min(after - before for before, after in zip(later, later[1:])) < 2000


def test_a_hung_driver_is_ended_by_the_watchdog_and_backs_off_too():
    def spin(board):
        sys.modules["time"].sleep_ms(10 * HOUR_MS)

    def wait_for_ever(board):
        while True:
            board.wait(1000)

    for hang in (spin, wait_for_ever):
        bench = Bench("esp32", {"sleep": "none"})
        bench.drivers["probe"] = lambda board, _, hang=hang: Module(start=lambda: hang(board))
        resets = bench.run(5 * HOUR_MS).boots(WDT_RESET)
        assert resets[0] < 126_000
        assert bench.chip.spent_ms["deep"] > 4.5 * HOUR_MS
        assert b"watchdog" in bench.errors()


def test_a_restart_for_an_update_keeps_history_and_is_no_crash():
    bench = Bench("esp32", DEEP, heartbeat_s=600)
    write = bench.gateway.write

    def restarting(data):
        if bench.chip.now_ms > MINUTE_MS and not bench.boots(HARD_RESET):
            raise load("maintenance").Restart
        return write(data)

    bench.gateway.write = restarting
    assert len(bench.run(15 * MINUTE_MS).gateway.samples()) == 21
    assert [at_ms // 1000 for at_ms in bench.boots(HARD_RESET)] == [600]
    assert not bench.errors()


def test_ctrl_c_after_a_cold_boot_reaches_the_repl_with_history_saved_and_time_to_flash():
    bench = Bench("esp32c3", DEEP, period_s=1)
    bench.chip.interrupt_at_ms = 9000
    assert raises(KeyboardInterrupt, bench.run, MINUTE_MS)
    assert bench.chip.now_ms == bench.chip.spent_ms["awake"] == 9000
    assert bench.chip.watchdog_ms >= HOUR_MS
    assert not bench.chip.hears_ctrl_c, "a second Ctrl-C would cut the saving short"
    assert bench.pages()
    assert not bench.errors()


def test_a_second_ctrl_c_hard_on_the_first_does_not_cost_the_history():
    bench = Bench("esp32c3", DEEP, period_s=1)
    bench.chip.interrupt_at_ms, knocks = 9000, [KeyboardInterrupt]

    def kbd_intr(character):
        if knocks and bench.chip.now_ms == 9000:
            raise knocks.pop()

    bench.chip.micropython = lambda: Module(kbd_intr=kbd_intr)
    assert raises(KeyboardInterrupt, bench.run, MINUTE_MS)
    assert bench.pages()


def test_ctrl_c_is_not_heard_while_a_wake_holds_the_only_copy_of_its_snapshot():
    bench, heard = Bench("esp32c3", DEEP), []
    real_open = bench.disk.open

    def watching(path, *mode):
        if path == "node/identity.json":  # which is read between spending the snapshot and using it
            heard.append(bench.chip.hears_ctrl_c)
        return real_open(path, *mode)

    bench.disk.open, bench.chip.interrupt_at_ms = watching, 95_000
    bench.chip.usb_host_ms = (70_000, HOUR_MS)
    assert raises(KeyboardInterrupt, bench.run, 5 * MINUTE_MS)
    assert heard == [False] * 4


def test_ctrl_c_reaches_a_mica_board_before_its_watchdog_starts():
    bench = Bench("mica", LIGHT)
    bench.chip.interrupt_at_ms = 4000
    assert raises(KeyboardInterrupt, bench.run, MINUTE_MS)
    assert bench.chip.watchdog_ms is None


def test_a_driver_that_cannot_be_made_or_found_faults_only_its_own_channels():
    exact = probe(live=0)[1]
    bench = Bench("esp32", LIGHT, ({"kind": "late"}, exact), ({"kind": "missing"}, exact), probe(live=0))

    def create(board, options):
        if bench.chip.now_ms < MINUTE_MS:
            raise OSError(19, "ENODEV")
        return Module(start=lambda: 0, read=lambda _: 5)

    bench.drivers["late"] = create
    gateway = bench.run(3 * MINUTE_MS).gateway
    assert [gateway.live(index) for index in range(3)] == [
        [(ABSENT, 0), (OK, 5)],
        [(NO_READING, 0)],
        [(OK, 20)],
    ]
    assert b"s0: no answer" in bench.errors()
    assert b"s1: " in bench.errors()
