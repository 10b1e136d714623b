"""When a report is due, and the work that a gateway gives its worker. It loads no PDF library itself."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from hushmote.alerts.notifier import Attachment, sender
from hushmote.alerts.wording import zone_of
from hushmote.config.alerts import MONTH, ReportConfig
from hushmote.config.scope import NODES, Group
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.reports.report import gather, snapshot
from hushmote.reports.summary import Span, midnight_ms
from hushmote.reports.tables import in_brief
from hushmote.times import HOUR_MS

_LONGEST_ARREARS_MS = 366 * 24 * HOUR_MS


class Message(NamedTuple):
    title: str
    body: str
    attachment: Attachment


def period_at(every: str, time_ms: int, zone: tzinfo) -> Span:
    """The month, or the week from Monday, that holds this time."""
    day = datetime.fromtimestamp(time_ms // 1000, zone).date()
    first = day.replace(day=1) if every == MONTH else day - timedelta(day.weekday())
    following = (first + timedelta(31)).replace(day=1) if every == MONTH else first + timedelta(7)
    return Span(midnight_ms(first, zone), midnight_ms(following, zone))


def next_period(config: SiteConfig, every: str, sent_until_ms: int, now_ms: int) -> tuple[Span, int]:
    """The period to send next, and when. That is late enough for the nodes to have delivered its end.

    With nothing sent yet, or after a clock that was wrong by far, it is the last that is complete.
    """
    zone = zone_of(config)
    wait_ms = max((it.heartbeat_s * 1000 for it in config.nodes.values()), default=0) + HOUR_MS
    if not now_ms - _LONGEST_ARREARS_MS < sent_until_ms <= now_ms:
        sent_until_ms = period_at(every, now_ms - wait_ms, zone).start_ms - 1
        period = period_at(every, sent_until_ms, zone)
    else:  # a change of the zone moves the ends by hours
        period = period_at(every, sent_until_ms + 48 * HOUR_MS, zone)
    return period, period.end_ms + wait_ms


def message(config: SiteConfig, scheduled: ReportConfig, period: Span, now_ms: int) -> Message:
    from hushmote.reports.pdf import as_pdf

    with snapshot(config) as store:
        known = sorted({*config.nodes, *(each.node for each in store.series.all())})
        nodes = [name for name in known if any(Group(NODES, it).has(name) for it in scheduled.nodes)]
        if scheduled.nodes and not nodes:
            raise UserError("no node matches its `nodes`")
        report = gather(store, config, period, now_ms, nodes, by_day=True)
        pdf = as_pdf(store, config, report)
    first = datetime.fromtimestamp(period.start_ms // 1000, report.zone)
    label, words = (
        (f"{first:%Y-%m}", "") if scheduled.every == MONTH else (f"{first:%Y-%m-%d}", "the week from ")
    )
    title = f"{sender(config)}: report for {words}{label} ({scheduled.name})"
    return Message(title, in_brief(report), Attachment(f"report-{label}.pdf", pdf))


def site_pdf(config: SiteConfig, period: Span, now_ms: int, nodes: Sequence[str]) -> bytes:
    from hushmote.reports.pdf import make_pdf

    with snapshot(config) as store:
        return make_pdf(store, config, period, now_ms, nodes)
