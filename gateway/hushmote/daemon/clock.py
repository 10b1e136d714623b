"""The gateway's time. A Pi has no clock battery, so it boots in the past and then jumps."""

import ctypes
import time
from pathlib import Path

from hushmote.times import wall_clock_ms

_JUMP_MS = 400
_TIME_ERROR = 5  # what adjtimex(2) returns while nothing keeps the clock in step
_TIMEX_BYTES = 256  # at least sizeof(struct timex); all zeros asks for no change


class Clock:
    """Runs steadily, and follows the wall clock only when `jump_ms` is called."""

    def __init__(self) -> None:
        self._offset_ms = _wall_offset_ms()
        self._libc = ctypes.CDLL(None)

    def now_ms(self) -> int:
        return _steady_ms() + self._offset_ms

    def jump_ms(self) -> int:
        """How far the wall clock has been set since the last call, or 0."""
        for _ in range(2):  # the process may have been paused between reading the two clocks
            jump_ms = _wall_offset_ms() - self._offset_ms
            if abs(jump_ms) < _JUMP_MS:
                return 0
        self._offset_ms += jump_ms
        return jump_ms

    def is_synchronised(self) -> bool:
        return 0 <= int(self._libc.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))) < _TIME_ERROR


def kernel_boot() -> str:
    """Differs after a power cut, which may have cost the store its last second."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _steady_ms() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000  # unlike monotonic(), it counts a suspend


def _wall_offset_ms() -> int:
    return wall_clock_ms() - _steady_ms()
