"""A fast model of the ULP and its program, for `replay` and `simulate`.

It compares counts where the real program compares the sensor's words, which comes to the same, since
a window holds exactly the words whose counts it holds. Its ticks keep perfect time. A test runs the
real program on an emulated ULP beside it, and finds the same wakes and frames.
"""

from collections.abc import Sequence
from typing import Any

from hushmote_node.core.channel import Channel
from hushmote_node.sampler.layout import TICK_MS
from hushmote_tools.flashing.ulp.plan import SamplerPlan

Row = list[int | None]


class UlpModel:
    """The firmware's `Coprocessor`. Whoever runs it calls `take` at each `next_ms` up to `until_ms`."""

    def __init__(self, board: Any, plan: SamplerPlan) -> None:
        self._board = board
        self.indexes, self.free_words = plan.channels, plan.free_words
        self.shortest_period_s = plan.periods_s[0]
        self.trial_ms = (1 + plan.options["wait_ticks"]) * TICK_MS
        self.is_running = False
        self.next_ms = self.until_ms = self._period_ms = 0
        self._rows: list[Row] = []

    def start(
        self, channels: list[Channel], first: int, period_s: int, until_ms: int, plans: list[Any]
    ) -> int:
        self.is_running, self._period_ms = True, period_s * 1000
        self.next_ms, self.until_ms = first * self._period_ms, until_ms
        self._tables = [table[::-1] for table, _ in plans]
        self._failures_left, self._patience = ([plan[1][at] for plan in plans] for at in (0, 1))
        return until_ms

    def start_trial(self, channels: list[Channel]) -> int:
        self.is_running, self.until_ms = True, int(self._board.now_ms() + self.trial_ms)
        self.next_ms, self._rows = self.until_ms + 1, [[None] * len(channels)]
        return self.until_ms

    def take(self, readings: Sequence[int | None]) -> None:
        """Takes the sample at `next_ms`, from a reading for each of the node's channels."""
        number, row = self.next_ms // self._period_ms, [readings[index] for index in self.indexes]
        self._rows.append(row)
        for slot, value in enumerate(row):
            table = self._tables[slot]
            if len(table) > 1 and number >= table[-1][2]:
                table.pop()
            if value is None:
                self._failures_left[slot] -= 1
                is_news = self._failures_left[slot] == 0
            else:
                self._failures_left[slot] = self._patience[slot]
                is_news = not table[-1][0] <= value <= table[-1][1]
            if is_news:
                self.until_ms = self.next_ms
        self.next_ms += self._period_ms

    def stop(self) -> None:
        self.is_running = False

    def collect(self, channels: list[Channel]) -> tuple[list[Row], str]:
        rows, self._rows, self.is_running = self._rows, [], False
        return rows, ""

    def agrees(self) -> bool:
        return True
