"""The first page: what needs attention, and then every device by storey and room."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from aiohttp import web

from hushmote.alerts.parts import BROKER
from hushmote.building.places import Place, locate
from hushmote.building.plan import Zone
from hushmote.series.faults import faults_among
from hushmote.series.hours import DAY_MS
from hushmote.state.present import Presence, Source
from hushmote.store.alerts import DOWN, FAULT, OFFLINE, Alerts
from hushmote.store.marks import OWNER
from hushmote.store.recent_activity import RecentActivity
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import Route

_NOTABLE = {
    "unusual": "unusual",
    "threshold_ahead": "forecast",
    "implausible": "implausible",
    "working_conditions": "conditions",
    "bad_settings": "settings",
    "store_damaged": "store",
}


class Concern(NamedTuple):
    label: str
    node: str
    message: str
    time_ms: int | None
    is_urgent: bool = False
    alert: int | None = None  # one that has yet to be acknowledged


async def get_overview(request: web.Request) -> web.Response:
    return await page(request, "overview", _facts)


def _facts(view: View) -> Facts:
    places = locate(view.config, view.store, view.now_ms)
    sources = view.state.sources
    concerns = [*_troubles(view), *_doubts(view)]
    if places.problem:
        concerns.insert(0, Concern("building", "", places.problem, None, is_urgent=True))
    concerns.sort(key=lambda each: not each.is_urgent)
    placed = [
        (view.state.source(name), places.at(name, view.now_ms)) for name in sorted({*places.nodes, *sources})
    ]
    by_storey: dict[Zone | None, list[tuple[Source, Place]]] = defaultdict(list)
    for source, place in sorted(placed, key=lambda each: each[1].room.name if each[1].room else ""):
        by_storey[place.storey].append((source, place))
    return {
        "concerns": concerns,
        "unacknowledged": " ".join(str(each.alert) for each in concerns if each.alert),
        "troubled": {each.node for each in concerns if each.is_urgent},
        "storeys": sorted(by_storey.items(), key=lambda each: _from_the_ground_up(each[0])),
        "online": sum(each.presence == Presence.ONLINE for each in sources.values()),
        "declared": len(sources),
    }


def _from_the_ground_up(storey: Zone | None) -> tuple[float, str]:
    if not storey:
        return math.inf, "\U0010ffff"
    return math.inf if storey.level is None else storey.level, storey.name


def _troubles(view: View) -> Iterator[Concern]:
    """Alerts, and what is wrong but has raised none."""
    alerts = view.store.table(Alerts).open()
    for alert in alerts:
        in_force, waiting = alert.ended_ms is None, alert.acknowledged_ms is None
        note = " (over)" if not in_force else "" if waiting else " (acknowledged)"
        number = alert.id if waiting else None
        yield Concern(alert.kind, alert.node, alert.message + note, alert.began_ms, in_force, number)
    alerted = {(each.kind, each.node, each.channel) for each in alerts if each.ended_ms is None}
    for name, device in view.state.sources.items():
        if device.presence == Presence.OFFLINE and (OFFLINE, name, "") not in alerted:
            yield Concern(OFFLINE, name, f"{name} is offline", None, is_urgent=True)
        for channel, live in device.values.items():
            if live.status.startswith(FAULT) and (FAULT, name, channel) not in alerted:
                yield Concern(
                    FAULT, name, f"{name} {channel} reports {live.status}", live.time_ms, is_urgent=True
                )
    down = {each.name for each in alerts if each.kind == DOWN and each.ended_ms is None}
    for name, state in view.unstored.links.items():
        if state not in ("up", "starting") and f"link {name}" not in down:
            yield Concern("link", "", state or name, None, is_urgent=True)
    if view.unstored.broker and BROKER not in down:
        yield Concern(BROKER, "", view.unstored.broker, None, is_urgent=True)


def _doubts(view: View) -> Iterator[Concern]:
    """What the models have made of the last day."""
    since_ms = view.now_ms - DAY_MS
    for series in view.store.series.all():
        faults = faults_among(view.store.marks.within(series.id, since_ms, view.now_ms))
        if faults := [each for each in faults if each.author != OWNER and each.end_ms > since_ms]:
            kinds = ", ".join(dict.fromkeys(each.quality.removeprefix("fault:") for each in faults))
            message = f"{series.node} {series.channel} looks faulty ({kinds})"
            yield Concern("suspect", series.node, message, faults[-1].start_ms)
    for event in view.store.table(RecentActivity).events(_NOTABLE, since_ms, 100):
        yield Concern(_NOTABLE[event.kind], event.node, event.message, event.time_ms)


ROUTES = [Route("GET", "/", get_overview, "The overview", {}, lenient=True)]
