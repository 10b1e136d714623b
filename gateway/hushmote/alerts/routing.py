"""Chooses who hears of an alert at a given time. There is no I/O and no clock here."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from hushmote.config.alerts import AlertsConfig, Audience, Route
from hushmote.config.thresholds import Severity
from hushmote.store.alerts import RAISED_AGAIN, THRESHOLD, Alert


class Recipients(NamedTuple):
    """By their URLs."""

    first: set[str]
    escalated: dict[str, str]  # told only because nobody else has responded, with the table that says so
    due_ms: int | None  # of the next escalation


def recipients(
    alert: Alert, thresholds: Collection[str], config: AlertsConfig, down: Collection[str], now: datetime
) -> Recipients:
    """`thresholds` are those that the alert concerns. `down` are the notifiers that keep failing."""
    routes = [route for route in config.routes if _takes(route, alert, thresholds, now)]
    audiences = {f"alerts.routes.{route.name}": route.audience for route in routes}
    # A route for a threshold also hears that its node is offline, but does not take that from anyone else.
    is_taken = any(alert.kind == THRESHOLD or route.kinds or not route.thresholds for route in routes)
    routed = {url for each in audiences.values() for url in each.notify}
    is_unheard = routed.issubset(down) if routed else alert.severity == Severity.CRITICAL
    if is_unheard or not is_taken:
        audiences["alerts"] = config.default
    first = {url for each in audiences.values() for url in each.notify}
    return _escalation(alert, audiences, first, bool(first) and first.issubset(down), now)


def _takes(route: Route, alert: Alert, thresholds: Collection[str], now: datetime) -> bool:
    return (
        (not route.thresholds or not route.thresholds.isdisjoint(thresholds))
        and (not route.kinds or alert.kind in route.kinds)
        and (not route.severities or alert.severity in route.severities)
        and (not route.scope or (bool(alert.node) and route.scope.covers(alert.node)))
        and (not route.hours or route.hours.hold_at(now))
    )


def _escalation(
    alert: Alert, audiences: Mapping[str, Audience], first: set[str], at_once: bool, now: datetime
) -> Recipients:
    """An excursion escalates even when it is over, since the harm is done. A node that is back does not."""
    if alert.severity == Severity.INFO or (alert.kind != THRESHOLD and alert.ended_ms is not None):
        return Recipients(first, {}, None)
    starts = [alert.raised_ms, *(each.time_ms for each in alert.responses if each.kind in RAISED_AGAIN)]
    since_ms = max(starts if alert.kind == THRESHOLD else [*starts, alert.began_ms])
    now_ms, escalated, later = round(now.timestamp() * 1000), dict[str, str](), []
    for table, each in audiences.items():
        if not at_once and since_ms <= now_ms < (due_ms := since_ms + each.escalate_s * 1000):
            later += [due_ms] if each.escalate else []
        else:
            escalated |= {url: table for url in each.escalate if url not in first}
    return Recipients(first, escalated, min(later, default=None))
