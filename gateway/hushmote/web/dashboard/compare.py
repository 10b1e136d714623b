"""Channels of several devices on one chart."""

from functools import partial
from itertools import groupby

from aiohttp import web

from hushmote.config.settings import Kind
from hushmote.errors import UserError
from hushmote.series.periods import recorded_until_ms
from hushmote.store.series import Series
from hushmote.units import conversion
from hushmote.web.dashboard.forms import whole
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.dashboard.window import PARAMETERS, Window
from hushmote.web.route import TEXT, Parameter, Route

MOST_LINES = 8  # as many as there are colours that can be told apart
SERIES = Parameter("series", "A series' id. It may be repeated.", {"type": "array", "items": TEXT})


async def get_compare(request: web.Request) -> web.Response:
    if len(numbers := series_numbers(request)) > MOST_LINES:
        raise UserError(f"at most {MOST_LINES} channels can be compared at once")
    return await page(request, "compare", partial(_facts, numbers, Window.of(request)))


def series_numbers(request: web.Request) -> list[int]:
    return list(dict.fromkeys(map(whole, request.query.getall("series", []))))


def _facts(numbers: list[int], window: Window, view: View) -> Facts:
    chosen = list(map(view.series_numbered, numbers))
    if chosen and window.end_ms is None and not any(each.node in view.state.sources for each in chosen):
        window = window._replace(end_ms=recorded_until_ms(view.reader, chosen))
    charts: list[list[Series]] = []
    for series in chosen:
        if lines := next((lines for lines in charts if _share_an_axis(lines[0], series)), None):
            lines.append(series)
        else:
            charts.append([series])
    others = (each for each in view.series if each.id not in numbers) if len(chosen) < MOST_LINES else ()
    return {
        "numbers": numbers,
        "charts": charts,
        "window": window,
        "others": [(node, list(its)) for node, its in groupby(others, lambda each: each.node)],
    }


def _share_an_axis(first: Series, other: Series) -> bool:
    if (first.kind == Kind.BINARY) != (other.kind == Kind.BINARY):
        return False
    return first.unit == other.unit or conversion(other.unit, first.unit) is not None


ROUTES = [Route("GET", "/compare", get_compare, "Several channels", {}, [SERIES, *PARAMETERS])]
