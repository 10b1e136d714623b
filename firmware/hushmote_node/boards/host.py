"""No board at all: the node as a process on a computer. The other boards build on it."""

import time

from ..core.backlog import DEFAULT_PAGES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LONGEST_NAP_MS = 3_600_000  # ticks_diff spans only 6 days


class Host:
    most_pages = DEFAULT_PAGES  # of backlog, whose names must fit the heap

    def __init__(self) -> None:
        self.radio_on = False
        self._ticks = time.ticks_ms()
        self._now_ms = 0
        self._kept: dict[str, list[int]] = {}

    def resume(self, firmware: str) -> "list[list[Any]] | None":
        """Called once, first. Gives the state that this same firmware saved for a deep sleep."""
        return None

    def now_ms(self) -> int:
        ticks = time.ticks_ms()
        self._now_ms = now_ms = self._now_ms + time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return now_ms

    def wait(self, duration_ms: int) -> None:
        time.sleep_ms(duration_ms)

    def sleep_until(self, time_ms: int, save: "Callable[[bool], list[list[Any]] | None]") -> None:
        time.sleep_ms(min(max(time_ms - self.now_ms(), 0), _LONGEST_NAP_MS))

    def progress(self) -> None:
        """A process has no watchdog."""

    def kept(self, name: str) -> list[int]:
        return self._kept.setdefault(name, [])

    def stop(self) -> None:
        """The owner has pressed Ctrl-C. More of them, until the REPL, must not cut the saving short."""
        self.allow_ctrl_c(False)

    def allow_ctrl_c(self, allowed: bool) -> None:
        try:
            from micropython import kbd_intr
        except ImportError:
            return
        kbd_intr(3 if allowed else -1)

    def restart(self, crashed: bool) -> None:
        """A cold boot. A plain process has none, so this returns and the process ends."""
        try:
            from machine import reset
        except ImportError:
            return
        reset()


def create(options: "dict[str, Any]") -> Host:
    return Host()
