"""Suggested relationships, and the owner's word on them."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from aiohttp import web

from hushmote.building.files import imported_files, stamps
from hushmote.building.relationships import rules
from hushmote.building.relationships.agreement import SiteAgreement
from hushmote.building.relationships.graph import RelationshipGraph, gather
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.store.building import Decisions
from hushmote.store.store import Store
from hushmote.times import HOUR_MS
from hushmote.web.backend import Backend
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import BACKEND, Route

_LISTED = 20
_WAIT_S = 0.1


@dataclass(frozen=True)
class _Suggested:
    suggestions: list[Any] = field(default_factory=list)
    is_learnt: bool = False
    problem: str = ""


class _Suggester:
    """Learning can take seconds, so a page shows the last result, and catches up when it is refreshed."""

    def __init__(self) -> None:
        self.latest: _Suggested | None = None
        self.work: asyncio.Task[None] | None = None
        self._made_for: object = None

    async def refresh(self, backend: Backend) -> None:
        config = backend.config()
        stamp = await backend.read(partial(_stamp, config))
        made_for = config.table, stamp, backend.state().now_ms // HOUR_MS  # new readings are new evidence
        if made_for != self._made_for and (not self.work or self.work.done()):
            self._made_for, self.work = made_for, asyncio.create_task(self._learn(backend))
        assert self.work
        if (await asyncio.wait([self.work], timeout=_WAIT_S))[0]:
            self.work.result()

    async def _learn(self, backend: Backend) -> None:
        config, now_ms = backend.config(), backend.state().now_ms

        def read(store: Store) -> tuple[RelationshipGraph, dict[tuple[str, str], Any], SiteAgreement]:
            graph = gather(config, store, now_ms)
            return graph, store.table(Decisions).all(), SiteAgreement(store, graph.profiles, now_ms)

        try:
            found = await backend.read(read)
            self.latest = await asyncio.to_thread(_suggest, *found)
        except UserError as problem:
            self.latest = _Suggested(problem=str(problem))


def _stamp(config: SiteConfig, store: Store) -> object:
    """Changes with the decisions, the series and the files that suggestions are made from."""
    assert config.folder
    files = [*imported_files(config.folder), *config.folder.glob(rules.FILE)]
    return store.table(Decisions).stamp(), store.series.stamp(), stamps(files)


def _suggest(
    social_graph: RelationshipGraph, settled: dict[tuple[str, str], Any], agreement: SiteAgreement
) -> _Suggested:
    # Imported here, so that a gateway whose owner never opens this page does without SciPy's memory.
    from threadpoolctl import threadpool_limits

    from hushmote.building.relationships.suggestions import likeliest, opens_access, site_graph
    from hushmote_models.links.predictor import can_learn

    graph, names = site_graph(social_graph), [profile.name for profile in social_graph.profiles]
    with threadpool_limits(1):
        found = likeliest(graph, names, _LISTED, settled=settled, agreement=agreement)
    flagged = [replace(each, opens_access=opens_access(social_graph, each.a, each.b)) for each in found]
    return _Suggested(flagged, can_learn(graph))


_SUGGESTER = web.AppKey("suggester", _Suggester)


async def keep_suggester(app: web.Application) -> AsyncIterator[None]:
    suggester = app[_SUGGESTER] = _Suggester()
    yield
    if suggester.work:
        suggester.work.cancel()


async def get_relationships(request: web.Request) -> web.Response:
    await (suggester := request.app[_SUGGESTER]).refresh(request.app[BACKEND])
    return await page(request, "relationships", partial(_facts, suggester.latest))


def _facts(latest: _Suggested | None, view: View) -> Facts:
    decided = view.store.table(Decisions).all()
    found = latest.suggestions if latest else []
    return {
        "latest": latest,
        "suggestions": [each for each in found if tuple(sorted((each.a, each.b))) not in decided],
        "decided": sorted(decided.items()),
    }


ROUTES = [Route("GET", "/relationships", get_relationships, "Relationships", {})]
