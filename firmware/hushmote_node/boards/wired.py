"""A chip with pins, through only what `machine` has on every port."""

import time

import machine

from . import DEBOUNCE_MS
from .chip import Chip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .line import Line

POLL_MS = 25  # for a pin that cannot wake the chip

_I2C_HZ, _SPI_HZ = 100_000, 500_000


class Wired(Chip):
    def __init__(self, options: "dict[str, Any]", memory: "Callable[..., bytes]") -> None:
        super().__init__(options, memory)
        self._counts_in_deep_sleep = options["sleep"] == "deep"
        self._buses: dict[tuple[int, ...], Any] = {}
        self._outputs: dict[int, Any] = {}
        self._lines: list[Line] = []

    # The buses are in software, so that any pins will do, and any number of buses.

    def i2c(self, sda: int, scl: int) -> "Any":
        if (sda, scl) not in self._buses:
            self._buses[sda, scl] = machine.SoftI2C(machine.Pin(scl), machine.Pin(sda), freq=_I2C_HZ)
        return self._buses[sda, scl]

    def spi(self, sck: int, mosi: int, miso: int, phase: int) -> "Any":
        key, pin = (sck, mosi, miso, phase), machine.Pin
        if key not in self._buses:
            bus = machine.SoftSPI(_SPI_HZ, phase=phase, sck=pin(sck), mosi=pin(mosi), miso=pin(miso))
            self._buses[key] = bus
        return self._buses[key]

    def onewire(self, pin: int) -> "Any":
        import onewire

        if (pin,) not in self._buses:
            self._buses[pin,] = onewire.OneWire(machine.Pin(pin))
        return self._buses[pin,]

    def uart(self, number: int, baud: int, tx: int, rx: int, timeout_ms: int = 1000) -> "Any":
        pins: Any = {"tx": machine.Pin(tx), "rx": machine.Pin(rx)}
        self._buses[tx, rx] = machine.UART(number, baud, timeout=timeout_ms, **pins)
        return self._buses[tx, rx]

    def dht(self, pin: int) -> bytes:
        data = bytearray(5)
        machine.dht_readinto(self.input(pin, "up"), data)
        return bytes(data)

    def shift_in(self, clock: "Any", data: "Any", count: int) -> int:
        bits, drive = 0, clock.value
        for _ in range(count):
            state = machine.disable_irq()
            drive(1)
            drive(0)
            machine.enable_irq(state)
            bits = bits << 1 | data.value()
        return bits

    def input(self, pin: int, pull: str = "none") -> "Any":
        pulls: Any = {"up": machine.Pin.PULL_UP, "down": machine.Pin.PULL_DOWN, "none": None}
        return machine.Pin(pin, machine.Pin.IN, pulls[pull])

    def disconnect(self, pins: list[int]) -> None:
        for key in [key for key in self._buses if key[0] in pins]:
            bus = self._buses.pop(key)
            if hasattr(bus, "deinit"):
                bus.deinit()
        for pin in pins:
            self._outputs.pop(pin, None)
            self.input(pin)

    def output(self, pin: int, value: int) -> "Any":
        self._outputs[pin] = machine.Pin(pin, machine.Pin.OUT, value=value)
        return self._outputs[pin]

    def watch(self, pin: int, pull: str) -> "Line":
        return self._line(pin, pull, DEBOUNCE_MS, False)

    def pulses(self, pin: int, pull: str, debounce_ms: int) -> "Line":
        return self._line(pin, pull, debounce_ms, True)

    def _line(self, number: int, pull: str, debounce_ms: int, counted: bool) -> "Line":
        from .line import Line

        for line in self._lines:
            if line.number == number:
                return line
        pin = self.input(number, pull)
        self._release(pin)
        time.sleep_ms(1)  # for the pull to charge the wire
        line = Line(number, pin, pull, debounce_ms, self.kept("pin%d" % number), counted)
        self._lines.append(line)
        if self._woken_by(number):
            line.woke(True)
        line.listen()
        line.look()
        return line

    def _release(self, pin: "Any") -> None:
        """Undoes what the chip did to a pin for its sleep."""

    def _woken_by(self, number: int) -> bool:
        return False

    def _has_news(self) -> bool:
        news = False
        for line in self._lines:
            line.look()
            if line.news:
                news, line.news = True, False
        return news

    def _may_sleep_deeply(self) -> bool:
        """A boot is blind to pulses, so a counter keeps to light sleep unless the owner says otherwise."""
        for line in self._lines:
            if line.unsettled_ms() or (line.counted and not self._counts_in_deep_sleep):
                return False
        return super()._may_sleep_deeply()

    def _nap(self, duration_ms: int) -> None:
        for line in self._lines:
            line.look()
            duration_ms = min(duration_ms, line.unsettled_ms() or duration_ms)
        super()._nap(duration_ms)

    def _idle(self, duration_ms: int) -> None:
        """An interrupt does not cut `sleep_ms` short, so the node would not hear of a change."""
        super()._idle(min(duration_ms, POLL_MS) if self._lines else duration_ms)

    def _sleep_lightly(self, duration_ms: int) -> None:
        super()._sleep_lightly(min(duration_ms, POLL_MS) if self._lines else duration_ms)
