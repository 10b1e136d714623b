"""The way between two events' places, as the regression needs it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hushmote.analyses.routines.sources import What
from hushmote.building.places import Places
from hushmote.building.plan import Form, Zone
from hushmote_models.routines.walks import FROM_LIFT, ON_FOOT, TO_LIFT, Way

_SPOTS_KEPT = 8


class _Spot(NamedTuple):
    room: Zone
    level: int | None  # for a lift, the floor that it reports, if it does


class Ways:
    def __init__(self, places: Places, events: Sequence[tuple[What, int]]) -> None:
        """Each kind of event comes with the time at which to look up its place."""
        self._places = places
        self._spots = [self._spot(what, time_ms) for what, time_ms in events]
        self._at: dict[_Spot, list[int]] = {}
        for index, spot in enumerate(self._spots):
            if spot:
                self._at.setdefault(spot, []).append(index)
        self._from = lru_cache(_SPOTS_KEPT)(self._find_from)  # a room's events mostly come together

    def __call__(self, first: int) -> dict[int, Way]:
        return self._from(start) if (start := self._spots[first]) else {}

    def _find_from(self, start: _Spot) -> dict[int, Way]:
        found = ((self._way(start, end), there) for end, there in self._at.items())
        return {then: way for way, there in found if way for then in there}

    def _spot(self, what: What, time_ms: int) -> _Spot | None:
        place = self._places.at(what.node, time_ms)
        if not place.room:
            return None
        if place.room.form is Form.LIFT:
            return _Spot(place.room, what.state if type(what.state) is int else None)
        return _Spot(place.room, place.storey.level if place.storey else None)

    def _way(self, start: _Spot, end: _Spot) -> Way | None:
        if not (hops := self._places.hops(start.room, end.room)):
            return None
        if Form.LIFT not in (start.room.form, end.room.form):
            floors = self._places.floors(start.room, end.room)
            # Without storeys, neighbours are taken to be on one level.
            return Way(ON_FOOT, hops, floors or 0)
        kind, room, lift = (TO_LIFT, start, end) if end.room.form is Form.LIFT else (FROM_LIFT, end, start)
        # Where the lift goes after it has fetched somebody is a ride, not a walk.
        if room.room.form is Form.LIFT or room.level is None or lift.level not in (None, room.level):
            return None
        return Way(kind, hops, room.level)
