"""A voltage at one of the board's own pins, scaled: a battery through a divider, or an analogue sensor."""

from . import within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

PINS = {"pin": "adc"}
OPTIONS = {
    "quantity": {"default": "voltage"},
    "scale": {"default": 1.0},
    "offset": {"default": 0.0},
    "unit": {"default": ""},
    "lowest_v": {"range": (0, 3.3), "default": 0.15},
    "highest_v": {"range": (0, 3.3), "default": 2.45},
}

_CONVERSIONS = 16  # averaged, since a single one on an ESP32 is noisy


class Adc:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._adc = board.adc(options["pin"])
        self._options = options

    def start(self) -> int:
        return 0

    def read(self, quantity: str) -> float:
        options, total_uv = self._options, 0
        for _ in range(_CONVERSIONS):
            total_uv += self._adc.read_uv()
        # Beyond its range the converter sticks at a likely value.
        volts = within(total_uv / (_CONVERSIONS * 1_000_000), options["lowest_v"], options["highest_v"])
        return float(volts * options["scale"] + options["offset"])


def quantities(options: "dict[str, Any]") -> dict[str, str]:
    usual = "V" if options["quantity"] in ("voltage", "battery") else ""
    return {options["quantity"]: options["unit"] or usual}


def problems(options: "dict[str, Any]") -> "dict[str, Any]":
    return {
        "scale": options["scale"] == 0 and "cannot be 0. For a divider of two equal resistors it is 2",
        "lowest_v": options["lowest_v"] >= options["highest_v"] and "`lowest_v` must be below `highest_v`",
    }


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """That of a divider of two 1 MΩ resistors. An analogue sensor's own is not known here."""
    return {"idle_ua": 2}


create = Adc
