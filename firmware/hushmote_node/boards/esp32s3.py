"""The ESP32-S3."""

import machine

from .espressif import WithRtcPins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .line import Line

# From ESP-IDF's soc/esp32s3: rtc_io_reg.h, system_reg.h and usb_reg.h.
_RTC_PAD0_REG = 0x60008484
_RTC_PULLS = {"up": 1 << 27, "down": 1 << 28, "none": 0}
_PERIP_CLK_EN0_REG, _USB_CLK_EN = 0x600C0018, 1 << 23
_USB_DSTS_REG = 0x60080808


class Esp32S3(WithRtcPins):
    rtc_pins = range(22)
    wakes_on_any_low = True  # though MicroPython still calls the level WAKEUP_ALL_LOW
    usb_frame_register = 0x60038024

    def _pull_from_rtc(self, line: "Line") -> None:
        """As `rtc_gpio_pullup_en`, which MicroPython lacks. The RTC ignores the pull that `Pin` sets."""
        register = _RTC_PAD0_REG + 4 * line.number
        machine.mem32[register] = machine.mem32[register] & ~(3 << 27) | _RTC_PULLS[line.pull]

    def _usb_frame(self) -> int:
        """Stock MicroPython gives the port to the OTG controller, and some builds to the JTAG one."""
        has_otg = machine.mem32[_PERIP_CLK_EN0_REG] & _USB_CLK_EN
        return super()._usb_frame() + int(has_otg and machine.mem32[_USB_DSTS_REG] >> 8 & 0x3FFF)


create = Esp32S3
