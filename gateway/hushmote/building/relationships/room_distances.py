"""How far apart rooms are. A room's row is worked out when it is first needed, as a request needs but one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushmote.building.plan import Plan

NOWHERE = -1


class RoomDistances:
    """One room's width within a room, and one more for each step."""

    def __init__(self, plan: Plan, rooms: Sequence[str], room_m: float) -> None:
        self._plan, self._rooms, self._room_m = plan, rooms, np.float32(room_m)
        self._rows_m = np.empty((len(rooms) + 1, len(rooms) + 1), np.float32)
        self._rows_m[NOWHERE] = np.nan
        self._unknown = np.arange(len(rooms) + 1) < len(rooms)

    def between_m(self, a: NDArray[np.int32], b: NDArray[np.int32]) -> NDArray[np.float32]:
        """By the rooms' numbers. NaN for NOWHERE, and where no way is known."""
        if self._unknown[a].any():
            lacking_a, lacking_b = (np.unique(each[self._unknown[each]]).tolist() for each in (a, b))
            if len(lacking_b) < len(lacking_a):  # the way back is as long
                a, b, lacking_a = b, a, lacking_b
            for room in lacking_a:
                self._find(room)
        return self._rows_m[a, b]

    def _find(self, room: int) -> None:
        reached = self._plan.hops_from(self._rooms[room])
        steps = np.array([*map(reached.get, self._rooms), None], np.float32)
        self._rows_m[room], self._unknown[room] = (steps + 1) * self._room_m, False
