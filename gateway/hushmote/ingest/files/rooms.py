"""A spreadsheet's list of rooms and devices, turned into the [building] table that says the same."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hushmote.building.naming import folded, level_in
from hushmote.ingest.files import names, time_formats
from hushmote.ingest.files.heading import first_lines
from hushmote.ingest.files.lists import (
    SPREADSHEET_ERROR,
    ListFormat,
    Row,
    checked_name,
    find_list_heading,
    read_list,
)
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, blamed_on, shown
from hushmote.ingest.files.source import read_blocks

_DEVICE = ("node", "device", "sensor")
# For each role, the headers that may have it, the likeliest first.
_HEADERS = {
    "room": ("room", "roomname", "rooms", "space", "spacename", "roomnumber", "roomno", "roomid", "location"),
    "storey": ("storey", "floor", "level", "story", "storeyname", "floorname", "floornumber", "floorno"),
    "building": ("building", "buildingname"),
    "device": tuple(word + ending for ending in ("", "name", "id") for word in _DEVICE),
    "devices": tuple(f"{word}s" for word in _DEVICE),
    "type": ("type", "devicetype", "sensortype", "elementtype", "kind"),
    "next_to": ("nextto", "adjacent", "adjacentto", "adjacentrooms", "neighbours", "neighbors", "adjoins"),
}
_FORMAT = ListFormat("rooms", _HEADERS, "storey, next to, device and type")
_LIFT = ("lift", "elevator")


@dataclass
class _Room:
    name: str
    building: str
    is_lift: bool
    storeys: dict[str, None] = field(default_factory=dict)
    nodes: dict[str, None] = field(default_factory=dict)
    next_to: list[tuple[int, str, str]] = field(default_factory=list)  # a line, its storey and its cell


def is_list_of_rooms(path: Path, options: ReadOptions) -> bool:
    """Tells a list of rooms, which has at most dates, from a recording with a column of rooms."""
    if options.header or options.time_columns:
        return False
    with suppress(FileProblem):
        lines = first_lines(next(read_blocks(path, options), ""))
        heading = find_list_heading(lines, _FORMAT)
        # The heading too: it may be a recording's last row, for a node that is called `room`.
        rows = [heading.cells, *_cells(lines[heading.line :], heading.separator)]
        kinds = {
            "moment" if time_formats.is_clock(cell) else time_formats.kind(cell)
            for row in rows
            for cell in row
        }
        timed = not set(names.TIME_KEYS).isdisjoint(map(names.key, heading.cells))
        return not timed and kinds <= ({None, "date"} if len(heading.columns) > 1 else {None})
    return False


def read_rooms(path: Path, options: ReadOptions) -> str:
    """Reads a list of rooms, and gives it as TOML."""
    with blamed_on(path):
        rows = list(_rows(path, options))
        if not rows:
            raise FileProblem("the list has no rooms.")
        return _as_toml(rows)


def _cells(lines: list[str], separator: str) -> list[list[str]]:
    with suppress(csv.Error):  # reported, with its line, when the rows are read
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return []


def _rows(path: Path, options: ReadOptions) -> Iterator[tuple[int, Row]]:
    for line, row in read_list(path, options, _FORMAT):
        if not row["room"]:
            if row["device"] or row["devices"] or row["next_to"]:
                raise FileProblem("this row has no room. Fill it in, also where cells are merged.", line)
            continue
        row["storey"] = re.sub(r"^(-?\d+)[.,]0+$", r"\1", row["storey"].replace("−", "-"))
        row["storey"] = re.sub(r"^(\d+)-$", r"-\1", row["storey"])
        if SPREADSHEET_ERROR.fullmatch(row["storey"]):
            raise FileProblem("is a spreadsheet's error, and no storey. Mend the cell.", line, row["storey"])
        for role in ("room", "storey", "building", "device", "type"):
            checked_name(row[role], line)
        yield line, row


def _listed(cell: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split("[;|]" if re.search("[;|]", cell) else ",", cell))))


def _gather(rows: list[tuple[int, Row]]) -> tuple[list[_Room], dict[str, str]]:
    """Joins the rows of each room, and of a lift on all its storeys. Also gives the devices' types."""
    spellings: dict[tuple[str, str], str] = {}
    for _, row in rows:
        for role in ("building", "storey"):
            row[role] = spellings.setdefault((role, folded(row[role])), row[role])
    lifts, floors = set(), dict[tuple[str, str], set[str]]()
    for _, row in rows:
        key = folded(row["building"]), folded(row["room"])
        floors.setdefault(key, set()).update(filter(None, [folded(row["storey"])]))
        if folded(row["type"]) in _LIFT or key[1] in _LIFT:
            lifts.add(key)
    rooms: dict[tuple[str, ...], _Room] = {}
    homes: dict[str, _Room] = {}
    types = {}
    for line, row in rows:
        key = folded(row["building"]), folded(row["room"])
        is_shared = len(floors[key]) > 1 and key not in lifts
        if is_shared and not row["storey"]:
            raise FileProblem("is on several storeys. Say which this row means.", line, row["room"])
        whole_key = *key, folded(row["storey"]) if is_shared else ""
        room = rooms.setdefault(whole_key, _Room(row["room"], row["building"], key in lifts))
        if room.is_lift:
            room.storeys |= dict.fromkeys(_listed(row["storey"]))
        elif row["storey"] and not room.storeys:
            room.storeys[row["storey"]] = None
        room.next_to.append((line, row["storey"], row["next_to"]))
        for node in filter(None, (row["device"], *_listed(row["devices"]))):
            if homes.setdefault(checked_name(node, line), room) is not room:
                raise FileProblem(
                    f"is in {shown(homes[node].name)} too. Give each device its own name.", line, node
                )
            room.nodes[node] = None
            if row["type"]:
                types[node] = row["type"]
    return list(rooms.values()), types


def _as_toml(rows: list[tuple[int, Row]]) -> str:
    """A name that is used twice gets its storey or building after it, in brackets."""
    rooms, types = _gather(rows)
    named: dict[str, list[_Room]] = {}
    for room in rooms:
        named.setdefault(folded(room.name), []).append(room)
    storeys = {(room.building, storey): None for room in rooms for storey in room.storeys}
    uses = Counter(name for _, name in {(folded(building), folded(name)) for building, name in storeys})

    def storey_name(building: str, name: str) -> str:
        return f"{name} ({building})" if uses[folded(name)] > 1 and building else name

    def room_name(room: _Room) -> str:
        where = ", ".join(filter(None, (room.building, *([] if room.is_lift else room.storeys))))
        return f"{room.name} ({where})" if len(named[folded(room.name)]) > 1 and where else room.name

    def neighbours(room: _Room) -> Iterator[str]:
        for line, storey, cell in room.next_to:
            for name in [cell] if folded(cell) in named else _listed(cell):
                found = named.get(folded(name), [])
                found = [each for each in found if each.building == room.building] or found
                here = set(map(folded, [storey] if storey else room.storeys))
                near = [each for each in found if not here.isdisjoint(map(folded, each.storeys))]
                if len(found := near or found) != 1:
                    cause = (
                        "may mean several rooms."
                        if found
                        else "is next to a room, but has no row of its own."
                    )
                    raise FileProblem(cause, line, name)
                yield room_name(found[0])

    lines = ["# Made by `hushmote import` from a list. It can be edited like site.toml.", "[building]"]
    for building, name in storeys:
        lines.append(_entry("storeys", storey_name(building, name), level=level_in(name), building=building))
    for room in rooms:
        on = [storey_name(room.building, name) for name in room.storeys]
        kind, place = ("lifts", {"storeys": on}) if room.is_lift else ("rooms", {"storey": "".join(on)})
        next_to = list(dict.fromkeys(neighbours(room)))
        lines.append(_entry(kind, room_name(room), **place, next_to=next_to, nodes=list(room.nodes)))
    lines += (f"types.{_toml(node)} = {_toml(kind)}" for node, kind in types.items())
    return "\n".join(lines) + "\n"


def _entry(kind: str, name: str, **settings: object) -> str:
    given = (f"{key} = {_toml(value)}" for key, value in settings.items() if value or value == 0)
    return f"{kind}.{_toml(name)} = {{ {', '.join(given)} }}"


def _toml(value: object) -> str:
    # TOML reads printable text, and lists of it, as JSON writes it.
    return json.dumps(value, ensure_ascii=False)
