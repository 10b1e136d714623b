"""Decides when the ULP samples in the CPU's place, and gives the core what it has read.

The ULP is trusted by steps. After a cold boot it takes one trial sample, which must match the driver's,
and then a few samples more at each sleep. If it ever fails, the CPU samples, and the gateway is told why.
"""

from ..core.channel import UNSAMPLED
from . import windows
from .layout import LONGEST_PERIOD_S, TICK_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from ..boards import Board
    from ..core.channel import Channel
    from ..core.reporter import Reporter
    from ..inputs import Inputs
    from .windows import Window

    Plan = tuple[list[Window], tuple[int, int]]  # a channel's windows and its patience

    class Coprocessor(Protocol):
        """ulp.Ulp, or the simulator's model of it."""

        indexes: list[int]  # of the channels that it reads
        free_words: int  # for windows and samples
        shortest_period_s: int
        trial_ms: int  # until the trial's sample has been read

        def start(
            self, channels: list[Channel], first: int, period_s: int, until_ms: int, plans: list[Plan]
        ) -> int:
            """Samples from number `first` on, and wakes the CPU just after `until_ms` at the latest.

            Returns the time at which a timer should wake the CPU, in case the ULP does not.
            """

        def start_trial(self, channels: list[Channel]) -> int:
            """The same for one sample, at once."""

        def stop(self) -> None: ...

        def collect(self, channels: list[Channel]) -> tuple[list[list[int | None]], str]:
            """A row of counts for each sample that it took, and what went wrong, if anything did."""

        def agrees(self) -> bool:
            """Does its last sample match what the drivers have just read?"""


_HOUR_MS = 3_600_000
_TRIALS = 3  # in a row, since a read can fail by chance
_GROWTH = 4  # of the number of samples that the ULP is trusted with, at each sleep
_MOST_TRUSTED = 1024
_CREDIT_BOOTS = 10
_LONG_OUTAGE = 16  # unanswered frames, which take an hour or more


class Sampler:
    def __init__(
        self,
        board: "Board",
        ulp: "Coprocessor",
        inputs: "Inputs",
        reporter: "Reporter",
        deep_from_ms: int,
        report: "Callable[[str], object]",
    ) -> None:
        """`deep_from_ms` is the shortest sleep that pays for a boot.

        `report` logs a failure, or with "" its end.
        """
        self._board = board
        self._ulp = ulp
        self._inputs = inputs
        self._reporter = reporter
        self._deep_from_ms = deep_from_ms
        self._report = report
        self._kept = board.kept("sampler")
        (
            self._started_ms,  # or -1 if the ULP is not running
            self._trusted,  # samples in one sleep, or 0 until a trial has passed
            self._mismatches,  # trials in a row
            self._failures,
            self._is_down,  # from a failure until a trial passes
            self._paused_ms,  # until then the CPU samples
            self._credit_ms,  # by how much the latest sleeps were longer than `deep_from_ms`
        ) = self._kept or (-1, 0, 0, 0, 0, 0, _CREDIT_BOOTS * deep_from_ms)

    def start(self) -> int | None:
        """Starts the ULP, and gives the time until which to sleep. None if the CPU takes the next sample."""
        now_ms, reporter = self._board.now_ms(), self._reporter
        if not self._ulp.shortest_period_s <= reporter.settings.period_s <= LONGEST_PERIOD_S:
            return None
        if now_ms < self._paused_ms or any(
            channel.standing == UNSAMPLED for channel in reporter.channels.sampled
        ):
            return None
        if self._trusted:
            return self._start_sampling(now_ms)
        if (
            min(reporter.next_sample_ms(), reporter.due_ms)
            < now_ms + (self._ulp.shortest_period_s - 1) * 1000
        ):
            return None
        return self._launch(self._ulp.start_trial, self._split()[0])

    def cancel(self) -> None:
        """The board could not sleep after all."""
        self._ulp.stop()
        self._started_ms = -1
        self._keep()

    def collect(self) -> None:
        """Called after each wake, before the node does anything else."""
        if self._started_ms < 0:
            return
        slept_ms, self._started_ms = self._board.now_ms() - self._started_ms, -1
        channels, others = self._split()
        try:
            rows, problem = self._ulp.collect(channels)
        except AttributeError:  # a driver could not be made at this boot, so nothing converts its words
            rows, problem = [], "has lost a driver"
        if self._trusted:
            self._take(channels, others, rows)
            self._weigh(slept_ms)
        elif not problem and (rows or slept_ms > self._ulp.trial_ms + TICK_MS):  # or else a pin cut it short
            problem = self._judge_trial(channels)
        if problem:
            self._fail(problem)
        self._keep()

    def _split(self) -> "tuple[list[Channel], list[Channel]]":
        """The channels that the ULP reads, and those that the CPU reads when it is awake anyway."""
        channels, indexes = self._reporter.channels, self._ulp.indexes
        others = [channel for channel in channels.sampled if channel.index not in indexes]
        return [channels.all[index] for index in indexes], others

    def _start_sampling(self, now_ms: int) -> int | None:
        reporter, period_s = self._reporter, self._reporter.settings.period_s
        first, answered, due_ms = reporter.channels.next, not reporter.unanswered(), self._due_ms(now_ms)
        last = min(first - 1 + min(self._trusted, 3600 // period_s), (due_ms + TICK_MS) // (period_s * 1000))
        for channel in reporter.channels.limited:
            last = min(last, channel.next_review())
        if not self._pays(now_ms, last):
            return None
        reporter.channels.digest()
        channels, others = self._split()
        for channel in others:
            last = windows.last_held(channel, first, last, answered)
        tables, last = windows.tables(channels, first, last, answered, self._ulp.free_words)
        if not self._pays(now_ms, last):
            return None

        until_ms = last * period_s * 1000
        reporter.tend(now_ms, until_ms)
        if reporter.due_ms <= now_ms:  # that made enough history for a frame
            return None
        if last == (due_ms + TICK_MS) // (period_s * 1000):
            until_ms = min(due_ms, until_ms + period_s * 1000 - 2 * TICK_MS)
        plans = [(table, windows.patience(channel, answered)) for channel, table in zip(channels, tables)]
        return self._launch(self._ulp.start, channels, first, period_s, until_ms, plans)

    def _due_ms(self, now_ms: int) -> int:
        """In a long outage, retries wait for a wake that comes anyway, unless they carry an alarm."""
        reporter = self._reporter
        if reporter.unanswered() < _LONG_OUTAGE or any(
            each.has_alarm() for each in reporter.channels.limited
        ):
            return reporter.due_ms
        return max(reporter.due_ms, now_ms + reporter.settings.heartbeat_s * 1000)

    def _pays(self, now_ms: int, last: int) -> bool:
        """Is a sleep through this sample cheaper than the CPU's own?"""
        reporter = self._reporter
        long_enough = last * reporter.settings.period_s * 1000 - now_ms >= self._deep_from_ms
        return last > reporter.channels.next and long_enough

    def _launch(self, start: "Callable[..., int]", *arguments: object) -> int | None:
        try:
            until_ms = start(*arguments)
            self._started_ms = self._board.now_ms()
        except (
            Exception
        ) as error:  # this MicroPython may lack the ULP, and a site's driver may raise anything
            self._ulp.stop()
            self._fail("could not be started (%s: %s)" % (type(error).__name__, error))
            return None
        finally:
            self._keep()
        return until_ms

    def _judge_trial(self, channels: "list[Channel]") -> str:
        self._inputs.read(channels)
        if self._ulp.agrees():
            if self._is_down:
                self._report("")
            self._trusted, self._mismatches, self._is_down = _GROWTH, 0, 0
            return ""
        self._mismatches += 1
        return "" if self._mismatches < _TRIALS else "reads the sensors wrongly. SDA and SCL need pull-ups"

    def _take(
        self, channels: "list[Channel]", others: "list[Channel]", rows: "list[list[int | None]]"
    ) -> None:
        """The other channels hold their values, and take a fresh one with the last sample."""
        if not rows:
            return
        reporter, read = self._reporter, self._inputs.read
        sampled, period_ms = reporter.channels.sampled, reporter.settings.period_s * 1000
        self._board.wait(
            max(reporter.next_sample_ms() + (len(rows) - 1) * period_ms - self._board.now_ms(), 0)
        )
        # Only the driver can say why a read fails.
        failed = [channel for channel, value in zip(channels, rows[-1]) if value is None]
        readable = [
            channel for channel, value in zip(failed, read(failed) if failed else ()) if value is not None
        ]
        fresh = read(others) if others else []

        held = [None if channel.missing else channel.value for channel in others]
        order = channels + others
        places = [order.index(channel) for channel in sampled]
        for row in rows:
            values = row + (fresh if row is rows[-1] else held)
            reporter.sample(reporter.next_sample_ms(), [values[place] for place in places])

        if len(rows) >= self._trusted:
            self._trusted = min(self._trusted * _GROWTH, _MOST_TRUSTED)
        reporter.channels.digest()
        if any(channel.missing >= channel.patience for channel in readable):
            self._trusted = 0

    def _weigh(self, slept_ms: int) -> None:
        """Spares a wake for a heartbeat that is near, and the boots for a signal that keeps moving."""
        reporter, now_ms = self._reporter, self._board.now_ms()
        near_ms = min(slept_ms, reporter.settings.heartbeat_s * 1000 // 3)
        if reporter.due_ms < now_ms + near_ms and not (reporter.unanswered() or reporter.backlog.waiting):
            reporter.due_ms = min(reporter.due_ms, now_ms)
        most_ms = _CREDIT_BOOTS * self._deep_from_ms
        self._credit_ms = min(self._credit_ms + slept_ms - self._deep_from_ms, most_ms)
        if self._credit_ms < 0:
            self._paused_ms, self._credit_ms = now_ms + most_ms, 0

    def _fail(self, problem: str) -> None:
        """The next trial comes after an hour, and each later one after four times as long."""
        self._paused_ms = self._board.now_ms() + (_HOUR_MS << 2 * self._failures)
        self._failures, self._is_down = self._failures + 1, 1
        self._trusted = self._mismatches = 0
        self._report("the ULP " + problem)

    def _keep(self) -> None:
        self._kept[:3] = [self._started_ms, self._trusted, self._mismatches]
        self._kept[3:] = [self._failures, self._is_down, self._paused_ms, self._credit_ms]
