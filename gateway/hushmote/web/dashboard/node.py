"""One device's page."""

from contextlib import suppress
from functools import partial
from threading import Lock

from aiohttp import web
from cachetools import LRUCache, cached

from hushmote.building.places import locate
from hushmote.config import charge
from hushmote.config.settings import Kind, NodeConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.series.faults import faults_among
from hushmote.series.periods import recorded_until_ms
from hushmote.series.reader import Reader
from hushmote.state.present import Presence
from hushmote.store.boards import BoardRow
from hushmote.store.marks import OWNER
from hushmote.web.answers import Refusal
from hushmote.web.dashboard import battery
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.dashboard.saving import frames_a_day
from hushmote.web.dashboard.window import PARAMETERS, SPANS_MS, Window
from hushmote.web.route import Parameter, Route

_FAULTS_LISTED = 20


async def get_node(request: web.Request) -> web.Response:
    return await page(request, "node", partial(_facts, composed(request.query["name"]), Window.of(request)))


def _facts(name: str, window: Window, view: View) -> Facts:
    store = view.store
    places, source = locate(view.config, store, view.now_ms), view.state.source(name)
    if name not in (names := {*places.nodes, *view.state.sources}):
        raise Refusal(404, f'there is no device "{name}". {suggestion(name, sorted(names))[:300]}')
    series = [each for each in store.series.all() if each.node == name]
    if source.presence is Presence.ARCHIVED and window.end_ms is None:  # it has no present, so show its end
        window = window._replace(end_ms=recorded_until_ms(Reader(store), series))
    start_ms, end_ms = window.range_ms(view.now_ms)
    faults = [
        (each, mark)
        for each in series
        for mark in faults_among(store.marks.within(each.id, start_ms, end_ms))
        if mark.end_ms > start_ms and mark.start_ms < end_ms
    ]
    boards = [row for row in store.boards.all() if row.node == name and row.heard_ms is not None]
    samples, frames = sum(row.readings // row.channels for row in boards), sum(row.frames for row in boards)
    later_ms = end_ms + SPANS_MS[window.span]
    node = view.config.nodes.get(name)
    return {
        "device": source,
        "place": places.at(name, view.now_ms),
        "heard_ms": source.heard_ms,
        "series": series,
        "spans": SPANS_MS,
        "window": window,
        "start_ms": start_ms,
        "end_ms": end_ms,
        "later_ms": later_ms if later_ms < view.now_ms else None,
        "faults": sorted(faults, key=lambda each: -each[1].start_ms)[:_FAULTS_LISTED],
        "fault_count": len(faults),
        "owner": OWNER,
        "samples": samples,
        "frames": frames,
        "economy": _economy(view, node, boards) if node and boards else None,
    }


# An open page asks every few seconds, and these change only with a frame.
@cached(LRUCache(32), lambda _, node, boards: (node, boards[-1].fingerprint, boards[-1].heard_ms), Lock())
def _from_history(
    view: View, node: NodeConfig, boards: list[BoardRow]
) -> tuple[dict[float, float], list[battery.Trend | None]]:
    until_ms = max(row.heard_ms or 0 for row in boards)
    rates = frames_a_day(view.store, node, [row.id for row in boards], until_ms)
    return rates, [battery.trend(view.store, node.name, channel, view.now_ms) for channel in node.channels]


def _economy(view: View, node: NodeConfig, boards: list[BoardRow]) -> Facts:
    rates, trends = _from_history(view, node, boards)
    currents_ua = {}
    with suppress(UserError):  # only flashing checks `board` and `radio`, and says what is wrong
        currents_ua = {factor: battery.modelled_ua(node, rate) for factor, rate in rates.items()}
    known_ua = {factor: ua for factor, ua in currents_ua.items() if ua}
    return {
        "rates": rates,
        "days": {factor: charge.life_days(ua) for factor, ua in known_ua.items()},
        "with_self_discharge": {
            cells: charge.life_in_words(charge.life_days(known_ua[1], share))
            for cells, share in (charge.SELF_DISCHARGE.items() if known_ua else ())
        },
        "capacity_mah": charge.CAPACITY_MAH,
        "trends": [each for each in trends if each],
        "bounded": [each for each in node.channels if each.kind is Kind.ANALOGUE],
    }


_NAME = Parameter("name", "Give a device's name.", required=True)
ROUTES = [Route("GET", "/node", get_node, "One device", {}, [_NAME, *PARAMETERS])]
