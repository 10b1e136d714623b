"""The low-battery event."""

import json
import math
from random import Random

import pytest

from hushmote.config.parsing import load_config
from hushmote.site.folder import Site
from hushmote.site.keys import save_key
from tests.world import HOUR, World


def node_with(folder, channel):
    (folder / "site.toml").write_text(f"[nodes.room]\nchannels.{channel}")
    return load_config(folder / "site.toml").nodes["room"]


@pytest.mark.parametrize(
    ("channel", "low"),
    [
        ("battery = {}", 3.2),
        ('battery = { unit = "mV", live = 100 }', 3200),
        ('battery = { unit = "%", live = 5 }', 10),
        ("battery = { low = false }", None),
        ('battery = { kind = "binary" }', None),
        ("cell = { live = 0.2, low = 11 }", 11),
        ("voltage = {}", None),
    ],
)
def test_only_a_battery_has_a_threshold_by_default(tmp_path, channel, low):
    assert node_with(tmp_path, channel).channels[0].low == low


def test_a_low_battery_is_announced_once_for_each_episode(tmp_path, hushmote):
    chance, cell = Random(1), {"volts": 3.6}
    config = node_with(tmp_path, "battery = {}")
    world = World(tmp_path, config=config, signal=lambda *_: cell["volts"] + chance.gauss(0, 0.02))
    save_key(Site(tmp_path), world.key)

    def after(*levels):
        for cell["volts"] in levels:
            world.run(2 * HOUR)
            world.kill_gateway()
        low = json.loads(hushmote("nodes", "--json", "--site", tmp_path))["nodes"][0]["low"]
        assert bool(low) == hushmote("nodes", "--site", tmp_path).endswith(" low\n")
        return len(world.events("battery_low")), len(world.events("battery_ok")), low

    assert after(3.6, 3.3, math.nan) == (0, 0, [])
    assert after(3.15, 3.28, 3.1, math.nan, 3.28, 3.05) == (1, 0, ["battery"])
    assert after(4.1) == (1, 1, [])
    assert after(3.1) == (2, 1, ["battery"])


def test_the_threshold_applies_to_the_calibrated_value(tmp_path):
    config = node_with(tmp_path, "battery = { calibration = [{ offset = -0.3 }] }")
    world = World(tmp_path, config=config, signal=lambda *_: 3.4)
    world.run(HOUR)
    (event,) = world.events("battery_low")
    assert event.details["value"] == pytest.approx(3.1, abs=0.03)
