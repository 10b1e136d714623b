import pytest

from hil_tests.bench import NODE

CRASH = """
def create(board, options):
    def sleep_until(*arguments):
        raise ValueError("a bad update")

    board.sleep_until = sleep_until
    return Feed(board, "readings.csv", 1000)
"""

CRASH_ONCE = """
def create(board, options):
    import os

    def sleep_until(*arguments):
        if board.now_ms() > 11_500:
            open("node/crashed", "w").close()
            raise ValueError("a crash")
        sleep(*arguments)

    if "crashed" not in os.listdir("node"):
        sleep, board.sleep_until = board.sleep_until, sleep_until
    return Feed(board, "readings.csv", 1000)
"""

FROM_ROW_300 = """
def create(board, options):
    feed = Feed(board, "readings.csv", 1000)
    for _ in range(300):
        feed._next_line()
    return feed
"""


def test_a_node_goes_back_from_a_bad_update_says_why_and_takes_the_next(bench):
    bench.start_gateway()
    bench.set_up()
    working = bench.driver.read_text()

    bench.driver.write_text(working + CRASH)
    bench.hushmote("update", NODE)
    bench.until(lambda: "went back" in bench.hushmote("nodes"))
    bench.until(lambda: "ValueError: a bad update" in bench.hushmote("logs", NODE))
    assert bench.watch(1)[0] < 300

    bench.driver.write_text(working + FROM_ROW_300)
    bench.hushmote("update", NODE)
    bench.until(lambda: "done" in bench.hushmote("nodes"))
    rows = bench.watch(2)
    assert rows[0] >= 300
    bench.until(lambda: set(rows) <= set(bench.stored()[-1]))


@pytest.mark.thorough
def test_a_good_update_outlasts_a_power_cut(bench):
    bench.start_gateway()
    bench.set_up()
    bench.driver.write_text(bench.driver.read_text() + FROM_ROW_300)
    bench.hushmote("update", NODE)
    bench.until(lambda: "done" in bench.hushmote("nodes"))
    assert "hung" not in bench.hushmote("logs", NODE)
    bench.board.cut_power()
    boots = len(bench.stored())
    bench.board.power_on()
    bench.until(lambda: bench.stored()[boots:] or None)
    assert min(bench.stored()[-1]) >= 300


@pytest.mark.thorough
def test_a_crash_is_logged_and_the_node_starts_again_with_its_history(bench):
    bench.driver.write_text(bench.driver.read_text() + CRASH_ONCE)
    bench.configure(heartbeat_s=3600)
    bench.start_gateway()
    bench.set_up()
    bench.until(lambda: "ValueError: a crash" in bench.hushmote("logs", NODE))
    bench.await_stored([8, 9, 10])
