"""What the ESP32 family shares: a watchdog, pins that wake the chip, and pads that must be held."""

import time

import esp32
import machine

from .wired import POLL_MS, Wired

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .line import Line

    WakeSources = dict[int, list[Line]]  # the pins that can wake the chip, by `machine.wake_reason()`

WATCHDOG_MS = 65_000  # longer than a nap, so it does not matter whether it runs in light sleep

_STOPPED_WATCHDOG_MS = 3_600_000  # it cannot be turned off, and a node left at the REPL should start again
_USB_FRAMES_MS = 3


class Espressif(Wired):
    most_pages = 384
    usb_frame_register = 0  # USB_SERIAL_JTAG_FRAM_NUM_REG, on a chip that has that port

    def __init__(self, options: "dict[str, Any]") -> None:
        super().__init__(options, machine.RTC().memory)
        self._watchdog = machine.WDT(timeout=WATCHDOG_MS)
        self._idle_usb_frame = 0  # at which the count stands while there is no host

    def adc(self, pin: int) -> "Any":
        return machine.ADC(machine.Pin(pin), atten=machine.ADC.ATTN_11DB)

    def output(self, pin: int, value: int) -> "Any":
        output = super().output(pin, value)
        output.init(hold=False)  # only now, so that a level held through deep sleep does not glitch
        return output

    def stop(self) -> None:
        super().stop()
        machine.WDT(timeout=_STOPPED_WATCHDOG_MS)

    def _usb_frame(self) -> int:
        return self.usb_frame_register and machine.mem32[self.usb_frame_register] & 0x7FF

    def _has_usb_host(self) -> bool:
        """A host numbers a frame each millisecond, and a charger does not. With no host, nothing waits."""
        frame = self._usb_frame()
        if frame == self._idle_usb_frame:
            return False
        time.sleep_ms(_USB_FRAMES_MS)
        self._idle_usb_frame = frame if frame == self._usb_frame() else -1
        return self._idle_usb_frame < 0

    def _wake_sources(self, deep: bool) -> "WakeSources":
        """Chooses as many of the watched pins as can wake the chip by leaving their present levels."""
        raise NotImplementedError

    def _arm(self, sources: "WakeSources") -> None:
        """Sets the pins that end the next sleep.

        MicroPython applies them to every later sleep too, a driver's or the loader's, so they are
        armed only around our own.
        """
        raise NotImplementedError

    def _disable_interrupt(self, line: "Line") -> None:
        line.pin.irq(None)

    def _release(self, pin: "Any") -> None:
        pin.init(machine.Pin.IN, hold=False)  # giving a mode takes the pad back from the RTC

    def _woken_by(self, number: int) -> bool:
        """Among several pins with one reason, only a recent MicroPython can tell which it was."""
        armed = self.kept("wake%d" % number)  # with which reason, and among how many
        if not armed or armed[0] != machine.wake_reason():
            return False
        return armed[1] == 1 or (hasattr(machine, "wake_pins") and number in machine.wake_pins())

    def _may_sleep_deeply(self) -> bool:
        if not super()._may_sleep_deeply():
            return False
        if not self._lines:
            return True
        for line in self._lines:
            line.moved = False
        sources = self._wake_sources(True)
        for reason, group in sources.items():
            for line in group:
                self.kept("wake%d" % line.number)[:] = [reason, len(group)]
        return _count(sources) == len(self._lines)

    def _sleep_lightly(self, duration_ms: int) -> None:
        lines = self._lines
        if not (lines or self._outputs):
            machine.lightsleep(duration_ms)
            return
        for line in lines:
            self._disable_interrupt(line)
        sources = self._wake_sources(False)
        self._hold(sources)
        try:
            self._arm(sources)
            machine.lightsleep(duration_ms if _count(sources) == len(lines) else min(duration_ms, POLL_MS))
        finally:
            self._arm({})
        wakers = sources.get(machine.wake_reason(), ())
        for line in lines:
            self._release(line.pin)
            if len(wakers) == 1 and line in wakers:
                line.woke(False)
            line.listen()
            line.look()
        for output in self._outputs.values():
            output.init(hold=False)

    def _hold(self, sources: "WakeSources") -> None:
        """Holds outputs and pulls, which a sleeping chip would let go of."""
        for pin in self._outputs.values():
            pin.init(hold=True)
        for line in self._lines:
            self._keep_pull(line, any(line in group for group in sources.values()))

    def _keep_pull(self, line: "Line", wakes: bool) -> None:
        line.pin.init(hold=True)

    def _power_down(self, duration_ms: int) -> None:
        """Returns if a pin has moved while the snapshot was made, which is then out of date."""
        if any(line.moved for line in self._lines):
            return
        sources = self._wake_sources(True)
        self._hold(sources)
        if self._outputs and hasattr(esp32, "gpio_deep_sleep_hold"):
            esp32.gpio_deep_sleep_hold(True)
        try:
            self._arm(sources)
            machine.deepsleep(duration_ms)
        finally:  # reached only by an exception
            self._arm({})


class WithRtcPins(Espressif):
    """The ESP32 and the S3 wake on one pin at either level (ext0), and on a set at one level (ext1)."""

    rtc_pins: "Any" = ()
    wakes_on_any_low = False  # or only once all of the set are low

    _ulp_wakes = False

    def sleep_beside_ulp(self, sampler: "Any", save: "Callable[[bool], list[list[Any]] | None]") -> None:
        """A deep sleep in which the ULP samples. Returns if the CPU must take the next sample."""
        self._ulp_wakes = True
        try:
            if self._may_sleep_deeply() and not any(line.news for line in self._lines) and save(False):
                until_ms = sampler.start()
                if until_ms:
                    try:
                        self._sleep_deeply(until_ms, save)
                    except (Exception, KeyboardInterrupt):
                        sampler.cancel()
                        raise
                    sampler.cancel()
        finally:
            self._ulp_wakes = False

    def _wake_sources(self, deep: bool) -> "WakeSources":
        able = [line for line in self._lines if line.number in self.rtc_pins]
        if self._ulp_wakes:  # MicroPython refuses ext0 beside the ULP
            return {machine.EXT1_WAKE: able[:1]}
        high, low = [line for line in able if line.level], [line for line in able if not line.level]
        if len(able) <= 2:  # a source each, so that the reason names the pin
            single, group = able[:1], able[1:]
        elif self.wakes_on_any_low and len(high) > len(low):
            single, group = low[:1], high
        elif high:
            single, group = high[:1], low or high[1:2]
        else:  # without ext0, ESP-IDF holds ext1's pads, and MicroPython cannot release GPIO 34 to 39
            single, group = low[:1], low[1:]
        return {machine.EXT0_WAKE: single, machine.EXT1_WAKE: group}

    def _arm(self, sources: "WakeSources") -> None:
        single, group = sources.get(machine.EXT0_WAKE), sources.get(machine.EXT1_WAKE, ())
        esp32.wake_on_ext0(single[0].pin if single else None, bool(single and not single[0].level))
        esp32.wake_on_ext1([line.pin for line in group], bool(group and not group[0].level))
        if self._ulp_wakes:
            esp32.wake_on_ulp(bool(sources))

    def _keep_pull(self, line: "Line", wakes: bool) -> None:
        """A waking pad is not held: ESP-IDF routes it to the RTC as the sleep begins, which a hold blocks."""
        if wakes:
            self._pull_from_rtc(line)
        else:
            line.pin.init(hold=True)

    def _pull_from_rtc(self, line: "Line") -> None:
        """The original ESP32 has the same pulls for the RTC as for the CPU."""


def _count(sources: "WakeSources") -> int:
    return sum(map(len, sources.values()))
