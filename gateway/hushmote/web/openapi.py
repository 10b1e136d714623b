"""Lists every group of routes, and makes the OpenAPI description from them."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from aiohttp import web

from hushmote.web import ask, dashboard, devices, metrics, report, sparql
from hushmote.web.route import JSON, Group, Route, Schema, answer, described, encoded, named, record

_ERROR = record(error=described("string", "What was wrong, and what to do."))


def describe() -> dict[str, Any]:
    paths: dict[str, dict[str, object]] = {}
    schemas = {"Error": _ERROR}
    for group in ALL_GROUPS:
        schemas |= group.schemas
        for route in () if group.refusal_page else group.routes:
            paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    token = {"type": "http", "scheme": "bearer", "description": "Needed if [http] has a `token`."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hushmote", "version": version("hushmote")},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": token}},
    }


def _operation(route: Route) -> dict[str, object]:
    parameters = [
        {
            "name": each.name,
            "in": "path" if f"{{{each.name}}}" in route.path else "query",
            "description": each.description,
            "required": each.required,
            "schema": each.schema,
        }
        for each in route.parameters
    ]
    body = {"requestBody": {"required": True, "content": _content(route.takes)}} if route.takes else {}
    return {
        "operationId": route.handler.__name__,
        "summary": route.summary,
        "security": [] if route.public else [{"token": []}, {}],
        "parameters": parameters,
        **body,
        "responses": {
            "200": {"description": "The answer.", "content": _content(route.gives)},
            "default": {"description": "A refusal.", "content": _content({JSON: named("Error")})},
        },
    }


def _content(schemas: Mapping[str, Schema]) -> dict[str, object]:
    return {media_type: {"schema": schema} for media_type, schema in schemas.items()}


@cache
def _description() -> bytes:
    return encoded(describe())


async def get_description(request: web.Request) -> web.Response:
    return answer(_description())


_GIVES = {JSON: described("object", "An OpenAPI 3.1 document.")}
GROUP = Group([Route("GET", "/api/openapi.json", get_description, "This description", _GIVES, public=True)])
ALL_GROUPS = (GROUP, devices.GROUP, report.GROUP, sparql.GROUP, ask.GROUP, dashboard.GROUP, metrics.GROUP)
