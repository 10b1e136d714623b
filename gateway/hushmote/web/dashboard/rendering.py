"""Turns what a page has found into HTML. Everything is escaped, so a name is only ever text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import TypeVar
from urllib.parse import urlencode

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from hushmote.building.places import Places, locate
from hushmote.config.settings import SiteConfig
from hushmote.series.reader import Reader
from hushmote.series.text import Shown
from hushmote.state.present import LiveValue, State
from hushmote.store.alerts import Snooze, Snoozes
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import duration
from hushmote.web.backend import Unstored
from hushmote.web.last_readings import LastReadings
from hushmote.web.route import BACKEND, Parameter, Refusal

Facts = Mapping[str, object]
Result = TypeVar("Result")

ALL_ROWS = Parameter("all", "If it is given, a long table is shown whole.")
_FIRST_ROWS = 100  # of a long table, since a browser takes long to lay out hundreds

_LAST_READINGS = web.AppKey("dashboard_last_readings", LastReadings)
_STATUSES = {
    "degraded": "as last sent",
    "fault:no_reading": "no reading",
    "fault:absent": "sensor not found",
    "fault:checksum": "garbled reading",
    "fault:power_up": "sensor starting",
    "fault:wiring": "wiring fault",
}


@dataclass(frozen=True)
class View:
    """The site at one moment."""

    config: SiteConfig
    store: Store
    state: State
    unstored: Unstored
    last_readings: LastReadings = field(default_factory=LastReadings)

    @property
    def now_ms(self) -> int:
        return self.state.now_ms

    @cached_property
    def places(self) -> Places:
        return locate(self.config, self.store, self.now_ms)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.store)

    @cached_property
    def snoozes(self) -> dict[str, Snooze]:
        return self.store.table(Snoozes).at(self.now_ms)

    @cached_property
    def series(self) -> list[Series]:
        return self.store.series.all()

    def series_numbered(self, number: int) -> Series:
        if not (found := self.store.series.numbered(number)):
            raise Refusal(404, f"there is no series {number}")
        return found

    def current_series(self, node: str, channel: str) -> Series | None:
        return next(reversed(self.store.series.named(node, channel)), None)

    def live(self, series: Series) -> LiveValue | None:
        """The channel's present value, unless the channel has moved on to another series."""
        live = self.state.value(series.node, series.channel)
        return (
            live
            if live and live.unit == series.unit and self.current_series(*live.subject) == series
            else None
        )

    def ago(self, time_ms: int | None) -> str:
        return "never" if time_ms is None else f"{duration(max(self.now_ms - time_ms, 0) / 1000)} ago"

    def clock(self, time_ms: int, form: str = "%a %Y-%m-%d %H:%M") -> str:
        return datetime.fromtimestamp(time_ms / 1000, self.config.time_zone).strftime(form)


def status_in_words(status: str) -> str:
    """For a live value's status, or a mark's quality."""
    return _STATUSES.get(status) or status.removeprefix("fault:").replace("_", " ")


def _number(value: Shown) -> str:
    if isinstance(value, float):
        return (
            f"{value:,.0f}"
            if 1e7 <= abs(value) < 1e15
            else f"{Decimal(f'{value:.7g}'):,{'f' if 1e-9 < abs(value) < 1e15 else 'g'}}"
        )
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else value


def link(path: str, **query: object) -> str:
    """Names go in the query, since a browser would resolve a path segment such as `..`."""
    return (
        f"{path}?{urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)}"
    )


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["link"] = link
_TEMPLATES.filters |= {
    "number": _number,
    "duration": duration,
    "percent": "{:.0%}".format,
    "in_words": status_in_words,
}


def most_rows(request: web.Request) -> int | None:
    return None if ALL_ROWS.name in request.query else _FIRST_ROWS


def keep_last_readings(app: web.Application) -> None:
    app[_LAST_READINGS] = LastReadings()


async def viewed(request: web.Request, find: Callable[[View], Result]) -> Result:
    """`find` runs off the event loop."""
    backend = request.app[BACKEND]
    config, rest = backend.config(), (backend.state(), backend.unstored(), request.app[_LAST_READINGS])
    return await backend.read(lambda store: find(View(config, store, *rest)))


async def page(request: web.Request, name: str, find: Callable[[View], Facts]) -> web.Response:
    body = await viewed(request, lambda view: _html(name, {"view": view, **find(view)}))
    return web.Response(body=body, content_type="text/html", charset="utf-8")


def refusal_page(refusal: Refusal) -> web.Response:
    body = _html("refusal", {"status": refusal.status, "message": str(refusal)})
    return web.Response(
        body=body, status=refusal.status, headers=refusal.headers, content_type="text/html", charset="utf-8"
    )


def _html(name: str, facts: Facts) -> bytes:
    return _TEMPLATES.get_template(f"{name}.html").render(facts, page=name).encode(errors="replace")
