"""A searching node sends one frame to several bridges. Only the first copy should reach the pipeline."""

from collections import OrderedDict

_REMEMBER_S = 5  # a later copy is a replay, and is counted as one
_MOST = 4096


class Deduplicator:
    def __init__(self) -> None:
        self._heard_s: OrderedDict[bytes, float] = OrderedDict()

    def is_echo(self, frame: bytes, now_s: float) -> bool:
        """Compares whole frames, so that a forgery with a true frame's header cannot silence it."""
        heard_s = self._heard_s
        while heard_s and (len(heard_s) >= _MOST or next(iter(heard_s.values())) < now_s - _REMEMBER_S):
            heard_s.popitem(last=False)
        if frame in heard_s:
            return True
        heard_s[frame] = now_s
        return False
