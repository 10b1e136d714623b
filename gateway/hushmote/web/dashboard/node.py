"""One device's page."""

from contextlib import suppress
from functools import partial
from threading import Lock

from aiohttp import web
from cachetools import LRUCache, cached

from hushmote.config import charge
from hushmote.config.settings import Kind, NodeConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.ingest.summary import share_saved
from hushmote.names import composed
from hushmote.series.periods import recorded_until_ms
from hushmote.state.present import Presence
from hushmote.store.alerts import SAMPLER, Alert, Alerts
from hushmote.store.boards import BoardRow
from hushmote.store.marks import OWNER, Mark, faults_among
from hushmote.store.series import Series
from hushmote.web.dashboard import battery
from hushmote.web.dashboard.concerns import Concern
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.dashboard.saving import frames_a_day
from hushmote.web.dashboard.values import value_of, values_of
from hushmote.web.dashboard.window import PARAMETERS, Window
from hushmote.web.route import Parameter, Refusal, Route

_LISTED = 20


async def get_node(request: web.Request) -> web.Response:
    return await page(request, "node", partial(_facts, composed(request.query["name"]), Window.of(request)))


def known_name(view: View, name: str) -> str:
    if name not in (names := {*view.places.nodes, *view.state.sources}):
        raise Refusal(404, f'there is no device "{name}". {suggestion(name, sorted(names))}')
    return name


def _facts(name: str, window: Window, view: View) -> Facts:
    source, series = view.state.source(known_name(view, name)), view.store.series.of_node(name)
    if source.presence is Presence.ARCHIVED and window.end_ms is None:  # it has no present, so show its end
        window = window._replace(end_ms=recorded_until_ms(view.reader, series))
    span_ms = window.range_ms(view.now_ms)
    current = values_of(view, name)
    earlier = [value_of(view, each) for each in series if each not in {it.series for it in current}]
    faults = [(each, mark) for each in series for mark in _faults(view, each, *span_ms)]
    alerts = view.store.table(Alerts).of_node(name, *span_ms)
    boards = [row for row in view.store.boards.of_node(name) if row.heard_ms is not None]
    samples, frames = sum(row.readings // row.channels for row in boards), sum(row.frames for row in boards)
    node = view.config.nodes.get(name)
    return {
        "device": source,
        "place": view.places.at(name, view.now_ms),
        "current": current,
        "earlier": earlier,
        "numbers": [each.id for each in series],
        "window": window,
        "open_alerts": [Concern.of(each) for each in alerts if each.is_open],
        "past_alerts": [Concern.of(each) for each in alerts if not each.is_open][:_LISTED],
        "faults": sorted(faults, key=lambda each: -each[1].start_ms)[:_LISTED],
        "fault_count": len(faults),
        "owner": OWNER,
        "samples": samples,
        "frames": frames,
        "saved": share_saved(frames, samples),
        "economy": _economy(view, node, boards, alerts) if node and boards else None,
    }


def _faults(view: View, series: Series, start_ms: int, end_ms: int) -> list[Mark]:
    """Each reaches as far as "Not a fault" is to overrule.

    A model's goes beyond the range, up to any mark of the owner's. The owner's own is cut to what is shown.
    """
    marks = view.store.marks.within(series.id, start_ms, end_ms)
    reach_ms = min([start_ms, *(it.start_ms for it in marks)]), max([end_ms, *(it.end_ms for it in marks)])
    if reach_ms != (start_ms, end_ms):
        marks = view.store.marks.within(series.id, *reach_ms)
    return [
        mark._replace(start_ms=max(mark.start_ms, start_ms), end_ms=min(mark.end_ms, end_ms))
        if mark.author == OWNER
        else mark
        for mark in faults_among(marks)
        if mark.end_ms > start_ms and mark.start_ms < end_ms
    ]


# An open page asks every few seconds, and these change only with a frame.
@cached(LRUCache(32), lambda _, node, boards: (node, boards[-1].fingerprint, boards[-1].heard_ms), Lock())
def _rates(view: View, node: NodeConfig, boards: list[BoardRow]) -> dict[float, float]:
    return frames_a_day(
        view.store, node, [row.id for row in boards], max(row.heard_ms or 0 for row in boards)
    )


def _economy(view: View, node: NodeConfig, boards: list[BoardRow], alerts: list[Alert]) -> Facts:
    has_ulp_failed = any(each.kind == SAMPLER and each.ended_ms is None for each in alerts)
    rates = _rates(view, node, boards)
    stored = (
        (view.current_series(node.name, each.name), each) for each in node.channels if each.low is not None
    )
    trends = [battery.trend(view.store, series, channel, view.now_ms) for series, channel in stored if series]
    currents_ua = {}
    with suppress(UserError):  # only flashing checks `board` and `radio`, and says what is wrong
        currents_ua = {
            factor: battery.modelled_ua(node, rate, has_ulp_failed) for factor, rate in rates.items()
        }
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


NAME = Parameter("name", "Give a device's name.", required=True)
ROUTES = [Route("GET", "/node", get_node, "One device", {}, [NAME, *PARAMETERS])]
