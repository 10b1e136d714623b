"""The contacts that were stamped by a clock which nothing has yet called right.

When it is set, they move with it. A Pi that has booted in the past may lose its power again before
that, and then only its nodes' clocks can say how wrong it was.
"""

from hushmote.ingest.nodes.board import Board
from hushmote.store.boards import BOOT_BITS
from hushmote.store.store import Store
from hushmote_node.core.frame import LONGEST_WAIT_S
from hushmote_node.core.received import ReceivedFrame

_ONCE_RIGHT = "clock_was_right"  # without that, the earlier contacts may be the wrong ones
_KEPT = "unvouched:"  # a boot's id follows, or one of these:
_BY, _WITHIN = "by_ms", "within_ms"
_HELD_UP_MS = 5000  # a frame, while the gateway starts
_LEAST_ERROR_MS = 60_000


class ClockCorrection:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._from_ms: dict[int, int] = {}  # by boot: the node time of the first such contact
        self._once_right = self._keeping = bool(store.bookmarks.get(_ONCE_RIGHT, 0))
        self._within_ms: int | None = None
        self._resumed = False

    @property
    def is_in_doubt(self) -> bool:
        """The clock was synchronised in an earlier run, but has been neither that nor set in this one."""
        return self._keeping

    def resume(self) -> bool:
        """Corrects what an earlier run has left, the first time that it is called. Did anything move?"""
        kept, self._resumed = {} if self._resumed else self._store.bookmarks.take(_KEPT), True
        by_ms, within_ms = kept.pop(_BY, 0), kept.pop(_WITHIN, 0)
        if abs(by_ms) < within_ms + _LEAST_ERROR_MS:
            return False
        for boot, from_ms in kept.items():
            self._store.contacts.shift(int(boot), from_ms, by_ms, -(-within_ms // 1000))
        return True

    def note(self, board: Board, frame: ReceivedFrame, now_ms: int) -> None:
        """Before the board takes the frame."""
        boot = board.row.id << BOOT_BITS | frame.boot
        if boot in self._from_ms:
            return
        self._from_ms[boot] = frame.time_ms
        if not self._keeping:
            return
        bookmarks, last = self._store.bookmarks, board.timing.latest
        bookmarks.set(f"{_KEPT}{boot}", frame.time_ms)
        if boot == board.timing.boot.id and last.counter >= 0:
            waits_s = last.late_s + (0 if frame.late_s is None else LONGEST_WAIT_S)
            drift_ms = round(2 * board.row.drift * abs(frame.time_ms - last.node_ms))
            within_ms = drift_ms + 1000 * waits_s + _HELD_UP_MS
            if self._within_ms is None or within_ms < self._within_ms:
                self._within_ms = within_ms
                bookmarks.set(_KEPT + _BY, board.timing.to_utc(frame.time_ms) - now_ms)
                bookmarks.set(_KEPT + _WITHIN, within_ms)

    def shift(self, by_ms: int) -> None:
        """The clock has been set, and is taken at its word."""
        for boot, from_ms in self._from_ms.items():
            self._store.contacts.shift(boot, from_ms, by_ms)
        self._stop_keeping()

    def vouch(self) -> None:
        self._from_ms.clear()
        self._stop_keeping()
        if not self._once_right:
            self._once_right = True
            self._store.bookmarks.set(_ONCE_RIGHT, 1)

    def _stop_keeping(self) -> None:
        if self._keeping:
            self._keeping = False
            self._store.bookmarks.take(_KEPT)
