"""A box for SPARQL."""

import json

from aiohttp import web

from hushmote.building.sparql import protocol
from hushmote.web.dashboard.forms import FORM, fields_of
from hushmote.web.dashboard.rendering import Facts, page
from hushmote.web.route import Parameter, Route
from hushmote.web.sparql import SPARQL

EXAMPLES = {
    "Rooms by storey": """SELECT ?storey ?room WHERE {
  [] a bot:Storey ; rdfs:label ?storey ; bot:hasSpace/rdfs:label ?room .
}
ORDER BY ?storey ?room""",
    "Each room's mean temperature today": """SELECT ?room ?mean WHERE {
  ?space a bot:Space ; rdfs:label ?room .
  BIND (hm:mean(?space, "temperature", hm:day(0), hm:day(1)) AS ?mean)
  FILTER BOUND(?mean)
}
ORDER BY DESC(?mean)""",
    "The coldest moment of the week": """SELECT ?room ?lowest ?time WHERE {
  ?space a bot:Space ; rdfs:label ?room .
  BIND (hm:min(?space, "temperature", hm:day(-7)) AS ?lowest)
  BIND (hm:timeOfMin(?space, "temperature", hm:day(-7)) AS ?time)
  FILTER BOUND(?lowest)
}
ORDER BY ?lowest""",
    "What is in each room": """SELECT ?room ?device WHERE {
  [] a bot:Space ; rdfs:label ?room ; bot:containsElement/rdfs:label ?device .
}
ORDER BY ?room ?device""",
}
_MOST_ROWS, _MOST_CHARACTERS = 1000, 100_000


async def get_query(request: web.Request) -> web.Response:
    return await _answered(request, request.query.get("query"))


async def post_query(request: web.Request) -> web.Response:
    """For the page's own form, since a long query does not fit in an address."""
    return await _answered(request, (await fields_of(request, ["query"]))["query"])


async def _answered(request: web.Request, text: str | None) -> web.Response:
    found, problem = None, ""
    if text is not None:
        try:
            found = await request.app[SPARQL].ask(text, [protocol.JSON, "text/turtle"], [])
        except protocol.Refused as refusal:
            problem = str(refusal)
    facts = {"text": next(iter(EXAMPLES.values())) if text is None else text, "problem": problem}
    return await page(
        request,
        "query",
        lambda _: {**facts, "examples": EXAMPLES, **(_result(found.media_type, found.body) if found else {})},
    )


def _result(media_type: str, body: bytes) -> Facts:
    if media_type != protocol.JSON:
        text = body.decode()
        return {"plain": text[:_MOST_CHARACTERS], "is_cut": len(text) > _MOST_CHARACTERS}
    if "boolean" in (result := json.loads(body)):
        return {"plain": "Yes" if result["boolean"] else "No", "is_cut": False}
    names, rows = result["head"]["vars"], result["results"]["bindings"]
    cells = [[row[name]["value"] if name in row else "" for name in names] for row in rows[:_MOST_ROWS]]
    return {"names": names, "rows": cells, "is_cut": len(rows) > _MOST_ROWS}


ROUTES = [
    Route("GET", "/query", get_query, "A SPARQL box", {}, [Parameter("query", "A SPARQL 1.1 query.")]),
    Route("POST", "/query", post_query, "The same, from its form", {}, takes={FORM: {}}),
]
