import pytest

from hil_tests.bench import NODE


def test_flashing_again_delivers_the_old_history_and_changes_the_key(bench):
    bench.set_up()
    unheard = bench.watch(4)[:-1]
    printed = bench.flash()
    assert "undelivered history" in printed
    assert f"{NODE} is online" in printed
    assert set(unheard) <= set(bench.stored()[0])
    assert len(list(bench.site.keys_folder.glob("*.json"))) == 2


def test_a_sleeping_node_keeps_its_history_and_can_be_flashed_again(bench):
    bench.configure(period_s=2, heartbeat_s=3600, sleep=bench.board.deepest_sleep)
    bench.start_gateway()
    bench.set_up()
    awake_s = 0 if bench.board.deepest_sleep == "none" else 12  # it does not sleep for the first 10 s
    asleep = bench.until(lambda: [row for row in bench.watch(1) if row > awake_s])
    bench.watch(1)
    bench.flash()
    assert set(asleep) <= set(bench.stored()[0])


@pytest.mark.thorough
def test_a_replaced_board_carries_on_the_nodes_history_and_the_old_one_is_not_believed(bench, new_board):
    spare, old = new_board(bench.udp_port), bench.board
    bench.start_gateway()
    bench.set_up()
    bench.await_stored(before := bench.watch(3))
    old.cut_power()

    bench.attach(spare)
    bench.set_up()
    bench.await_stored(bench.watch(2), boot=1)
    assert set(before) <= set(bench.stored()[0])

    bench.board = old
    old.power_on()
    bench.watch(4)
    assert len(bench.stored()) == 2


@pytest.mark.thorough
def test_a_board_of_another_kind_is_refused_and_its_own_program_goes_on(bench, tmp_path):
    (program := tmp_path / "main.py").write_text(
        "import time\nwhile True:\n    print('fed row 7;')\n    time.sleep_ms(200)"
    )
    bench.mpremote("cp", program, ":main.py")
    declared = bench.site.config_file.read_text()
    other = 'board = "esp32c6"\nradio = { kind = "uart", tx = 4, rx = 5 }'
    bench.site.config_file.write_text(declared.replace(bench.board.wiring, other))
    assert "Correct `board`" in bench.flash(fails=True)
    assert bench.watch(2)[:2] == [7, 7]
    assert not list(bench.site.keys_folder.glob("*.json"))
