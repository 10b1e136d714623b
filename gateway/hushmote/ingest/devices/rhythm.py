"""Learns how often a device reports one channel, and so how long a silence means that it has stopped."""

from dataclasses import dataclass

_MISSED = 3  # of its longest intervals
_SHORTEST_MS = 900_000
_ECHO_MS = 1000
_STREAK = 4  # intervals alike, which show a timer at work
_ESTABLISHED_MS = 3_600_000
_WATCHED_MS = 86_400_000  # or else it must be heard for so long, since it may report only on change
_HALF_LIFE_MS = 7 * 86_400_000  # of the longest interval, so that one outage does not dull it for ever


@dataclass(slots=True)
class Rhythm:
    longest_ms: int = 0
    latest_ms: int = 0
    streak: int = 0
    watched_ms: int = 0

    @property
    def allowance_ms(self) -> int | None:
        """None until it is known."""
        is_known = self.streak >= _STREAK or self.watched_ms >= _WATCHED_MS
        return max(_MISSED * self.longest_ms, _SHORTEST_MS) if is_known else None

    @property
    def is_established(self) -> bool:
        """Until then it may be a burst, as from a sensor that has just been paired."""
        return self.watched_ms >= _ESTABLISHED_MS

    def take(self, interval_ms: int, is_change: bool = False) -> None:
        """`is_change` is for a state's, which comes when it happens and so says nothing of a timer."""
        if interval_ms < _ECHO_MS or is_change:
            return
        faded_ms = round(self.longest_ms * 0.5 ** (interval_ms / _HALF_LIFE_MS))
        self.longest_ms = max(faded_ms, min(interval_ms, self.allowance_ms or interval_ms))
        if self.streak < _STREAK:
            self.streak = self.streak + 1 if abs(interval_ms - self.latest_ms) <= interval_ms // 10 else 1
        self.latest_ms, self.watched_ms = interval_ms, min(self.watched_ms + interval_ms, _WATCHED_MS)
