"""Turns what a page has found into HTML. Everything is escaped, so a name is only ever text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from hushmote.config.settings import SiteConfig
from hushmote.series.text import Shown
from hushmote.state.present import LiveValue, State
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import duration
from hushmote.web.answers import Refusal
from hushmote.web.backend import Unstored
from hushmote.web.route import BACKEND

Facts = Mapping[str, object]


@dataclass(frozen=True)
class View:
    """The site at one moment."""

    config: SiteConfig
    store: Store
    state: State
    unstored: Unstored

    @property
    def now_ms(self) -> int:
        return self.state.now_ms

    def live(self, series: Series) -> LiveValue | None:
        """The channel's present value, unless the channel has moved on to another series."""
        live = self.state.value(series.node, series.channel)
        if live and live.unit == series.unit and self.store.series.named(*live.subject)[-1] == series:
            return live
        return None

    def ago(self, time_ms: int | None) -> str:
        return "never" if time_ms is None else f"{duration(max(self.now_ms - time_ms, 0) / 1000)} ago"

    def clock(self, time_ms: int) -> str:
        return f"{datetime.fromtimestamp(time_ms / 1000, self.config.time_zone):%a %Y-%m-%d %H:%M}"


def _number(value: Shown) -> str:
    if isinstance(value, float):
        return f"{value:,.10g}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else value


def link(path: str, **query: object) -> str:
    """Names go in the query, since a browser would resolve a path segment such as `..`."""
    return f"{path}?{urlencode({key: value for key, value in query.items() if value is not None})}"


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["link"] = link
_TEMPLATES.filters |= {"number": _number, "duration": duration, "percent": "{:.0%}".format}


async def page(request: web.Request, name: str, find: Callable[[View], Facts]) -> web.Response:
    """`find` and the template both run off the event loop."""
    backend = request.app[BACKEND]
    config, present = backend.config(), (backend.state(), backend.unstored())

    def render(store: Store) -> bytes:
        view = View(config, store, *present)
        return _html(name, {"view": view, **find(view)})

    return web.Response(body=await backend.read(render), content_type="text/html", charset="utf-8")


def refusal_page(refusal: Refusal) -> web.Response:
    body = _html("refusal", {"status": refusal.status, "message": str(refusal)})
    return web.Response(
        body=body, status=refusal.status, headers=refusal.headers, content_type="text/html", charset="utf-8"
    )


def _html(name: str, facts: Facts) -> bytes:
    return _TEMPLATES.get_template(f"{name}.html").render(facts, page=name).encode(errors="replace")
