"""The whole firmware with the real ULP program, on an emulated ULP. SEEDS=200 runs more seeds."""

import math
import os
from random import Random

import numpy as np
import pytest

from hushmote.series.reader import Reader
from hushmote_tools.simulator import node_replay
from hushmote_tools.simulator.equipment import Build
from hushmote_tools.simulator.node_replay import Conditions, replay_node
from hushmote_tools.simulator.replay_board import ReplayBoard
from hushmote_tools.simulator.trace import Life
from tests.firmware.boards.bench import load
from tests.firmware.boards.chip import BOOT_MS
from tests.firmware.sampler.i2c_wires import LEAST_US
from tests.firmware.sensors import i2c_chips
from tests.gateway.alerts.rule import excursions
from tests.tools.sampler.room import AIR, BUS, LIGHT, PERIOD_MS, START_MS, Room

SEEDS = int(os.environ.get("SEEDS", "4"))
CHIPS = ("esp32s3", "esp32")
OFTEN = "heartbeat_s = 900\n"  # so that history arrives soon
WARM = '[thresholds.warm]\nchannel = "temperature"\nabove = 8\nhysteresis = 0.5\nduration_s = 300\n'


def calm(number):
    return {"temperature": 4.0, "humidity": 50.0}


def weather(chance, count, failing=0.0):
    """A fridge with trends, noise, steps past its threshold, dips into the hysteresis and failed reads."""
    rows, humidity = [], 50.0
    while len(rows) < count:
        is_warm = len(rows) > 20 and chance.random() < 0.4
        level = chance.choice((8.2, 15)) if is_warm else chance.uniform(2, 6)
        slope, noise = chance.choice((0, 0.002, -0.02)), chance.choice((0, 0.03, 0.2))
        is_dead = failing and len(rows) > 20 and chance.random() < 0.15
        for step in range(chance.choice((3, 9, 12, 25) if is_warm or is_dead else (5, 30, 70))):
            humidity = min(max(humidity + chance.gauss(0, 0.2), 5), 95)
            temperature = 7.8 if is_warm and chance.random() < 0.1 else level + slope * step
            row = {"temperature": round(chance.gauss(temperature, noise), 2), "humidity": round(humidity, 2)}
            rows.append({} if is_dead or (rows and chance.random() < failing) else row)
    return rows[:count]


def played(rows):
    return lambda number: rows[number] if number < len(rows) else calm(number)


def threshold_alerts(room):
    return [time_ms - START_MS for time_ms, subject, _ in room.alerts if subject.kind == "threshold"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_both_bounds_and_every_alarm_hold_through_bad_luck(tmp_path, seed):
    chance = Random(seed)
    rows = weather(chance, 240, failing=chance.choice((0.02, 0.1)))
    stuck_from = chance.randrange(30, 200)
    stuck = range(stuck_from, stuck_from + chance.choice((1, 4, 15)))
    rows[stuck.start : stuck.stop] = [{}] * len(stuck)
    room = Room(tmp_path, CHIPS[seed % 2], played(rows), OFTEN + AIR, WARM)
    chip = room.chip
    chip.ulp.works, chip.ulp.runs_at_once = seed % 4 != 3, chance.random() < 0.5
    chip.ulp.timer_rate = chance.uniform(0.998, 1.002)
    chip.sensors.is_stuck = lambda: room.number() in stuck
    cut = chance.randrange(60, 200) if seed % 3 == 2 else 0
    if cut:
        room.play(cut)
    room.play(300)

    lost = range(cut - 120, cut) if cut else ()  # a power cut may cost an hour of history
    assert not room.misses([number for number in range(240) if number not in lost])
    for number in (number for number in lost if number >= 0 and rows[number]):
        assert abs(room.live("temperature", number) - rows[number]["temperature"]) <= 0.5 + 1e-9
    assert (b"does not run" in room.errors()) == (not chip.ulp.works)
    assert not {subject.kind for _, subject, _ in room.alerts} & {"offline", "cloned"}
    assert chip.ulp.runs > 2000 or not chip.ulp.works

    (threshold,) = room.config.thresholds
    samples = [(n * PERIOD_MS, room.readings(n).get("temperature", math.nan)) for n in range(300)]
    true, alerts = excursions(threshold, samples), threshold_alerts(room)
    # A power cut sets a running count back to its last checkpoint, which the gateway then makes good.
    exact = [held_ms for began_ms, held_ms, _ in true if not began_ms <= cut * PERIOD_MS <= held_ms]
    assert all(any(0 <= alert - held_ms < 10_000 for alert in alerts) for held_ms in exact)
    assert len(exact) <= len(alerts) <= len(true)


@pytest.mark.parametrize("seed", range(max(SEEDS // 2, 1)))
def test_the_fast_model_gives_the_same_wakes_and_frames(tmp_path, monkeypatch, seed):
    rows = weather(Random(seed + 100), 260, failing=0.05 * (seed % 2))
    room = Room(tmp_path, CHIPS[seed % 2], played(rows), AIR, WARM * (seed % 2))
    room.at_boot = lambda: setattr(load("start")._Run, "_log", lambda *_: None)  # a replay sends no error log
    room.play(len(rows))

    names = [channel.name for channel in room.node.channels]
    values = np.array([[row.get(name, math.nan) for name in names] for row in rows])
    time_ms = START_MS + PERIOD_MS * np.arange(len(rows))
    life, frames_ms, wakes_ms = Life(START_MS, int(time_ms[-1]), time_ms, values, {}, 0), [], []
    exchange, wake = node_replay.exchange, ReplayBoard.wake

    def noted_wake(board, now_ms):
        boots = board._did.boots
        wake(board, now_ms)
        wakes_ms.extend([now_ms] * round(board._did.boots - boots))

    monkeypatch.setattr(ReplayBoard, "wake", noted_wake)
    monkeypatch.setattr(
        node_replay, "exchange", lambda *given: frames_ms.append(given[2]) or exchange(*given)
    )
    build = Build(room.wiring.board.hardware, room.wiring.sampler)
    replay_node(room.node, [life], Conditions(thresholds=room.config.thresholds), None, build)

    def before_the_last(times_ms):  # at which a replay hands its history over
        return [time_ms // PERIOD_MS for time_ms in times_ms if time_ms < (len(rows) - 1) * PERIOD_MS]

    assert before_the_last(frames_ms) == before_the_last(room.frames_ms)
    assert len(frames_ms) > 8
    assert before_the_last(wakes_ms) == before_the_last(room.wakes())


@pytest.mark.parametrize("kind", CHIPS)
@pytest.mark.parametrize("clock", [0.7, 1.3])
def test_the_bus_keeps_standard_timing_at_the_slowest_and_fastest_clock(tmp_path, kind, clock):
    def readings(number):
        return calm(number) | {"light": 1000 + 10 * number}

    entry = "heartbeat_s = 240\n" + AIR.replace("sht4x", "sht3x") + LIGHT
    room = Room(tmp_path, kind, readings, entry, air=i2c_chips.Sht3x)
    room.chip.ulp.fast_hz *= clock
    room.play(20)
    assert not room.misses(range(8))
    assert room.errors() == b""
    assert len(room.wakes()) < 10
    assert set(room.chip.wires.shortest_us) == set(LEAST_US)  # each was checked as it happened
    assert room.chip.wires.longest_period_us < 100


def test_a_calm_room_wakes_once_an_hour_and_a_power_cut_costs_no_more(tmp_path):
    room = Room(tmp_path, "esp32s3", calm)
    room.is_heard = lambda: not 200 * PERIOD_MS < room.chip.now_ms < 500 * PERIOD_MS
    room.play(500)
    assert len([ms for ms in room.wakes() if 100 * PERIOD_MS < ms < 200 * PERIOD_MS]) <= 1
    room.play(505)
    assert not room.misses(range(500 - 120), live=False)


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (lambda chip: setattr(chip.ulp, "works", False), b"does not run"),
        (lambda chip: setattr(chip.ulp, "can_wake", False), b"does not wake the CPU"),
        (lambda chip: setattr(chip, "has_ulp", False), b"could not be started (AttributeError"),
        (lambda chip: setattr(chip.wires, "scl_held_low", True), b"reads the sensors wrongly"),
        (lambda chip: setattr(chip.wires, "flip_bit", lambda: True), b"reads the sensors wrongly"),
    ],
)
def test_a_ulp_that_fails_its_trial_costs_no_sample_and_an_alert_says_why(tmp_path, fault, why):
    room = Room(tmp_path, "esp32s3", played(weather(Random(1), 60)), OFTEN + AIR)
    fault(room.chip)
    room.play(100)
    assert not room.misses(range(60))
    ((_, subject, message),) = room.alerts
    assert (subject.kind, why.decode() in message) == ("sampler", True)
    assert room.pipeline.alerts.in_force == {subject}
    assert len(room.wakes()) <= 3


def test_a_ulp_that_stalls_leaves_a_gap_and_is_tried_again_later(tmp_path):
    room = Room(tmp_path, "esp32", calm, OFTEN + AIR)
    advance = room.chip.ulp.advance

    def stall(until_us):
        room.chip.ulp.works = not 40 < until_us / 1000 / PERIOD_MS < 100
        advance(until_us)

    room.chip.ulp.advance = stall
    room.play(260)
    missing = {number for _, number in room.misses(range(220), live=False)}
    assert 0 < len(missing) <= 31
    assert all(math.isnan(room.history("temperature").get(number, math.nan)) for number in missing)
    assert room.chip.ulp.timer_is_on()
    assert [entry.text for entry in room.store.logs.of_node("room")][1:] == ["the ULP works again"]
    assert [subject.kind for _, subject, _ in room.alerts] == ["sampler"]
    assert not room.pipeline.alerts.in_force


def test_the_samplers_alert_ends_when_the_node_restarts_with_a_ulp_that_works(tmp_path):
    room = Room(tmp_path, "esp32s3", calm, OFTEN + AIR)
    room.chip.ulp.works = False
    assert room.play(20).pipeline.alerts.in_force
    room.chip.ulp.works = True
    assert not room.play(40).pipeline.alerts.in_force


def test_a_timer_that_runs_one_percent_slow_is_trimmed(tmp_path):
    room = Room(tmp_path, "esp32s3", lambda n: calm(n) | {"temperature": 4 + n % 2 * 0.25})
    room.chip.ulp.timer_rate = 0.99
    room.play(340)
    assert room.errors() == b""
    assert not room.misses(range(100, 200))


def test_at_the_shortest_period_a_slow_boot_costs_no_sample(tmp_path):
    """This is the node of hil_tests/test_sampler.py."""
    room = Room(tmp_path, "esp32s3", calm, "period_s = 5\nheartbeat_s = 120\n" + AIR, board=", wake_mc = 5")
    room.at_boot = lambda: room.chip.run(1500, "awake")
    room.play(12)
    (series,) = room.store.series.named("room", "temperature")
    samples = Reader(room.store).read(series.id)
    assert len(samples) > 40
    assert not np.isnan(samples.value).any()
    assert 3 <= len([ms for ms in room.wakes() if ms < 240_000]) <= 8
    assert room.errors() == b""


def test_a_door_wakes_it_at_once_and_the_battery_is_read_at_wakes(tmp_path):
    entry = f"""{OFTEN}{AIR}
sensors.door = {{ driver = "contact", pin = 4 }}
sensors.battery = {{ driver = "adc", pin = 3, scale = 2 }}
channels.door = {{ kind = "binary" }}
channels.battery = {{ unit = "V" }}
"""
    room = Room(tmp_path, "esp32s3", calm, entry)
    chip = room.chip
    chip.microvolts = lambda: 1_900_000 if chip.now_ms < 45 * PERIOD_MS else 1_700_000
    opened_ms = [25 * PERIOD_MS + 12_000, 40 * PERIOD_MS + 1000, 50 * PERIOD_MS + 2000]
    for at_ms in opened_ms:
        chip.pulse(4, at_ms, 100_000)
    room.play(125)
    assert all(any(0 < ms - at_ms < BOOT_MS + 200 for ms in room.frames_ms) for at_ms in opened_ms)
    assert not [miss for miss in room.misses(range(80)) if miss[0] != "battery"]
    assert [round(room.history("battery")[number], 1) for number in (20, 44, 52, 80)] == [3.8, 3.8, 3.4, 3.4]
    assert len(room.wakes()) < 16
    assert not chip.floated


def test_a_door_that_cuts_the_trial_or_a_sleep_short_is_no_fault_of_the_ulp(tmp_path):
    door = 'sensors.door = { driver = "contact", pin = 4 }\nchannels.door.kind = "binary"'
    room = Room(tmp_path, "esp32s3", calm, OFTEN + AIR + door)
    for first_ms in (PERIOD_MS + 400, 10 * PERIOD_MS + 9000):
        for at_ms in range(first_ms, first_ms + 6000, 1200):
            room.chip.pulse(4, at_ms, 600)
    room.play(75)
    assert room.errors() == b""
    assert not room.misses(range(40))


def test_a_dead_sensor_and_a_saturated_one_are_told_once_and_cost_no_wakes(tmp_path):
    def readings(number):
        return {"light": 1e6} if 20 <= number < 120 else calm(number) | {"light": 0}

    room = Room(tmp_path, "esp32", readings, AIR + LIGHT).play(125)
    assert len([ms for ms in room.wakes() if 32 * PERIOD_MS < ms < 120 * PERIOD_MS]) <= 2
    assert [room.live(name, 100) for name in ("light", "temperature")] == [None, None]
    assert [room.live(name, 120) for name in ("light", "temperature")] == [0, 4]
    assert b"too bright" in room.errors()
    assert b"ULP" not in room.errors()


def test_new_settings_reach_a_sleeping_node_and_its_windows(tmp_path):
    room = Room(tmp_path, "esp32s3", lambda n: calm(n) | {"temperature": 4 + n // 70 * 0.3}, OFTEN + AIR)
    tighter = OFTEN + AIR.replace("live = 0.5", "live = 0.2")
    room.at_boot = lambda: len(room.wakes()) == 3 and room.declare(tighter)
    room.play(75)
    assert abs(room.live("temperature", 70) - 4.3) <= 0.2
    assert len(room.wakes()) < 10


def test_flashing_a_node_as_it_wakes_saves_what_its_ulp_has_read(tmp_path):
    room = Room(tmp_path, "esp32s3", calm)

    def program():
        if room.chip.now_ms < 80 * PERIOD_MS:
            load("start").start("node", "slot_a")
        room.chip.cause = 5  # a soft reset
        room.chip.run(40_000, "awake")
        load("start").rescue("node", "slot_a")

    room.run(200 * PERIOD_MS, program)
    last = room.wakes()[-1] // PERIOD_MS
    room.chip.now_ms = (last + 2) * PERIOD_MS
    assert not room.play(last + 3).misses(range(last + 1), live=False)


FALLING = """
from .word_sensor import WordSensor

QUANTITIES = {"depth": "cm"}
BUS = "i2c"

def sampling(options):
    return {"commands": [[7]], "wait_ms": 2500, "words": ["unused", "depth"], "signed": True}

def convert(quantity, word, options):
    return -word * abs(word) / 1000

def create(board, options):
    return WordSensor(board, options, sampling(options), convert)
"""


def test_a_sites_own_slow_signed_and_falling_sensor_is_sampled(tmp_path):
    def word(number):
        return 300 - number // 15 * 200

    class Gauge(i2c_chips.Sensirion):
        def power_up(self):
            self.take(0)

        def write(self, data):
            self.take(2500, bytes(2) + word(room.number()).to_bytes(2, "big", signed=True))

    def create(board, options):
        driver = {"__package__": "hushmote_node.sensors"}
        exec(FALLING, driver)
        return driver["create"](board, options)

    (tmp_path / "drivers").mkdir()
    (tmp_path / "drivers/gauge.py").write_text(FALLING)
    entry = f'{OFTEN}sensors.well = {{ driver = "gauge", address = 9, {BUS} }}\nchannels.depth.live = 5'
    room = Room(tmp_path, "esp32", lambda n: {"depth": -word(n) * abs(word(n)) / 1000}, entry)
    Gauge(room.chip.sensors, 9)
    room.drivers["gauge"] = create
    room.play(70)
    assert not room.misses(range(30))
    assert room.errors() == b""
    assert len(room.wakes()) < 12
