"""The Raspberry Pi Pico W, on mains. It has no RTC memory, and draws about 1 mA even asleep."""

from .mica import Mica


class PicoW(Mica):
    most_pages = 384


create = PicoW
