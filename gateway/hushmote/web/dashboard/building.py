"""The building as a diagram, with each room coloured by the mean of a quantity's live values."""

import math
from collections import Counter, defaultdict
from functools import partial
from statistics import fmean
from typing import NamedTuple

from aiohttp import web

from hushmote.building.plan import Form, Zone
from hushmote.quantities import quantity_of
from hushmote.state.present import LiveValue
from hushmote.units import SAME, conversion
from hushmote.web.dashboard.floor_plan import Cell, Point, laid_out
from hushmote.web.dashboard.overview import from_the_ground_up, storey_name
from hushmote.web.dashboard.rendering import Facts, View, page
from hushmote.web.route import Parameter, Route

SHADES = 7


class Room(NamedTuple):
    name: str
    cell: Cell
    value: float | None
    shade: int | None


class Storey(NamedTuple):
    name: str
    rooms: list[Room]
    ways: list[tuple[Cell, Cell]]  # between rooms that are next to each other


async def get_building(request: web.Request) -> web.Response:
    return await page(request, "building", partial(_facts, request.query.get("quantity", "")))


def _facts(wanted: str, view: View) -> Facts:
    plan, rooms = view.places.plan, view.places.rooms(view.now_ms)
    readings = defaultdict[str, list[LiveValue]](list)
    for name in rooms:
        for live in view.state.source(name).values.values():
            if live.is_current and live.value is not None:
                quantity = quantity_of(live.channel, live.unit)
                readings[quantity.name if quantity else live.channel].append(live)
    chosen = wanted or max(
        readings, key=lambda name: (name == "temperature", len(readings[name])), default=""
    )
    unit, means = _means(readings.get(chosen, []), rooms)
    low, high = min(means.values(), default=0), max(means.values(), default=0)

    by_storey, points, storeys = defaultdict[Zone | None, list[str]](list), _points(view, rooms), []
    for zone in sorted(plan.of_form(Form.ROOM, Form.LIFT), key=lambda each: each.name):
        for within in zone.serves or [zone.iri]:
            by_storey[plan.around(within, Form.STOREY)].append(zone.iri)
    for storey in sorted(by_storey, key=from_the_ground_up):
        cells = laid_out(by_storey[storey], plan.neighbours, points)
        shown = [
            Room(plan.zones[iri].name, cell, means.get(iri), _shade(means.get(iri), low, high))
            for iri, cell in sorted(cells.items(), key=lambda each: each[1][::-1])
        ]
        pairs = ((one, other) for one in cells for other in sorted(plan.neighbours.get(one, ())))
        ways = [(cells[one], cells[other]) for one, other in pairs if other in cells and one < other]
        storeys.append(Storey(storey_name(storey) if storey or len(by_storey) > 1 else "Rooms", shown, ways))
    return {
        "storeys": storeys,
        "quantities": sorted({*readings, chosen} - {""}),
        "chosen": chosen,
        "unit": unit,
        "scale": (low, high) if means else None,
        "shades": SHADES,
        "is_binary": all(type(each.value) is str for each in readings.get(chosen, [])),
    }


def _means(readings: list[LiveValue], rooms: dict[str, Zone]) -> tuple[str, dict[str, float]]:
    """By room, in the commonest unit. Values that cannot be converted to it are left out."""
    units, values = Counter(each.unit for each in readings), defaultdict[str, list[float]](list)
    unit = max(units, key=units.__getitem__, default="")
    for live in readings:
        if way := SAME if live.unit == unit else conversion(live.unit, unit):
            value = live.value == "on" if isinstance(live.value, str) else live.value
            values[rooms[live.node].iri].append(way.value(float(value or 0)))
    return unit, {room: fmean(its) for room, its in values.items()}


def _shade(value: float | None, low: float, high: float) -> int | None:
    if value is None:
        return None
    return round((value - low) / (high - low) * (SHADES - 1)) if high > low else SHADES // 2


def _points(view: View, rooms: dict[str, Zone]) -> dict[str, Point]:
    """The middle of each room's devices. Positions on the site's own plan come before those on the globe."""
    on_plan, on_globe = defaultdict[str, list[Point]](list), defaultdict[str, list[Point]](list)
    for name, profile in view.config.profiles.devices.items():
        if name in rooms and profile.position_m:
            on_plan[rooms[name].iri].append((profile.position_m[0], profile.position_m[1]))
        elif name in rooms and profile.degrees:
            latitude, longitude = profile.degrees
            on_globe[rooms[name].iri].append((longitude * math.cos(math.radians(round(latitude))), latitude))
    found = (on_plan or on_globe).items()
    return {room: (fmean(x for x, _ in its), fmean(y for _, y in its)) for room, its in found}


ROUTES = [Route("GET", "/building", get_building, "The building", {}, [Parameter("quantity", "Its name.")])]
