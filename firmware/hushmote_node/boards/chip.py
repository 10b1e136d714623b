"""What every microcontroller does: sleep, keep its state through deep sleep, and recover from a crash."""

import time

import machine

from ..core.snapshot import freeze, thaw
from . import REACHABLE_MS, retained
from .host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HUNG_MS = 60_000  # awake for this long without progress, the node is left to the watchdog

_SHORTEST_NAP_MS = 10
_USB_NAP_MS = 1000
_STABLE_MS = 3_600_000  # a run this long ends a row of failures
_LONGEST_BACKOFF_MS = 3_600_000
_BOOT_MS = 30_000  # far more than any boot takes


class Chip(Host):
    longest_nap_ms = 60_000
    was_stopped_waking = False  # a soft reset has then hidden the deep sleep

    def __init__(self, options: "dict[str, Any]", memory: "Callable[..., bytes]") -> None:
        """`memory` is `machine.RTC().memory`, or behaves like it."""
        super().__init__()
        self._memory = memory
        self._naps = options["sleep"] != "none"
        self._deep_from_ms: int | None = options.get("deep_from_ms")
        self._watchdog: Any = None
        self._firmware = b""
        self._resumed = False
        self._failures = self._reachable_until_ms = self._progress_ms = 0

    def resume(self, firmware: str) -> "list[list[Any]] | None":
        self._firmware = firmware.encode()
        ending, self._failures, snapshot = retained.read(self._memory)
        if ending == retained.RUNNING:  # so the watchdog, a panic or a brown-out ended it
            if self._failures:
                self._back_off()
            self._failures = 1  # the first time, start at once, while the reset's cause can still be read
        # Until the core has the snapshot, Ctrl-C would lose it. `start` allows it again.
        self.allow_ctrl_c(False)
        self._resumed = True
        # The snapshot is spent before anything is sent. Resuming from it twice would repeat a nonce.
        retained.write(self._memory, retained.RUNNING, self._failures)
        woke = self.was_stopped_waking or machine.reset_cause() == getattr(machine, "DEEPSLEEP_RESET", None)
        if woke and ending == retained.ASLEEP:
            rows = thaw(snapshot)
            own = rows.pop()
            if own[0] == self._firmware:
                self._carry_on(*own[1:])
                return rows
        if not woke:
            self._reachable_until_ms = REACHABLE_MS
        return None

    def wait(self, duration_ms: int) -> None:
        until_ms = self.now_ms() + duration_ms
        while True:
            if self._watchdog and self._now_ms - self._progress_ms < HUNG_MS:
                self._watchdog.feed()
            if duration_ms <= 0:
                return
            self._nap(duration_ms)
            duration_ms = until_ms - self.now_ms()

    def sleep_until(self, time_ms: int, save: "Callable[[bool], list[list[Any]] | None]") -> None:
        deep_from_ms = self._deep_from_ms
        while True:
            self.progress()
            now_ms = self._progress_ms
            if self._failures and now_ms > _STABLE_MS:
                self._failures = 0
                retained.write(self._memory, retained.RUNNING, 0)
            left_ms = time_ms - now_ms
            if left_ms <= 0 or self._has_news():
                return
            if deep_from_ms and left_ms >= deep_from_ms and self._may_sleep_deeply():
                self._sleep_deeply(time_ms, save)
                deep_from_ms = None  # it could not
            else:
                self._nap(left_ms)

    def progress(self) -> None:
        self._progress_ms = self.now_ms()
        if self._watchdog:
            self._watchdog.feed()

    def stop(self) -> None:
        super().stop()
        if self._resumed:  # or else the snapshot is left for `flash` to find
            retained.write(self._memory, retained.STOPPED, 0)

    def restart(self, crashed: bool) -> None:
        if crashed:
            self._back_off()
        retained.write(self._memory, retained.STOPPED, 0)
        machine.reset()

    def _back_off(self) -> None:
        """Waits 1 s, 4 s, 16 s... up to an hour, so that a crash loop cannot flatten the battery."""
        self.allow_ctrl_c(True)
        retained.write(self._memory, retained.CRASHED, self._failures + 1)
        self._lie_still(min(1000 << 2 * min(self._failures, 6), _LONGEST_BACKOFF_MS))
        machine.reset()

    def _lie_still(self, duration_ms: int) -> None:
        while duration_ms > 0 and self._has_usb_host():
            self.progress()
            time.sleep_ms(_USB_NAP_MS)
            duration_ms -= _USB_NAP_MS
        machine.deepsleep(max(duration_ms, 1))

    def _nap(self, duration_ms: int) -> None:
        """May return early."""
        if duration_ms > self.longest_nap_ms:
            duration_ms = self.longest_nap_ms
        if self._now_ms < self._reachable_until_ms:
            self._idle(min(duration_ms, self._reachable_until_ms - self._now_ms))
        elif self.radio_on or duration_ms < _SHORTEST_NAP_MS or not self._naps:
            self._idle(duration_ms)
        elif self._has_usb_host():
            self._idle(min(duration_ms, _USB_NAP_MS))
        else:
            self._sleep_lightly(duration_ms)

    def _idle(self, duration_ms: int) -> None:
        time.sleep_ms(duration_ms)

    def _sleep_lightly(self, duration_ms: int) -> None:
        machine.lightsleep(duration_ms)

    def _has_news(self) -> bool:
        return False

    def _has_usb_host(self) -> bool:
        """Is a computer on a USB port that sleep would cut off? It also supplies the power."""
        return False

    def _may_sleep_deeply(self) -> bool:
        return self._now_ms >= self._reachable_until_ms and not self._has_usb_host()

    def _sleep_deeply(self, time_ms: int, save: "Callable[[bool], list[list[Any]] | None]") -> None:
        """Returns if the node's state cannot be saved, or does not fit even with its history in flash."""
        for tight in (False, True):
            rows = save(tight)
            if rows is None:
                return
            rows.append([self._firmware, self.now_ms(), time_ms, time.time_ns() // 1_000_000, self._kept])
            snapshot = freeze(rows)
            if len(snapshot) <= retained.ROOM:
                retained.write(self._memory, retained.ASLEEP, self._failures, snapshot)
                self._power_down(max(time_ms - self.now_ms(), 1))
                retained.write(self._memory, retained.RUNNING, self._failures)
                return

    def _power_down(self, duration_ms: int) -> None:
        machine.deepsleep(duration_ms)

    def _carry_on(self, slept_ms: int, until_ms: int, rtc_ms: int, kept: dict[str, list[int]]) -> None:
        """Ticks start again at each boot, but the RTC's clock runs on."""
        asleep_ms = time.time_ns() // 1_000_000 - rtc_ms
        planned_ms = max(until_ms - slept_ms, 0)
        if not 0 <= asleep_ms <= planned_ms + _BOOT_MS:
            asleep_ms = planned_ms
        self._ticks = time.ticks_ms()
        self._now_ms = self._progress_ms = slept_ms + asleep_ms
        self._kept = kept
