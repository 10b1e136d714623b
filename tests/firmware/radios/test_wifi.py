from tests.firmware.boards.bench import DEEP, HOUR_MS, LIGHT, MINUTE_MS, WIFI, Bench, probe
from tests.firmware.radios.wlan import FIRST_BSSID, NAK, SCAN_MS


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
        assert [took_ms // 100 for took_ms, _ in bench.wlan.joins] == [8, 1, 1, 1, 1, 1]
        assert bench.wlan.scans == 1
        assert bench.wlan.on_ms < SCAN_MS + 800 + 6 * 200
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
    assert [took_ms // 100 for took_ms, _ in bench.run(25 * MINUTE_MS).wlan.joins] == [8, 12, 1]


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


def test_it_joins_the_nearest_access_point_of_a_mesh_and_another_when_that_fails():
    for sleep in (LIGHT, DEEP):
        bench = on_wifi(sleep)
        bench.wlan.rssi, bench.wlan.mesh = -80, [(11, b"nearby", -45), (1, b"remote", -87)]
        at(bench, 25 * MINUTE_MS, lambda mesh=bench.wlan.mesh: len(mesh) == 2 and mesh.remove(mesh[0]))
        assert bench.run(45 * MINUTE_MS).wlan.joined == [b"nearby"] * 3 + [FIRST_BSSID] * 2


def test_with_a_weak_signal_it_looks_for_a_better_access_point_but_seldom():
    bench = on_wifi(heartbeat_s=3600, period_s=600)
    bench.wlan.rssi = -80
    at(bench, 8 * HOUR_MS, lambda: setattr(bench.wlan, "mesh", [(11, b"nearby", -45)]))
    wlan = bench.run(30 * HOUR_MS).wlan
    assert wlan.joined[-15:] == [b"nearby"] * 15
    assert wlan.scans == 3


def test_a_hidden_network_is_joined():
    bench = on_wifi()
    bench.wlan.hidden = True
    assert bench.run(25 * MINUTE_MS).gateway.heard_ms[0] < 15_000
    assert [took_ms // 100 for took_ms, _ in bench.wlan.joins[1:]] == [1, 1]


def pico_w(heartbeat_s=600, period_s=30, **options):
    radio = dict(WIFI, kind="cyw43", **options)
    return Bench(
        "pico_w", {"sleep": "none"}, probe(), radio=radio, heartbeat_s=heartbeat_s, period_s=period_s
    )


def test_it_follows_a_gateway_to_a_new_address_and_is_not_led_off_by_another_machine():
    for bench in (on_wifi(LIGHT), on_wifi(DEEP), pico_w()):
        bench.wlan.impostor = "192.168.1.66"
        at(bench, MINUTE_MS, lambda wlan=bench.wlan: setattr(wlan, "gateway_ip", "192.168.1.20"))
        heard_ms = bench.run(45 * MINUTE_MS).gateway.heard_ms
        assert [at_ms // 20_000 for at_ms in heard_ms] == [0, 30, 60, 90, 120]
        assert bench.wlan.broadcasts == 1


def test_a_network_that_drops_broadcasts_does_not_delay_the_return_of_a_gateway():
    heard_ms = []
    for search in ("255.255.255.255", None):
        bench = on_wifi(search=search)
        bench.wlan.passes_broadcasts, bench.wlan.gateway_ip = False, None
        at(bench, HOUR_MS, lambda wlan=bench.wlan: setattr(wlan, "gateway_ip", "192.168.1.10"))
        heard_ms.append(bench.run(2 * HOUR_MS).gateway.heard_ms[0])
    assert abs(heard_ms[0] - heard_ms[1]) < 100


def test_a_pico_w_joins_once_and_never_sleeps():
    bench = pico_w(tx_power_dbm=8.5).run(55 * MINUTE_MS)
    assert [frame.unanswered for frame in bench.gateway.frames] == [0] * 6
    assert (len(bench.wlan.joins), len(bench.chip.resets)) == (1, 1)
    assert not bench.chip.spent_ms["light"]


def test_a_pico_w_outlasts_its_router_and_then_drains_its_backlog_through_a_slow_gateway():
    bench = pico_w(period_s=2)
    bench.wlan.answer_ms = lambda: 900

    def reading():
        bench.wlan.ssid = "" if MINUTE_MS < bench.chip.now_ms < 40 * MINUTE_MS else "home"
        return 0 if bench.wlan.ssid else (bench.chip.now_ms // 2000) ** 2 * 7919 % 100_000

    bench.reading = reading
    samples = bench.run(70 * MINUTE_MS).gateway.samples()
    assert all(number in samples for number in range(1200))
    assert len(bench.chip.resets) == 1, "its watchdog is shorter than a wake may be"
