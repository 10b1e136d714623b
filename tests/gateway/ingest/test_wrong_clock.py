"""A gateway that stops again before anything has set its clock."""

import numpy as np
import pytest

from tests.world import DAY, HOUR, MINUTE, THERMOMETER, World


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
    world.gateway_error_ms = 0
    world.pipeline.clock_jumped(-error_ms, world.now_ms)
    world.run(20 * MINUTE)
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
