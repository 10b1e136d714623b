"""Decides which messages are due, and when to look again. It is told the time, and sends nothing itself."""

from datetime import datetime
from typing import NamedTuple

from hushmote.alerts.engine import AlertEngine
from hushmote.alerts.notifier import Notifier, notifiers_of
from hushmote.alerts.pacing import Notice, Pacer
from hushmote.alerts.routing import Recipients, recipients
from hushmote.alerts.wording import zone_of
from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Severity
from hushmote.store.alerts import DOWN, ESCALATED, RAISED_AGAIN, Alert, Alerts, Response, Subject, Telling
from hushmote.store.store import Store


class Delivery(NamedTuple):
    notifier: Notifier
    notice: Notice
    escalated: dict[int, str]  # the alerts that reach it only because nobody has responded, and by what table


class Dispatcher:
    def __init__(self, store: Store, engine: AlertEngine) -> None:
        self._alerts = store.table(Alerts)
        self._engine = engine
        self._pacers: dict[str, Pacer] = {}  # by URL, so an edit of site.toml leaves a notifier's pace alone
        self.due_ms: int | None = None  # when to call `due` again, if the engine has not changed before

    def due(self, config: SiteConfig, now_ms: int) -> list[Delivery]:
        """Gives what to send now. Call `finished` for each."""
        notifiers = notifiers_of(config)
        alerts, tellings = self._alerts.to_tell() if notifiers else ([], {})
        alerts = [it for it in alerts if it.ended_ms is not None or it.node not in self._engine.snoozed]
        now = datetime.fromtimestamp(now_ms / 1000, zone_of(config))
        down = {it.url for it in notifiers if Subject(DOWN, name=it.name) in self._engine.in_force}
        routed = {
            alert.id: recipients(alert, self._thresholds(alert), config.alerts, down, now)
            for alert in alerts
            if alert.acknowledged_ms is None and not _is_stale(alert, tellings.get(alert.id, {}))
        }
        times = [each.due_ms for each in routed.values()]
        if routed and (edges := [it.hours.minutes_to_edge(now) for it in config.alerts.routes if it.hours]):
            times.append((now_ms // 60_000 + min(edges)) * 60_000)

        deliveries = []
        for notifier in notifiers:
            pacer, digest = self._pacers.setdefault(notifier.url, Pacer()), notifier.digest
            told = ((alert, tellings.get(alert.id, {}).get(digest)) for alert in alerts)
            own = [(it, last) for it, last in told if _is_for(notifier, it, last, routed.get(it.id))]
            for notice in pacer.due(own, config.alerts.repeat_s, now_ms):
                escalated = {
                    at: table for at, it in routed.items() if (table := it.escalated.get(notifier.url))
                }
                deliveries.append(Delivery(notifier, notice, escalated))
            times.append(pacer.due_ms)
        self.due_ms = min((each for each in times if each is not None), default=None)
        return deliveries

    def finished(self, delivery: Delivery, is_sent: bool, now_ms: int) -> None:
        """A message is noted only once it has gone, so a crash may repeat one but cannot lose one."""
        notifier, notice, escalated = delivery
        self._pacers[notifier.url].finished(notice, is_sent, now_ms)
        if is_sent:
            self._alerts.told(notifier.digest, [*notice.news, *notice.waiting], now_ms)
            for alert in notice.news:
                if table := escalated.get(alert.id):
                    response = Response(now_ms, ESCALATED, note=f"told {notifier.name}, of [{table}]")
                    if not _has_had(alert, response):
                        self._alerts.respond(alert.id, response)

    def _thresholds(self, alert: Alert) -> set[str]:
        """The alert's own name counts too: that a threshold watches nothing is news for its route."""
        names = {each.table_name for each in self._engine.concerned(alert.subject)}
        return names if alert.kind == DOWN else names | {alert.name}


def _is_for(notifier: Notifier, alert: Alert, told: Telling | None, routed: Recipients | None) -> bool:
    """Whoever was told of an alert hears of its end. A notifier that is down is tried with that news."""
    if alert.ended_ms is not None and told and not told.is_over:
        return True
    if alert.subject == Subject(DOWN, name=notifier.name) and alert.ended_ms is None:
        return True
    return routed is not None and (notifier.url in routed.first or notifier.url in routed.escalated)


def _is_stale(alert: Alert, tellings: dict[str, Telling]) -> bool:
    """Information that is over, and that somebody has had, is not passed on to the next shift."""
    is_over = alert.severity == Severity.INFO and alert.ended_ms is not None
    return is_over and any(each.times == alert.times for each in tellings.values())


def _has_had(alert: Alert, response: Response) -> bool:
    """Since it was raised, or raised again after a snooze or a restore."""
    alike = [each.kind for each in alert.responses if each.kind in RAISED_AGAIN or each[1:] == response[1:]]
    return alike[-1:] == [response.kind]
