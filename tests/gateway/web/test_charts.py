import json
import math

import numpy as np
import pytest

from hushmote.analyses.base import take_step
from hushmote.analyses.rollups import RollingUp
from hushmote.config.parsing import load_config
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig, SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.ingest.summary import share_saved
from hushmote.series.bins import hourly, merged, one_each
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.series.samples import Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.site.folder import Site
from hushmote.state.present import LiveValue, Origin, Presence, Source, State
from hushmote.store.events import Event
from hushmote.store.marks import OWNER, Mark, faults_among
from hushmote.store.recent_activity import RecentActivity
from hushmote.store.rollups import Rollups
from hushmote.store.store import Store
from hushmote.times import DAY_MS, HOUR_MS, iso
from hushmote.web.backend import Unstored
from hushmote.web.dashboard import battery
from hushmote.web.dashboard.chart import COLUMNS, chart
from hushmote.web.dashboard.floor_plan import laid_out
from hushmote.web.dashboard.rendering import View
from hushmote.web.dashboard.saving import frames_a_day
from hushmote.web.dashboard.window import SPANS_MS, Window
from hushmote_tools.simulator.node_replay import Conditions, replay_node
from hushmote_tools.simulator.trace import Life

NOW_MS = 20_000 * DAY_MS + 5 * HOUR_MS
NOTHING = SiteConfig({})


@pytest.fixture
def store():
    with Store.in_memory() as store:
        yield store


def roll_up(store, analysis=None):
    Pipeline(store).accept(take_step(analysis or RollingUp(), NOTHING, State(NOW_MS), store))


def record(store, time_ms, values, kind=Kind.ANALOGUE):
    record_points(store, Points("attic", "t", kind, "", np.array(time_ms), np.array(values, float)))
    return store.series.named("attic", "t")[0]


def replay(store, days=6, period_s=600, loss=0.0, live=0.5):
    time_ms = np.arange(NOW_MS - days * DAY_MS, NOW_MS, period_s * 1000)
    values = (20 + np.random.default_rng(1).normal(0, 0.15, len(time_ms)).cumsum()).round(2)
    node = NodeConfig("attic", (ChannelConfig("t", Kind.ANALOGUE, "", live, live / 5, 2),), period_s, 86_400)
    life = Life(int(time_ms[0]), int(time_ms[-1]), time_ms, values[:, None], {}, 0)
    outcome, stored = replay_node(node, [life], Conditions(loss=loss), None)
    store.merge(stored)
    return node, time_ms, values, outcome


def drawn(store, span):
    facts = chart(View(NOTHING, store, State(NOW_MS), Unstored()), 1, Window(SPANS_MS[span]))
    return facts, np.array(facts["history"], float)


def exported(store, series, *span_ms):
    return Samples.merged(list(pages_with_gaps(Reader(store), series, *span_ms)))


def assert_rollups_match_the_history(store):
    series, start_ms = store.series.get(1), NOW_MS - 400 * DAY_MS
    wanted = merged(one_each(exported(store, series)), HOUR_MS)
    found = hourly(store, Reader(store), series, start_ms, NOW_MS + 50 * DAY_MS, NOW_MS + 99 * DAY_MS)
    for name in wanted.dtype.names:
        np.testing.assert_allclose(found[name], wanted[name], rtol=0 if name == "time_ms" else 1e-6)


def test_rollups_do_not_depend_on_the_order_in_which_history_arrives(store):
    chance = np.random.default_rng(2)
    time_ms = np.sort(NOW_MS - chance.choice(20 * DAY_MS, 3000, replace=False))
    values = np.where(chance.random(3000) < 0.1, np.nan, chance.normal(size=3000))
    for part in chance.permutation(np.arange(3000).reshape(30, 100)):
        record(store, time_ms[part], values[part])
        roll_up(store)
    assert len(store.table(Rollups).days(1, 0, 99_999)) == 21
    assert_rollups_match_the_history(store)


def test_rollups_follow_a_silence_that_a_later_file_opens_or_fills(store):
    for first_day in (20, 10, 15):
        time_ms = NOW_MS - first_day * DAY_MS + np.arange(5 * 24) * HOUR_MS + 19 * HOUR_MS
        record(store, time_ms, np.ones(len(time_ms)))
        roll_up(store)
        assert_rollups_match_the_history(store)


def test_a_new_calibration_shows_at_once_and_is_then_rolled_up(store):
    replay(store)
    roll_up(store)
    before = store.table(Rollups).days(1, 0, 99_999)
    store.calibrations.set(("attic", "t", ""), [(0, 5.0, 2.0)])
    assert_rollups_match_the_history(store)
    roll_up(store)
    assert store.table(Rollups).days(1, 0, 99_999) != before
    assert_rollups_match_the_history(store)


def test_rollups_move_with_a_jump_of_the_clock(store):
    replay(store)
    roll_up(store, analysis := RollingUp())
    store.contacts.shift(store.chunks.spans(1)[0].boot, 0, 30 * DAY_MS)
    store.events.add(Event("clock_jump", NOW_MS, "", details={"by_s": 30 * 86_400.0}))
    roll_up(store, analysis)
    assert_rollups_match_the_history(store)


@pytest.mark.parametrize("span", ["hour", "day", "week", "month", "year"])
def test_the_band_holds_every_reading(store, span):
    _, time_ms, values, _ = replay(store, days=25)
    roll_up(store)
    facts, (times, _, low, high) = drawn(store, span)
    shown = time_ms >= facts["range"][0] * 1000
    column = np.searchsorted(times, time_ms[shown] / 1000, "right") - 1
    assert 0 < len(times) <= COLUMNS + 1
    assert (low[column] - 1e-4 <= values[shown]).all()
    assert (values[shown] <= high[column] + 1e-4).all()


@pytest.mark.parametrize("span", ["week", "month", "year"])
@pytest.mark.parametrize("as_empty_cells", [False, True])
def test_no_line_is_drawn_across_a_gap(store, span, as_empty_cells):
    time_ms = np.arange(NOW_MS - 30 * DAY_MS, NOW_MS, 600_000)
    gap = (time_ms > NOW_MS - 5 * DAY_MS) & (time_ms < NOW_MS - DAY_MS)
    record(store, *((time_ms, np.where(gap, np.nan, 1)) if as_empty_cells else (time_ms[~gap], ~gap[~gap])))
    roll_up(store)
    times, line = drawn(store, span)[1][:2]
    joined = ~np.isnan(line[:-1] + line[1:])
    assert joined.sum() > 30
    assert np.diff(times)[joined].max() < 86_400


def test_a_state_is_held_from_before_the_range_and_up_to_a_gap(store):
    record(store, NOW_MS - np.array([200, 100, 3, 2, 1]) * HOUR_MS, [0, 1, np.nan, 0, 1], Kind.BINARY)
    times, line = drawn(store, "day")[1][:2]
    assert ((NOW_MS / 1000 - times) / 3600).round().tolist() == [24, 3, 3, 3, 2, 2, 1, 1]
    np.testing.assert_equal(line, [1, 1, np.nan, np.nan, np.nan, 0, 0, 1])


def test_the_faults_shown_are_those_that_the_reader_gives(store):
    record(store, range(200), np.ones(200))
    chance = np.random.default_rng(3)
    for _ in range(40):
        start, quality = int(chance.integers(180)), chance.choice(["good", "fault:a", "fault:b"])
        store.marks.add(
            Mark(1, start, start + int(chance.integers(1, 20)), quality, chance.choice([OWNER, "m"]))
        )
        shown = np.full(200, "good", object)
        for mark in faults_among(store.marks.within(1, 0, 200)):
            shown[mark.start_ms : mark.end_ms] = mark.quality
        assert shown.tolist() == Reader(store).read(1).quality.tolist()


def test_loss_is_the_share_of_frames_without_a_receipt(store):
    *_, outcome = replay(store, days=30, loss=0.2)
    traffic = store.table(RecentActivity).traffic([1], 0, NOW_MS + DAY_MS)
    assert traffic.sent == pytest.approx(outcome.frames, abs=6)
    assert 1 - traffic.answered / traffic.sent == pytest.approx(1 - 0.8**2, abs=0.05)


def test_the_model_of_wider_bounds_is_near_a_real_replay(store):
    node, *_ = replay(store, days=3, period_s=60)
    with Store.in_memory() as other:
        *_, wider = replay(other, days=3, period_s=60, live=1.0)
    assert frames_a_day(store, node, [1], NOW_MS)[2] == pytest.approx(wider.frames / 3, rel=0.35)


@pytest.mark.parametrize(
    ("settings", "average_ua"),
    [
        ('board = "esp32c3"', 230 + 5 + 8 + 4.4),
        ('board = "esp32"\nperiod_s = 100', 10 + 5 + 450 + 4.4),
        ('board = { kind = "esp32", wake_mc = 20, board_ua = 30 }\nperiod_s = 100', 10 + 30 + 200 + 4.4),
        ('board = { kind = "esp32", sleep = "light" }\nperiod_s = 100\nradio = "wifi"', 800 + 5 + 6 + 100),
        ('board = { kind = "esp32", sleep = "none" }', 50_000 + 15 + 4.4),
        (
            'board = "esp32c3"\nperiod_s = 300\n'
            'sensors.air = { driver = "scd4x", model = "scd41", sda = 4, scl = 5 }',
            5 + 5 + 150 + 4.4 + 450,
        ),
        (
            'board = "esp32s3"\nsensors.air = { driver = "sht4x", sda = 4, scl = 5 }',
            14.5 + 45 + 4.4 + 0.168533,
        ),
        ('board = "mica"', None),
        ("", None),
    ],
)
def test_battery_life_is_modelled_only_for_known_hardware(tmp_path, settings, average_ua):
    Site(tmp_path).config_file.write_text(f"[nodes.a]\nchannels.temperature = {{}}\n{settings}\n")
    modelled_ua = battery.modelled_ua(load_config(Site(tmp_path).config_file).nodes["a"], 86.4)
    assert modelled_ua == (average_ua and pytest.approx(average_ua))


def test_a_node_whose_ulp_has_failed_is_modelled_with_its_cpu_sampling(tmp_path):
    node = 'board = "esp32s3"\nsensors.air = { driver = "sht4x", sda = 4, scl = 5 }'
    Site(tmp_path).config_file.write_text(f"[nodes.a]\nchannels.temperature = {{}}\n{node}\n")
    node = load_config(Site(tmp_path).config_file).nodes["a"]
    assert 20 < battery.modelled_ua(node, 43, has_ulp_failed=True) / battery.modelled_ua(node, 43) < 30


@pytest.mark.parametrize(("status", "is_drawn"), [("live", True), ("offline", False)])
def test_a_forecast_goes_when_its_node_does(store, status, is_drawn):
    record(store, [NOW_MS - 1000], [1])
    values = {"t": LiveValue("attic", "t", 1.0, status, 0.5, "", NOW_MS)}
    state = State(NOW_MS, {"attic": Source("attic", Origin.NODE, Presence.ONLINE, NOW_MS, values)})
    fields = json.dumps({"time": iso(NOW_MS), "step_s": 300, "value": [1], "low": [0], "high": [2]})
    view = View(NOTHING, store, state, Unstored({("forecast", "attic", "t"): fields}))
    assert bool(chart(view, 1, Window(DAY_MS))["forecast"]) == is_drawn


def test_the_trend_of_a_battery_starts_at_its_last_change(store):
    channel, days = ChannelConfig("t", live=0.05, history=0.01, low=3.3), np.arange(-50, 0, 0.02)
    series = record(store, NOW_MS + (days * DAY_MS).astype(int), np.where(days < -20, 3.2, 3.8 - 0.01 * days))
    roll_up(store)
    assert battery.trend(store, series, channel, NOW_MS).days_left == pytest.approx(50, abs=1)
    assert battery.trend(store, series, channel, NOW_MS + 100 * DAY_MS) is None


def test_a_state_from_long_ago_is_not_drawn_up_to_now(store):
    record(store, NOW_MS - np.array([6000, 5999]) * DAY_MS, [0, 1], Kind.BINARY)
    heard = State(NOW_MS, {"attic": Source("attic", Origin.DEVICE, Presence.ONLINE, NOW_MS)})
    assert chart(View(NOTHING, store, heard, Unstored()), 1, Window(DAY_MS))["history"] == [[]] * 4


def test_an_overruled_fault_stays_overruled_until_it_is_over(store):
    record(store, np.arange(600) * 60_000, np.ones(600))

    def model_finds(*minutes):
        marks = [Mark(1, start * 60_000, end * 60_000, "fault:stuck", "faults") for start, end in minutes]
        store.marks.revise(1, 0, 600 * 60_000, "faults", marks)
        return np.flatnonzero(Reader(store).read(1).quality != "good").tolist()

    assert model_finds((10, 20)) == list(range(10, 20))
    store.marks.add(Mark(1, 10 * 60_000, 20 * 60_000, "good", OWNER))
    assert model_finds((10, 90)) == model_finds((10, 90), (100, 120)) == []
    assert model_finds((10, 90), (100, 120), (300, 310)) == list(range(300, 310))
    store.marks.add(Mark(1, 300 * 60_000, 302 * 60_000, "good", OWNER))  # only its start
    assert model_finds((10, 90), (100, 120), (300, 320)) == list(range(302, 320))


@pytest.mark.parametrize("seed", range(5))
def test_each_room_gets_a_cell_and_a_row_of_rooms_stays_joined(seed):
    chance, rooms = np.random.default_rng(seed), [f"r{at}" for at in range(30)]
    neighbours = {room: rooms[max(at - 1, 0) : at] + rooms[at + 1 : at + 2] for at, room in enumerate(rooms)}
    cells = laid_out(chance.permutation(rooms).tolist(), neighbours, {})
    assert all(math.dist(cells[room], cells[other]) == 1 for room in rooms for other in neighbours[room])
    points = {room: tuple(chance.integers(4, size=2) * 7.5) for room in rooms[:20]}
    assert len(set(laid_out(rooms, neighbours, points).values())) == 30
    corners = {"a": (0, 9), "b": (6, 9), "c": (6, 3)}
    assert laid_out("abc", {}, corners) == {"a": (0, 0), "b": (1, 0), "c": (1, 1)}


def test_a_node_that_sends_more_frames_than_it_stores_samples_has_no_share_saved():
    assert [share_saved(*each) for each in ((10, 1000), (140, 10), (0, 0))] == [0.99, None, None]
