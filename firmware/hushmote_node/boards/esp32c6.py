"""The ESP32-C6. It wakes on pins as the C3 does.

It has ext1 too, but that routes a pad to the RTC, and on this chip MicroPython never takes one back.
"""

from .esp32c3 import Esp32C3


class Esp32C6(Esp32C3):
    rtc_pins = range(8)
    # From ESP-IDF's soc/esp32c6: gpio_reg.h and usb_serial_jtag_reg.h.
    gpio_pin0_register = 0x60091074
    usb_frame_register = 0x6000F024


create = Esp32C6
