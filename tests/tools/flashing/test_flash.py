import json
import random
import shutil

import pytest

from hushmote_node.boards import retained
from hushmote_node.core.snapshot import freeze
from hushmote_node.core.wire import Cursor
from hushmote_tools.flashing.console import Console
from hushmote_tools.simulator.hardware import MemoryFlash, power_on
from tests.tools.flashing.desk import HOST


def noise(count):
    chance = random.Random(1)
    return [chance.randrange(2000, 2500) for _ in range(count)]


def answering(monkeypatch, **answers):
    """Makes the board say what a simulated one cannot."""
    call = Console.call
    monkeypatch.setattr(
        Console,
        "call",
        lambda self, name, *rest: answers[name] if name in answers else call(self, name, *rest),
    )


def test_a_bare_board_is_heard_and_its_owners_program_is_kept(desk, hushmote):
    (desk.folder / "main.py").write_text("print('blink')")
    printed = hushmote(*desk.arguments)
    assert "hall is online" in printed
    assert desk.keys() == [desk.key_on_board()]
    assert desk.key_on_board() not in printed
    assert (desk.folder / "main.1.py").read_text() == "print('blink')"
    assert {path.name for path in desk.folder.iterdir()} == {
        "main.py",
        "main.1.py",
        "node",
        "slot_a",
        "readings",
    }
    assert not (desk.site.folder / "control.sock").exists(), "the stand-in gateway has stopped"


def test_a_sensor_that_does_not_answer_is_pointed_out(desk, hushmote):
    (desk.folder / "readings").write_text("temperature\n")
    assert "But temperature has no reading" in hushmote(*desk.arguments)


def test_without_a_first_frame_it_says_what_to_check(desk, hushmote):
    desk.declare(HOST.replace("listen_ms", f"port = {desk.udp_port ^ 1}, listen_ms"))
    complaint = hushmote(*desk.arguments, "--wait", 1, fails=True)
    assert "no frame came" in complaint
    assert "`gateway` and `port`" in complaint


def test_undelivered_history_reaches_the_store_before_the_key_changes(desk, hushmote):
    hushmote(*desk.arguments)
    desk.run_unheard(counts := noise(5000))
    assert "undelivered history" in hushmote(*desk.arguments)
    rows = [line.split(",") for line in hushmote("export", "--site", desk.site.folder).splitlines()[1:]]
    stored = [round(float(row[3]) * 100) for row in rows if row[3]]
    assert [each for each in stored if each != 2150] == [each for each in counts if each != 2150]
    assert desk.key_on_board() == desk.keys()[1] != desk.keys()[0]


def test_history_in_rtc_memory_is_saved_from_a_board_caught_as_it_wakes(desk, hushmote, monkeypatch):
    hushmote(*desk.arguments)
    desk.run_unheard([])
    flash = MemoryFlash({path.name: path.read_bytes() for path in (desk.folder / "node").iterdir()})
    asleep, memory = power_on(flash), []
    for value in noise(50):
        asleep.sample(asleep.next_sample_ms(), [value + 1000])
    (desk.folder / "node/counters").write_bytes(flash.read("counters"))
    retained.write(memory.append, retained.ASLEEP, 0, freeze([*asleep.save(), [b"slot_a", 0, 0, 0, {}]]))
    answering(monkeypatch, rtc_memory=memory[0])
    hushmote(*desk.arguments)
    rows = [line.split(",") for line in hushmote("export", "--site", desk.site.folder).splitlines()[1:]]
    assert sum(float(row[3] or 0) >= 30 for row in rows) == 50


@pytest.mark.parametrize(("fault", "complaint"), [("key", "does not believe"), ("page", "damaged")])
def test_history_that_cannot_be_delivered_is_only_lost_on_request(desk, hushmote, fault, complaint):
    hushmote(*desk.arguments)
    desk.run_unheard(noise(100))
    if fault == "key":
        shutil.rmtree(desk.site.keys_folder)
    else:
        (desk.folder / "node/page-0").write_bytes(b"\xff")
    keys, old_key = desk.keys(), desk.key_on_board()
    desk.folder.joinpath("main.py").write_text("# hushmote_node, kept from running")

    refusal = hushmote(*desk.arguments, fails=True)
    assert complaint in refusal
    assert "--discard-history" in refusal
    assert (desk.keys(), desk.key_on_board()) == (keys, old_key)
    assert any("node/page-" in path for path in desk.files())
    assert "hall is online" in hushmote(*desk.arguments, "--discard-history")


def test_wherever_flashing_stops_no_key_meets_counters_it_has_used(desk, hushmote, monkeypatch):
    hushmote(*desk.arguments)
    desk.run_unheard(noise(300))
    states = [desk.files()]

    def observed(method):
        def step(*arguments):
            result = method(*arguments)
            states.append(desk.files())
            return result

        return step

    with monkeypatch.context() as patch:
        patch.setattr(Console, "call", observed(Console.call))
        patch.setattr(Console, "write", observed(Console.write))
        hushmote(*desk.arguments)

    reached = {}
    for files in states:
        if "node/identity.json" in files:
            key, cursor = json.loads(files["node/identity.json"])["key"], Cursor(files["node/counters"])
            boot_and_counter = cursor.number(), cursor.number()
            assert boot_and_counter >= reached.get(key, (0, 0))
            reached[key] = boot_and_counter
        if "main.py" in files:
            assert {"node/identity.json", "node/settings", "slot_a/wiring.json"} <= set(files)
    assert list(reached) == desk.keys()

    halfway = next(files for files in states if "node/identity.json" not in files)
    desk.board.cut_power()
    shutil.rmtree(desk.folder)
    for path, data in halfway.items():
        (desk.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (desk.folder / path).write_bytes(data)
    desk.board.power_on()
    assert "hall is online" in hushmote(*desk.arguments)


def test_a_file_damaged_on_the_cable_costs_no_key_and_leaves_the_old_node(desk, hushmote, monkeypatch):
    hushmote(*desk.arguments)
    write = Console.write
    monkeypatch.setattr(
        Console, "write", lambda self, path, data: write(self, path, data + b"!" * path.endswith("aes.mpy"))
    )
    assert "aes.mpy was damaged on its way" in hushmote(*desk.arguments, fails=True)
    assert desk.keys() == [desk.key_on_board()]
    assert "main.py" in desk.files()


C3 = 'board = "esp32c3"\nradio = "uart"'


@pytest.mark.parametrize(
    ("wiring", "answers", "options", "complaint"),
    [
        (C3, {}, [], 'says board = "esp32c3", but the board on'),
        (C3, {"facts": ("esp32", "Generic ESP32S3 module with ESP32-S3", (1, 26), 6)}, [], "is esp32s3"),
        (C3, {"facts": ("esp32", "ESP32C6 module with ESP32-C6", (1, 26), 6)}, [], "is esp32c6"),
        (C3, {"facts": ("rp2", "Raspberry Pi Pico W with RP2040", (1, 26), 6)}, [], "is pico_w"),
        (C3, {"facts": ("esp32", "TinyPICO with ESP32-PICO-D4", (1, 26), 6)}, [], "is esp32 "),
        (C3, {"facts": ("esp32", "LOLIN_C3_MINI with ESP32-C3FH4", (1, 19), 6)}, [], "or later"),
        (HOST, {"facts": ("linux", "", (2, 0), 7)}, [], "loads .mpy version 7, and mpy-cross here writes"),
        (HOST, {"space": (4096, 20)}, [], "has 80 KB of flash free"),
        ('board = "mica"\nradio = "uart"', {"heap": 48 * 1024}, [], "a heap of 48 KB"),
        (HOST, {}, ["--frozen"], "does not have hushmote_node frozen into it"),
        (HOST.replace("udp", "upd"), {}, [], "line 5"),
    ],
)
def test_a_board_that_does_not_fit_is_left_alone(
    desk, hushmote, monkeypatch, wiring, answers, options, complaint
):
    desk.declare(wiring)
    answering(monkeypatch, **answers)
    assert complaint in hushmote(*desk.arguments, *options, fails=True)
    assert (desk.keys(), list(desk.files())) == ([], ["readings"])


def test_a_mica_class_board_is_reset_before_the_copy_to_get_ahead_of_its_watchdog(desk, hushmote):
    desk.declare('board = "mica"\nradio = "uart"')
    (desk.folder / "main.py").write_text("open('booted', 'w').close()")
    assert "no frame came" in hushmote(*desk.arguments, "--wait", 1, fails=True)  # it has no UART after all
    assert {"booted", "main.1.py", "slot_a/wiring.json"} <= set(desk.files())
