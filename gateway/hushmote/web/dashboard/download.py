"""What a page's charts show, as the CSV of `hushmote export` or the PDF of `hushmote report`."""

import asyncio
from functools import partial

from aiohttp import web

from hushmote.reports.summary import Span
from hushmote.series.export import as_csv
from hushmote.series.reader import Reader
from hushmote.series.silences import pages_with_gaps
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.web.dashboard.compare import SERIES, series_numbers
from hushmote.web.dashboard.rendering import View, viewed
from hushmote.web.dashboard.window import PARAMETERS, Window
from hushmote.web.route import BACKEND, Route

_ROWS_AT_A_TIME = 50_000
_PATIENCE_S = 30  # for the browser to take them


async def get_csv(request: web.Request) -> web.StreamResponse:
    """A piece at a time, since a year of one node is hundreds of megabytes."""
    backend, numbers = request.app[BACKEND], series_numbers(request)
    first_ms, end_ms = Window.of(request).range_ms(backend.state().now_ms)
    chosen = await viewed(request, lambda view: list(map(view.series_numbered, numbers)))
    response = web.StreamResponse(headers={"Content-Type": "text/csv; charset=utf-8"})
    await response.prepare(request)
    try:
        await response.write(next(as_csv([])).encode())
        for series in chosen:
            start_ms = first_ms
            while start_ms < end_ms:
                rows, start_ms = await backend.read(partial(_rows, series, start_ms, end_ms))
                await asyncio.wait_for(response.write(rows), _PATIENCE_S)
    except (TimeoutError, ConnectionError):
        request.protocol.force_close()
    except Exception:
        request.protocol.force_close()  # so that a part cannot pass for the whole
        raise
    return response


def _rows(series: Series, start_ms: int, end_ms: int, store: Store) -> tuple[bytes, int]:
    """The next rows, and the time from which to go on."""
    if not (page := next(pages_with_gaps(Reader(store), series, start_ms, end_ms), None)):
        return b"", end_ms
    page = page[: page.time_ms.searchsorted(page.time_ms[:_ROWS_AT_A_TIME][-1], "right")]
    _, *rows = as_csv([(series, page)])
    return "".join(rows).encode(), int(page.time_ms[-1]) + 1


async def get_report(request: web.Request) -> web.Response:
    numbers, window = series_numbers(request), Window.of(request)

    def pdf(view: View) -> bytes:
        from hushmote.reports.pdf import make_pdf  # its library is large, and most gateways never need it

        nodes = sorted({view.series_numbered(each).node for each in numbers})
        return make_pdf(view.store, view.config, Span(*window.range_ms(view.now_ms)), view.now_ms, nodes)

    return web.Response(body=await viewed(request, pdf), content_type="application/pdf")


ROUTES = [
    Route("GET", "/download.csv", get_csv, "Charts as CSV", {}, [SERIES, *PARAMETERS]),
    Route("GET", "/download.pdf", get_report, "Their devices' report", {}, [SERIES, *PARAMETERS]),
]
