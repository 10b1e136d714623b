"""Scripts and styles."""

import asyncio
from importlib.resources import files

from aiohttp import web

from hushmote.web.route import Refusal, Route

_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_KEPT = {"Cache-Control": "max-age=300"}  # for a visit, and not long past an upgrade
_FILES = {each.name: each for each in (files(__package__) / "static").iterdir()}


async def get_file(request: web.Request) -> web.Response:
    if (name := request.match_info["name"]) not in _FILES:
        raise Refusal(404, f"there is nothing at {request.path}")
    body = await asyncio.to_thread(_FILES[name].read_bytes)
    media_type = _TYPES[name.rpartition(".")[2]]
    return web.Response(body=body, headers=_KEPT, content_type=media_type, charset="utf-8")


ROUTES = [Route("GET", "/static/{name}", get_file, "A script or a style", {}, public=True)]
