import pytest

from hil_tests.bench import NODE

TOO_WARM = '[thresholds.warm]\nchannel = "temperature"\nabove = 8\nduration_s = 2\nhysteresis = 0.5'


@pytest.mark.thorough
def test_a_threshold_is_raised_and_ends_but_a_single_warm_sample_does_not_raise_it(bench):
    bench.temperature_in = lambda row: 12 if row == 9 or 14 <= row < 20 else 4
    bench.configure(heartbeat_s=3600, more=TOO_WARM)
    subscriber = bench.start_site()
    bench.set_up()
    bench.until(lambda: subscriber.objects("event/threshold_over"))
    assert [(each["node"], each["threshold"]) for each in subscriber.objects("event/threshold")] == [
        (NODE, "warm")
    ]
    assert max(max(boot) for boot in bench.stored()) > 14, "it was the long excursion"


@pytest.mark.thorough
def test_a_failed_sensor_is_reported_and_leaves_a_gap_while_the_other_channel_goes_on(bench):
    failed = range(10, 23)  # a node waits for ten before it gives up the live value
    bench.temperature_in = lambda row: None if row in failed else 21
    subscriber = bench.start_site()
    bench.set_up()
    assert bench.until(lambda: subscriber.objects("event/fault"))[0]["channel"] == "temperature"
    bench.until(lambda: subscriber.objects("event/recovered"))
    bench.await_stored([9, 24])
    assert not set(failed) & set(bench.stored()[0])
    counted = {line.split(",")[3] for line in bench.hushmote("export").splitlines() if ",row," in line}
    assert set(failed) <= {float(each) for each in counted if each}


@pytest.mark.thorough
def test_a_board_that_loses_power_goes_offline_and_comes_back_by_itself(bench):
    subscriber = bench.start_site()
    bench.set_up()
    bench.until(lambda: subscriber.objects("event/online"))
    bench.board.cut_power()
    bench.until(lambda: "offline" in bench.hushmote("nodes"))
    assert bench.until(lambda: subscriber.objects("event/offline"))[0]["node"] == NODE
    bench.board.power_on()
    bench.until(lambda: subscriber.objects("event/restart"))
    bench.until(lambda: "online" in bench.hushmote("nodes"))
