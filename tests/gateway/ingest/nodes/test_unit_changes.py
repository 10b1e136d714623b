"""No value is ever given under a unit that it does not have."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from hushmote.config.calibration import Correction
from hushmote.config.parsing import load_config
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig, SiteConfig
from hushmote.ingest.summary import summarise
from hushmote.series.reader import Reader
from hushmote.site.keys import new_key
from tests.world import HOUR, MINUTE, THERMOMETER, Weather, World

(CELSIUS,) = THERMOMETER.channels
FAHRENHEIT = replace(CELSIUS, unit="°F", live=0.9, history=0.18)


def steady(channel, utc_ms):
    return 20.0


def history(world):
    """Each series' unit, with its distinct values."""
    reader = Reader(world.store)
    found = ((each.unit, reader.read(each.id).value) for each in world.store.series.all())
    return [(unit, sorted(set(values[~np.isnan(values)].round(1).tolist()))) for unit, values in found]


def settings(world):
    return summarise(world.store, SiteConfig({"room": world.config}), [world.key], world.now_ms)[0].settings


@pytest.mark.parametrize("is_released_key", [False, True])
def test_samples_from_before_a_change_keep_their_unit_and_later_ones_are_converted(tmp_path, is_released_key):
    world = World(tmp_path, config=THERMOMETER, signal=steady)
    world.run(3 * HOUR)
    if is_released_key:
        world.key = replace(world.key, units=(), wiring="")
        world.db.execute("DELETE FROM revision_units")
        world.db.execute("DELETE FROM spares WHERE source = 'revision_units'")
    world.connected = False
    world.run(2 * HOUR)
    world.config, edited_ms = replace(world.config, channels=(FAHRENHEIT,)), world.now_ms
    world.start_gateway()
    assert settings(world) == "pending"
    world.connected = True
    world.run(4 * HOUR)
    world.finish()
    assert history(world) == [("°C", [20]), ("°F", [68])]
    assert Reader(world.store).read(1).time_ms[-1] > edited_ms - MINUTE
    assert len(world.stored()) == len(world.truth)
    assert world.live["temperature"][2:6] == (68, "live", 0.9, "°F")
    assert {(it.value, it.unit) for it in world.news if getattr(it, "value", None)} == {
        (20, "°C"),
        (68, "°F"),
    }
    assert settings(world) == "current"

    world.edit(channels=(CELSIUS,))
    world.run(4 * HOUR)
    assert history(world) == [("°C", [20]), ("°F", [68])]
    assert world.store.series.named("room", "temperature")[-1].unit == "°C"


@pytest.mark.parametrize(("unit", "factor", "offset"), [("°F", 1.8, 32), ("K", 1, 273.15)])
def test_both_bounds_hold_in_the_declared_unit(tmp_path, unit, factor, offset):
    world = World(tmp_path, config=THERMOMETER, signal=Weather(Random(1), wild=False))
    channel = replace(CELSIUS, unit=unit, live=0.4, history=0.1, calibration=(Correction(offset=-1),))
    world.edit(channels=(channel,))
    world.run(HOUR)

    def check(readings):
        live = world.live["temperature"]
        if readings and live.status == "live":
            assert abs(readings["temperature"] * factor + offset - 1 - live.value) <= live.bound <= 0.4

    world.after_sample = check
    world.run(12 * HOUR)
    world.finish()
    for key, (_, value, bound, _) in world.stored().items():
        if key[2] > HOUR:
            assert not abs(world.truth[key].value * factor + offset - 1 - value) > bound + 1e-9
            assert bound <= 0.1


def test_a_unit_that_cannot_be_converted_waits_for_flashing(tmp_path):
    volts = ChannelConfig("depth", Kind.ANALOGUE, "V", 0.5, 0.1)
    world = World(tmp_path, config=NodeConfig("room", (volts,)), signal=steady)
    world.edit(channels=(replace(volts, unit="cm"),))
    world.run(3 * HOUR)
    assert (history(world), world.live["depth"].unit) == ([("V", [20])], "V")
    assert settings(world) == "needs flashing"


@pytest.mark.parametrize(("scale", "units"), [(1, ["", "cm"]), (100, [""])])
def test_a_unit_that_was_left_out_can_be_named_unless_the_wiring_changes_too(tmp_path, scale, units):
    def node(unit, scale):
        (tmp_path / "site.toml").write_text(
            f'[nodes.room]\nchannels.depth = {{ live = 1, unit = "{unit}" }}\n'
            f'sensors.depth = {{ driver = "adc", pin = 1, quantity = "depth", scale = {scale} }}'
        )
        return load_config(tmp_path / "site.toml").nodes["room"]

    world = World(tmp_path, config=node("", 1), signal=steady)
    world.run(2 * HOUR)
    world.config = node("cm", scale)
    world.edit()
    world.run(3 * HOUR)
    assert history(world) == [(unit, [20]) for unit in units]


def test_a_restored_store_still_knows_what_the_board_reads_in(tmp_path):
    world = World(tmp_path, config=THERMOMETER, signal=steady)
    backup = world.backup()
    world.edit(channels=(FAHRENHEIT,))
    world.run(2 * HOUR)
    world.restore(backup)
    world.run(4 * HOUR)
    assert history(world)[-1] == ("°F", [68])
    assert all(values == [{"°C": 20, "°F": 68}[unit]] for unit, values in history(world))


def test_a_key_holds_the_units_of_the_drivers():
    node = NodeConfig("room", (FAHRENHEIT,))
    assert (new_key(node, 250, []).units, new_key(node, 250, [], units=["°C"]).units) == (("°F",), ("°C",))
