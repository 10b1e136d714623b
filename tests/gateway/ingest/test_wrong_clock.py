"""A gateway that stops while its clock is wrong, or before the correction has reached the disk."""

import numpy as np
import pytest

from tests.world import DAY, HOUR, MINUTE, START_MS, THERMOMETER, World


@pytest.mark.parametrize("error_ms", [-30 * MINUTE, DAY])
@pytest.mark.parametrize("restart", [World.kill_gateway, World.cut_gateway_power])
def test_stamps_are_corrected_though_the_gateway_restarts_before_its_clock_is_set(
    tmp_path, restart, error_ms
):
    world = World(tmp_path, config=THERMOMETER)
    world.rate = 1.03
    world.run(20 * MINUTE)
    world.pipeline.clock_is_right()
    world.sync()
    world.gateway_error_ms = error_ms
    world.cut_gateway_power()
    world.run(HOUR)
    world.reboot_node()
    world.run(30 * MINUTE)
    world.sync()
    restart(world)
    assert "live" not in {live.status for live in world.live.values()}
    world.run(20 * MINUTE)
    world.set_clock(0)
    world.run(20 * MINUTE)
    world.finish()
    world.check_times()


@pytest.mark.parametrize("error_ms", [3650 * DAY, -3650 * DAY, 3000])
@pytest.mark.parametrize("is_set_back", [True, False])
def test_a_jump_is_taken_back_though_the_gateway_stops_before_that_is_stored(tmp_path, error_ms, is_set_back):
    world = World(tmp_path)
    world.run(20 * MINUTE)
    world.pipeline.clock_is_right()
    world.set_clock(error_ms)
    world.reboot_node()
    world.run(10 * MINUTE)
    world.sync()
    if is_set_back:
        world.set_clock(0)
    world.gateway_error_ms = 0
    world.cut_gateway_power()
    world.run(20 * MINUTE)
    world.finish()
    world.check_times()


def test_a_clock_that_is_set_by_hand_after_months_of_drift_stays_believed(tmp_path):
    world = World(tmp_path, config=THERMOMETER)
    world.run(20 * MINUTE)
    world.pipeline.clock_is_right()
    world.utc_ms, world.gateway_error_ms = world.utc_ms + 100 * DAY, -5 * MINUTE
    world.reboot_node()
    world.run(10 * MINUTE)
    world.set_clock(0)
    world.sync()
    world.kill_gateway()
    world.finish()
    world.check_times()


@pytest.mark.parametrize("seed", range(6))
def test_times_hold_in_any_order_of_jumps_power_cuts_and_reboots(tmp_path, seed):
    world = World(tmp_path, seed, THERMOMETER)
    world.check_state = lambda: None  # the store takes no contact from a clock that has gone back
    world.run(10 * MINUTE)
    world.pipeline.clock_is_right()
    for _ in range(6):
        for _ in range(2):
            world.set_clock(world.chance.choice((-1, 1)) * world.chance.choice((HOUR, 3650 * DAY)))
            for step in world.chance.sample(
                [world.reboot_node, world.sync, lambda: world.run(MINUTE)] * 2, 4
            ):
                step()
        if world.chance.random() < 0.5:
            world.set_clock(0)
        world.gateway_error_ms = 0
        world.chance.choice((world.cut_gateway_power, world.kill_gateway))()
        world.run(5 * MINUTE)
        world.pipeline.clock_is_right()
    world.finish()
    world.check_times()


def test_a_clock_that_was_never_known_right_is_no_measure_for_a_later_one(tmp_path):
    world = World(tmp_path, config=THERMOMETER)
    world.run(20 * MINUTE)
    world.gateway_error_ms = DAY  # set by hand, with the gateway stopped
    world.kill_gateway()
    world.run(20 * MINUTE)
    world.finish()
    before = world.read().time_ms
    world.kill_gateway()
    assert np.array_equal(world.read().time_ms, before)


@pytest.mark.parametrize("is_set_meanwhile", [False, True])
def test_a_run_that_hears_no_old_boot_goes_by_the_error_that_the_last_one_found(tmp_path, is_set_meanwhile):
    world = World(tmp_path, config=THERMOMETER)
    world.run(20 * MINUTE)
    world.pipeline.clock_is_right()
    world.sync()
    world.gateway_error_ms = -30 * MINUTE
    world.cut_gateway_power()
    world.run(HOUR)
    world.store.commit()
    world.gateway_error_ms *= not is_set_meanwhile
    world.kill_gateway()
    world.reboot_node()
    world.run(20 * MINUTE)
    world.store.commit()
    world.kill_gateway()
    world.run(20 * MINUTE)
    if not is_set_meanwhile:
        world.set_clock(0)
    world.run(20 * MINUTE)
    world.finish()
    world.check_times()


@pytest.mark.parametrize("was_right", [False, True])
@pytest.mark.parametrize("error_ms", [-30 * DAY, -20 * MINUTE, 20 * MINUTE, 30 * DAY])
def test_what_is_called_live_is_within_its_bound_through_a_restart_and_the_setting_of_the_clock(
    tmp_path, was_right, error_ms
):
    def statuses_for(minutes):
        found = set()
        for _ in range(minutes):
            found.add((live := world.live["temperature"]).status)
            assert live.status != "live" or abs(live.value - world.signal(None, world.utc_ms)) <= 0.55
            world.run(MINUTE)
        return found

    world = World(tmp_path, config=THERMOMETER, signal=lambda _, ms: 20 + (ms - START_MS) / (10 * MINUTE))
    world.run(20 * MINUTE)
    if was_right:
        world.pipeline.clock_is_right()
    world.sync()
    world.gateway_error_ms = error_ms
    world.cut_gateway_power()
    assert "live" in statuses_for(100)
    world.store.commit()
    world.kill_gateway()
    statuses_for(2)
    world.set_clock(0)
    assert "live" in statuses_for(70)
    world.finish()
    if was_right:
        world.check_times()
