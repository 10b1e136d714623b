"""A board gives the node its clock, its sleep and its pins. Each kind's module has `create(options)`.

Each class adds to the one before: host.Host, chip.Chip, wired.Wired, espressif.Espressif.
"""

DEBOUNCE_MS = 30  # of a watched pin
REACHABLE_MS = 10_000  # after a cold boot. A sleeping chip hears no Ctrl-C, and drops off USB.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    class Level(Protocol):
        def value(self) -> int: ...

    class Count(Protocol):
        def total(self) -> int: ...

    class Board(Protocol):
        """`host` and `qemu` have no pins, and so lack everything from `i2c` on."""

        radio_on: bool  # while it is, the board does not sleep

        def now_ms(self) -> int:
            """Since the boot, sleep included. It never goes back."""

        def wait(self, duration_ms: int) -> None:
            """A short pause, with the radio and the sensors left on."""

        def sleep_until(self, time_ms: int, save: "Callable[[bool], list[list[Any]] | None]") -> None:
            """Returns early if a watched pin changes, and never from a deep sleep.

            Before one, `save(tight)` gives the node's state, or None if it cannot be saved now.
            """

        def progress(self) -> None:
            """Tells the watchdog that the node has good reason to be awake still."""

        def kept(self, name: str) -> list[int]:
            """A short list that outlasts deep sleep. It is empty after any other start."""

        def i2c(self, sda: int, scl: int) -> Any: ...

        def spi(self, sck: int, mosi: int, miso: int, phase: int) -> Any: ...

        def onewire(self, pin: int) -> Any: ...

        def uart(self, number: int, baud: int, tx: int, rx: int, timeout_ms: int = 1000) -> Any:
            """A `machine.UART`. It hears nothing during a `wait` of 10 ms or more, which may be a sleep."""

        def dht(self, pin: int) -> bytes:
            """The five bytes that a DHT sensor answers with."""

        def shift_in(self, clock: Any, data: Level, count: int) -> int:
            """The bits on `data` after each of `count` short pulses, which no interrupt can stretch."""

        def input(self, pin: int, pull: str = "none") -> Any:
            """A `machine.Pin`, which does not wake the node."""

        def disconnect(self, pins: list[int]) -> None:
            """Lets these pins float, and forgets the buses and outputs on them."""

        def output(self, pin: int, value: int) -> Any:
            """A `machine.Pin`, which holds its level through sleep."""

        def adc(self, pin: int) -> Any:
            """It has `read_uv()`."""

        def watch(self, pin: int, pull: str) -> Level:
            """A debounced pin that wakes the node. `pull` is "up", "down" or "none"."""

        def pulses(self, pin: int, pull: str, debounce_ms: int) -> Count:
            """Counts falling edges, through sleep too."""
