"""The promises of the README, under seeded bad luck."""

import math
from dataclasses import replace

import numpy as np
import pytest

from hushmote.config.settings import ChannelConfig, Kind, NodeConfig
from hushmote.series.samples import LOST, REPLACED, RESTART
from hushmote_node.core.flash import PAGE_PREFIX
from tests.world import DAY, HOUR, MINUTE, ROOM, THERMOMETER, Weather, World

pytestmark = pytest.mark.parametrize("frame_size", [60, 66, 250])
SEEDS = range(4)


def watch_live(world, slack=0.0):
    """While the node's frames are answered, the subscriber's value must be within the bound."""
    checked = []

    def check(readings):
        for name, reading in readings.items():
            if world.answered and not math.isnan(reading) and world.live[name].status == "live":
                live = world.live[name]
                value = {"on": 1, "off": 0}.get(live.value, live.value)
                assert abs(value - reading) <= live.bound * (1 + slack) + 1e-9, (name, world.node_ms)
                checked.append(name)

    world.after_sample = check
    return checked


@pytest.mark.parametrize("seed", SEEDS)
def test_both_bounds_hold_under_loss_repeats_and_reordering(tmp_path, frame_size, seed):
    world = World(tmp_path, seed, frame_size=frame_size, loss=0.3, repeat=0.2, delay=0.1)
    checked = watch_live(world)
    world.run(6 * HOUR)
    world.finish()
    assert len(checked) > 500
    assert world.check_history() == []
    world.check_times()
    world.check_frames()


def test_every_sample_has_a_live_value_when_nothing_is_lost(tmp_path, frame_size):
    world = World(tmp_path, frame_size=frame_size)
    checked = watch_live(world)
    world.run(6 * HOUR)
    readings = sum(
        not math.isnan(truth.value) for (name, _, _), truth in world.truth.items() if name != "door"
    )
    assert len(checked) == readings + 720


def test_sixteen_channels_go_in_groups(tmp_path, frame_size):
    channels = tuple(ChannelConfig(f"c{n:02}", Kind.ANALOGUE, "", 0.5, 0.1) for n in range(16))
    world = World(tmp_path, config=NodeConfig("room", channels), frame_size=frame_size, loss=0.2)
    checked = watch_live(world)
    world.run(2 * HOUR)
    world.finish()
    assert len(set(checked)) == 16
    assert world.check_history() == []
    world.check_frames()


@pytest.mark.parametrize("seed", SEEDS)
def test_times_are_as_sure_as_stated_when_the_clock_drifts(tmp_path, frame_size, seed):
    world = World(tmp_path, seed, frame_size=frame_size, loss=0.2, delay=0.1)
    for _ in range(8):
        world.rate = world.chance.uniform(0.95, 1.05)
        world.connected = world.chance.random() < 0.7
        world.run(HOUR)
    world.finish()
    assert world.check_history() == []
    world.check_times()


def test_a_steady_drift_is_learnt_so_that_live_values_keep_in_step(tmp_path, frame_size):
    world = World(tmp_path, config=THERMOMETER, frame_size=frame_size, signal=lambda _, ms: ms % DAY / 1e6)
    world.rate = 1.04
    world.run(2 * HOUR)
    checked = watch_live(world)
    world.run(6 * HOUR)
    assert len(checked) == 720


@pytest.mark.parametrize("seed", SEEDS)
def test_history_is_whole_however_the_gateway_restarts(tmp_path, frame_size, seed):
    world = World(tmp_path, seed, frame_size=frame_size, loss=0.1, repeat=0.1)
    checked = watch_live(world)
    for _ in range(25):
        world.run(world.chance.randrange(30 * MINUTE))
        world._held_up.clear()  # a frame from the unsynced second could be taken twice
        world.chance.choice([world.kill_gateway, world.cut_gateway_power])()
    world.finish()
    assert checked
    assert world.check_history() == []
    assert not [event for event in world.events("gap") if event.details["cause"] != "no_reading"]
    world.check_frames()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_node_that_loses_power_loses_at_most_its_last_hour(tmp_path, frame_size, seed):
    world = World(tmp_path, seed, frame_size=frame_size, loss=0.2)
    ends = {}
    for _ in range(6):
        world.connected = world.chance.random() < 0.5
        world.run(world.chance.randrange(4 * HOUR))
        ends[world.boot] = world.node_ms
        world.reboot_node()
    world.run(10 * MINUTE)
    world.finish()
    assert all(node_ms >= ends[boot] - HOUR for _, boot, node_ms in world.check_history())
    boots_stored = {boot for channel, boot, _ in world.stored() if channel == "temperature"}
    assert list(world.read().quality).count(RESTART) == len(boots_stored) - 1
    world.check_times()
    world.check_frames()


def test_what_a_replaced_board_took_with_it_is_not_called_a_restart(tmp_path, frame_size):
    world = World(tmp_path, frame_size=frame_size)
    world.signal = Weather(world.chance, wild=False)
    world.run(2 * HOUR)
    world.connected = False
    world.run(5 * HOUR)
    world.replace_board()
    world.connected = True
    world.run(HOUR)
    world.finish()
    for channel in ROOM.channels:
        assert set(world.read(channel.name).quality) & {REPLACED, RESTART, LOST} == {REPLACED}
    assert {event.details["cause"] for event in world.events("gap")} == {"replaced"}


def test_deep_sleep_changes_no_frame(tmp_path, frame_size):
    sent = []
    for deep_sleep in (False, True):
        (folder := tmp_path / str(deep_sleep)).mkdir()
        world = World(folder, frame_size=frame_size, loss=0.3, deep_sleep=deep_sleep)
        world.run(2 * HOUR)
        world.loss = 0  # a sleep between two pieces of the settings would start them again
        world.edit(period_s=20)
        world.run(HOUR)
        world.loss = 0.3
        world.run(2 * HOUR)
        sent.append(world.frames)
    assert sent[0] == sent[1]


def test_a_full_backlog_grows_coarser_and_says_so(tmp_path, frame_size):
    world = World(tmp_path, config=THERMOMETER, frame_size=frame_size, max_pages=5)
    world.signal = lambda _, ms: 20 + 3 * math.sin(ms / 4e6) + world.chance.gauss(0, 0.15)
    world.run(HOUR)
    world.connected = False
    world.run(5 * DAY)
    assert sum(name.startswith(PAGE_PREFIX) for name in world.flash.names()) == 5
    world.finish()
    assert world.check_history(coarse=True) == []
    bounds = world.read().bound
    assert bounds[-1] == 0.1 < bounds.max()


def test_a_backlog_full_of_states_loses_the_oldest_and_records_the_gap(tmp_path, frame_size):
    door = NodeConfig("room", ROOM.channels[:1])
    world = World(tmp_path, config=door, frame_size=frame_size, max_pages=5)
    world.signal = lambda *_: float(world.node_ms // 30_000 % 2)
    world.connected = False
    world.run(DAY)
    world.finish()
    assert world.check_history()
    assert LOST in world.read("door").quality


@pytest.mark.parametrize("seed", SEEDS)
def test_new_settings_reach_the_node_and_history_keeps_the_bound_of_its_time(tmp_path, frame_size, seed):
    world = World(tmp_path, seed, frame_size=frame_size, loss=0.3, deep_sleep=seed % 2)
    watch_live(world)
    for period_s, history in ((45, 0.3), (7, 0.02), (30, 0.1)):
        world.run(HOUR)
        world.edit(
            period_s=period_s, channels=(*ROOM.channels[:3], replace(ROOM.channels[3], history=history))
        )
        world.run(2 * HOUR)
        assert world.reporter.settings.period_s == period_s
    world.finish()
    assert world.check_history() == []
    assert set(world.read().bound) == {0.1, 0.3, 0.02}
    assert LOST not in world.read().quality
    world.check_frames()


@pytest.mark.parametrize(("first_s", "then_s"), [(600, 10), (10, 600)])
def test_a_loss_that_is_shorter_than_the_pause_at_a_change_of_period_is_a_gap_too(
    tmp_path, frame_size, first_s, then_s
):
    config = replace(THERMOMETER, period_s=first_s)
    world = World(tmp_path, config=config, frame_size=frame_size, signal=lambda *_: 20.0)
    world.run(20 * MINUTE + 1000)
    backup = None
    for period_s in (first_s, then_s):
        world.edit(period_s=period_s)
        while world.reporter.settings.period_s != period_s:
            world.finish()
        for _ in range(3 * (period_s == 10)):
            world.finish()
            backup = backup or world.backup()
            world.run(MINUTE)
            world.finish()
            world.sync()
    world.restore(backup)
    world.run(HOUR)
    world.finish()
    assert world.check_history()
    assert list(world.read().quality).count(LOST) == 1


def test_an_old_backup_costs_a_recorded_gap_and_the_node_needs_no_hand(tmp_path, frame_size):
    world = World(tmp_path, frame_size=frame_size)
    world.signal = Weather(world.chance, wild=False)
    world.run(2 * HOUR)
    backup, old_config = world.backup(), world.config
    world.edit(period_s=20)
    world.run(5 * HOUR)
    world.connected = False
    world.run(3 * HOUR)

    world.config = old_config
    world.restore(backup)
    assert {live.status for live in world.live.values()} == {"stale"}
    world.connected = True
    world.run(2 * HOUR)
    world.finish()

    assert {live.status for live in world.live.values()} == {"live"}
    lost = [node_ms for _, _, node_ms in world.check_history()]
    assert (
        HOUR <= min(lost) <= max(lost) < 7 * HOUR
    )  # the outage, under settings unknown to the backup, is whole
    assert {event.channel for event in world.events("gap") if event.details["cause"] == "lost"} == {
        channel.name for channel in ROOM.channels
    }
    world.check_frames()


def test_forged_replayed_and_cut_frames_change_nothing_and_are_counted(tmp_path, frame_size):
    world = World(tmp_path, frame_size=frame_size)
    world.run(HOUR)
    world.connected, old = False, list(world.frames)
    world.run(HOUR)
    fresh = world.frames[-1]
    flipped = [bytes([*fresh[:at], fresh[at] ^ 1 << at % 8, *fresh[at + 1 :]]) for at in range(len(fresh))]
    cut = [fresh[:size] for size in range(len(fresh))]
    hostile = [*old, *flipped, *cut, fresh + b"\0", *world.receipts, *map(world.chance.randbytes, range(300))]

    before, told = list(world.db.iterdump()), len(world.news)
    assert not any(world.deliver(frame) for frame in hostile)
    assert (list(world.db.iterdump()), len(world.news)) == (before, told)
    assert world.pipeline.refused.total() == len(hostile)
    assert all(world.pipeline.refused.values())
    assert world.deliver(fresh)


@pytest.mark.parametrize("killed_too", [False, True])
def test_frames_that_a_restore_has_forgotten_change_nothing_when_played_back(
    tmp_path, frame_size, killed_too
):
    world = World(tmp_path, frame_size=frame_size)
    world.signal = Weather(world.chance, wild=False)
    world.run(HOUR)
    backup, known = world.backup(), len(world.frames)
    world.run(HOUR)
    world.restore(backup)  # so the recording holds the answer to an earlier challenge too
    world.run(HOUR)
    world.restore(backup)
    if killed_too:
        world.kill_gateway()

    before, told = list(world.db.iterdump()), len(world.news)
    for frame in world.frames[known:]:
        world.deliver(frame)
    assert (list(world.db.iterdump()), len(world.news)) == (before, told)
    assert {live.status for live in world.live.values()} == {"stale"}

    world.run(HOUR)
    assert {live.status for live in world.live.values()} == {"live"}
    world.finish()
    world.check_times()


def test_frames_that_never_arrived_do_not_revive_a_dead_node_when_played_back(tmp_path, frame_size):
    world = World(tmp_path, frame_size=frame_size)
    world.run(HOUR)
    world.connected, known = False, len(world.frames)
    world.run(3 * HOUR)
    world.utc_ms += HOUR

    before, told = list(world.db.iterdump()), len(world.news)
    for frame in world.frames[known:]:
        world.deliver(frame)
    assert (list(world.db.iterdump()), len(world.news)) == (before, told)
    assert {live.status for live in world.live.values()} == {"offline"}


def test_a_node_whose_clock_stood_still_is_believed_again_at_its_next_contact(tmp_path, frame_size):
    channels = tuple(ChannelConfig(f"c{n:02}", Kind.ANALOGUE, "", 0.5, 0.1) for n in range(16))
    world = World(tmp_path, config=NodeConfig("room", channels), frame_size=frame_size)
    world.signal = Weather(world.chance, wild=False)
    world.run(HOUR)
    world.utc_ms += 20 * MINUTE
    world.signal = lambda channel, utc_ms: 500.0
    checked = watch_live(world)
    world.run(MINUTE)
    assert len(checked) == 2 * 16
    world.finish()
    assert world.check_history() == []


def test_a_pi_that_boots_in_the_past_corrects_its_stamps(tmp_path, frame_size):
    world = World(tmp_path, frame_size=frame_size)
    world.run(2 * HOUR)
    world.sync()
    world.gateway_error_ms = -90 * MINUTE
    world.cut_gateway_power()
    checked = watch_live(world)
    world.run(3 * HOUR)
    world.gateway_error_ms = 0
    world.pipeline.clock_jumped(90 * MINUTE, world.now_ms)
    world.run(HOUR)
    world.finish()
    assert checked
    assert not world.events("offline")
    assert max(abs(sample[0] - world.truth[key].utc_ms) for key, sample in world.stored().items()) <= 1
    assert (np.diff(world.read().time_ms) == 30_000).all()
