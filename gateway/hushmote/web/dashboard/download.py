"""What a page's charts show, as the CSV of `hushmote export` or the PDF of `hushmote report`."""

from aiohttp import web

from hushmote.reports.sending import site_pdf
from hushmote.reports.summary import Span
from hushmote.store.series import Series
from hushmote.web.dashboard.compare import SERIES, series_numbers
from hushmote.web.dashboard.rendering import viewed
from hushmote.web.dashboard.window import PARAMETERS, Window
from hushmote.web.history import stream_csv
from hushmote.web.route import BACKEND, Route


async def get_csv(request: web.Request) -> web.StreamResponse:
    range_ms = Window.of(request).range_ms(request.app[BACKEND].state().now_ms)
    return await stream_csv(request, await _chosen(request), *range_ms)


async def get_report(request: web.Request) -> web.Response:
    backend, nodes = request.app[BACKEND], sorted({each.node for each in await _chosen(request)})
    period = Span(*Window.of(request).range_ms(now_ms := backend.state().now_ms))
    pdf = await backend.in_worker(site_pdf, backend.config(), period, now_ms, nodes)
    return web.Response(body=pdf, content_type="application/pdf")


async def _chosen(request: web.Request) -> list[Series]:
    numbers = series_numbers(request)
    return await viewed(request, lambda view: list(map(view.series_numbered, numbers)))


ROUTES = [
    Route("GET", "/download.csv", get_csv, "Charts as CSV", {}, [SERIES, *PARAMETERS]),
    Route("GET", "/download.pdf", get_report, "Their devices' report", {}, [SERIES, *PARAMETERS]),
]
