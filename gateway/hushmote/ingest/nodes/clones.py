"""Notices two boards that use one key, as when one's files were copied to the other."""

from hushmote.ingest.nodes.clock_tracking import BOARD_DRIFT
from hushmote_node.core.frame import LONGEST_WAIT_S, Frame

_SLACK_MS = 2000  # by which a board's own clock may seem to go back
_DISPUTE_MS = 2 * 900_000  # two of the longest waits between a board's tries
_STREAK = 3
_LEAST_STEP_MS = 10_000


class CloneDetector:
    """On one board, the counter and the time only ever rise together, in whatever order its frames arrive."""

    def __init__(self, counter: int, boot: int, node_ms: int) -> None:
        self._newest = counter, boot, node_ms  # of the frames that have the key
        self._disputed_until_ms = 0
        self._behind: tuple[Frame, int] | None = (
            None  # the latest from far behind the newest, and its arrival
        )
        self._streak = 0

    def is_conflict(self, counter: int, frame: Frame, now_ms: int) -> bool:
        """Takes each frame that has the key, new or not. Does it show that there is a second board?"""
        newest, boot, node_ms = self._newest
        is_later = (frame.boot, frame.time_ms) > (boot, node_ms + _SLACK_MS)
        is_earlier = (frame.boot, frame.time_ms) < (boot, node_ms - _SLACK_MS)
        if counter > newest:
            self._newest = counter, frame.boot, frame.time_ms
        if newest >= 0 and ((is_later and counter <= newest) or (is_earlier and counter >= newest)):
            self._disputed_until_ms = now_ms + _DISPUTE_MS
            return True
        is_far_behind = (frame.boot, frame.time_ms) < (boot, node_ms - 2000 * LONGEST_WAIT_S)
        return is_far_behind and self._keeps_trying(frame, now_ms)

    def is_disputed(self, now_ms: int) -> bool:
        """Neither board can then be believed, since nothing tells which is the node."""
        return 0 < self._disputed_until_ms - now_ms <= _DISPUTE_MS

    def _keeps_trying(self, frame: Frame, now_ms: int) -> bool:
        """A copy that started later looks like old frames, but for their coming at the pace of its clock."""
        if self._behind and frame.boot == self._behind[0].boot:
            before, arrived_ms = self._behind
            step_ms = frame.time_ms - before.time_ms
            if 0 <= step_ms < _LEAST_STEP_MS:
                return False
            in_step = abs(now_ms - arrived_ms - step_ms) <= 2 * BOARD_DRIFT * step_ms
            self._streak = self._streak + 1 if in_step and frame.unanswered > before.unanswered else 0
        self._behind = frame, now_ms
        return self._streak >= _STREAK
