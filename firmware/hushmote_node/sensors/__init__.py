"""Sensor drivers. Each is one file, with `create(board, options)` and its own declarations.

The computer that flashes a node reads QUANTITIES, PINS, OPTIONS, `charge` and the like from the file's
text, and leaves them out of what it copies to the board. The manual's page on drivers lists them.
"""

from ..core.frame import OUT_OF_RANGE

LONGEST_MEASUREMENT_MS = 10_000

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Sensor(Protocol):
        def start(self) -> int:
            """Begins a measurement, and says in how many ms it will be ready."""

        def read(self, quantity: str) -> float:
            """One quantity of that measurement, or a state as it is now."""


class SensorFault(Exception):
    """There is no reading. `status` is one of the faults in core.frame."""

    def __init__(self, status: int, reason: str = "") -> None:
        super().__init__(reason)
        self.status = status


def within(reading: float, low: float, high: float) -> float:
    """Passes a reading on only if its maker vouches for it."""
    if not low <= reading <= high:
        raise SensorFault(OUT_OF_RANGE, "%g is outside %g to %g" % (reading, low, high))
    return reading
