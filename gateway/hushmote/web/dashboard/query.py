"""A box for SPARQL."""

import json

from aiohttp import web

from hushmote.building.sparql import protocol
from hushmote.web.dashboard.rendering import Facts, page
from hushmote.web.route import Parameter, Route
from hushmote.web.sparql import SPARQL

_EXAMPLE = """SELECT ?storey ?room WHERE {
  [] a bot:Storey ; rdfs:label ?storey ; bot:hasSpace/rdfs:label ?room .
}
ORDER BY ?storey ?room"""
_MOST_ROWS, _MOST_CHARACTERS = 1000, 100_000


async def get_query(request: web.Request) -> web.Response:
    text, found, problem = request.query.get("query"), None, ""
    if text is not None:
        try:
            found = await request.app[SPARQL].ask(text, [protocol.JSON, "text/turtle"], [])
        except protocol.Refused as refusal:
            problem = str(refusal)
    facts = {"text": _EXAMPLE if text is None else text, "problem": problem}
    return await page(
        request, "query", lambda _: {**facts, **(_result(found.media_type, found.body) if found else {})}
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


ROUTES = [Route("GET", "/query", get_query, "A SPARQL box", {}, [Parameter("query", "A SPARQL 1.1 query.")])]
