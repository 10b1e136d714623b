"""Corrects the contacts that were stamped by a clock which nothing has yet called right.

When the clock is set, they move with it. The gateway may stop before it is set right, or lose the
correction to a power cut. So the store also says which contacts they are and how wrong the clock seems to
be, and the next start corrects them.
"""

from typing import NamedTuple

from hushmote.alerts.engine import AlertDates
from hushmote.ingest.nodes.board import Board
from hushmote.state.presence import BRIEF_ABSENCE_MS
from hushmote.store.boards import BOOT_BITS
from hushmote.store.rollups import OUTDATED, Rollups
from hushmote.store.store import Store
from hushmote_node.core.frame import LONGEST_WAIT_S
from hushmote_node.core.received import ReceivedFrame

_BY, _WITHIN = "by_ms", "within_ms"  # the other keys of the kept stamps are ids of boots
_HELD_UP_MS = 5000  # a frame, while the gateway starts
_LEAST_ERROR_MS = 60_000  # that a node's clock is believed about
_OWN_DRIFT = 1e-4  # of the gateway's crystal, at the worst


class _Error(NamedTuple):
    """What to add to the gateway's clock."""

    by_ms: int
    within_ms: int
    least_ms: int = 0  # it is ignored unless it is surely more than this


class ClockCorrection:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._alert_dates = AlertDates(store)
        self._from_ms: dict[int, int] = {}  # by boot: the node time of the first such contact
        self._kept = store.last_run.unproven_stamps
        # Unless the clock was once right, the earlier contacts may be the wrong ones.
        self._once_right = self._keeping = bool(store.last_run.clock_was_right.get())
        self.is_in_doubt = self._once_right  # until it is synchronised or set in this run
        self._error: _Error | None = None
        self._inherited: _Error | None = None  # the last run's, for want of a node to measure it by
        self._told_ms = 0  # the latest time that it has been told
        self._right_ms: int | None = None  # when the clock was last right, unless it has jumped since

    def resume(self, now_ms: int) -> int:
        """Corrects what an earlier run has left. Gives the ms that it has added, or 0."""
        kept, self._told_ms = self._kept.all(), now_ms
        self._kept.clear()
        by_ms, within_ms = kept.pop(_BY, 0), kept.pop(_WITHIN, 0)
        if abs(by_ms) <= within_ms:
            self._alert_dates.settle()
            return 0
        for boot, from_ms in kept.items():
            self._store.contacts.shift(int(boot), from_ms, by_ms, -(-within_ms // 1000))
        for series in self._store.series.ever_live():
            self._store.table(Rollups).set_stamp(series.id, OUTDATED)
        self._alert_dates.shift(by_ms)
        self._alert_dates.settle()
        if 0 <= now_ms - self._store.last_run.alive_ms.get() <= BRIEF_ABSENCE_MS < abs(by_ms):
            self._inherited = _Error(by_ms, within_ms)  # nothing has set the clock since
            self._keep()
        return by_ms

    def note(self, board: Board, frame: ReceivedFrame, now_ms: int) -> None:
        """Before the board takes the frame."""
        boot, self._told_ms = board.row.id << BOOT_BITS | frame.boot, now_ms
        if boot in self._from_ms:
            return
        self._from_ms[boot] = frame.time_ms
        if not self._keeping:
            return
        if boot == board.timing.boot.id and (last := self._store.contacts.last(boot)):
            waits_s = last.late_s + (0 if frame.late_s is None else LONGEST_WAIT_S)
            drift_ms = round(2 * board.row.drift * abs(frame.time_ms - last.node_ms))
            within_ms = drift_ms + 1000 * waits_s + _HELD_UP_MS
            # A node knows nothing of a jump, since its latest contact has moved with the clock.
            if not self._error or (self._error.least_ms and within_ms < self._error.within_ms):
                true_ms = last.utc_ms + round((frame.time_ms - last.node_ms) * board.timing.boot.rate)
                self._error = _Error(true_ms - now_ms, within_ms, _LEAST_ERROR_MS)
        self._keep(boot)

    def shift(self, by_ms: int, now_ms: int) -> None:
        """The clock has been set, and is taken at its word for as long as this run lasts."""
        for boot, from_ms in self._from_ms.items():
            self._store.contacts.shift(boot, from_ms, by_ms)
        self._alert_dates.shift(by_ms)
        self._told_ms, self.is_in_doubt = now_ms, False
        if self._right_ms is not None:
            self._error = _Error(0, round(_OWN_DRIFT * abs(now_ms - by_ms - self._right_ms)))
            self._keeping, self._right_ms = True, None
        if error := self._error or self._inherited:
            self._error = error._replace(by_ms=error.by_ms - by_ms)
            self._keep(*self._from_ms)

    def vouch(self) -> None:
        self._from_ms.clear()
        self._alert_dates.settle()
        self._right_ms, self.is_in_doubt = self._told_ms, False
        if self._keeping:
            self._keeping = False
            self._kept.clear()
        if not self._once_right:
            self._once_right = True
            self._store.last_run.clock_was_right.set(1)

    def _keep(self, *boots: int) -> None:
        by_ms, within_ms, least_ms = self._error or self._inherited or _Error(0, 0)
        numbers = {str(boot): self._from_ms[boot] for boot in boots}
        numbers |= {_BY: by_ms if abs(by_ms) > within_ms + least_ms else 0, _WITHIN: within_ms}
        for name, number in numbers.items():
            self._kept[name].set(number)
