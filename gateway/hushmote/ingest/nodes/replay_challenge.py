"""Tells a board's new frames from recorded ones.

A frame is in doubt if the store may have forgotten the newest counters, or if it comes long after it was
made. The gateway then offers an empty piece of settings under a random number. A node answers any piece
with its number at once, and no frame that was made earlier can hold this one.
"""

import secrets

from hushmote.store.store import Store
from hushmote_node.core.download import Download
from hushmote_node.core.frame import SETTINGS_PROGRESS
from hushmote_node.core.received import ReceivedFrame
from hushmote_node.core.settings import REVISIONS
from hushmote_node.core.wire import pack

_SMALL_INTS = 1 << 30  # of a board
_ANSWER_MS = 600_000  # enough for a way through heads. A later answer may itself be a recording


def doubt_counters(store: Store) -> None:
    """After a power cut or a restore. It lasts, through any restart, until each board has answered."""
    store.last_run.challenge.set(_draw())


class ReplayChallenge:
    def __init__(self, store: Store, fingerprint: str) -> None:
        self._challenge = store.last_run.challenge
        self._answered = store.last_run.answered[fingerprint]
        self._given = False
        self._asked: tuple[int, int] | None = None  # of a late frame: the number, and when it was drawn

    def demand(self, frame: ReceivedFrame, is_late: bool, now_ms: int) -> bytes | None:
        """The piece of settings to answer with, unless the frame can be believed."""
        if not self._given:
            challenge = self._challenge.get()
            if challenge != self._answered.get():
                if piece := _unless_answered(frame, challenge):
                    return piece
                self._answered.set(challenge)
                is_late = False
            self._given = True
        if not is_late:
            return None
        if not self._asked or abs(now_ms - self._asked[1]) > _ANSWER_MS:
            self._asked = _draw(), now_ms
        return _unless_answered(frame, self._asked[0])


def _draw() -> int:
    return REVISIONS + secrets.randbelow(_SMALL_INTS - REVISIONS)


def _unless_answered(frame: ReceivedFrame, challenge: int) -> bytes | None:
    is_answered = frame.sections.get(SETTINGS_PROGRESS) == Download(challenge).progress()
    return None if is_answered else pack(challenge, 1, 0)  # none of its one byte
