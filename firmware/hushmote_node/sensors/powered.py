"""Not a driver: gives another sensor power for the length of each measurement.

The sensor forgets everything in between, so its driver is made anew each time.
"""

from ..core.frame import NO_READING
from . import LONGEST_MEASUREMENT_MS, SensorFault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board


class Powered:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._options = options
        self._on = options["on_level"]
        self._supply = board.output(options["pin"], 1 - self._on)
        self._results: dict[str, float | Exception] = {}

    def start(self) -> int:
        """Takes the whole measurement, so that nothing that goes wrong later can leave the power on."""
        board, options = self._board, self._options
        its = options["sensor"]
        driver: Any = __import__("hushmote_node.sensors." + its["kind"], None, None, ["create"])
        self._supply.value(self._on)
        try:
            board.wait(options["warm_up_ms"])
            sensor = driver.create(board, its)
            wait_ms = int(sensor.start() or 0)
            if wait_ms > LONGEST_MEASUREMENT_MS:
                raise SensorFault(NO_READING, "asks to wait %d ms" % wait_ms)
            board.wait(max(wait_ms, 0))
            for quantity in options["quantities"]:
                try:
                    self._results[quantity] = sensor.read(quantity)
                except Exception as error:  # the other quantities may be good
                    self._results[quantity] = error
        finally:
            board.disconnect(options["signal_pins"])  # one that stayed high would feed the sensor
            self._supply.value(1 - self._on)
        return 0

    def read(self, quantity: str) -> float:
        result = self._results[quantity]
        if isinstance(result, Exception):
            raise result
        return result


create = Powered
