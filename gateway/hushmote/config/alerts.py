"""The [alerts] table of site.toml. Its URLs are secrets, so no message repeats one."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from hushmote.config import hours as timetable
from hushmote.config import scope as scopes
from hushmote.config.hours import Hours, read_hours
from hushmote.config.scope import Scope, names_under, read_scope
from hushmote.config.table import Table, suggestion
from hushmote.config.thresholds import Severity

MOST_NOTIFIERS, MOST_IN_A_LIST = 30, 10
KINDS = "threshold", "offline", "fault", "battery", "unreliable", "unwatched", "cloned", "down"

_AUDIENCE_KEYS = "notify", "escalate", "escalate_s"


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
    table.allow(*_AUDIENCE_KEYS, "threshold", "kind", "severity", *scopes.KEYS, *timetable.KEYS)
    if "notify" not in table:
        table.fail(None, "`notify` is missing. To tell nobody, write `notify = []`")
    return Route(
        name,
        _audience(table, default if table.texts("notify") else Audience()),
        _choices(table, "threshold", root.table("thresholds").names()),
        _choices(table, "kind", KINDS),
        _choices(table, "severity", list(Severity)),
        read_scope(table, root),
        read_hours(table),
    )


def _audience(table: Table, inherited: Audience) -> Audience:
    escalate = notifier_urls(table, "escalate") if "escalate" in table else inherited.escalate
    return Audience(
        notifier_urls(table, "notify"),
        escalate,
        table.whole("escalate_s", 1, 7 * 86_400, inherited.escalate_s),
    )


def notifier_urls(table: Table, key: str) -> tuple[str, ...]:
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
            table.fail(key, f'"{name}" is not known. {suggestion(name, known)}'[:300])
    return frozenset(names)
