"""Lays a storey's rooms out on a grid, from their devices' positions, or else from which are next to which.

Nothing is known of walls, so the result is a diagram and not to scale.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from statistics import median

Cell = tuple[int, int]  # a column and a row
Point = tuple[float, float]  # east and north

_COLUMNS = 7  # that fit across a page


def laid_out(
    rooms: Sequence[str], neighbours: Mapping[str, Collection[str]], points: Mapping[str, Point]
) -> dict[str, Cell]:
    """Each room gets a cell of its own. No row or column is left empty."""
    cells: dict[str, Cell] = {}
    taken: set[Cell] = set()

    def put(room: str, near: Cell, columns: int) -> None:
        free = (it for it in _around(near) if it not in taken and 0 <= it[0] < columns and it[1] >= 0)
        cells[room] = next(free)
        taken.add(cells[room])

    wanted = _on_a_grid({room: points[room] for room in rooms if room in points})
    columns = max([_COLUMNS, *(column + 1 for column, _ in wanted.values())])
    for room, cell in wanted.items():
        put(room, cell, columns)
    here = set(rooms)
    joined = {room: sorted(here.intersection(neighbours.get(room, ()))) for room in rooms}
    # A row of rooms starts from its end, and a hall goes in the middle of its rooms.
    hubs_and_ends = sorted(
        rooms, key=lambda room: -len(joined[room]) if joined[room][2:] else len(joined[room])
    )
    for first in [*cells, *filter(joined.get, hubs_and_ends)]:
        if first not in cells:
            below = max((row + 1 for _, row in taken), default=0)
            put(first, (columns // 2, below + 1) if joined[first][2:] else (0, below), columns)
        for room in (reached := [first]):
            for other in (each for each in joined[room] if each not in cells):
                put(other, cells[room], columns)
                reached.append(other)
    below = max((row + 1 for _, row in taken), default=0)
    for at, room in enumerate([each for each in rooms if each not in cells]):
        cells[room] = at % columns, below + at // columns
    across, down = (sorted({cell[axis] for cell in cells.values()}) for axis in (0, 1))
    return {room: (across.index(column), down.index(row)) for room, (column, row) in cells.items()}


def _on_a_grid(points: Mapping[str, Point]) -> dict[str, Cell]:
    """North is up, and a cell is as wide as the usual distance from a room to the nearest other."""
    distinct = set(points.values())
    nearest = [min((math.dist(one, other) for other in distinct - {one}), default=1) for one in distinct]
    west, north = min((x for x, _ in distinct), default=0), max((y for _, y in distinct), default=0)
    size = median(nearest) if nearest else 1
    return {room: (round((x - west) / size), round((north - y) / size)) for room, (x, y) in points.items()}


def _around(cell: Cell) -> Iterator[Cell]:
    """The nearest first, and of those, the ones in its own row."""
    for reach in count():
        steps = range(-reach, reach + 1)
        ring = [(x, y) for y in steps for x in (steps if abs(y) == reach else (-reach, reach))]
        for x, y in sorted(ring, key=lambda step: (math.hypot(*step), abs(step[1]), -step[0], -step[1])):
            yield cell[0] + x, cell[1] + y
