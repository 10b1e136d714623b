import pytest

from hushmote.config.table import read_toml
from hushmote.errors import UserError
from hushmote_tools.flashing.boards import CHIPS, check_board
from tests.firmware.boards import chip
from tests.firmware.boards.bench import Bench, door


@pytest.fixture
def board(tmp_path):
    def check(text, period_s=30, template=""):
        (tmp_path / "site.toml").write_text(f"[node]\n{text}\n[template]\n{template}\n")
        top = read_toml(tmp_path / "site.toml")
        return check_board(top.table("node").over(top.table("template")), period_s)

    return check


@pytest.mark.parametrize(("kind", "break_even_s"), [("esp32", 56), ("esp32c3", 200), ("esp32s3", 41)])
def test_auto_sleeps_deeply_from_the_period_at_which_that_costs_less(board, kind, break_even_s):
    assert board(f'board = "{kind}"', break_even_s).sleep == "light"
    assert board(f'board = "{kind}"', break_even_s + 1).sleep == "deep"


def test_a_measured_charge_moves_the_break_even(board):
    assert board('board = { kind = "esp32c3", wake_mc = 18 }').options["deep_from_ms"] == 80_000


def test_a_node_can_change_one_setting_of_its_templates_board(board):
    plan = board('board.sleep = "light"', 3600, template='board = "esp32"')
    assert (plan.options, plan.chip, plan.image_offset) == (
        {"kind": "esp32", "sleep": "light"},
        "esp32",
        0x1000,
    )


def test_a_node_of_another_kind_takes_none_of_its_templates_settings(board):
    assert board('board = "mica"', template='board = { kind = "esp32", wake_mc = 9 }').sleep == "light"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`board` is missing"),
        ('board = "ESP32-C3"', "line 2.*Did you mean `esp32c3`"),
        ("board = 3", "line 2.*must be a table"),
        ('board = { kind = "mica", sleep = "deep" }', "Known here: light, none"),
        ('board = { kind = "esp32", slep = "deep" }', "Did you mean `sleep`"),
        ('board = { kind = "esp32", wake_mc = 0 }', "from 0.5 up"),
    ],
)
def test_a_mistake_is_named(board, text, message):
    with pytest.raises(UserError, match=message):
        board(text)


@pytest.mark.parametrize(
    ("kind", "pin", "need", "words"),
    [
        ("esp32", 24, "input", "no GPIO 24"),
        ("esp32", 7, "input", "flash"),
        ("esp32", 34, "output", "input only"),
        ("esp32", 4, "adc", "GPIO 32 to 39"),
        ("esp32c6", 12, "output", "USB"),
        ("esp32c6", 7, "adc", "GPIO 0 to 6"),
        ("pico_w", 25, "output", "Wi-Fi chip"),
        ("esp32c3", 19, "output", "USB"),
        ("esp32c3", 9, "wake", "booting"),
        ("qemu", 1, "input", "no pins"),
    ],
)
def test_a_pin_that_cannot_do_the_job_is_refused(board, kind, pin, need, words):
    assert words in board(f'board = "{kind}"').pin_problem(pin, need)


@pytest.mark.parametrize("kind", CHIPS)
def test_every_pin_that_is_allowed_is_one_that_the_chip_takes(board, kind):
    plan = board(f'board = "{kind}"')
    allowed = {need: {n for n in range(60) if not plan.pin_problem(n, need)} for need in ("input", "adc")}
    assert allowed["adc"] == set(chip.ADC_PINS[kind])
    assert allowed["adc"] < allowed["input"] <= set(chip.PINS[kind])


@pytest.mark.parametrize("kind", CHIPS)
def test_the_pins_that_deep_sleep_is_allowed_with_do_wake_the_firmware_at_any_levels(board, kind):
    plan, limits = board(f'board = {{ kind = "{kind}", sleep = "deep" }}'), CHIPS[kind]
    *pins, one_too_many = list(limits.wake_pins)[: limits.wake_pin_count + 1]
    assert not plan.wake_problem(pins)
    assert "at most" in plan.wake_problem([*pins, one_too_many])
    assert plan.wake_problem([21])
    assert not board(f'board = "{kind}"').wake_problem([21])
    for levels in range(1 << len(pins)):
        bench = Bench(kind, plan.options, *map(door, pins))
        bench.chip.levels = {pin: levels >> at & 1 for at, pin in enumerate(pins)}
        assert bench.run(25_000).chip.spent_ms["deep"] > 14_000
