"""Tells a board's new frames from recorded ones, once the store may have forgotten its newest counters.

The gateway then offers an empty piece of settings under a random number. A node answers any piece
with its number at once, and no frame that was made earlier can hold this one.
"""

import secrets

from hushmote.store.store import Store
from hushmote_node.core.download import Download
from hushmote_node.core.frame import SETTINGS_PROGRESS
from hushmote_node.core.received import ReceivedFrame
from hushmote_node.core.settings import REVISIONS
from hushmote_node.core.wire import pack

_CHALLENGE = "challenge"
_SMALL_INTS = 1 << 30  # of a board


def doubt_counters(store: Store) -> None:
    """After a power cut or a restore. It lasts, through any restart, until each board has answered."""
    store.bookmarks.set(_CHALLENGE, REVISIONS + secrets.randbelow(_SMALL_INTS - REVISIONS))


class ReplayChallenge:
    def __init__(self, store: Store, fingerprint: str) -> None:
        self._bookmarks = store.bookmarks
        self._name = f"answered:{fingerprint}"
        self._given = False

    def demand(self, frame: ReceivedFrame) -> bytes | None:
        """The piece of settings to answer with, unless the frame can be believed."""
        if not self._given:
            challenge = self._bookmarks.get(_CHALLENGE, 0)
            if challenge != self._bookmarks.get(self._name, 0):
                if frame.sections.get(SETTINGS_PROGRESS) != Download(challenge).progress():
                    return pack(challenge, 1, 0)  # none of its one byte
                self._bookmarks.set(self._name, challenge)
            self._given = True
        return None
