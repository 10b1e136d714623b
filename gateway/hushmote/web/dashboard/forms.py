"""What the owner can change. Each form calls an action, as the command line does."""

import asyncio
import inspect
import math
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import web

from hushmote.actions.alerts import acknowledge, reopen, snooze
from hushmote.actions.building import relate
from hushmote.actions.context import Action
from hushmote.actions.corrections import rename
from hushmote.actions.devices import adopt
from hushmote.actions.editing import move, remove_threshold, set_bounds
from hushmote.actions.history import mark, unmark
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.web.dashboard.rendering import link
from hushmote.web.route import BACKEND, CALLER, Refusal, Route

FORM = "application/x-www-form-urlencoded"


def whole(typed: str) -> int:
    """Of a size that SQLite and a calendar can take."""
    if not (typed.isascii() and typed.removeprefix("-").isdigit() and len(typed) < 15):
        raise UserError(f'"{typed[:30]}" is not a whole number of at most 14 digits')
    return int(typed)


def number(typed: str) -> float:
    """An int where it can be, so that 8 is not written into site.toml as 8.0."""
    with suppress(ValueError):
        if math.isfinite(value := float(typed)):
            return int(value) if value.is_integer() and abs(value) < 1e15 else value
    raise UserError(f'"{typed[:30]}" is not a number')


def text(typed: str) -> str:
    return composed(typed.strip())


async def fields_of(
    request: web.Request, needed: Collection[str], optional: Collection[str] = ()
) -> dict[str, str]:
    fields = dict(parse_qsl((await request.read()).decode(errors="replace"), keep_blank_values=True))
    if not {*needed} <= fields.keys() <= {*needed, *optional}:
        raise UserError(f"this form has the fields {', '.join([*needed, *optional])}")
    return fields


def done(next_page: str = "") -> web.Response:
    """The page's script goes on to `next_page`, if there is one."""
    return web.Response(status=204, headers={"Content-Location": next_page} if next_page else None)


async def get_access(request: web.Request) -> web.Response:
    """Tells the page's script that its key is good, and what it may do."""
    if not (person := request[CALLER]):
        raise Refusal(403, "this is neither the owner's key nor that of a link")
    return web.Response(text=person.role)


def _form(
    action: Action[..., object], then: Callable[..., str] = lambda **_: "", **readers: Callable[[str], Any]
) -> Route:
    """A field may be left out where the action has a default. `then` gives the page to go on to."""
    parameters = inspect.signature(action).parameters
    # Without `ids`, every alert would be acknowledged.
    needed = [
        name for name in readers if parameters[name].default is inspect.Parameter.empty or name == "ids"
    ]

    async def post(request: web.Request) -> web.Response:
        fields = await fields_of(request, needed, [name for name in readers if name not in needed])
        arguments = {name: readers[name](typed) for name, typed in fields.items()}
        if "by" in parameters and (person := request[CALLER]) and person.name:
            arguments["by"] = person.name  # whatever was typed
        await asyncio.shield(request.app[BACKEND].perform(action, **arguments))  # even if the browser leaves
        return done(then(**arguments))

    return Route(
        "POST",
        f"/do/{action.__name__}",
        post,
        action.__name__,
        {},
        takes={FORM: {}},
        owners=True,
        responders=action in (acknowledge, reopen),
    )


def _numbers(typed: str) -> list[int]:
    return [whole(each) for each in typed.split()]


ROUTES = [
    Route("GET", "/access", get_access, "What a key may do", {}),
    _form(acknowledge, ids=_numbers, by=text, note=text),
    _form(reopen, ids=_numbers),
    _form(snooze, node=composed, seconds=whole, note=text),
    _form(adopt, device=str, name=text, key=str.strip),
    _form(mark, node=composed, channel=composed, start_ms=whole, end_ms=whole, quality=str),
    _form(unmark, node=composed, channel=composed, start_ms=whole),
    _form(relate, one=composed, other=composed, verdict=str),
    _form(remove_threshold, lambda name: "/alerts", name=composed),
    _form(set_bounds, node=composed, channel=composed, live=number, history=number),
    _form(move, node=composed, room=text),
    _form(rename, lambda old, new: link("/settings", name=new), old=composed, new=text),
]
