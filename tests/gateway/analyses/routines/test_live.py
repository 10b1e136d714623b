from dataclasses import replace
from datetime import UTC
from threading import Event

import pytest

from hushmote.analyses.routines import analysis
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig
from hushmote.config.thresholds import Threshold, Thresholds
from hushmote.ingest.devices.devices import BEAT_MS
from hushmote.ingest.devices.observation import Reading
from hushmote.store.marks import OWNER, Mark
from hushmote.times import parse_iso
from tests.end_to_end.rig import until
from tests.gateway.analyses.routines.past import DAY, HOUR, MINUTE, Daemon, past, switched
from tests.gateway.ingest.devices.home import SHED, START_MS, Home
from tests.world import World

UTC_SITE = '[local]\ntime_zone = "UTC"\n'


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path, UTC_SITE + SHED)
    home.daemon = Daemon(home)
    home.daemon.learn(past(START_MS, "shed", "light"))
    return home


def switch(home, *states, pause_s=5):
    for state in states:
        home.hear(light=Reading(state, kind=Kind.BINARY))
        home.wait(BEAT_MS / 1000)
        home.daemon.step()
        home.wait(pause_s)


def test_a_device_sets_off_an_expectation_at_once_and_only_once(home):
    home.wait(2 * 3600)
    switch(home, 1)
    off_ms = home.now_ms
    switch(home, 0, pause_s=0)
    (expected,) = home.daemon.expected
    assert (expected["node"], expected["after"]["node"], expected["after"]["state"]) == (
        "lift",
        "shed",
        "off",
    )
    assert 45_000 < parse_iso(expected["from"]) - off_ms < 70_000
    assert 90_000 < parse_iso(expected["to"]) - off_ms < 125_000
    assert expected["probability"] > 0.9

    home.daemon.restart()
    switch(home, 0, 0, pause_s=40)  # by when it has gone into a chunk
    assert len(home.daemon.expected) == 1
    assert home.daemon.alarms() == []


def test_an_event_just_before_its_chunk_is_sealed_is_not_told_again(home):
    home.wait(2 * 3600)
    switch(home, 1, pause_s=58)
    switch(home, 0, 0, 0, pause_s=1)
    assert len(home.daemon.expected) == 1
    switch(home, 1, 0, pause_s=61)
    assert len(home.daemon.expected) == 2


def test_a_flickering_switch_sets_off_one_expectation(home):
    home.wait(2 * 3600)
    switch(home, 1, 0, 1, 0, 1, 0)
    assert len(home.daemon.expected) == 1


def test_a_visit_at_an_odd_hour_is_announced_once_and_learning_does_not_repeat_it(home):
    home.wait(15 * 3600)
    switch(home, 1, 0, 1, 0, pause_s=61)
    home.daemon.step(live=False)
    (alarm,) = home.daemon.alarms()
    assert (alarm.time_ms, alarm.details["state"]) == (START_MS + 15 * HOUR, "on")
    assert 0 < alarm.details["probability"] < 0.01
    assert "Friday 23:00" in alarm.message
    assert home.daemon.alarms(announced=False) == []
    assert [each.time_ms for each in home.daemon.known.unusual][:1] == [alarm.time_ms]


def test_an_import_of_this_very_moment_is_stored_but_not_told(home):
    home.wait(15 * 3600)
    home.pipeline.record(switched("shed", "light", [home.now_ms - 900], [home.now_ms - 100]))
    home.daemon.step()
    home.wait(3)
    home.daemon.step()
    assert (home.daemon.expected, home.daemon.alarms()) == ([], [])
    assert len(home.daemon.alarms(announced=False)) == 1


def test_what_is_marked_as_a_fault_is_no_event(home):
    home.wait(15 * 3600)
    (series,) = home.store.series.named("shed", "light")
    home.store.marks.add(Mark(series.id, home.now_ms, home.now_ms + 1000, "fault:glitch", OWNER))
    switch(home, 1, 0)
    assert (home.daemon.expected, home.daemon.alarms()) == ([], [])


def test_a_later_mark_takes_back_what_was_learnt(home):
    (series,) = home.store.series.named("shed", "light")
    assert home.daemon.known.routines
    home.store.marks.add(Mark(series.id, START_MS - 30 * DAY, START_MS, "fault:loose", OWNER))
    home.daemon.step(live=False)
    assert home.daemon.known.routines == []


def test_events_go_on_being_told_after_the_clock_is_set_back(home):
    home.wait(3 * 3600)
    switch(home, 1, 0)
    home.jump(-HOUR)
    home.daemon.step()
    home.pipeline.clock_is_right()
    home.wait(120)
    switch(home, 1, 0)
    assert len(home.daemon.expected) == 2


def test_a_device_crosses_a_threshold_once_within_its_hysteresis(tmp_path):
    threshold = '[thresholds.lit]\nchannel = "lux"\nabove = 200\nhysteresis = 100\n'
    home = Home(tmp_path, UTC_SITE + SHED + threshold)
    (daemon := Daemon(home)).learn(past(START_MS, "shed", "lux", levels=(400, 5), unit="lx"))
    told = []
    for lux in (400, 150, 150, 150, 210, 150, 90, 150, 90):
        home.wait(2400)
        home.hear(lux=Reading(lux, "lx"))
        home.wait(1)
        daemon.step()
        told.append(len(daemon.expected))
    assert told == [0, 0, 0, 0, 0, 0, 1, 1, 1]
    assert daemon.expected[0]["after"].items() >= {"state": "below", "threshold": "lit"}.items()


class Room:
    """A real node, whose one channel reads `value`."""

    def __init__(self, folder, channel, value, thresholds=(), **more):
        self.value = value
        self.world = World(folder, config=NodeConfig("room", (channel,), 5), signal=lambda *_: self.value)
        config = replace(
            self.world.pipeline.config, declared_time_zone=UTC, thresholds=Thresholds(thresholds)
        )
        self.daemon = Daemon(self.world, config)
        self.daemon.learn(past(START_MS, "room", channel.name, **more))
        self.world.after_sample = lambda _: self.daemon.step()

    def reads(self, value, duration_ms=MINUTE):
        self.value = value
        self.world.run(duration_ms)


def test_a_state_that_changed_while_the_gateway_was_away_is_no_event(home):
    home.wait(2 * 3600)
    switch(home, 1)
    home.restart(away_s=600, in_doubt=True)
    home.daemon.restart()
    home.wait(1)
    switch(home, 0)
    assert home.daemon.expected == []
    switch(home, 1, 0)
    assert len(home.daemon.expected) == 1


DOOR = ChannelConfig("door", Kind.BINARY)


def test_a_node_sets_off_an_expectation_but_not_by_booting_nor_with_late_history(tmp_path):
    room = Room(tmp_path, DOOR, 0)
    for value in (0, 1, 0, 1):
        room.reads(value)
    assert len(room.daemon.expected) == 1

    room.world.reboot_node()
    room.reads(0)  # it shut while the node was off
    room.world.reboot_node()
    room.reads(0)
    room.world.connected = False
    room.reads(1)
    room.reads(0, 2 * MINUTE)
    room.world.finish()
    room.daemon.step()
    assert room.world.read("door").value[-2:].tolist() == [1, 0]
    assert len(room.daemon.expected) == 1

    room.reads(1)
    room.reads(0)
    assert len(room.daemon.expected) == 2


@pytest.mark.parametrize("duration_s", [0, 20])
def test_a_node_crosses_a_threshold_by_its_live_value_and_not_again_by_its_history(tmp_path, duration_s):
    dark = Threshold("dark", "", "light", 100, above=False, duration_s=duration_s)
    room = Room(
        tmp_path,
        ChannelConfig("light", Kind.ANALOGUE, "lx", 50, 0, 0),
        400,
        (dark,),
        levels=(400, 5),
        unit="lx",
    )
    # In the file, too, it must be seen to stay dark.
    room.daemon.learn(past(START_MS + duration_s * 1000, "room", "light", levels=(400, 5), unit="lx")[:1])
    room.reads(400)
    room.reads(5, 1000 * duration_s)
    assert room.daemon.expected == []
    room.reads(5, 1000)
    assert len(room.daemon.expected) == 1
    room.world.finish()
    room.reads(5, 2 * MINUTE)
    assert len(room.daemon.expected) == 1


def test_learning_in_the_daemon_does_not_hold_up_an_event(tmp_path, monkeypatch):
    room, began, may_end, learn = Room(tmp_path, DOOR, 0), Event(), Event(), analysis.learn

    def slowly(*arguments):
        began.set()
        may_end.wait(60)
        return learn(*arguments)

    monkeypatch.setattr(analysis, "learn", slowly)
    cursor = room.daemon.known.cursor
    for value in (0, 1):
        room.reads(value)
    assert began.wait(60)
    room.reads(0)
    assert (len(room.daemon.expected), room.daemon.known.cursor) == (1, cursor)
    may_end.set()
    until(lambda: room.daemon.step() or room.daemon.known.cursor > cursor)
