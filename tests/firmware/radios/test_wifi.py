from tests.firmware.boards.bench import DEEP, HOUR_MS, LIGHT, MINUTE_MS, WIFI, Bench, probe
from tests.firmware.radios.wlan import NAK


def on_wifi(sleep=DEEP, heartbeat_s=600, period_s=30, **options):
    radio = dict(WIFI, **options)
    return Bench("esp32c3", sleep, probe(), radio=radio, heartbeat_s=heartbeat_s, period_s=period_s)


def at(bench, time_ms, action):
    bench.reading = lambda: (bench.chip.now_ms >= time_ms and action()) or 20


def full_dhcp(bench):
    return [leased for _, leased in bench.wlan.joins]


def test_it_rejoins_on_the_same_channel_with_the_same_address():
    for sleep in (LIGHT, DEEP):
        bench = on_wifi(sleep).run(55 * MINUTE_MS)
        assert full_dhcp(bench) == [True] + [False] * 5
        assert [took_ms // 100 for took_ms, _ in bench.wlan.joins] == [28, 1, 1, 1, 1, 1]
        assert [frame.unanswered for frame in bench.gateway.frames] == [0] * 6


def test_a_quiet_node_renews_its_lease_and_never_sends_from_one_that_has_run_out():
    for lease_s, most_dhcp, most_renewals in ((86_400, 1, 10), (7200, 1, 26), (3000, 26, 1), (600, 26, 1)):
        bench = on_wifi(heartbeat_s=3600, period_s=600)
        bench.wlan.lease_s = lease_s
        wlan = bench.run(26 * HOUR_MS).wlan
        assert len(wlan.joins) == 26
        assert sum(full_dhcp(bench)) <= most_dhcp
        assert wlan.renewals <= most_renewals
        assert not wlan.unleased_frames


def test_a_router_that_refuses_or_ignores_a_renewal_is_asked_for_a_new_lease_in_the_same_join():
    for renewal in (NAK, None):
        bench = on_wifi(heartbeat_s=3600, period_s=600)
        bench.wlan.renewal, bench.wlan.lease_s = renewal, 3000
        wlan = bench.run(9 * HOUR_MS).wlan
        assert full_dhcp(bench) == [True] * 9
        assert wlan.renewals == 2, "it asks again only after six hours"
        assert [frame.unanswered for frame in bench.gateway.frames] == [0] * 9
        assert not wlan.unleased_frames


def test_a_router_that_ignores_renewals_leaves_an_address_good_for_lease_s():
    bench = on_wifi()
    bench.wlan.renewal = None
    assert full_dhcp(bench.run(55 * MINUTE_MS)) == [True, False, False, False, True, False]


def test_a_gateway_whose_own_wifi_dozes_is_heard_at_the_first_try():
    bench = on_wifi()
    bench.wlan.answer_ms = lambda: 100 + bench.chip.now_ms // 1000 % 7 * 130
    assert [frame.unanswered for frame in bench.run(HOUR_MS).gateway.frames] == [0] * 6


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
