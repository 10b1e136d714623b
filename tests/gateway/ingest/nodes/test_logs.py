"""A node's errors, from its flash to the owner's terminal."""

import json
from dataclasses import replace
from random import Random

import pytest

from hushmote_node.core import notes
from hushmote_node.core.contact import exchange
from hushmote_node.core.wire import pack
from tests.ceiling import HARD, WATCHDOG, Ceiling, Reset
from tests.world import DAY, HOUR, MINUTE, THERMOMETER

CONFIG = replace(THERMOMETER, heartbeat_s=600)


def crash(world, message):
    try:
        raise RuntimeError(message)
    except RuntimeError as error:
        with pytest.raises(Reset):
            world.crash(error)
    world.reboot_node(HARD)


@pytest.mark.parametrize("deep_sleep", [False, True])
@pytest.mark.parametrize("frame_size", [60, 84, 250])
def test_errors_from_an_outage_arrive_once_each_with_their_times(
    tmp_path, monkeypatch, frame_size, deep_sleep
):
    world = Ceiling(tmp_path, monkeypatch, config=CONFIG, frame_size=frame_size, deep_sleep=deep_sleep)
    world.run(10 * MINUTE)
    world.connected, fault_ms, fault = False, world.now_ms, "air: " + "no answer at 0x76; " * 8
    world.maintenance.error(world.node_ms, fault)
    world.run(HOUR)
    crash(world, "out of cheese")
    world.run(HOUR)
    world.reboot_node(WATCHDOG)
    world.connected, world.loss = True, 0.3
    for _ in range(6):
        enough = len(world.receipts) + 6
        world.run(20 * MINUTE, lambda enough=enough: len(world.receipts) >= enough)
        world.kill_gateway()
    world.run(3 * HOUR)

    first, crashed, reset = world.log()
    assert first == ("fault", fault)
    assert crashed[1].startswith("RuntimeError: out of cheese at test_logs.py:")
    assert crashed[1].endswith("(after deep sleep)" if deep_sleep else "(after power-on)")
    assert reset == ("reset", "hung, and was reset by the watchdog")
    events = world.events("node_error")
    assert [event.details["error"] for event in events] == ["fault", "crash", "reset"]
    assert abs(events[0].time_ms - fault_ms) < 1000
    world.check_frames()


def test_a_fault_at_every_sample_is_logged_once_a_day(tmp_path, monkeypatch):
    world = Ceiling(tmp_path, monkeypatch, config=replace(CONFIG, period_s=600), deep_sleep=True)
    world.after_sample = lambda readings: world.maintenance.error(world.node_ms, "air: absent")
    world.run(DAY + HOUR)
    assert world.log() == [("fault", "air: absent")] * 2


def test_ever_new_faults_cannot_wear_the_flash(tmp_path, monkeypatch):
    world = Ceiling(tmp_path, monkeypatch, config=CONFIG)
    world.after_sample = lambda readings: world.maintenance.error(world.node_ms, f"air: read {world.node_ms}")
    world.run(5 * HOUR)
    assert len(world.log()) == 8


def test_a_crash_loop_is_stored_but_announced_once_an_hour(tmp_path, monkeypatch):
    world = Ceiling(tmp_path, monkeypatch, config=CONFIG)
    world.reboot_node(HARD)
    for _ in range(15):
        crash(world, "again")
        world.run(5 * MINUTE)
    assert (len(world.log()), len(world.events("node_error"))) == (15, 2)


def test_nonsense_in_a_sealed_frame_is_answered_and_harms_nothing(tmp_path, monkeypatch):
    world, chance = Ceiling(tmp_path, monkeypatch, config=CONFIG), Random(1)
    world.update({"wiring.json": b"{}"})
    name = bytes.fromhex(world.progress.name)
    for number in range(1, 400):
        numbers = [chance.getrandbits(chance.choice((1, 7, 23, 55))) for _ in range(4)]
        entry = pack(*numbers) + chance.randbytes(9)
        body = chance.choice((chance.randbytes(number % 12), entry, pack(number, len(entry), 0) + entry))
        world.reporter.notes = {notes.ERROR: body, notes.UPDATE: name + pack(0, numbers[0])[: number % 9]}
        assert exchange(world.reporter, world, number)
    assert all(text.isprintable() for _, text in world.log())


def test_the_command_shows_a_nodes_text_as_text(tmp_path, monkeypatch, hushmote):
    (tmp_path / "site.toml").write_text("[nodes.room]\nchannels.temperature = {}")
    assert hushmote("logs", "room", "--site", tmp_path) == "room has reported no errors.\n"
    assert "Did you mean `room`?" in hushmote("logs", "rom", "--site", tmp_path, fails=True)
    world = Ceiling(tmp_path, monkeypatch, config=CONFIG)
    world.maintenance.error(0, "21 °C \x1b[2J\r\n\u202e\x9b" + "é" * 100)
    world.run(MINUTE)
    (line,) = hushmote("logs", "room", "--site", tmp_path).splitlines()
    assert line.isprintable()
    assert r"Z  fault   21 °C \x1b[2J\r\n\u202e\x9béé" in line
    assert json.loads(hushmote("logs", "room", "--json", "--site", tmp_path))[0]["kind"] == "fault"
