"""Sends history as the CSV that `hushmote export` writes, a piece at a time."""

import asyncio
from collections.abc import Sequence
from functools import partial

from aiohttp import web

from hushmote.series.export import as_csv
from hushmote.series.reader import Reader
from hushmote.series.silences import pages_with_gaps
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.web.route import BACKEND

CSV = "text/csv"

_ROWS_AT_A_TIME = 50_000
_PATIENCE_S = 30  # for the client to take them


async def stream_csv(
    request: web.Request, chosen: Sequence[Series], first_ms: int, end_ms: int
) -> web.StreamResponse:
    """A year of one node is hundreds of megabytes."""
    response = web.StreamResponse(headers={"Content-Type": f"{CSV}; charset=utf-8"})
    await response.prepare(request)
    try:
        await response.write(next(as_csv([])).encode())
        for series in chosen:
            start_ms = first_ms
            while start_ms < end_ms:
                rows, start_ms = await request.app[BACKEND].read(partial(_rows, series, start_ms, end_ms))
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
