"""Plays readings from a file in place of a sensor, for demonstrations and tests.

The file has a line of quantity names, then a line of readings for each `step_ms` from the boot on,
all separated by commas. An empty cell, and anything past the end, is a missing reading.
"""

from ..core.frame import NO_READING
from . import SensorFault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"*": ""}  # only the node knows the file's columns
OPTIONS = {"path": {"type": "text"}, "step_ms": {"range": (1, 1_000_000_000)}}


class Playback:
    def __init__(self, board: "Board", path: str, step_ms: int) -> None:
        self._board = board
        self._step_ms = step_ms
        self._file = open(path)  # noqa: SIM115 - open for as long as the node runs
        self._quantities = self._next_line()
        self._cells: list[str] = []
        self._lines_read = 0

    def start(self) -> int:
        while self._lines_read <= self._board.now_ms() // self._step_ms:
            self._cells = self._next_line()
            self._lines_read += 1
        return 0

    def read(self, quantity: str) -> float:
        column = self._quantities.index(quantity)
        if column >= len(self._cells) or not self._cells[column]:
            raise SensorFault(NO_READING)
        return float(self._cells[column])

    def _next_line(self) -> list[str]:
        return str(self._file.readline()).strip().split(",")


def create(board: "Board", options: "dict[str, Any]") -> Playback:
    return Playback(board, options["path"], options["step_ms"])
