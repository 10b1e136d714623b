"""Who is told of what: the [alerts] and [reports] tables of site.toml.

Their URLs are secrets, so no message repeats one.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from hushmote.config import scope as scopes
from hushmote.config.scope import NODES, Scope, names_under, read_scope
from hushmote.config.table import Table, suggestion
from hushmote.config.thresholds import Severity

_TIME_KEYS = "days", "hours"

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MIN = 24 * 60
_TO = r"\s*(?:-|\u2013|\bto\b)\s*"
_TIME = r"([01]?\d|2[0-4])(?:[:.]([0-5]\d))?"

MOST_NOTIFIERS, MOST_IN_A_LIST = 30, 10
KINDS = "threshold", "offline", "fault", "battery", "unreliable", "sampler", "unwatched", "cloned", "down"

_AUDIENCE_KEYS = "notify", "escalate", "escalate_s"

WEEK, MONTH = "week", "month"
MOST_REPORTS = 20


class Hours(NamedTuple):
    """The days and hours in which a route applies, in the site's local time."""

    days: frozenset[int] = frozenset(range(7))  # 0 is Monday
    spans: tuple[tuple[int, int], ...] = ((0, _DAY_MIN),)  # minutes from midnight. One may end the next day

    def hold_at(self, local: datetime) -> bool:
        """A night belongs to the day on which it begins."""
        minute = local.hour * 60 + local.minute
        return any(
            (local.weekday() - back) % 7 in self.days and start <= minute + back * _DAY_MIN < end
            for start, end in self.spans
            for back in (0, 1)
        )

    def minutes_to_edge(self, local: datetime) -> int:
        """From the start of this minute. Each whole hour counts, since summer time begins and ends on one."""
        return min((edge - local.minute - 1) % 60 + 1 for span in self.spans for edge in (0, *span))


def _hours(table: Table) -> Hours | None:
    """None for always."""
    for key in _TIME_KEYS:
        if key in table and not table.texts(key):
            table.fail(key, "is an empty list, which would match nothing. Fill it, or leave the key out")
    if not any(key in table for key in _TIME_KEYS):
        return None
    days = frozenset(day for text in _entries(table, "days") for day in _days(table, text))
    spans = tuple(_span(table, text) for text in _entries(table, "hours"))
    return Hours(days or Hours().days, spans or Hours().spans)


def _entries(table: Table, key: str) -> list[str]:
    return [entry.strip().lower() for text in table.texts(key) for entry in text.split(",")]


def _days(table: Table, text: str) -> list[int]:
    words = re.split(_TO, text)
    ends = [at for word in words for at, day in enumerate(_DAYS) if len(word) > 2 and day.startswith(word)]
    if len(ends) != len(words) or len(ends) > 2:
        table.fail("days", f'"{text[:40]}" is not a day. Write them like "mon-fri" or ["sat", "sun"]')
    return [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]


def _span(table: Table, text: str) -> tuple[int, int]:
    found = re.fullmatch(_TIME + _TO + _TIME, text)
    start, end = (int(found[at]) * 60 + int(found[at + 1] or 0) for at in (1, 3)) if found else (0, 0)
    if start == end or start >= _DAY_MIN or end > _DAY_MIN:
        table.fail("hours", f'"{text[:40]}" is not a span of the 24-hour clock, like "08:00-17:30" or "18-8"')
    return start, end if end > start else end + _DAY_MIN


@dataclass(frozen=True)
class Audience:
    """Who is told, by Apprise's URLs."""

    notify: tuple[str, ...] = field(default=(), repr=False)
    escalate: tuple[str, ...] = field(default=(), repr=False)  # if nobody has acknowledged it in time
    escalate_s: int = 900


@dataclass(frozen=True)
class Route:
    """An alert must meet every condition. An empty one is always met."""

    name: str
    audience: Audience
    thresholds: frozenset[str] = frozenset()  # their tables' names
    kinds: frozenset[str] = frozenset()
    severities: frozenset[str] = frozenset()
    scope: Scope = field(default_factory=Scope)
    hours: Hours | None = None


@dataclass(frozen=True)
class AlertsConfig:
    default: Audience = Audience()  # for what no route takes
    routes: tuple[Route, ...] = ()
    repeat_s: int = 3600
    ping: str = field(default="", repr=False)
    ping_s: int = 300
    dashboard_url: str = field(default="", repr=False)

    @property
    def urls(self) -> list[str]:
        """Of every notifier."""
        audiences = self.default, *(route.audience for route in self.routes)
        return list(dict.fromkeys(url for each in audiences for url in (*each.notify, *each.escalate)))


def read(root: Table) -> AlertsConfig:
    table = root.table("alerts")
    table.allow(*_AUDIENCE_KEYS, "routes", "repeat_s", "ping", "ping_s", "dashboard_url")
    default = _audience(table, Audience())
    routes = (
        it.attempt(partial(_route, name, it, root, default), None) for name, it in table.tables("routes")
    )
    config = AlertsConfig(
        default,
        tuple(filter(None, routes)),
        table.whole("repeat_s", 60, 30 * 86_400, AlertsConfig.repeat_s),
        _web_address(table, "ping"),
        table.whole("ping_s", 1, 86_400, AlertsConfig.ping_s),
        _web_address(table, "dashboard_url"),
    )
    if config.urls and not default.notify:
        table.fail(None, "give `notify` under [alerts] too. It gets each alert that no route takes")
    if len(config.urls) > MOST_NOTIFIERS:
        table.fail(None, f"has more than the limit of {MOST_NOTIFIERS} URLs in all")
    return config


def _route(name: str, table: Table, root: Table, default: Audience) -> Route:
    table.allow(*_AUDIENCE_KEYS, "threshold", "kind", "severity", *scopes.KEYS, *_TIME_KEYS)
    if "notify" not in table:
        table.fail(None, "`notify` is missing. To tell nobody, write `notify = []`")
    return Route(
        name,
        _audience(table, default if table.texts("notify") else Audience()),
        _choices(table, "threshold", root.table("thresholds").names()),
        _choices(table, "kind", KINDS),
        _choices(table, "severity", list(Severity)),
        read_scope(table, root),
        _hours(table),
    )


def _audience(table: Table, inherited: Audience) -> Audience:
    escalate = _notifier_urls(table, "escalate") if "escalate" in table else inherited.escalate
    return Audience(
        _notifier_urls(table, "notify"),
        escalate,
        table.whole("escalate_s", 1, 7 * 86_400, inherited.escalate_s),
    )


def _notifier_urls(table: Table, key: str) -> tuple[str, ...]:
    urls = tuple(dict.fromkeys(url.strip() for url in table.texts(key)))
    if len(urls) > MOST_IN_A_LIST:
        table.fail(key, f"has more than the limit of {MOST_IN_A_LIST} URLs")
    for number, url in enumerate(urls, 1):
        if not re.fullmatch(r"[A-Za-z0-9]{2,32}://.*", url):
            table.fail(key, f'entry {number} must be an Apprise URL, like "ntfys://ntfy.example.org/topic"')
    return urls


def _web_address(table: Table, key: str) -> str:
    url = table.text(key, "").strip()
    if url and not re.fullmatch(r"(?i)https?://[^\s/]\S*", url):
        table.fail(key, "must be a URL that starts with https:// or http://")
    return url


def _choices(table: Table, key: str, known: Collection[str]) -> frozenset[str]:
    for name in (names := names_under(table, key)):
        if name not in known:
            table.fail(key, f'"{name}" is not known. {suggestion(name, known)}')
    return frozenset(names)


@dataclass(frozen=True)
class ReportConfig:
    name: str
    every: str
    nodes: tuple[str, ...]  # names or patterns. None stands for the whole site
    notify: tuple[str, ...] = field(repr=False)


def read_reports(root: Table) -> tuple[ReportConfig, ...]:
    if len(root.table("reports").names()) > MOST_REPORTS:
        root.fail("reports", f"has more than the limit of {MOST_REPORTS}")
    found = (it.attempt(partial(_report, name, it, root), None) for name, it in root.tables("reports"))
    return tuple(filter(None, found))


def _report(name: str, table: Table, root: Table) -> ReportConfig:
    table.check_name(name)
    table.allow("every", "notify", NODES)
    if not (notify := _notifier_urls(table if "notify" in table else root.table("alerts"), "notify")):
        table.fail(None, "would go to nobody. Give `notify` here, or under [alerts]")
    return ReportConfig(name, table.choice("every", (WEEK, MONTH)), names_under(table, NODES), notify)
