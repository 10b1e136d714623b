from tests.firmware.boards.bench import DEEP, HOUR_MS, LIGHT, MINUTE_MS, WIFI, Bench, probe


def on_wifi(sleep=DEEP, heartbeat_s=600, period_s=30, **options):
    radio = dict(WIFI, **options)
    return Bench("esp32c3", sleep, probe(), radio=radio, heartbeat_s=heartbeat_s, period_s=period_s)


def at(bench, time_ms, action):
    bench.reading = lambda: (bench.chip.now_ms >= time_ms and action()) or 20


def test_it_rejoins_on_the_same_channel_and_asks_for_a_new_lease_in_time():
    for sleep in (LIGHT, DEEP):
        bench = on_wifi(sleep).run(55 * MINUTE_MS)
        assert [leased for _, leased in bench.wlan.joins] == [True, False, False, False, True, False]
        assert [took_ms // 100 for took_ms, _ in bench.wlan.joins] == [28, 1, 1, 1, 8, 1]
        assert [frame.unanswered for frame in bench.gateway.frames] == [0] * 6


def test_a_fixed_address_never_asks_and_transmit_power_is_set_at_each_start():
    address = ["192.168.1.50", "255.255.255.0", "192.168.1.1", "192.168.1.1"]
    bench = on_wifi(address=address, tx_power_dbm=8.5).run(25 * MINUTE_MS)
    assert [leased for _, leased in bench.wlan.joins] == [False] * 3
    assert bench.wlan.txpower == 8.5


def test_an_address_that_has_stopped_working_is_given_up_within_seconds():
    bench = on_wifi()
    at(bench, MINUTE_MS, lambda: setattr(bench.wlan, "routed", False))
    assert bench.run(11 * MINUTE_MS).gateway.heard_ms[1] < 10 * MINUTE_MS + 15_000


def test_it_follows_an_access_point_to_another_channel():
    bench = on_wifi()
    at(bench, MINUTE_MS, lambda: setattr(bench.wlan, "channel", 6))
    assert [took_ms // 100 for took_ms, _ in bench.run(25 * MINUTE_MS).wlan.joins] == [28, 12, 1]


def test_a_dead_router_a_wrong_password_or_no_dhcp_costs_a_bounded_time_on_air():
    for name, value, limit_ms in (
        ("ssid", "", 3600),
        ("password", "other", 3600),
        ("dhcp_ms", HOUR_MS, 8100),
    ):
        bench = on_wifi(heartbeat_s=3600)
        setattr(bench.wlan, name, value)
        wlan = bench.run(3 * HOUR_MS).wlan
        assert 8 < wlan.starts < 30
        assert wlan.on_ms <= wlan.starts * (limit_ms + 400)


def test_an_old_failure_does_not_cut_short_a_slow_join():
    bench = on_wifi(LIGHT)
    bench.wlan.ssid, bench.wlan.dhcp_ms = "", 4000
    at(bench, MINUTE_MS, lambda: setattr(bench.wlan, "ssid", "home"))
    assert bench.run(10 * MINUTE_MS).gateway.frames


def test_no_sample_is_skipped_while_it_joins():
    bench = on_wifi(LIGHT, heartbeat_s=20, period_s=1, lease_s=0)
    bench.wlan.dhcp_ms = 5000
    samples = bench.run(2 * MINUTE_MS).gateway.samples()
    assert [samples[number] for number in range(80)] == [20] * 80


def test_a_lease_without_a_name_server_or_a_router_is_used_again():
    bench = on_wifi()
    bench.wlan.leased = ("192.168.1.77", "255.255.255.0", "0.0.0.0", "0.0.0.0")
    assert [leased for _, leased in bench.run(25 * MINUTE_MS).wlan.joins] == [True, False, False]
