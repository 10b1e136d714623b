"""One channel on a node: what the gateway believes of it, and the history that is being coded."""

from .frame import DEGRADED, NO_READING, OK, OUT_OF_RANGE
from .history import LineCoder
from .kalman import Kalman
from .predictor import NEVER, next_change, predict
from .settings import ANALOGUE, MAX_COUNTS, STATE, ChannelSettings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Does the gateway hold the channel's model?
UNSAMPLED, DUE, SENT, AGREED = range(4)


class Channel:
    # Only a LimitedChannel changes these.
    sides = 0  # of its thresholds
    crossed = False  # by the sample last reviewed
    unsaved = False  # flash should be told how long it has been past them

    def __init__(
        self,
        index: int,
        settings: ChannelSettings,
        period_s: int,
        first: int,
        record_limit: int,
        emit: "Callable[[bytes], None]",
    ) -> None:
        self.index = index
        self.settings = settings
        self.coder: Any
        if settings.kind == STATE:
            from .changes import ChangeCoder  # most nodes have no states, and are spared its memory

            self.coder = ChangeCoder(index, record_limit, emit)
        else:
            self.coder = LineCoder(index, settings.history, first, record_limit, emit)
        self.kalman = Kalman(settings.live, period_s) if settings.kind == ANALOGUE else None
        self.patience = min(max(300 // period_s, 2), 10)  # missing samples that withdraw the live value

        # Most samples are only put here and compared with the band. Filtering and coding them a
        # few dozen at a time, on local variables, costs a fraction of doing so one by one.
        self.samples: list[int | None] = []
        self.low = self.high = 0
        self.band_until = 0  # the number of the first sample that the band does not hold for

        self.value: int | None = None  # the latest reading among the digested samples
        self.missing = 0  # digested samples since that reading
        self.fault = NO_READING  # the reason for the latest missing sample

        self.standing = UNSAMPLED
        self.status = NO_READING  # as last sent, like the model
        self.model = (0, 0, 0)
        self._origin = 0
        self.missed = 0  # 1 if the signal left the band upward, -1 if downward
        self.triggers = 0  # frames that this channel has asked for today
        self.degraded = False

    def review(self, number: int) -> bool:
        """Looks at a sample that failed the quick comparison. Would the gateway be wrong?"""
        value = self.samples[-1]
        if value is not None and abs(value) > MAX_COUNTS:
            value = self.samples[-1] = None
            self.fault = OUT_OF_RANGE
        if self.standing == UNSAMPLED:
            return True
        if value is None:
            return self.status < NO_READING and self._has_lapsed()
        if self.status >= NO_READING:
            return True
        if number >= self.band_until:
            self.low, self.high, self.band_until = self.band(number)
        if self.degraded or self.low <= value <= self.high:
            return False
        self.missed = 1 if value > self.high else -1
        return True

    def skip(self, number: int) -> None:
        """Hears that this sample was not taken."""

    def is_news(self, state: int | None) -> bool:
        return state != self.value or self.standing == UNSAMPLED

    def digest(self) -> None:
        samples = self.samples
        if not samples:
            return
        self.coder.add(samples)
        if self.kalman:
            self.kalman.absorb(samples)
        trailing = self._trailing_missing()
        if trailing < len(samples):
            self.value, self.missing = samples[-1 - trailing], 0
        self.missing += trailing
        self.samples = []

    def present_status(self) -> int:
        if self.value is None or self.missing >= self.patience:
            return self.fault
        return DEGRADED if self.degraded else OK

    def sent(self, status: int, model: tuple[int, int, int], origin: int) -> None:
        self.standing, self.status, self.model, self._origin = SENT, status, model, origin
        self.band_until = 0

    def save(self) -> "list[Any]":
        own: list[Any] = [
            self.samples,
            self.low,
            self.high,
            self.band_until,
            self.value,
            self.missing,
            self.fault,
        ]
        own += [self.standing, self.status, self._origin, self.missed, self.triggers, int(self.degraded)]
        own += [self.model, self.kalman.state if self.kalman else 0] + self.coder.save()
        return own

    def load(self, saved: "list[Any]") -> None:
        self.samples, self.low, self.high, self.band_until, self.value, self.missing, self.fault = saved[:7]
        self.standing, self.status, self._origin, self.missed, self.triggers, self.degraded = saved[7:13]
        self.model = tuple(saved[13])
        if self.kalman:
            self.kalman.state = saved[14]
        self.coder.load(saved[15:])

    def band(self, number: int) -> tuple[int, int, int]:
        """The lowest and highest counts that the gateway is right about at this sample, and until when."""
        age, bound, live = number - self._origin, self.settings.model_bound, self.settings.live
        published, change = predict(self.model, age, bound), next_change(self.model, age, bound)
        until = change if change == NEVER else self._origin + change
        low, high = published - live, published + live
        if high > MAX_COUNTS or low < -MAX_COUNTS:  # seldom, and a built-in is slow to find
            low, high = max(low, -MAX_COUNTS), min(high, MAX_COUNTS)
        return low, high, until

    def _has_lapsed(self) -> bool:
        trailing = self._trailing_missing()
        return trailing + (self.missing if trailing == len(self.samples) else 0) >= self.patience

    def _trailing_missing(self) -> int:
        count = 0
        while count < len(self.samples) and self.samples[-1 - count] is None:
            count += 1
        return count
