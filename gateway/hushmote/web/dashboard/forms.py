"""What the owner can change. Each form calls the action that the command line calls."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import web

from hushmote.actions.alerts import acknowledge
from hushmote.actions.building import relate
from hushmote.actions.context import Action
from hushmote.actions.devices import adopt
from hushmote.actions.history import mark
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.web.route import BACKEND, Route

_FORM = "application/x-www-form-urlencoded"


def whole(text: str) -> int:
    """Of a size that SQLite and a calendar can take."""
    if not (text.isascii() and text.removeprefix("-").isdigit() and len(text) < 15):
        raise UserError(f'"{text[:30]}" is not a whole number of at most 14 digits')
    return int(text)


def _form(action: Action[..., object], **readers: Callable[[str], Any]) -> Route:
    async def post(request: web.Request) -> web.Response:
        fields = dict(parse_qsl((await request.read()).decode(errors="replace"), keep_blank_values=True))
        if fields.keys() != readers.keys():
            raise UserError(f"this form has the fields {', '.join(readers)}")
        arguments = {name: read(fields[name]) for name, read in readers.items()}
        await asyncio.shield(request.app[BACKEND].perform(action, **arguments))  # even if the browser leaves
        return web.Response(status=204)

    handler: Callable[[web.Request], Awaitable[web.Response]] = post
    return Route(
        "POST", f"/do/{action.__name__}", handler, action.__name__, {}, takes={_FORM: {}}, owners=True
    )


ROUTES = [
    _form(acknowledge, ids=lambda text: [whole(each) for each in text.split()]),
    _form(adopt, device=str, name=lambda text: composed(text.strip()), key=str.strip),
    _form(mark, node=composed, channel=composed, start_ms=whole, end_ms=whole, quality=str),
    _form(relate, one=composed, other=composed, verdict=str),
]
