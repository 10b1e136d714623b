import pytest

from hil_tests.bench import FEED, HISTORY_BOUND, LIVE_BOUND, NODE, temperature_in


def live_values(subscriber, status="live"):
    return [each for each in subscriber.objects(f"live/{NODE}/temperature") if each["status"] == status]


def test_a_flashed_board_reports_to_mqtt_and_the_store(bench):
    bench.start_broker()
    subscriber = bench.subscribe()
    printed = bench.set_up()
    assert f"{NODE} is online" in printed
    assert "No gateway is running" in printed

    bench.start_gateway()
    rows = bench.watch(4)
    bench.await_stored(rows)
    assert {bound for _, bound in bench.stored()[0].values()} == {HISTORY_BOUND}
    first = bench.until(lambda: live_values(subscriber))[0]
    assert (first["bound"], first["unit"]) == (LIVE_BOUND, "°C")
    assert any(abs(first["value"] - temperature_in(row)) <= LIVE_BOUND for row in range(rows[-1]))


def test_a_node_takes_new_settings_over_the_air_without_restarting(bench):
    bench.start_gateway()
    bench.set_up()
    bench.configure(sensors=FEED.replace(f"history = {HISTORY_BOUND}", "history = 0.02"))
    bench.until(lambda: any(bound == 0.02 for boot in bench.stored() for _, bound in boot.values()))
    assert "current" in bench.hushmote("nodes")
    assert len(bench.stored()) == 1


@pytest.mark.thorough
def test_a_steady_reading_sends_no_frames_until_it_moves_and_loses_no_sample(bench):
    bench.temperature_in = lambda row: 21 if row < 16 else 25
    bench.configure(
        heartbeat_s=20,
        sleep="light" if bench.board.deepest_sleep != "none" else "none",
        sensors='sensors.feed.driver = "feed"\nchannels.temperature = { live = 0.5, history = 0.1 }',
    )
    subscriber = bench.start_site()
    bench.set_up()
    bench.until(lambda: any(each["value"] == 25 for each in live_values(subscriber)))
    assert len(live_values(subscriber)) <= 4

    def values():
        return [float(line.split(",")[3] or 0) for line in bench.hushmote("export").splitlines()[1:]]

    bench.until(lambda: 25 in values())
    assert 8 <= values().count(21) <= 16, "a board may take some seconds to start"


@pytest.mark.thorough
def test_a_sensor_on_the_i2c_bus_is_read_missed_and_read_again(bench):
    if not bench.board.thermometer:
        pytest.skip("this board has no I²C bus that the tests can reach")
    sensor = f'sensors.air = {{ driver = "sht4x", {bench.board.thermometer} }}'
    bench.configure(period_s=2, sleep="light", sensors=sensor + "\nchannels.temperature.live = 0.1")
    subscriber = bench.start_site()
    bench.board.set_thermometer(4.25)
    bench.flash()
    assert bench.until(lambda: live_values(subscriber))[0]["value"] == pytest.approx(4.25, abs=0.1)

    bench.board.set_thermometer(None)
    assert bench.until(lambda: subscriber.objects("event/fault"))[0]["fault"] == "absent"
    bench.board.set_thermometer(-18)
    bench.until(lambda: live_values(subscriber)[-1]["value"] == pytest.approx(-18, abs=0.1))
