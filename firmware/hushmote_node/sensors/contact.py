"""A pin that is on or off: a reed switch or a button. The node does the debouncing."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"open": ("", "binary", "state")}
PINS = {"pin": "wake"}
OPTIONS = {"pull": {"choices": ("up", "down", "none"), "default": "up"}, "invert": {"default": False}}


class Contact:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._pin = board.watch(options["pin"], options["pull"])
        self._invert = options["invert"]

    def start(self) -> int:
        return 0

    def read(self, quantity: str) -> int:
        return int(self._pin.value() != self._invert)


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """Through a closed switch, from the chip's own pull-up or else from one of 1 MΩ."""
    return {"idle_ua": 70 if options["pull"] == "up" else 3.3}


create = Contact
