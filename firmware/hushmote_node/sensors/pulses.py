"""The total of a meter's or a rain gauge's pulses. The board counts them, through sleep too."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

PINS = {"pin": "wake"}
OPTIONS = {
    "pull": {"choices": ("up", "down", "none"), "default": "up"},
    "debounce_ms": {"range": (0, 1000), "default": 10},
    "per_pulse": {"range": (1e-9, 1e6), "default": 1},
    "unit": {"default": ""},
}


class Pulses:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._counter = board.pulses(options["pin"], options["pull"], options["debounce_ms"])
        self._per_pulse = options["per_pulse"]

    def start(self) -> int:
        return 0

    def read(self, quantity: str) -> float:
        total: float = self._counter.total() * self._per_pulse  # stays an exact int if both are
        return total


def quantities(options: "dict[str, Any]") -> dict[str, tuple[str, str]]:
    return {"total": (options["unit"], "counter")}


create = Pulses
