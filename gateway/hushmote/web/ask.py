"""A request on behalf of one of the site's devices."""

from aiohttp import web

from hushmote.actions.queries import ask
from hushmote.building.requests.request import MAX_COUNT, fields_in
from hushmote.config.applications import APPLICATIONS, SERVICES
from hushmote.web.route import (
    BACKEND,
    JSON,
    TEXT,
    Group,
    Route,
    Schema,
    answer,
    described,
    encoded,
    named,
    record,
)

_OR_NULL = ["string", "null"]
_ID = described(["string", "integer", "null"], "Comes back in the answer.")


async def post_request(request: web.Request) -> web.Response:
    return answer(encoded(await request.app[BACKEND].perform(ask, fields_in(await request.read()))))


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


_REQUEST = {
    "type": "object",
    "required": ["requester", "need"],
    "additionalProperties": False,
    "properties": {
        "requester": described("string", "A device's name. It is taken on trust."),
        "need": described("string", "An application or a service.", examples=[*APPLICATIONS, *SERVICES]),
        "application": described("string", "Narrows a service to one application."),
        "count": described("integer", "Devices for each service.", minimum=1, maximum=MAX_COUNT, default=1),
        "id": _ID,
    },
}
_READING = record(
    channel=TEXT,
    quantity=TEXT,
    value=described(["number", "null"], "On is 1, and off is 0."),
    unit=TEXT,
    time=TEXT,
    status=described("string", "A live value's status, or `recorded`."),
)
_RESPONDER = record(
    name=TEXT,
    services=_list(TEXT),
    relationship=described("string", "The one that leads."),
    basis=described("string", "Who named it.", enum=["rules", "network", "owner"]),
    confidence=described(["number", "null"], "The network's."),
    relationships=_list(described("string", "One that certainly holds.")),
    distance_m=described(["number", "null"], "From the requester."),
    location=described(["object", "null"], "Its room, storey and position, as far as they are known."),
    landmark={"type": _OR_NULL},
    poi={"type": _OR_NULL},
    readings=_list(_READING),
)
_ANSWER = record(
    id=_ID,
    requester=TEXT,
    need=TEXT,
    time=TEXT,
    relationship=described(_OR_NULL, "With the first device."),
    service=described(_OR_NULL, "The first that it gives."),
    application={"type": _OR_NULL},
    devices=_list(_RESPONDER),
    status={**record(word={"type": _OR_NULL}, basis=TEXT, reason=TEXT), "type": ["object", "null"]},
    unmet=described(_OR_NULL, "Why no device answers."),
)

_SUMMARY = "Ask for an application or a service, as one of the site's devices"
GROUP = Group(
    [
        Route(
            "POST",
            "/api/ask",
            post_request,
            _SUMMARY,
            {JSON: named("Answer")},
            takes={JSON: named("Request")},
        )
    ],
    {"Request": _REQUEST, "Answer": _ANSWER},
)
