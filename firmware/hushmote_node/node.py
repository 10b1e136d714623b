"""The node's main loop: sense, send if the gateway would be wrong, sleep."""

from .boards import DEBOUNCE_MS
from .core.channel import DUE
from .core.contact import exchange

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .boards import Board
    from .core.channel import Channel
    from .core.receipt import Receipt
    from .core.reporter import Reporter
    from .inputs import Inputs
    from .radios import Radio

AWAKE_LIMIT_MS = 10_000
FETCHING_LIMIT_MS = 120_000  # while an update is coming in

_SETTLING_READS = 10
SHORTEST_SLEEP_MS = 250  # for less, the radio stays on
_REST_MS = 30_000  # after a wake that ran into the limit


class Node:
    def __init__(
        self,
        board: "Board",
        radio: "Radio",
        inputs: "Inputs",
        reporter: "Reporter",
        contacted: "Callable[[int, Receipt | None], bool] | None" = None,
    ) -> None:
        """`contacted` hears of every exchange, and says whether an update is coming in."""
        self._board = board
        self._radio = radio
        self._inputs = inputs
        self._reporter = reporter
        self._contacted = contacted
        self._queued: list[tuple[int, int, int | None]] = []  # (time, channel, value) of changes of state

    def wake(self) -> int:
        """Does all that is due, and says when to wake again."""
        reporter = self._reporter
        if self._sense() + SHORTEST_SLEEP_MS > reporter.due_ms:
            self._board.radio_on = True
            try:
                self._talk()
            finally:
                self._radio.rest()
                self._board.radio_on = False
                self._dequeue(len(self._queued))
        return self.next_wake_ms()

    def next_wake_ms(self) -> int:
        return min(self._reporter.next_sample_ms(), self._reporter.due_ms)

    def _talk(self) -> None:
        board, reporter = self._board, self._reporter
        began_ms, limit_ms = board.now_ms(), AWAKE_LIMIT_MS
        while reporter.due_ms < board.now_ms() + SHORTEST_SLEEP_MS:
            if board.now_ms() - began_ms >= limit_ms:
                reporter.due_ms = board.now_ms() + _REST_MS
                return
            self._connect(began_ms + limit_ms)
            board.wait(max(reporter.due_ms - board.now_ms(), 0))
            self._sense()  # a sample may have come due meanwhile
            receipt = exchange(reporter, self._radio, board.now_ms())
            self._dequeue(1 if receipt else len(self._queued))
            if self._contacted and self._contacted(board.now_ms(), receipt):
                limit_ms = min(board.now_ms() - began_ms + AWAKE_LIMIT_MS, FETCHING_LIMIT_MS)
                board.progress()

    def _connect(self, until_ms: int) -> None:
        """Joining a network can take several periods, and sampling goes on."""
        wait_ms = self._radio.connect()
        while wait_ms and self._board.now_ms() < until_ms:
            self._board.wait(wait_ms)
            self._sense()
            wait_ms = self._radio.connect()

    def _sense(self) -> int:
        """Returns the time at which it looked for a sample to be due."""
        reporter = self._reporter
        if reporter.channels.states:
            self._sense_states()
        now_ms = self._board.now_ms()
        if now_ms >= reporter.next_sample_ms():
            reporter.sample(now_ms, self._inputs.read(reporter.channels.sampled))
        return now_ms

    def _sense_states(self) -> None:
        """A new value counts once it has been read twice, DEBOUNCE_MS apart."""
        states = self._reporter.channels.states
        values = self._inputs.read(states)
        if not any(map(self._is_news, states, values)):
            return
        for _ in range(_SETTLING_READS):
            seen_ms, earlier = self._board.now_ms(), values
            self._board.wait(DEBOUNCE_MS)
            values = self._inputs.read(states)
            for channel, value, before in zip(states, values, earlier):
                if value == before and self._is_news(channel, value):
                    self._change(seen_ms, channel, value)
            if values == earlier:
                return

    def _is_news(self, channel: "Channel", value: int | None) -> bool:
        for _, index, queued in reversed(self._queued):
            if index == channel.index:
                return value != queued
        return channel.is_news(value)

    def _change(self, seen_ms: int, channel: "Channel", value: int | None) -> None:
        """A door that shuts while the radio connects must still be heard to have opened, so this waits."""
        if self._queued or (self._board.radio_on and channel.standing == DUE):
            self._queued.append((seen_ms, channel.index, value))
        else:
            self._reporter.change(seen_ms, channel.index, value)

    def _dequeue(self, count: int) -> None:
        for change in self._queued[:count]:
            self._reporter.change(*change)
        del self._queued[:count]
