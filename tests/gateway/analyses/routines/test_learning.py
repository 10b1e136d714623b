from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from hushmote.analyses.routines.knowledge import wall_ms, wall_times_ms
from hushmote.analyses.routines.sources import EventSource, What
from hushmote.config.settings import Kind
from hushmote.errors import UserError
from hushmote.series.reader import Reader
from hushmote.series.recording import Points
from hushmote.store.marks import OWNER, Mark
from tests.gateway.analyses.routines.past import DAY, HOUR, Daemon, past, switched
from tests.gateway.ingest.devices.home import START_MS, Home


def events_in(home, channel, kind, values, faulty=()):
    time_ms = START_MS + 1000 * np.arange(len(values))
    home.pipeline.record(Points("node", channel, kind, "", time_ms, np.array(values, float)))
    (series,) = home.store.series.named("node", channel)
    for at in faulty:
        home.store.marks.add(Mark(series.id, int(time_ms[at]), int(time_ms[at]) + 1, "fault:glitch", OWNER))
    found_ms, _ = EventSource(series).events(Reader(home.store), START_MS + 1000, START_MS + DAY)
    return ((found_ms - START_MS) // 1000).tolist()


@pytest.mark.parametrize(
    ("channel", "kind", "values", "faulty", "events"),
    [
        ("door", Kind.BINARY, [0, 1, 1, np.nan, 1, 0], [], [1, 5]),
        ("door", Kind.BINARY, [0, 1, 0, 1], [1], [3]),
        ("door", Kind.BINARY, [0, 1, 1, 0], [1], [3]),
        ("floor", Kind.STATE, [1, 1, 3, 3], [], [2]),
        ("button_2", Kind.STATE, [1, 1, 2, 2], [2], [1, 3]),
    ],
)
def test_an_event_is_a_sound_change_or_a_press(tmp_path, channel, kind, values, faulty, events):
    assert events_in(Home(tmp_path), channel, kind, values, faulty) == events


def test_history_that_comes_in_pieces_and_out_of_order_teaches_the_same(tmp_path):
    whole, pieces = (Daemon(Home(tmp_path)) for _ in range(2))
    whole.learn(history := past(START_MS, "hall", "light"))
    for part in (slice(80, None), slice(0, 31), slice(31, 80)):
        pieces.learn(
            Points(*list(vars(each).values())[:4], each.time_ms[part], each.values[part]) for each in history
        )
    assert whole.known.routines
    assert (pieces.known.routines, pieces.known.habits) == (whole.known.routines, whole.known.habits)


@pytest.mark.parametrize("ahead_ms", [2 * HOUR, 90 * DAY, 70 * 365 * DAY])
@pytest.mark.parametrize("ended_ms", [START_MS, START_MS - 1000 * DAY])
def test_samples_from_a_wrong_clock_teach_nothing_until_their_time_has_come(tmp_path, ahead_ms, ended_ms):
    sound, misled = (Daemon(Home(tmp_path)) for _ in range(2))
    sound.learn(history := past(ended_ms, "hall", "light"))
    misled.learn([*history, switched("hall", "light", [START_MS + ahead_ms], [START_MS + ahead_ms + HOUR])])
    assert sound.known.routines
    assert (misled.known.routines, misled.known.habits) == (sound.known.routines, sound.known.habits)
    misled.site.now_ms += ahead_ms + 2 * HOUR
    misled.step(live=False)
    assert misled.known.habits != sound.known.habits


def test_a_node_that_moves_leaves_its_routines_behind(tmp_path):
    rooms = "[building]\nrooms.a = {}\nrooms.b = {}\n"
    moves = '{ node = "hall", room = "a" }, { node = "hall", room = "b", from = 2027-01-14 }'
    daemon = Daemon(home := Home(tmp_path, rooms))
    daemon.learn(past(START_MS, "hall", "light"))
    assert daemon.known.routines
    home.declare(f"{rooms}moves = [{moves}]")
    daemon.step(live=False)
    assert daemon.known.routines == []


@pytest.mark.parametrize(("zone", "alarms"), [("Europe/Rome", 1), ("UTC", 0)])
def test_habits_follow_the_clocks_into_summer_time(tmp_path, zone, alarms):
    """Two hours after the usual time by the wall, it is only one after by UTC."""
    nine = datetime(2026, 2, 2, 9, tzinfo=ZoneInfo("Europe/Rome"))
    on_ms = np.array([(nine + timedelta(day)).timestamp() * 1000 for day in range(57)])
    on_ms[-1] += 2 * HOUR
    daemon = Daemon(Home(tmp_path, f'[local]\ntime_zone = "{zone}"'))
    daemon.learn([switched("office", "light", on_ms, on_ms + 60_000)])
    late = [each for each in daemon.known.unusual if each.what == What("office", "light", "on")]
    assert [each.time_ms for each in late] == [on_ms[-1]] * alarms


@pytest.mark.parametrize("name", ["Europe/Rome", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_wall_times_in_bulk_agree_with_the_zone(name):
    zone, time_ms = ZoneInfo(name), START_MS + np.arange(0, 365 * DAY, 2 * HOUR + 1)
    assert wall_times_ms(zone, time_ms).tolist() == [wall_ms(zone, each) for each in time_ms.tolist()]


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("new york", "America/New_York"),
        ("+01:00", "Name a place"),
        ("../x", "Name a place"),
        ("Europe", "Name a place"),
        ("", "Name a place"),
    ],
)
def test_a_wrong_time_zone_is_explained(tmp_path, name, hint):
    with pytest.raises(UserError, match=f"line 2.*not a time zone.*{hint}"):
        Home(tmp_path, f'[local]\ntime_zone = "{name}"')


def test_the_time_zone_is_the_machines_by_default(tmp_path):
    zone, now = Home(tmp_path).pipeline.config.time_zone, datetime.now().astimezone()
    assert now.astimezone(zone).utcoffset() == now.utcoffset()
