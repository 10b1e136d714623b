"""The query operation of the SPARQL 1.1 Protocol."""

from collections.abc import AsyncIterator
from urllib.parse import parse_qs

import mimeparse  # type: ignore[import-untyped]
from aiohttp import web

from hushmote.building.sparql import protocol
from hushmote.building.sparql.client import Sparql
from hushmote.building.sparql.protocol import GRAPH_IRI, GRAPH_TYPES, TABLE_TYPES, Refused, Why
from hushmote.errors import UserError
from hushmote.web.route import BACKEND, JSON, TEXT, Group, Parameter, Refusal, Route, Schema

SPARQL = web.AppKey("sparql", Sparql)
_FORM, _QUERY = "application/x-www-form-urlencoded", "application/sparql-query"
_UPDATE = "application/sparql-update"
_DATASET = "default-graph-uri", "named-graph-uri"
_FORMATS = (*TABLE_TYPES, *GRAPH_TYPES)
_MOST_FIELDS = 100
_STATUS = {
    Why.MALFORMED: 400,
    Why.FORBIDDEN: 403,
    Why.NOT_ACCEPTABLE: 406,
    Why.QUERY_TOO_LARGE: 413,
    Why.RESULT_TOO_LARGE: 422,
    Why.TOO_SLOW: 422,
    Why.OUT_OF_MEMORY: 422,
    Why.BUSY: 503,
    Why.UNAVAILABLE: 503,
}


async def get_query(request: web.Request) -> web.Response:
    return await _ask(request, b"")


async def post_query(request: web.Request) -> web.Response:
    return await _ask(request, await request.read())


async def _ask(request: web.Request, body: bytes) -> web.Response:
    # A long form or Accept header takes too long to parse on the event loop.
    query, accept, graphs = await request.app[BACKEND].read(lambda _: _understood(request, body))
    try:
        found = await request.app[SPARQL].ask(query, accept, graphs)
    except Refused as refusal:
        raise Refusal(_STATUS[refusal.why], str(refusal)) from None
    charset = "utf-8" if found.media_type.startswith("text/") else None
    headers = {"Vary": "Accept"}
    return web.Response(body=found.body, content_type=found.media_type, charset=charset, headers=headers)


def _understood(request: web.Request, body: bytes) -> tuple[str, list[str], list[str]]:
    sent_as = request.content_type if request.method == "POST" else ""
    try:
        text = body.decode("utf-8-sig")
        form = "&".join([request.rel_url.raw_query_string, text if sent_as == _FORM else ""])
        fields = parse_qs(form, errors="strict", max_num_fields=_MOST_FIELDS)
    except UnicodeDecodeError:
        raise UserError("the query is not UTF-8 text. Send it as UTF-8.") from None
    except ValueError:
        raise UserError(f"the request has over {_MOST_FIELDS} fields. Percent-encode the query.") from None
    if sent_as == _UPDATE or "update" in fields:
        raise Refusal(403, "SPARQL is read-only here. Change the building in site.toml, or by an import.")
    queries = fields.get("query", []) + ([text] if sent_as == _QUERY else [])
    if len(queries) != 1:
        raise UserError(f"give one query: as `query`, or as the body of a POST of type {_QUERY}")
    graphs = [graph for name in _DATASET for graph in fields.get(name, ())]
    return queries[0], _acceptable(",".join(request.headers.getall("Accept", ()))), graphs


def _acceptable(header: str) -> list[str]:
    """The best first. Which of them fit depends on the kind of query."""
    ranges = header.lower().replace(JSON, protocol.JSON).split(",")
    try:
        parsed = [mimeparse.parse_media_range(each) for each in ranges if each.strip()]
    except ValueError:
        raise UserError(f"the Accept header is malformed. Try {protocol.JSON}") from None
    merit = {each: mimeparse.quality_and_fitness_parsed(each, parsed) for each in _FORMATS}
    best = sorted(_FORMATS, key=lambda each: merit[each], reverse=True)
    if parsed and not (best := [each for each in best if merit[each][0]]):
        raise Refusal(406, f"Accept allows none of the formats here: {', '.join(_FORMATS)}")
    return best


async def _keep_engine(app: web.Application) -> AsyncIterator[None]:
    folder = app[BACKEND].config().folder
    assert folder
    app[SPARQL] = Sparql(folder)
    yield
    await app[SPARQL].close()


_GIVES: dict[str, Schema] = dict.fromkeys(_FORMATS, TEXT) | {
    protocol.JSON: {"type": "object", "required": ["head"]}
}
_GRAPHS = [
    Parameter(name, f"There is one graph, {GRAPH_IRI}.", {"type": "array", "items": TEXT})
    for name in _DATASET
]
_TAKES: dict[str, Schema] = {
    _QUERY: TEXT,
    _FORM: {"type": "object", "properties": {"query": TEXT}, "required": ["query"]},
    _UPDATE: {"description": "Always refused.", "not": {}},
}
_ASKED = Parameter("query", "A SPARQL 1.1 query.", required=True)

# Lenient, since client libraries add parameters such as `format` for other servers' sake.
GROUP = Group(
    [
        Route("GET", "/sparql", get_query, "Query the building", _GIVES, [_ASKED, *_GRAPHS], lenient=True),
        Route("POST", "/sparql", post_query, "The same, in a body", _GIVES, _GRAPHS, _TAKES, lenient=True),
    ],
    lifetime=_keep_engine,
    most_at_work=4,  # an answer may have many megabytes
)
