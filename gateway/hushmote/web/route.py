"""Routes, their JSON answers and their refusals.

A route is declared once. The router, the check of its parameters and OpenAPI all follow from that.
"""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.site.people import Person
from hushmote.web.backend import Backend

JSON = "application/json"

_ROWS_AT_A_TIME = 200
_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode

BACKEND = web.AppKey("backend", Backend)
# The owner, or the holder of a link. None for whoever reads by the token, or as the gateway's own user.
CALLER = web.RequestKey[Person | None]("caller")

Schema = Mapping[str, Any]  # JSON Schema
TEXT: Schema = {"type": "string"}


class Refusal(UserError):
    """Any other UserError is answered with 400."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def encoded(fields: Mapping[str, object]) -> bytes:
    return _json(fields).encode(errors="replace")  # a request may bring half a surrogate pair


def encoded_page(fields: Mapping[str, object], name: str, rows: Sequence[object]) -> bytes:
    """With `rows` as a last field. The encoder shuts out the event loop, so it gets a few at a time."""
    starts = range(0, len(rows), _ROWS_AT_A_TIME)
    pieces = (_json(rows[start : start + _ROWS_AT_A_TIME])[1:-1].encode() for start in starts)
    return encoded({**fields, name: []}).removesuffix(b"]}") + b",".join(pieces) + b"]}"


def answer(body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    return web.Response(body=body, status=status, headers=headers, content_type=JSON)


def refused(refusal: Refusal) -> web.Response:
    return answer(encoded({"error": str(refusal)}), refusal.status, refusal.headers)


@dataclass(frozen=True)
class Parameter:
    name: str
    description: str
    schema: Schema = field(default_factory=lambda: TEXT)
    required: bool = False


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    summary: str
    gives: Mapping[str, Schema]  # by media type
    parameters: Sequence[Parameter] = ()
    takes: Mapping[str, Schema] = field(default_factory=dict)  # the body, by media type
    # It says nothing of the site, so it needs no token, and other pages may link to it.
    public: bool = False
    owners: bool = False  # it changes something, so it needs the owner's key
    responders: bool = False  # or a link that may acknowledge
    lenient: bool = False  # unknown parameters are ignored
    hint: str = ""  # for whoever gives an unknown one

    def check(self, request: web.Request) -> None:
        """A misspelt parameter must not pass for an absent one, and give the wrong data."""
        known = {each.name: each for each in self.parameters if each.name not in request.match_info}
        for name in dict.fromkeys(request.query):
            if name not in known:
                if not self.lenient:
                    problem = f'{self.path} has no parameter "{name}"'
                    raise UserError(f"{problem}. {suggestion(name, known)} {self.hint}".strip())
            elif len(request.query.getall(name)) > 1 and known[name].schema["type"] != "array":
                raise UserError(f"`{name}` is given more than once")
        for parameter in known.values():
            if parameter.required and parameter.name not in request.query:
                raise UserError(f"`{parameter.name}` is missing. {parameter.description}")


@dataclass(frozen=True)
class Group:
    routes: Sequence[Route]
    schemas: Mapping[str, Schema] = field(default_factory=dict)  # those that `named` refers to
    # Sets up what the routes keep, yields while the server runs, and then clears up.
    lifetime: Callable[[web.Application], AsyncIterator[None]] | None = None
    # Further requests wait. Each holds its answer in memory until that has been sent.
    most_at_work: int = 8
    # A group of pages words its refusals for people, and is no part of the OpenAPI description.
    refusal_page: Callable[[Refusal], web.Response] | None = None


def time_text(typed: str) -> str:
    """In a URL, the + of a zone such as +01:00 arrives as a space."""
    return re.sub(r"(\d[Tt ][\d:.,]+) (?=\d)", r"\1+", typed)


def named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def record(**properties: Schema) -> Schema:
    """An object that always has all of these."""
    return {"type": "object", "properties": properties, "required": list(properties)}


def described(kinds: str | list[str], description: str, **more: object) -> Schema:
    return {"type": kinds, "description": description, **more}
