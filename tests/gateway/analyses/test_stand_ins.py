"""A real node and three other makers' thermometers in one building, in virtual time."""

import json
import math
from dataclasses import replace

import pytest

from hushmote.analyses.base import take_step
from hushmote.analyses.estimates import create
from hushmote.config.parsing import load_config
from hushmote.ingest.devices.observation import Observation, Reading
from hushmote.mqtt.messages import change_message
from hushmote.site.folder import Site
from hushmote.site.keys import save_key
from hushmote.store.building import Decisions, Verdict
from hushmote.store.marks import OWNER, Mark
from tests.world import DAY, HOUR, MINUTE, THERMOMETER, World

# How much each feels of the sun and of the heating, and its own offset.
ROOMS = {"room": (2, 1, 19), "attic": (4, 0, 24), "hall": (0.5, 2, 17), "porch": (3, 0.5, 9)}
IDS = {name: f"bthome:AA:BB:CC:DD:EE:0{number}" for number, name in enumerate(ROOMS)}


def truth(name, utc_ms):
    sun, heating, offset = ROOMS[name]
    return (
        offset + sun * math.sin(utc_ms / DAY * math.tau) + heating * math.sin(utc_ms / (7 * HOUR) * math.tau)
    )


class House:
    def __init__(self, folder, settings="", days=1):
        self.site, self.silent, self.broken = Site(folder).ensure(), set(), set()
        node = replace(THERMOMETER, period_s=360)
        self.world = World(folder, config=node, signal=lambda channel, utc_ms: self._reads("room", utc_ms))
        save_key(self.site, self.world.key)
        devices = "".join(f'[devices.{name}]\nid = "{IDS[name]}"\n' for name in list(ROOMS)[1:])
        self.site.config_file.write_text(devices + settings)
        self.config = replace(load_config(self.site.config_file), nodes={"room": node})
        self.world.pipeline.configure(self.config, [self.world.key], self.world.now_ms, False)
        self.world.after_sample = self._others_speak
        self.store, self.analysis = self.world.store, create()
        self.world.run(days * DAY)

    def _reads(self, name, utc_ms):
        return math.nan if name in self.broken else truth(name, utc_ms)

    def _others_speak(self, readings):
        now_ms = self.world.now_ms
        for name in ROOMS.keys() - {"room"} - self.silent:
            said = {
                "temperature": Reading(self._reads(name, now_ms), "°C"),
                "battery": Reading(truth(name, now_ms)),
            }
            self.world.pipeline.devices.observe(Observation(IDS[name], readings=said), now_ms)

    def after(self, duration_ms):
        """What a subscriber is then told, by topic."""
        self.world.run(duration_ms)
        self.step = take_step(
            self.analysis, self.config, self.world.pipeline.state(self.world.now_ms), self.store
        )
        messages = [change_message("hushmote", value) for value in self.step.findings.values]
        assert not any(message.retain for message in messages)
        return {message.topic: json.loads(message.payload) for message in messages}


ROOM, ATTIC = "hushmote/estimate/room/temperature", "hushmote/estimate/attic/temperature"


def test_an_offline_node_gets_an_estimate_until_it_is_back(tmp_path):
    house = House(tmp_path)
    assert house.after(HOUR) == {}
    house.world.connected = False
    for _ in range(3):
        told = house.after(3 * HOUR)
        assert told.keys() == {ROOM}
        estimate, actual = told[ROOM], truth("room", house.world.now_ms)
        assert (estimate["status"], estimate["cause"], estimate["unit"]) == ("estimate", "offline", "°C")
        assert estimate["value"] == pytest.approx(actual, abs=0.3)
        assert estimate["low"] < estimate["value"] < estimate["high"] < estimate["low"] + 1
    house.world.connected = True
    assert house.after(2 * HOUR)[ROOM]["status"] == "ended"
    assert house.after(MINUTE) == {}


def test_an_estimate_never_enters_the_history(tmp_path):
    house = House(tmp_path)
    house.world.connected = False
    assert house.after(3 * HOUR)
    before = len(house.world.read()), house.store.chunks.last_id()
    house.world.pipeline.accept(house.step)
    assert (len(house.world.read()), house.store.chunks.last_id()) == before


@pytest.mark.parametrize("name", ["room", "attic"])
def test_a_sensor_that_gives_no_reading_is_stood_in_for(tmp_path, name):
    house = House(tmp_path)
    house.broken.add(name)
    estimate = house.after(HOUR)[f"hushmote/estimate/{name}/temperature"]
    assert estimate["cause"] == "faulty"
    assert estimate["low"] < truth(name, house.world.now_ms) < estimate["high"]


def test_a_marked_sensor_is_stood_in_for_and_is_no_source(tmp_path):
    house = House(tmp_path)
    series, now_ms = house.store.series.named("attic", "temperature")[0], house.world.now_ms
    house.store.marks.add(Mark(series.id, now_ms, now_ms + DAY, "fault:stuck", OWNER))
    house.world.connected = False
    told = house.after(3 * HOUR)
    assert told[ATTIC]["cause"] == "faulty"
    assert sorted(told[ROOM]["sources"]) == ["hall", "porch"]


def test_a_source_that_dies_or_is_blocked_is_dropped(tmp_path):
    house = House(tmp_path)
    house.world.connected = False
    assert sorted(house.after(2 * HOUR)[ROOM]["sources"]) == ["attic", "hall", "porch"]
    house.silent.add("attic")
    told = house.after(4 * HOUR)
    assert told.keys() == {ROOM, ATTIC}  # but nothing for the attic's battery
    assert sorted(told[ROOM]["sources"]) == ["hall", "porch"]
    house.store.table(Decisions).set("room", "hall", Verdict.BLOCKED)
    assert house.after(MINUTE)[ROOM]["sources"] == ["porch"]


def test_a_strangers_private_sensor_never_stands_in(tmp_path):
    near = "".join(f"[profiles.devices.{name}]\nposition = [{at}, 0]\n" for at, name in enumerate(ROOMS))
    house = House(tmp_path, near + 'owner = "neighbour"\n')
    house.world.connected = False
    assert sorted(house.after(2 * HOUR)[ROOM]["sources"]) == ["attic", "hall"]


@pytest.mark.parametrize(("settings", "days"), [('[models]\nindependent = ["room"]\n', 1), ("", 0.25)])
def test_an_independent_or_new_sensor_gets_no_estimate(tmp_path, settings, days):
    house = House(tmp_path, settings, days)
    house.world.connected = False
    assert house.after(2 * HOUR) == {}


def test_a_sensor_that_went_back_to_its_first_unit_is_estimated_in_that(tmp_path):
    house = House(tmp_path)
    in_fahrenheit = Observation(IDS["attic"], readings={"temperature": Reading(75.0, "°F")})
    house.world.pipeline.devices.observe(in_fahrenheit, house.world.now_ms + 1000)
    house.after(2 * HOUR)
    house.broken.add("attic")
    estimate = house.after(HOUR)[ATTIC]
    assert estimate["unit"] == "°C"
    assert estimate["value"] == pytest.approx(truth("attic", house.world.now_ms), abs=1)
