"""The ESP32-C3. It wakes on a set of pins at one level, and only under a recent MicroPython."""

import esp32
import machine

from .espressif import Espressif

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .espressif import WakeSources
    from .line import Line

_GPIO_WAKE = 7  # ESP-IDF's ESP_SLEEP_WAKEUP_GPIO, for which `machine` has no name
_INT_ENA, _WAKEUP_ENABLE = 0x1F << 13, 1 << 10  # of GPIO_PINn_REG


class Esp32C3(Espressif):
    rtc_pins = range(6)
    # From ESP-IDF's soc/esp32c3: gpio_reg.h and usb_serial_jtag_reg.h.
    gpio_pin0_register = 0x60004074
    usb_frame_register = 0x60043024

    def _wake_sources(self, deep: bool) -> "WakeSources":
        if not hasattr(esp32, "wake_on_gpio"):  # older ones take `wake_on_ext0` and the like, and ignore it
            return {}
        able = [line for line in self._lines if not deep or line.number in self.rtc_pins]
        return {_GPIO_WAKE: [line for line in able if line.level == able[0].level]}

    def _arm(self, sources: "WakeSources") -> None:
        if hasattr(esp32, "wake_on_gpio"):
            group = sources.get(_GPIO_WAKE, ())
            esp32.wake_on_gpio([line.pin for line in group], bool(group and not group[0].level))

    def _disable_interrupt(self, line: "Line") -> None:
        """Clears the pin's interrupt enable, which `irq(None)` leaves set.

        `lightsleep` turns a waking pin's interrupt into a level one. If enabled, it would fire from
        the wake until the interrupt watchdog reset the chip.
        """
        super()._disable_interrupt(line)
        machine.mem32[self.gpio_pin0_register + 4 * line.number] &= ~(_INT_ENA | _WAKEUP_ENABLE)


create = Esp32C3
