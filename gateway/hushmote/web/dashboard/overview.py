"""The first page: what needs attention, and then a card for each device, those with problems first."""

import math
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from aiohttp import web

from hushmote.building.places import Place
from hushmote.building.plan import Zone
from hushmote.config.settings import Kind
from hushmote.names import composed
from hushmote.series.bins import kept_hours
from hushmote.state.present import Presence, Source
from hushmote.times import DAY_MS
from hushmote.web.dashboard.concerns import concerns
from hushmote.web.dashboard.forms import whole
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.dashboard.values import Value, values_of
from hushmote.web.route import Parameter, Route

CARDS_ON_A_PAGE = 48
_MOST_CONCERNS = 60


class Trend(NamedTuple):
    """A channel's hourly means over a day, as an SVG path in a box of 100 by 20."""

    channel: str
    path: str


class Card(NamedTuple):
    source: Source
    place: Place
    values: list[Value]
    trend: Trend | None


async def get_overview(request: web.Request) -> web.Response:
    wanted, number = composed(request.query.get("find", "")), whole(request.query.get("page", "1"))
    return await page(request, "overview", partial(_facts, wanted, number))


def storey_name(storey: Zone | None) -> str:
    return ("Storey " * storey.name.lstrip("-").isdigit() + storey.name) if storey else "On no storey"


def from_the_ground_up(storey: Zone | None) -> tuple[float, str]:
    if not storey:
        return math.inf, "\U0010ffff"
    return math.inf if storey.level is None else storey.level, storey.name


def _facts(wanted: str, number: int, view: View) -> Facts:
    sources, found = view.state.sources, concerns(view)
    troubled = {each.node for each in found if each.is_urgent}
    places = {name: view.places.at(name, view.now_ms) for name in {*view.places.nodes, *sources}}

    def order(name: str) -> tuple[bool, tuple[float, str], str, str]:
        room, storey = places[name].room, places[name].storey
        return name not in troubled, from_the_ground_up(storey), room.name if room else "", name

    def heading(name: str) -> str:
        if name in troubled:
            return "With problems"
        return storey_name(places[name].storey) if has_storeys else "Devices"

    names = sorted(_matching(view, places, wanted), key=order)
    has_storeys, pages = any(each.storey for each in places.values()), -(-len(names) // CARDS_ON_A_PAGE)
    number = max(min(number, pages), 1)
    shown = names[(number - 1) * CARDS_ON_A_PAGE :][:CARDS_ON_A_PAGE]
    waiting = [each.alert for each in found if each.alert and each.alert.acknowledged_ms is None]
    return {
        "concerns": found[:_MOST_CONCERNS],
        "concern_count": len(found),
        "waiting": [each.id for each in waiting],
        "troubled": troubled,
        "sections": [
            (title, [_card(view, name, places[name]) for name in members])
            for title, members in groupby(shown, heading)
        ],
        "wanted": wanted,
        "matching": len(names),
        "number": number,
        "pages": pages,
        "is_empty": not places,
        "online": sum(each.presence == Presence.ONLINE for each in sources.values()),
        "declared": len(sources),
    }


def _matching(view: View, places: dict[str, Place], wanted: str) -> list[str]:
    """Each word must be part of a device's name, room, storey, presence or channels."""
    if not (words := wanted.casefold().split()):
        return list(places)
    stored = {node: [it.channel for it in its] for node, its in groupby(view.series, lambda it: it.node)}

    def text(name: str, place: Place) -> str:
        source, zones = view.state.source(name), filter(None, (place.room, place.storey))
        return " ".join(
            [name, source.presence, *source.values, *stored.get(name, ()), *map(storey_name, zones)]
        )

    texts = ((name, text(name, place).casefold()) for name, place in places.items())
    return [name for name, about in texts if all(word in about for word in words)]


def _card(view: View, name: str, place: Place) -> Card:
    values = values_of(view, name)
    analogue = [each for each in values if each.series and each.series.kind == Kind.ANALOGUE]
    first = min(analogue, key=lambda each: "temp" not in each.channel.casefold(), default=None)
    return Card(view.state.source(name), place, values, first and _trend(view, first))


def _trend(view: View, value: Value) -> Trend | None:
    """Of the day up to its last reading."""
    assert value.series
    end_ms = (value.time_ms or view.now_ms) + 1
    hours = kept_hours(view.store, value.series, end_ms - DAY_MS, end_ms)
    if hours is None or np.count_nonzero(known := hours["readings"] > 0) < 2:
        return None
    means, low, high = hours["mean"], hours["low"][known].min(), hours["high"][known].max()
    across = 100 - (end_ms - hours["time_ms"]) * 100 / DAY_MS
    down = 19 - 18 * (means - low) / (high - low) if high > low else np.full(len(means), 10)
    follows_a_gap = np.append(True, np.isnan(hours["last"][:-1]))
    points = zip(follows_a_gap[known].tolist(), across[known].tolist(), down[known].tolist(), strict=True)
    return Trend(
        value.channel, "".join(f"{'M' if is_first else 'L'}{x:.1f},{y:.1f}" for is_first, x, y in points)
    )


_PARAMETERS = [Parameter("find", "Words to look for."), Parameter("page", "From 1.")]
ROUTES = [Route("GET", "/", get_overview, "The overview", {}, _PARAMETERS, lenient=True)]
