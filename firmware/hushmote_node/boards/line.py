"""An input pin whose changes are debounced and counted, whether the board is awake or asleep."""

import time

from . import DEBOUNCE_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_OWED = 4  # changes that wait to be read; past that, whole pulses are dropped


class Line:
    def __init__(
        self, number: int, pin: "Any", pull: str, debounce_ms: int, kept: list[int], counted: bool
    ) -> None:
        self.number = number
        self.pin = pin
        self.pull = pull
        self.counted = counted
        self._debounce_ms = debounce_ms
        if not kept:
            kept.extend((pin.value(), 0))
        self._kept = kept  # the debounced level, and how often it has fallen
        self.level = self._shown = kept[0]  # as last seen, and as last read
        self._since = time.ticks_ms()
        self._owed = 0
        self._shown_since: Any = None
        self._looking = False
        self.moved = False  # since whoever last cleared this
        self.news = False  # should the node wake up and read it?

    def value(self) -> int:
        """Gives each level until it has been read DEBOUNCE_MS apart, so a short pulse is not missed."""
        self.look()
        now = time.ticks_ms()
        if self._shown_since is not None:
            if not 0 <= time.ticks_diff(now, self._shown_since) < DEBOUNCE_MS:
                self._shown_since = None
        elif self._owed:
            self._owed -= 1
            self._shown, self._shown_since = self._shown ^ 1, now
        self.news = self._owed > 0
        return self._shown

    def total(self) -> int:
        self.look()
        return self._kept[1]

    def listen(self) -> None:
        self.pin.irq(self.look, self.pin.IRQ_FALLING | self.pin.IRQ_RISING)

    def look(self, _pin: object = None) -> None:
        """It is also the interrupt handler, which can run between any two of these lines."""
        if self._looking:
            return
        self._looking = True
        while True:
            self._see(self.pin.value())
            if self.level == self.pin.value():
                break
        self._looking = False

    def woke(self, deep: bool) -> None:
        """This pin woke the chip, so it left its level, though it may be back by now."""
        self._see(self.level ^ 1)
        if deep:  # a boot takes too long to tell a pulse from a glitch, and a lost pulse is the worse
            self._accept()

    def unsettled_ms(self) -> int:
        """How long until a new level has lasted long enough to count. 0 if there is none."""
        if self.level == self._kept[0]:
            return 0
        return max(self._debounce_ms - time.ticks_diff(time.ticks_ms(), self._since), 1)

    def _see(self, level: int) -> None:
        now = time.ticks_ms()
        if time.ticks_diff(now, self._since) >= self._debounce_ms:
            self._accept()
        if level != self.level:
            self.level, self._since, self.moved = level, now, True

    def _accept(self) -> None:
        kept = self._kept
        if self.level == kept[0]:
            return
        kept[0] = self.level
        kept[1] += 1 - self.level
        if not self.counted:
            self._owed += 1 if self._owed < _MOST_OWED else -1
            self.news = True
