"""Reads each channel from its sensor, as counts. One sensor's fault leaves the others running."""

from .core.frame import ABSENT, NO_READING, OUT_OF_RANGE, WIRING
from .sensors import LONGEST_MEASUREMENT_MS, SensorFault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .boards import Board
    from .core.channel import Channel
    from .sensors import Sensor

    # Some channels, the sensors that they need, and how to read each channel.
    Plan = tuple[list[Channel], list[Sensor], list[tuple[Sensor, str, int]]]

_FAULTS = range(NO_READING, WIRING + 1)


class Inputs:
    def __init__(
        self,
        board: "Board",
        sources: "list[tuple[Sensor, str]]",
        tell: "Callable[[int, str], None] | None" = None,
    ) -> None:
        """`sources` has a sensor and a quantity for each channel. `tell` gets a channel's new fault."""
        self._board = board
        self._sources = sources
        self._tell = tell
        self._plans: list[Plan] = []

    def read(self, channels: "list[Channel]") -> list[int | None]:
        """None stands for a fault, whose reason is left in the channel."""
        for plan in self._plans:
            if plan[0] is channels:
                break
        else:
            plan = self._plan(channels)

        failed, wait_ms = {}, 0
        for sensor in plan[1]:  # they measure side by side
            try:
                ready_ms = sensor.start()
                if ready_ms and ready_ms > wait_ms:
                    if ready_ms > LONGEST_MEASUREMENT_MS:
                        raise SensorFault(NO_READING, "asks to wait %d ms" % ready_ms)
                    wait_ms = int(ready_ms)
            except Exception as error:  # a user's driver may raise anything
                failed[id(sensor)] = _fault_of(error)
        if wait_ms:
            self._board.wait(wait_ms)

        counts: list[int | None] = []
        for sensor, quantity, scale in plan[2]:
            if failed and id(sensor) in failed:
                fault = failed[id(sensor)]
            else:
                try:
                    counts.append(round(sensor.read(quantity) * scale))  # refuses NaN and infinity
                    continue
                except Exception as error:
                    fault = _fault_of(error)
            self._fail(channels[len(counts)], *fault)
            counts.append(None)
        return counts

    def _plan(self, channels: "list[Channel]") -> "Plan":
        """Worked out once for the sampled channels and once for the states, until the settings change."""
        sensors, steps = [], []
        for channel in channels:
            sensor, quantity = self._sources[channel.index]
            steps.append((sensor, quantity, 10**channel.settings.decimals))
            if sensor not in sensors:
                sensors.append(sensor)
        self._plans = [(channels, sensors, steps)] + self._plans[:1]
        return self._plans[0]

    def _fail(self, channel: "Channel", status: int, reason: str) -> None:
        goes_on = channel.samples[-1] is None if channel.samples else channel.missing
        if self._tell and reason and not (goes_on and status == channel.fault):
            self._tell(channel.index, reason)
        channel.fault = status


class Unmade:
    """Stands in for a sensor whose driver could not be made, and tries again at each sample."""

    def __init__(self, make: "Callable[[], Sensor]") -> None:
        self._make = make
        self._sensor: Sensor | None = None

    def start(self) -> int:
        self._sensor = self._sensor or self._make()
        return self._sensor.start()

    def read(self, quantity: str) -> float:
        assert self._sensor
        return self._sensor.read(quantity)


def _fault_of(error: Exception) -> tuple[int, str]:
    if isinstance(error, SensorFault):
        return (error.status if error.status in _FAULTS else NO_READING), str(error)
    if isinstance(error, OSError):
        return ABSENT, "no answer (%s)" % error
    status = OUT_OF_RANGE if isinstance(error, OverflowError) else NO_READING
    return status, "%s: %s" % (type(error).__name__, error)
