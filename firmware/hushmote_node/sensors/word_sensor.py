"""Not a driver: the base of I²C sensors that are sent some commands, and later give 16-bit words.

A driver describes such a sensor as data. The CPU reads it from that description here, and the host
makes the ULP's program from the same one, so the two cannot differ.
docs/guide/nodes.md lists its keys.
"""

from ..core.frame import WIRING
from . import SensorFault
from .sensirion import word_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..boards import Board

_RESERVED_ADDRESS = 0x7F  # no chip answers to it


class WordSensor:
    def __init__(
        self,
        board: "Board",
        options: "dict[str, Any]",
        sampling: "dict[str, Any]",
        convert: "Callable[[str, int, dict[str, Any]], float]",
    ) -> None:
        """`convert(quantity, word, options)` gives the reading, which must only rise or only fall."""
        self._bus = board.i2c(options["sda"], options["scl"])
        self._options = options
        self._sampling = sampling
        self._convert = convert
        self._data = b""
        lowest = -0x8000 if sampling.get("signed") else 0
        self.word_range = lowest, lowest + 0xFFFF
        self.words: dict[str, int] = {}  # those of the latest measurement that have been read

    def start(self) -> int:
        self._data, self.words = b"", {}
        for command in self._sampling["commands"]:
            self._bus.writeto(self._options["address"], bytes(command))
        return int(self._sampling["wait_ms"])

    def read(self, quantity: str) -> float:
        names, checked = self._sampling["words"], self._sampling.get("checksum")
        if not self._data:  # some chips give a measurement only once
            self._data = self._bus.readfrom(self._options["address"], len(names) * (3 if checked else 2))
        at = names.index(quantity)
        word = word_at(self._data, at) if checked else self._data[2 * at] << 8 | self._data[2 * at + 1]
        if not word and self._is_held_low():
            raise SensorFault(WIRING, "SDA is held low")
        self.words[quantity] = word = word - 0x10000 if word > self.word_range[1] else word
        return self.convert(quantity, word)

    def convert(self, quantity: str, word: int) -> float:
        return self._convert(quantity, word, self._options)

    def _is_held_low(self) -> bool:
        """A line that is held low acknowledges every address, and reads as zeros."""
        try:
            self._bus.writeto(_RESERVED_ADDRESS, b"")
        except OSError:
            return False
        return True
