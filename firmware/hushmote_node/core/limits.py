"""A channel with thresholds. Only a node that has some loads this.

The node judges them, since it alone sees each sample. It narrows the band that samples are compared
with anyway, so a sample that is inside it never comes here.

A sample past the level counts towards the duration until the next sample. A failed read, a sample
within the hysteresis and a restart pause the count, and only a sample that is back resets it.
"""

from .channel import Channel
from .predictor import NEVER
from .wire import Cursor, pack, unzigzag, zigzag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .settings import ChannelSettings

    # A sign, and then in counts times that sign: the highest that is not beyond the level, and the
    # highest that is back. Last, the duration in periods.
    Limit = tuple[int, int, int, int]

MOST_LIMITS = 4  # on a channel

# What a frame says of each limit, in two bits. NEAR is not back, and not known to have held.
UNSAID, CLEAR, NEAR, HELD = range(4)


def encode_limit(limit: "Limit") -> bytes:
    sign, level, back, samples = limit
    return pack(samples << 1 | (sign < 0), zigzag(level), level - back)


def decode_limits(data: bytes) -> "list[Limit]":
    cursor, limits = Cursor(data), []
    while cursor.more():
        head, level = cursor.number(), unzigzag(cursor.number())
        limits.append((-1 if head & 1 else 1, level, level - cursor.number(), head >> 1))
    return limits


class Timer:
    """How long a channel has been past one limit."""

    def __init__(self) -> None:
        self.counted = 0  # periods, before the present run of samples past the level
        self.since = -1  # the first sample of that run, or -1 while the count is paused
        self.began: list[int] = []  # the boot, or 0 for this one, and the seconds since it
        self.checkpoint = 0  # the count at which it is next written to flash
        self.step = 1  # from that checkpoint to the next

    def count(self, number: int) -> int:
        return self.counted + (number - self.since if self.since >= 0 else 0)

    def pause(self, number: int) -> None:
        self.counted, self.since = self.count(number), -1


class LimitedChannel(Channel):
    def __init__(self, index: int, settings: "ChannelSettings", period_s: int, *more: "Any") -> None:
        super().__init__(index, settings, period_s, *more)
        self._period_s = period_s
        self.limits = decode_limits(self.settings.limits)
        self.timers = [Timer() for _ in self.limits]
        # When each limit's last excursion began and ended, until the gateway has heard of it.
        # Otherwise one that is over by the time of the next contact would go unsaid.
        self.ended: list[list[int] | None] = [None] * len(self.limits)

    def review(self, number: int) -> bool:
        self.band_until = 0  # so that the live bound is judged by its own band, not the narrowed one
        due = super().review(number)
        value, before, self.crossed = self.samples[-1], self.sides, False
        if value is None:
            self.skip(number)
            return due
        self.sides = 0
        for slot in range(len(self.limits)):
            self.sides |= self._judge(slot, before >> 2 * slot & 3, value, number) << 2 * slot
        if self.sides != before:
            self.crossed = due = True
        return due

    def skip(self, number: int) -> None:
        self.band_until = 0
        for timer in self.timers:
            timer.pause(number)

    def narrow(self, low: int, high: int) -> tuple[int, int]:
        """Narrows a range of counts to those that leave every limit on its side, up to `next_review`."""
        edges = {1: low, -1: -high}  # by sign, the least that a value times that sign may be
        for slot, (sign, level, back, _) in enumerate(self.limits):
            side = self.sides >> 2 * slot & 3
            if side == UNSAID:
                return 1, 0
            if side != CLEAR:
                edges[sign] = max(edges[sign], back + 1)
            if side == CLEAR or (side == NEAR and self.timers[slot].since < 0):
                edges[-sign] = max(edges[-sign], -level)
        return edges[1], -edges[-1]

    def next_review(self) -> int:
        """The earliest sample at which a running timer can hold, or be due in flash."""
        due = NEVER
        for slot, timer in enumerate(self.timers):
            if timer.since >= 0 and self.sides >> 2 * slot & 3 == NEAR:
                due = min(due, timer.since + min(self.limits[slot][3], timer.checkpoint) - timer.counted)
        return due

    def has_alarm(self) -> bool:
        """Is a limit held, or has the gateway yet to hear that one was?"""
        return any(self.ended) or any(self.sides >> 2 * slot & 3 == HELD for slot in range(MOST_LIMITS))

    def save(self) -> "list[Any]":
        timers = [[it.counted, it.since, it.began, it.checkpoint, it.step] for it in self.timers]
        return super().save() + [self.sides, timers, self.ended]

    def load(self, saved: "list[Any]") -> None:
        super().load(saved[:-3])
        self.sides, timers, self.ended = saved[-3:]
        for it, numbers in zip(self.timers, timers):
            it.counted, it.since, it.began, it.checkpoint, it.step = numbers

    def _judge(self, slot: int, side: int, value: int, number: int) -> int:
        """Gives the new side, and narrows the band to the samples that would change nothing."""
        sign, level, back, samples = self.limits[slot]
        value *= sign
        if value <= back:
            self._reset(slot, side, number)
            side = CLEAR
        elif side != HELD and value > level:
            side = self._count(self.timers[slot], samples, number)
            if side == NEAR:
                self._stay_above(sign, level)
                return NEAR
        else:
            self.timers[slot].pause(number)
            side = side or NEAR  # after a boot, the gateway may hold an alert that only CLEAR will end

        if side != CLEAR:
            self._stay_above(sign, back)
        if side != HELD:
            self._stay_above(-sign, -level - 1)
        return side

    def _count(self, timer: Timer, samples: int, number: int) -> int:
        """Takes a sample that is past the level.

        The count goes to flash at steps that double, up to a quarter of the duration. So a node that
        keeps losing its power still gets there, and a door that is open for a moment costs few writes.
        """
        if timer.since < 0:
            timer.since = number
        if not timer.checkpoint:
            timer.began, timer.checkpoint = timer.began or [0, number * self._period_s], timer.counted + 1
        count = timer.count(number)
        if count >= samples:
            self.unsaved = True
            return HELD
        if count >= timer.checkpoint:
            self.unsaved, timer.checkpoint = True, count + timer.step
            timer.step = min(2 * timer.step, samples // 4 or 1)
        self.band_until = min(self.band_until, number + min(samples, timer.checkpoint) - count)
        return NEAR

    def _reset(self, slot: int, side: int, number: int) -> None:
        timer = self.timers[slot]
        if side == HELD:
            self.ended[slot] = timer.began + [number * self._period_s]
        if side == HELD or timer.count(number) > 1 or timer.counted:  # flash may hold a count
            self.unsaved = True
        if side != CLEAR:
            self.timers[slot] = Timer()

    def _stay_above(self, sign: int, edge: int) -> None:
        if sign > 0:
            self.low = max(self.low, edge + 1)
        else:
            self.high = min(self.high, -edge - 1)
