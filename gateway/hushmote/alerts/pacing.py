"""When a notifier next speaks, and what it says. There is no I/O and no clock here.

Nodes that fail together are missed one by one, over a whole heartbeat, so gathering for a few seconds
would stop no storm. Instead the first message goes at once, and the wait doubles while news keeps coming.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from hushmote.store.alerts import THRESHOLD, Alert, Telling

_MEMORY_MS = 2 * 3_600_000
# The first and longest waits. A new threshold alert has its own, so that no outage holds one up.
_WAITS_MS = {True: (5000, 300_000), False: (60_000, 1_800_000)}
_FLAPPING_MS = 1_800_000  # an alert that is back so soon after a message is not urgent
_MOST_LINES = 15


@dataclass(frozen=True)
class Notice:
    news: Sequence[Alert]  # the urgent first
    waiting: Sequence[Alert]  # told before, and not acknowledged
    urgent: bool

    def title(self) -> str:
        first, *others = self.news or self.waiting
        start = "Reminder: " if not self.news else "" if first.ended_ms is None else "Over: "
        return start + first.message + (f", and {len(others)} more" if others else "")

    def body(self, zone: tzinfo) -> str:
        alerts = [*self.news, *self.waiting]
        lines = [_line(alert, zone) for alert in alerts[:_MOST_LINES]]
        if len(alerts) > _MOST_LINES:
            lines.append(f"and {len(alerts) - _MOST_LINES} more")
        if any(alert.acknowledged_ms is None for alert in alerts):
            lines.append("This repeats until acknowledged, on the dashboard or with `hushmote alerts`.")
        return "\n".join(lines)


class Pacer:
    def __init__(self) -> None:
        self._sent_ms: dict[bool, list[int]] = {True: [], False: []}  # by urgency

    def due(
        self, alerts: Sequence[tuple[Alert, Telling | None]], repeat_s: int, now_ms: int
    ) -> Notice | None:
        urgent, news, waiting, remind = list[Alert](), list[Alert](), list[Alert](), False
        for alert, told in alerts:
            if told and told.stage == alert.stage:
                if alert.acknowledged_ms is None:
                    waiting.append(alert)
                    remind |= not _within(told.told_ms, repeat_s * 1000, now_ms)
            elif alert.acknowledged_ms is None or told:
                flapping = told and (
                    alert.ended_ms is not None or _within(told.told_ms, _FLAPPING_MS, now_ms)
                )
                (urgent if alert.kind == THRESHOLD and not flapping else news).append(alert)
        is_urgent = bool(urgent) and self._may_send(True, now_ms)
        if is_urgent or remind or (news and self._may_send(False, now_ms)):
            return Notice(
                sorted(urgent, key=_rank) + sorted(news, key=_rank), sorted(waiting, key=_rank), is_urgent
            )
        return None

    def sent(self, notice: Notice, now_ms: int) -> None:
        if notice.news:
            self._sent_ms[notice.urgent].append(now_ms)

    def _may_send(self, urgent: bool, now_ms: int) -> bool:
        recent = self._sent_ms[urgent] = [
            at for at in self._sent_ms[urgent] if _within(at, _MEMORY_MS, now_ms)
        ]
        first_ms, longest_ms = _WAITS_MS[urgent]
        return not recent or now_ms - recent[-1] >= min(first_ms << len(recent) - 1, longest_ms)


def _within(time_ms: int, span_ms: int, now_ms: int) -> bool:
    """A time that lies ahead is from before a jump of the clock, and must hold nothing up."""
    return 0 <= now_ms - time_ms < span_ms


def _rank(alert: Alert) -> tuple[bool, bool, int]:
    return alert.ended_ms is not None, alert.kind != THRESHOLD, -alert.id


def _line(alert: Alert, zone: tzinfo) -> str:
    def local(time_ms: int) -> str:
        return f"{datetime.fromtimestamp(time_ms / 1000, zone):%d %b %H:%M %Z}"

    times = f", {alert.times} times" if alert.times > 1 else ""
    over = "" if alert.ended_ms is None else f"; over at {local(alert.ended_ms)}"
    return f"[{alert.id}] {alert.message}: from {local(alert.began_ms)}{times}{over}"
