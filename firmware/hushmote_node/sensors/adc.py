"""A voltage at one of the board's own pins, scaled: a battery through a divider, or an analogue sensor."""

from . import within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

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


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """That of a divider of two 1 MΩ resistors. An analogue sensor's own is not known here."""
    return {"idle_ua": 2}


create = Adc
