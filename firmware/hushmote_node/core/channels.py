"""All of a node's channels under one revision of its settings: samples in, models and records out."""

from .aim import choose
from .channel import AGREED, DUE, SENT, UNSAMPLED, Channel
from .frame import NO_READING, OUT_OF_RANGE, live_entry
from .predictor import hold
from .settings import MAX_COUNTS, STATE, ChannelSettings, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

_BUFFERED = 128  # samples awaiting digestion, over all channels
_LONGEST_BATCH = 32


def _kind_of(settings: ChannelSettings) -> "type[Channel]":
    if not settings.limits:
        return Channel
    from .limits import LimitedChannel

    return LimitedChannel


class Channels:
    crossed = False  # a threshold, since the last frame. That gets one try even while the node backs off

    def __init__(
        self, settings: Settings, first: int, record_limit: int, emit: "Callable[[bytes], None]"
    ) -> None:
        self.all = [
            _kind_of(channel)(index, channel, settings.period_s, first, record_limit, emit)
            for index, channel in enumerate(settings.channels)
        ]
        self.sampled = [channel for channel in self.all if channel.settings.kind != STATE]
        self.states = [channel for channel in self.all if channel.settings.kind == STATE]
        self.limited: list[Any] = [channel for channel in self.sampled if channel.settings.limits]
        self.next = first  # the number of the next sample
        self.unsaved = False  # some channel is
        self.frames_today = 0
        self._budget = settings.frames_per_day
        self._batch = min(_BUFFERED // max(len(self.sampled), 1), _LONGEST_BATCH)
        self._digest_at = first + self._batch

    def sample(self, values: "Sequence[int | None]") -> bool:
        """Takes sample number `next`. Does it call for a frame?"""
        number = self.next
        self.next = number + 1
        due, index = False, 0
        for channel in self.sampled:  # not zip(), which makes a tuple at each turn
            value = values[index]
            index += 1
            channel.samples.append(value)
            if value is not None and channel.low <= value <= channel.high and number < channel.band_until:
                continue
            if channel.review(number):
                due = True
                self._trigger(channel)
            if self.limited and channel.unsaved:
                self.unsaved = True
        if number + 1 >= self._digest_at:
            self.digest()
        return due

    def skip_to(self, number: int) -> None:
        """Counts the samples before this one as missing."""
        while self.next < number:
            missing = [None] * (min(number, self._digest_at) - self.next)
            for channel in self.sampled:
                channel.samples += missing
                channel.skip(self.next)
            self.next += len(missing)
            if self.next >= self._digest_at:
                self.digest()

    def change(self, index: int, time_ms: int, value: int | None) -> bool:
        """Takes a state channel's value. Is it news?"""
        channel = self.all[index]
        if value is not None and abs(value) > MAX_COUNTS:
            value, channel.fault = None, OUT_OF_RANGE
        if not channel.is_news(value):
            return False
        channel.value, channel.standing = value, DUE
        channel.coder.add(time_ms, value)
        return True

    def digest(self) -> None:
        for channel in self.sampled:
            channel.digest()
        self._digest_at = self.next + self._batch

    def live_section(self, origin: int, room: int, spare_room: int) -> bytes:
        """Fresh models from sample `origin` on, which then count as sent.

        Channels that the gateway needs may fill `room`. The others ride along within `spare_room`.
        """
        self.digest()
        self.crossed = False
        known = [(each, each.present_status()) for each in self.all if each.standing != UNSAMPLED]
        known.sort(key=lambda entry: (entry[0].standing == AGREED, entry[0].index))
        aimed: list[Any] = [each for each, status in known if each.kalman and status < NO_READING]
        models = choose([c.kalman for c in aimed], [c.value for c in aimed], [c.missed for c in aimed])

        section = b""
        for channel, status in known:
            model = models[aimed.index(channel)] if channel in aimed else hold(channel.value or 0, 0)
            entry = live_entry(channel.sides << 7 | channel.index, status, model)
            if len(section) + len(entry) <= (spare_room if channel.standing == AGREED else room):
                section += entry
                channel.sent(status, model, origin)
            elif channel.standing == SENT:  # in an earlier frame, which this one's receipt does not cover
                channel.standing = DUE
        return section

    def confirm(self, wanted: int) -> bool:
        """Takes the receipt for the last section. Is any channel still due?"""
        due = False
        for channel in self.all:
            if channel.standing == SENT:
                channel.standing, channel.missed = AGREED, 0
            elif channel.standing == AGREED and wanted >> channel.index & 1:
                channel.standing = DUE
            due = due or channel.standing == DUE
        return due

    def start_day(self) -> None:
        self.frames_today = 0
        for channel in self.sampled:
            if channel.degraded:
                channel.standing = DUE
            channel.triggers, channel.degraded = 0, False

    def save(self) -> "list[list[Any]]":
        return [[self.next, self.frames_today, self._digest_at]] + [channel.save() for channel in self.all]

    def load(self, saved: "list[list[Any]]") -> None:
        self.next, self.frames_today, self._digest_at = saved[0]
        for channel, state in zip(self.all, saved[1:]):
            channel.load(state)

    def _trigger(self, channel: Channel) -> None:
        """Past the day's budget, a channel that has used half an even share of it stops asking."""
        self.crossed |= channel.crossed
        if channel.standing != DUE:
            channel.standing = DUE
            channel.triggers += 1
        if 0 < self._budget <= self.frames_today and 2 * len(self.all) * channel.triggers > self._budget:
            channel.degraded = True
