import math
from dataclasses import replace

import numpy as np

from hushmote.config.settings import SiteConfig
from hushmote.ingest.summary import summarise
from hushmote.state.present import PresenceChange, Withdrawn
from tests.world import DAY, HOUR, MINUTE, THERMOMETER, World


def calm(folder, **options):
    return World(folder, config=options.pop("config", THERMOMETER), signal=lambda *_: 21.0, **options)


def presence(world):
    return [news.presence for news in world.news if isinstance(news, PresenceChange)][-1]


def summary(world):
    return summarise(world.store, SiteConfig({"room": world.config}), [world.key], world.now_ms)[0]


def test_a_calm_node_sends_only_heartbeats_and_stays_online_on_a_slow_clock(tmp_path):
    world = calm(tmp_path)
    world.rate = 1.05
    world.run(DAY)
    assert len(world.frames) == summary(world).frames == 24
    assert presence(world) == "online"
    assert not world.events("offline")


def test_a_node_that_misses_its_heartbeat_is_offline_and_shows_no_value(tmp_path):
    world = calm(tmp_path)
    world.run(MINUTE)
    world.connected = False
    world.run(HOUR)
    assert presence(world) == "online"
    world.run(10 * MINUTE)
    assert (presence(world), summary(world).state) == ("offline", "offline")
    assert (world.live["temperature"].value, world.live["temperature"].status) == (None, "offline")

    world.kill_gateway()
    assert presence(world) == "offline"
    world.connected = True
    world.run(HOUR)
    assert (presence(world), world.live["temperature"].value) == ("online", 21)
    assert (len(world.events("offline")), len(world.events("online"))) == (1, 2)


def test_after_a_power_cut_a_value_is_stale_until_the_node_is_heard(tmp_path):
    world = calm(tmp_path)
    world.run(MINUTE)
    world.sync()
    world.cut_gateway_power()
    assert (presence(world), summary(world).state) == ("stale", "stale")
    assert (world.live["temperature"].status, world.live["temperature"].bound) == ("stale", None)
    world.run(HOUR)
    assert (presence(world), world.live["temperature"].status) == ("online", "live")


def test_a_killed_gateway_carries_on_with_the_models_it_had(tmp_path):
    world = calm(tmp_path)
    world.run(MINUTE)
    world.live.clear()
    world.kill_gateway()
    assert (world.live["temperature"].value, world.live["temperature"].status) == (21, "live")


def test_a_node_backs_off_while_the_gateway_is_away(tmp_path):
    world = World(tmp_path, config=THERMOMETER)
    world.connected = False
    world.run(DAY)
    assert 96 < len(world.frames) < 210


def test_a_sensor_that_stops_is_a_fault_and_then_a_gap(tmp_path):
    world = calm(tmp_path)
    world.run(HOUR)
    world.signal = lambda *_: math.nan
    world.run(2 * MINUTE)
    assert world.live["temperature"].status == "live"
    world.run(28 * MINUTE)
    assert (world.live["temperature"].value, world.live["temperature"].status) == (None, "fault:no_reading")
    world.signal = lambda *_: 22.0
    world.run(MINUTE)
    world.finish()
    assert np.isnan(world.read().value).sum() == 60
    assert [len(world.events(kind)) for kind in ("fault", "recovered", "gap")] == [1, 1, 1]


def test_past_its_budget_a_noisy_channel_is_degraded_and_history_goes_on(tmp_path):
    world = calm(tmp_path, config=replace(THERMOMETER, frames_per_day=50))
    world.signal = lambda *_: world.chance.gauss(20, 1)
    world.run(DAY - MINUTE)
    assert (world.live["temperature"].status, world.live["temperature"].bound) == ("degraded", None)
    assert len(world.frames) < 120
    world.signal = lambda *_: 21.0
    world.run(2 * HOUR + 2 * MINUTE)
    assert world.live["temperature"].status == "live"
    world.finish()
    assert world.check_history() == []


def test_new_settings_are_pending_until_the_next_contact(tmp_path):
    world = calm(tmp_path)
    world.run(MINUTE)
    world.edit(heartbeat_s=4 * 3600)
    assert summary(world).settings == "pending"
    world.run(HOUR)
    assert summary(world).settings == "current"
    world.run(DAY)
    assert not world.events("offline")


def test_a_new_channel_needs_flashing_and_the_old_ones_go_on(tmp_path):
    world = calm(tmp_path)
    world.run(MINUTE)
    wider = replace(THERMOMETER, channels=(replace(THERMOMETER.channels[0], name="a"), *THERMOMETER.channels))
    world.pipeline.configure(SiteConfig({"room": wider}), [world.key], world.now_ms)
    world.run(2 * HOUR)
    world.config = wider
    assert summary(world).settings == "needs flashing"
    assert list(world.live) == ["temperature"]
    assert len(world.read()) == 241


def test_a_removed_node_is_withdrawn_and_no_longer_believed(tmp_path):
    world = calm(tmp_path)
    world.run(2 * HOUR)
    world.pipeline.configure(SiteConfig({}), [world.key], world.now_ms)
    assert (
        set(world.news[-2:])
        == set(world.pipeline.present())
        == {Withdrawn("room"), Withdrawn("room", "temperature")}
    )
    world.run(HOUR)
    assert world.pipeline.refused["unknown"] > 0


def test_a_boot_that_never_reached_the_gateway_is_kept_and_its_time_marked_unsure(tmp_path):
    world = calm(tmp_path)
    world.connected = False
    world.run(3 * HOUR)
    world.reboot_node()
    world.run(MINUTE)
    world.finish()
    samples = world.read()
    assert np.isinf(samples.time_error_s[:240]).all()
    assert samples.time_error_s[-1] < 10
    assert (np.diff(samples.time_ms) > 0).all()


def test_a_clock_that_was_known_right_is_not_corrected_by_a_later_jump(tmp_path):
    world = calm(tmp_path)
    world.run(2 * HOUR + MINUTE)
    world.pipeline.clock_is_right()
    before = world.read().time_ms
    world.gateway_error_ms = DAY
    world.pipeline.clock_jumped(DAY, world.now_ms)
    world.run(MINUTE)
    assert np.array_equal(world.read().time_ms, before)
    assert presence(world) == "online"


def test_a_node_that_is_never_heard_goes_offline_too(tmp_path):
    world = calm(tmp_path)
    world.connected = False
    world.run(HOUR)
    assert (presence(world), summary(world).state) == ("waiting", "waiting")
    world.run(10 * MINUTE)
    world.kill_gateway()
    assert (presence(world), summary(world).state, len(world.events("offline"))) == ("offline", "offline", 1)
    world.connected = True
    world.run(HOUR)
    assert (presence(world), summary(world).state) == ("online", "online")
