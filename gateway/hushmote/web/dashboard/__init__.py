"""The dashboard: pages for people. A page is a module here and a template of the same name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from hushmote.web.dashboard import (
    alerts,
    batteries,
    building,
    chart,
    compare,
    devices,
    download,
    files,
    forms,
    network,
    node,
    overview,
    query,
    relationships,
    routines,
    settings,
    threshold,
)
from hushmote.web.dashboard.rendering import keep_last_readings, refusal_page
from hushmote.web.route import Group

_PARTS = (
    *(overview, alerts, compare, building, batteries, network, routines, relationships, devices, query),
    *(node, settings, threshold, chart, download, forms, files),
)


async def _lifetime(app: web.Application) -> AsyncIterator[None]:
    keep_last_readings(app)
    async with asynccontextmanager(relationships.keep_suggester)(app):
        yield


GROUP = Group(
    [route for part in _PARTS for route in part.ROUTES], lifetime=_lifetime, refusal_page=refusal_page
)
