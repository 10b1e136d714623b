"""The forms that snooze, move and rename a device, and change a node's bounds."""

from functools import partial

from aiohttp import web

from hushmote.building.plan import Form
from hushmote.config.settings import Kind
from hushmote.names import composed
from hushmote.web.dashboard.node import NAME, known_name
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import Route

_SNOOZES_S = {"30 minutes": 1800, "2 hours": 7200, "8 hours": 28_800, "a day": 86_400, "a week": 604_800}


async def get_settings(request: web.Request) -> web.Response:
    return await page(request, "settings", partial(_facts, composed(request.query["name"])))


def _facts(name: str, view: View) -> Facts:
    node, room = view.config.nodes.get(known_name(view, name)), view.places.at(name, view.now_ms).room
    return {
        "name": name,
        "snoozes": _SNOOZES_S,
        "channels": [each for each in node.channels if each.kind in (Kind.ANALOGUE, Kind.COUNTER)]
        if node
        else [],
        "room": room.name if room else "",
        "rooms": sorted({each.name for each in view.places.plan.of_form(Form.ROOM, Form.LIFT)}),
    }


ROUTES = [Route("GET", "/settings", get_settings, "A device's settings", {}, [NAME])]
