"""A request, as it comes over MQTT, HTTP or the control socket."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from hushmote.config.applications import APPLICATIONS, PLACE_SERVICES, SERVICES
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed, name_problem

MAX_BYTES = 1000
MAX_COUNT = 10
_FIELDS = ("requester", "need", "application", "count", "id")
_ALIASES = {"people_presence": "presence", "street_light": "street_lights", "point_of_interest": "poi"}


class Need(NamedTuple):
    name: str
    services: tuple[str, ...]
    application: str  # empty to leave it to the device that answers


@dataclass(frozen=True)
class Request:
    requester: str
    need: Need
    count: int = 1  # of devices for each service
    id: str | int | None = None  # comes back in the answer


def fields_in(payload: bytes) -> dict[str, Any]:
    """A JSON object, or just the need."""
    if len(payload) > MAX_BYTES:
        raise UserError(f"the request is larger than the limit of {MAX_BYTES} bytes")
    try:
        text = payload.decode("utf-8-sig").strip()
        return dict(json.loads(text)) if text.startswith("{") else {"need": text.strip('"')}
    except (ValueError, RecursionError):
        raise UserError('the request is not valid JSON. Write it like {"need": "weather"}.') from None


def read_request(fields: Mapping[str, Any]) -> Request:
    for key in fields:
        if key not in _FIELDS:
            raise UserError(f"a request has no field {json.dumps(key)}. {suggestion(key, _FIELDS)}")
    count = fields.get("count", 1)
    if type(count) is not int or not 1 <= count <= MAX_COUNT:
        raise UserError(f"`count` must be a whole number from 1 to {MAX_COUNT}")
    if fields.get("id") is not None and id_in(fields) is None:
        raise UserError("`id` must be a short text or a whole number")
    application = _text(fields, "application") if fields.get("application") else ""
    return Request(
        _text(fields, "requester"), need_of(_text(fields, "need"), application), count, id_in(fields)
    )


def id_in(fields: Mapping[str, Any]) -> str | int | None:
    given = fields.get("id")
    return given if type(given) is int or (type(given) is str and not name_problem(given)) else None


def need_of(name: str, application: str = "") -> Need:
    name, application = _word(name), _word(application)
    if application and application not in APPLICATIONS:
        raise UserError(f'"{application}" is not an application. {suggestion(application, APPLICATIONS)}')
    if name in APPLICATIONS and application in ("", name):
        return Need(name, APPLICATIONS[name], name)
    if application and name not in (services := (*APPLICATIONS[application], *PLACE_SERVICES)):
        raise UserError(f'"{name}" is not a service of {application}. {suggestion(name, services)}')
    if name not in SERVICES:
        advice = suggestion(name, (*APPLICATIONS, *SERVICES))
        raise UserError(f'"{name}" is neither an application nor a service. {advice}')
    return Need(name, (name,), application)


def _text(fields: Mapping[str, Any], key: str) -> str:
    if type(text := fields.get(key)) is not str:
        raise UserError(f"`{key}` must be given, as text")
    if problem := name_problem(text):
        raise UserError(f"`{key}`: {problem}")
    return composed(text)


def _word(text: str) -> str:
    word = "_".join(text.lower().replace("-", " ").replace("₂", "2").replace("₃", "3").split())
    return _ALIASES.get(word, word)
