"""Raises an alert for a probe that fails often, though never for long enough to count as dead."""

from collections.abc import Sequence

from hushmote.alerts.engine import AlertEngine
from hushmote.store.alerts import UNRELIABLE, Subject, Timers
from hushmote.store.store import Store

# Failures fade over about this many samples. One in 40, kept up, reaches the alert.
_MEMORY = 240
_OFTEN, _SELDOM, _FORGOTTEN = 6, 1.5, 0.1


class FailureRate:
    def __init__(self, store: Store, engine: AlertEngine, node: str, channel: str) -> None:
        self._timers = store.table(Timers)
        self._engine = engine
        self._subject = Subject(UNRELIABLE, node, channel)
        self._failures = float(self._timers.get(self._subject) or 0)

    def take(self, runs: Sequence[int], now_ms: int) -> None:
        """The lengths of runs of readings and of failed reads, in turn. A run of failed reads counts once."""
        if not self._failures and len(runs) == 1:
            return
        for at, length in enumerate(runs):
            if at % 2 == 0:
                self._failures *= (1 - 1 / _MEMORY) ** length
            elif runs[at - 1]:  # or else it goes on from the last record, or from the boot
                self._failures += 1
            if self._failures >= _OFTEN:
                _, node, channel, _ = self._subject
                message = f"{node} {channel} often fails to read. Check the probe and its wiring"
                self._engine.begin(self._subject, message, now_ms)
        if self._failures < _SELDOM:
            self._engine.end(self._subject, now_ms)
        self._failures *= self._failures >= _FORGOTTEN
        self._timers.set(self._subject, str(self._failures) if self._failures else None)
