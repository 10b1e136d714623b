"""Rate-limits one notifier, and groups alerts into messages. There is no I/O and no clock here.

Nodes that fail together are missed one by one, over a whole heartbeat, so gathering for a few seconds
would stop no storm. Instead the first message goes at once, and the wait doubles while news keeps coming.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from hushmote.config.thresholds import Severity
from hushmote.store.alerts import THRESHOLD, Alert, Telling


class Priority(IntEnum):
    """Each has a rate limit of its own, so a burst of offline alerts cannot delay a threshold's."""

    CRITICAL = 0  # it has no limit, and gets a message to itself
    THRESHOLD = 1
    OTHER = 2


_MEMORY_MS = 2 * 3_600_000
_WAITS_MS = {Priority.THRESHOLD: (5000, 300_000), Priority.OTHER: (60_000, 1_800_000)}  # first and longest
_RETRIES_MS = {True: (2000, 30_000), False: (2000, 300_000)}  # likewise, by whether it is critical
_GATHERING_MS = 1000  # for other news of the same moment, which would otherwise wait a minute
_FLAPPING_MS = 1_800_000  # an alert that is back so soon after a message has no priority
_MOST_CRITICAL_AT_ONCE = 3  # each is a process. Further alerts share the next message


@dataclass(frozen=True, eq=False)
class Notice:
    news: Sequence[Alert]  # the most pressing first
    waiting: Sequence[Alert]  # told before, and not acknowledged
    priority: Priority

    @property
    def is_critical(self) -> bool:
        return self.priority is Priority.CRITICAL


class _Failure(NamedTuple):
    time_ms: int
    wait_ms: int
    alerts: frozenset[int]


class Pacer:
    def __init__(self) -> None:
        self._sent_ms: dict[Priority, list[int]] = {priority: [] for priority in _WAITS_MS}
        self._other_since_ms: int | None = None  # since when there has been news of the lowest priority
        self._sending: list[Notice] = []
        self._failures: dict[bool, _Failure] = {}  # the latest, by whether it was critical
        self.due_ms: int | None = None  # when to call `due` again, if nothing changes before

    def due(self, alerts: Sequence[tuple[Alert, Telling | None]], repeat_s: int, now_ms: int) -> list[Notice]:
        """Gives what to send now. Call `finished` for each."""
        news: dict[Priority, list[Alert]] = {priority: [] for priority in Priority}
        waiting, reminders_ms = [], []
        for alert, told in sorted(alerts, key=lambda each: _rank(each[0])):
            if not told or told.stage != alert.stage:
                news[_priority(alert, told, now_ms)].append(alert)
            elif alert.acknowledged_ms is None and alert.severity != Severity.INFO:
                waiting.append(alert)
                reminders_ms.append(_after(told.told_ms, repeat_s * 1000, now_ms))
        self._other_since_ms = (self._other_since_ms or now_ms) if news[Priority.OTHER] else None
        planned = [
            *self._critical(news.pop(Priority.CRITICAL), now_ms),
            *self._ordinary(news, waiting, reminders_ms, now_ms),
        ]
        self.due_ms = min((time_ms for time_ms, _ in planned if time_ms > now_ms), default=None)
        notices = [notice for time_ms, notice in planned if time_ms <= now_ms]
        self._sending += notices
        return notices

    def finished(self, notice: Notice, is_sent: bool, now_ms: int) -> None:
        self._sending.remove(notice)
        if is_sent:
            self._failures.clear()
            if notice.news and not notice.is_critical:
                self._sent_ms[notice.priority].append(now_ms)
        else:
            last, (first_ms, longest_ms) = (
                self._failures.get(notice.is_critical),
                _RETRIES_MS[notice.is_critical],
            )
            wait_ms = min(2 * last.wait_ms, longest_ms) if last else first_ms
            failed = frozenset(alert.id for alert in notice.news).union(last.alerts if last else ())
            self._failures[notice.is_critical] = _Failure(now_ms, wait_ms, failed)

    def _critical(self, news: list[Alert], now_ms: int) -> list[tuple[int, Notice]]:
        """A new one waits neither for a message that is under way, nor for the pause after a failure."""
        sending = [notice for notice in self._sending if notice.is_critical]
        under_way = {alert.id for notice in sending for alert in notice.news}
        if len(sending) >= _MOST_CRITICAL_AT_ONCE or not (
            news := [it for it in news if it.id not in under_way]
        ):
            return []
        time_ms, failure = now_ms, self._failures.get(True)
        if failure and all(alert.id in failure.alerts for alert in news):
            time_ms = _after(failure.time_ms, failure.wait_ms, now_ms)
        return [(time_ms, Notice(news, [], Priority.CRITICAL))]

    def _ordinary(
        self, news: dict[Priority, list[Alert]], waiting: list[Alert], reminders_ms: list[int], now_ms: int
    ) -> list[tuple[int, Notice]]:
        times = [(self._allowed_ms(priority, now_ms), priority) for priority in news if news[priority]]
        times += [(time_ms, Priority.OTHER) for time_ms in reminders_ms]
        if not times or not all(notice.is_critical for notice in self._sending):
            return []
        time_ms, priority = min(times)
        if failure := self._failures.get(False):
            time_ms = max(time_ms, _after(failure.time_ms, failure.wait_ms, now_ms))
        return [(time_ms, Notice([alert for each in news.values() for alert in each], waiting, priority))]

    def _allowed_ms(self, priority: Priority, now_ms: int) -> int:
        recent = self._sent_ms[priority] = [
            at for at in self._sent_ms[priority] if 0 <= now_ms - at < _MEMORY_MS
        ]
        first_ms, longest_ms = _WAITS_MS[priority]
        if not recent and priority is Priority.OTHER:
            return _after(self._other_since_ms or now_ms, _GATHERING_MS, now_ms)
        return _after(recent[-1], min(first_ms << len(recent) - 1, longest_ms), now_ms) if recent else now_ms


def _priority(alert: Alert, told: Telling | None, now_ms: int) -> Priority:
    """A critical alert that returns is critical again once its end has been told, and endings are paced."""
    is_back = told is not None and told.is_over and alert.ended_ms is None
    is_fresh = not told or (alert.times > told.times and _after(told.told_ms, _FLAPPING_MS, now_ms) == now_ms)
    if alert.severity == Severity.CRITICAL and (is_fresh or is_back):
        return Priority.CRITICAL
    is_pressing = is_fresh and alert.kind == THRESHOLD and alert.severity != Severity.INFO
    return Priority.THRESHOLD if is_pressing else Priority.OTHER


def _after(time_ms: int, wait_ms: int, now_ms: int) -> int:
    """The end of a wait, or now. A time ahead is from before a jump of the clock, and holds nothing up."""
    return time_ms + wait_ms if time_ms <= now_ms < time_ms + wait_ms else now_ms


def _rank(alert: Alert) -> tuple[bool, int, bool, int]:
    severity = list(Severity).index(Severity(alert.severity))
    return alert.ended_ms is not None, -severity, alert.kind != THRESHOLD, -alert.id
