import pytest


def test_history_in_flash_outlasts_a_power_cut_while_the_gateway_is_away(bench):
    bench.set_up()
    unheard = bench.watch(4)[:-1]
    assert "page-" in bench.mpremote("ls", "node")
    bench.board.cut_power()

    bench.start_gateway()
    bench.board.power_on()
    bench.await_stored(unheard)
    bench.await_stored(bench.watch(2), boot=1)
    assert ",gap," in bench.hushmote("export"), "no line is drawn across the cut"


@pytest.mark.thorough
def test_no_sample_is_lost_while_the_gateway_is_killed_and_started_again(bench):
    bench.configure(period_s=3)  # longer than it listens for a receipt
    gateway = bench.start_gateway()
    bench.set_up()
    before = bench.watch(2)
    gateway.kill()
    gateway.wait()
    unheard = bench.watch(3)
    bench.start_gateway()
    bench.await_stored(before + unheard + bench.watch(1))
    counted = "".join(line for line in bench.hushmote("export").splitlines() if ",row," in line)
    assert ",gap," not in counted.partition(",good,")[2]
    assert len(bench.stored()) == 1
