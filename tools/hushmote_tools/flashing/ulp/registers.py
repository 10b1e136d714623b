"""The registers that the sampler's program uses, from ESP-IDF's soc/CHIP/register/soc/*_reg.h.

An address is an offset in bytes from DR_REG_RTCCNTL_BASE. The ULP reaches RTC_CNTL, RTC_IO and SENS.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_RTC_IO, _SENS = 0x400, 0x800

# RTC_GPIO_..._REG, which lie at the same offsets on both chips.
OUT_W1TC, ENABLE_W1TS, ENABLE_W1TC, IN = (_RTC_IO + offset for offset in (0x08, 0x10, 0x14, 0x24))


class Bit(NamedTuple):
    address: int
    number: int


class Pad(NamedTuple):
    """A pin that the ULP can both drive and read."""

    bit: int  # its place in the RTC_GPIO registers
    address: int  # of its own register, which has the bits below
    mux_sel: int = 19
    fun_ie: int = 13
    rue: int = 27  # the pull-up. The pull-down, RDE, is the next bit


@dataclass(frozen=True)
class UlpChip:
    pads: Mapping[int, Pad]  # by GPIO number
    rtc_cntl: int  # DR_REG_RTCCNTL_BASE, as the CPU sees it
    clock_hz: int  # nominal, of RTC_FAST_CLK
    timer_enable: Bit  # RTC_CNTL_ULP_CP_SLP_TIMER_EN
    ready_for_wake: Bit  # RTC_CNTL_RDY_FOR_WAKEUP
    iomux_clock: Bit | None = None  # SENS_IOMUX_CLK_EN


def _esp32_pad(rtc_number: int, offset: int, **bits: int) -> Pad:
    return Pad(14 + rtc_number, _RTC_IO + offset, **bits)


ULP_CHIPS = {
    "esp32": UlpChip(
        {
            25: _esp32_pad(6, 0x84, mux_sel=17, fun_ie=11),
            26: _esp32_pad(7, 0x88, mux_sel=17, fun_ie=11),
            33: _esp32_pad(8, 0x8C, mux_sel=18, fun_ie=11),
            32: _esp32_pad(9, 0x8C, mux_sel=17, fun_ie=5, rue=22),
        }
        | {pin: _esp32_pad(10 + at, 0x94 + 4 * at) for at, pin in enumerate((4, 0, 2, 15, 13, 12, 14, 27))},
        rtc_cntl=0x3FF48000,
        clock_hz=8_500_000,
        timer_enable=Bit(0x18, 24),
        ready_for_wake=Bit(0xC0, 19),
    ),
    "esp32s3": UlpChip(
        {pin: Pad(10 + pin, _RTC_IO + 0x84 + 4 * pin) for pin in range(22)},
        rtc_cntl=0x60008000,
        clock_hz=17_500_000,
        timer_enable=Bit(0xFC, 31),
        ready_for_wake=Bit(0xD0, 19),
        iomux_clock=Bit(_SENS + 0x104, 31),
    ),
}
