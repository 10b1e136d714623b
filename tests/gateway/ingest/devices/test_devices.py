import json
import math
import random

import numpy as np
import pytest

from hushmote.config.settings import Kind
from hushmote.ingest.devices.discovery import MOST_OF_A_KIND
from hushmote.ingest.devices.observation import Observation, Reading
from hushmote.series.recording import Points
from hushmote.state.present import Withdrawn
from hushmote.store.rollups import OUTDATED, Rollups
from hushmote.times import parse_iso
from tests.gateway.ingest.devices.home import ID, SHED, START_MS, Home

HOUR_S = 3600


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def door(value):
    return Reading(value, kind=Kind.BINARY)


def test_a_device_is_listed_but_stored_only_once_adopted(tmp_path):
    home = Home(tmp_path, "")
    home.hear(temperature=20)
    home.wait(5)
    assert [row.id for row in home.store.devices.all()] == [ID]
    assert not home.store.series.all()
    assert not home.news

    home.declare(SHED.lower())
    assert home.latest().presence == "online"
    assert home.latest("temperature")[2:] == (20, "live", None, "°C", START_MS)
    home.hear(temperature=21.37)
    home.wait(0.5)
    assert home.history() == [(5, 21.37)]


def test_passers_by_push_out_neither_adopted_devices_nor_another_kind(home):
    home.hear(temperature=20)
    home.hear("zigbee2mqtt:0x1", temperature=20)
    for number in range(3 * MOST_OF_A_KIND):
        home.hear(f"bthome:{number}", temperature=1)
        home.wait(0.01)
    home.wait(1)
    listed = {row.id for row in home.store.devices.all()}
    assert len(listed) == MOST_OF_A_KIND + 2
    assert {ID, "zigbee2mqtt:0x1", f"bthome:{3 * MOST_OF_A_KIND - 1}"} <= listed


def test_a_devices_words_are_bounded_and_printable(home):
    readings = {f"c{number}": Reading(1, "\x1b[2J") for number in range(100)}
    home.observe(Observation(ID, "a\nb" * 500, {"bad\0": Reading(1), **readings}), Observation("bthome:\x07"))
    home.wait(1)
    (row,) = home.store.devices.all()
    assert len(home.store.series.all()) == 64
    assert "limit of 64" in row.problem
    assert row.model.isprintable()
    assert len(row.model) <= 100
    assert {series.unit for series in home.store.series.all()} == {"[2J"}


@pytest.mark.parametrize(
    ("more", "readings", "timeout_s"),
    [
        ("", {"battery_low": door(0)}, 3 * HOUR_S),
        ("", {"contact": door(0)}, 25 * HOUR_S),
        ("timeout_s = 600", {}, 600),
    ],
)
def test_silence_makes_it_offline_on_time_across_restarts(tmp_path, more, readings, timeout_s):
    home = Home(tmp_path, SHED + more)
    home.hear(temperature=20, **readings)
    for _ in range(2):
        home.wait(timeout_s / 2 - 11)
        home.restart(away_s=10)
    assert home.latest().presence == "online"
    home.wait(3)
    assert home.latest().presence == "offline"
    assert home.latest("temperature")[2:4] == (None, "offline")

    home.restart(away_s=HOUR_S, in_doubt=True)
    assert home.latest().presence == "offline"
    home.hear(temperature=20)
    home.wait(1)
    home.pipeline.analyse()
    assert home.values() == [20, "gap:offline", 20]
    assert home.events() == ["online", "offline", "online", "gap"]
    gap = home.store.events.after(0)[-1][1]
    assert gap.announce
    assert gap.details == {"cause": "offline"}


def test_after_a_power_cut_it_is_stale_and_not_blamed(home):
    home.hear(temperature=20, humidity=50)
    home.wait(1)
    home.restart(away_s=10 * HOUR_S, in_doubt=True)
    home.wait(HOUR_S)
    assert home.latest().presence == "stale"
    home.hear(temperature=21)
    home.wait(1)
    assert [home.latest(name)[2:4] for name in ("temperature", "humidity")] == [(21, "live"), (50, "stale")]
    assert home.values() == [20, "gap:unheard", 21]
    assert home.events() == ["online"]


@pytest.mark.parametrize(("away_s", "is_long"), [(20, False), (72 * HOUR_S, True)])
@pytest.mark.parametrize("alive_s", [90, 110])  # its last sign of life may be older than its last sample
def test_no_state_is_taken_to_hold_while_the_gateway_was_away(home, away_s, is_long, alive_s):
    for value in (1, 0):
        home.hear(contact=door(value), temperature=20)
        home.wait(100)
    home.store.last_run.alive_ms.set(START_MS + 1000 * alive_s)
    home.pipeline.devices.discovery.save(everything=True)
    home.now_ms += away_s * 1000
    home.start(in_doubt=is_long)
    gap = (max(alive_s, 100) + 0.001, "gap:unheard")
    assert home.history("contact") == [(0, 1), (100, 0), gap]
    assert home.history() == [(0, 20), (100, 20)] + [gap] * is_long


def test_a_device_on_a_second_link_is_still_watched_while_the_first_is_down(home):
    home.carrier("bthome", is_up=False)
    for step in range(12):
        home.hear(humidity=50, **{"temperature": 20} if step < 6 else {})
        home.wait(300)
    assert home.events() == ["online", "fault"]


def test_a_device_that_reports_on_change_has_no_gaps(home):
    for pause_s in [10] * 20 + [2 * HOUR_S, 60]:
        home.hear(temperature=20)
        home.wait(pause_s)
    home.pipeline.analyse()
    assert home.events() == ["online"]


def test_a_hubs_word_keeps_a_quiet_device_online_but_revives_none(tmp_path):
    device = "zigbee2mqtt:0x00158d0000000001"
    home = Home(tmp_path, "[mqtt]\n" + SHED.replace(ID, device))
    home.hear(device, contact=door(1))
    home.observe(Observation(device, heard=False, available=True))
    home.wait(100 * HOUR_S)
    home.restart(away_s=5)
    home.wait(1)
    home.observe(Observation(device, heard=False, available=True))
    home.wait(100 * HOUR_S)
    assert home.events() == ["online"]

    home.pipeline.devices.lose_touch(["zigbee2mqtt"], home.now_ms)
    home.observe(Observation(device, heard=False, available=True))
    home.wait(26 * HOUR_S)
    assert home.events() == ["online", "down", "offline"]


@pytest.mark.parametrize(("more", "presence"), [("", "offline"), ("trust_availability = false", "online")])
def test_a_last_will_is_believed_unless_the_device_sleeps(tmp_path, more, presence):
    home = Home(tmp_path, SHED + more)
    home.hear(temperature=20)
    home.observe(Observation(ID, heard=False, available=False))
    assert home.latest().presence == presence


def test_a_channel_that_falls_silent_goes_stale_while_the_rest_go_on(home):
    home.hear(probe=20)
    for _ in range(26):
        home.hear(temperature=20)
        home.wait(HOUR_S)
    assert (home.latest("probe").status, home.latest("temperature").status) == ("stale", "live")


def test_a_failed_reading_is_one_gap(home):
    for value in (20, math.nan, math.inf):
        home.hear(temperature=value)
        home.wait(10)
    assert home.values() == [20, "gap:no_reading"]
    assert home.latest("temperature")[2:4] == (None, "fault:no_reading")


def test_a_new_unit_starts_a_series_of_its_own(home):
    home.hear(temperature=20)
    home.hear(temperature=Reading(68, "°F"))
    home.wait(1)
    assert [series.unit for series in home.store.series.all()] == ["°C", "°F"]
    assert home.values() == [20, 68]


def test_values_that_came_without_a_unit_are_not_given_a_later_one(home):
    home.hear(depth=Reading(21))
    home.hear(depth=Reading(68, "cm"))
    home.wait(1)
    assert [series.unit for series in home.store.series.all()] == ["", "cm"]


def test_a_channel_is_one_however_its_accents_are_typed(home):
    for value, name in enumerate(("W\xe4rme", "Wa\u0308rme")):
        home.hear(**{name: value})
        home.wait(2)
    assert home.values("W\xe4rme") == [0, 1]


def test_two_presses_of_a_button_are_both_news_but_an_echo_is_not(home):
    for _ in range(2):
        home.hear(button=Reading(1, kind=Kind.STATE), temperature=20)
        home.wait(0.6)
    assert (home.values("button"), home.values()) == ([1, 1], [20])
    assert len([each for each in home.news if each[1] == "button"]) == 2


def test_a_flood_is_thinned_and_its_last_value_stands(home):
    for number in range(10_000):
        home.hear(temperature=number)
        home.wait(0.001)
    home.wait(60)
    assert len(home.values()) <= 500
    assert home.values()[-1] == 9999
    assert len(home.news) < 70
    assert home.latest("temperature").value == 9999
    assert len(home.drain_outbox()) == 2


@pytest.mark.parametrize("seed", range(6))
def test_every_sample_is_stored_and_published_once_in_few_rows(home, seed):
    chance, sent, published = random.Random(seed), [], []
    for number in range(1500):
        home.hear(temperature=(value := chance.random()))
        sent.append(((home.now_ms - START_MS) / 1000, value))
        home.wait(chance.choice([0.5, 30, 70, 3000]))
        if number // 300 % 2 and chance.random() < 0.5:  # the broker has long outages
            published += home.drain_outbox()
        if chance.random() < 0.05:
            home.pipeline.analyse()
        if chance.random() < 0.02:
            home.restart()
        home.pipeline.clock_is_right()
    home.wait(60)
    published += home.drain_outbox()
    assert home.history() == sent
    samples = [each for message in published for each in json.loads(message.payload)["samples"]]
    assert [((parse_iso(each["time"]) - START_MS) / 1000, each["value"]) for each in samples] == sent
    assert len(home.store.chunks.after(0, -1)) < 15


def test_an_imported_file_stays_off_the_history_topic(home):
    home.pipeline.record(Points("shed", "temperature", Kind.ANALOGUE, "°C", np.array([5]), np.array([1.0])))
    home.hear(temperature=20)
    home.wait(1)
    (message,) = home.drain_outbox()
    assert [each["value"] for each in json.loads(message.payload)["samples"]] == [20]
    assert home.values() == [1, 20]


def test_a_clock_jump_moves_only_the_stamps_of_the_wrong_clock(home):
    home.hear(temperature=1)
    home.wait(100)
    home.restart(away_s=-500, in_doubt=True)  # it is really 600 s after the start
    for value in range(2, 8):
        home.wait(40)
        home.hear(temperature=value)
    home.jump(1_000_000)
    home.pipeline.clock_is_right()
    home.wait(200)
    right = [(0, 1), (100.001, "gap:unheard"), *((560 + 40 * value, value) for value in range(2, 8))]
    assert home.history() == right
    assert home.latest("temperature").time_ms == START_MS + 840_000

    home.jump(50 * HOUR_S * 1000)  # someone sets a good clock wrong
    home.wait(1)
    assert home.history() == right
    assert home.latest().presence == "online"


def test_samples_move_when_the_clock_is_set_though_the_gateway_has_restarted_since(home):
    home.hear(temperature=1)
    home.wait(100)
    home.pipeline.analyse()
    home.restart(away_s=10)
    home.hear(temperature=2)
    home.jump(48 * HOUR_S * 1000)
    assert home.history() == [(48 * HOUR_S, 1), (48 * HOUR_S + 110, 2)]
    assert home.store.table(Rollups).stamp(1) == OUTDATED


def test_samples_move_back_if_the_gateway_stops_while_a_good_clock_is_set_wrong(home):
    home.hear(temperature=1)
    home.wait(100)
    home.pipeline.clock_is_right()
    home.jump(48 * HOUR_S * 1000)
    home.hear(temperature=2)
    home.wait(100)
    home.restart(away_s=50 - 48 * HOUR_S, in_doubt=True)
    home.hear(temperature=3)
    home.wait(1)
    assert home.history() == [(0, 1), (100, 2), (200.001, "gap:unheard"), (250, 3)]


def test_the_owner_may_rename_ignore_and_calibrate_channels(tmp_path):
    channels = (
        'channels.inside = { from = "t", calibration = { offset = -0.5 } }\nchannels.rssi.ignore = true'
    )
    home = Home(tmp_path, SHED + channels)
    home.hear(t=20, rssi=-60, inside=99)
    home.wait(1)
    assert [series.channel for series in home.store.series.all()] == ["inside"]
    assert home.values("inside") == [home.latest("inside").value] == [19.5]
    home.declare(SHED)
    assert home.values("inside") == [20]


def test_only_a_removed_device_is_withdrawn(home):
    home.hear(temperature=20)
    home.declare(SHED + "timeout_s = 100")
    assert not [each for each in home.news if isinstance(each, Withdrawn)]
    home.declare("")
    gone = [Withdrawn("shed"), Withdrawn("shed", "temperature")]
    assert home.news[-2:] == gone
    home.restart()
    assert home.pipeline.present() == gone
    assert home.values() == [20, "gap:unheard"]
