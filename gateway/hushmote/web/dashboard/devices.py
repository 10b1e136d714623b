"""Other makers' sensors that are in range, to be adopted."""

from aiohttp import web

from hushmote.ingest.devices.discovered import suggested_name
from hushmote.ingest.summary import list_devices
from hushmote.series.text import shown
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import Route


async def get_devices(request: web.Request) -> web.Response:
    return await page(request, "devices", _facts)


def _facts(view: View) -> Facts:
    listed = list_devices(view.store, view.config, view.state)
    return {
        "in_range": [each.discovered for each in listed if not each.adopted_as],
        "adopted": [each for each in listed if each.adopted_as],
        "suggested_name": suggested_name,
        "shown": lambda latest: None if latest.value is None else shown(float(latest.value), latest.kind),
    }


ROUTES = [Route("GET", "/devices", get_devices, "Other makers' sensors", {})]
