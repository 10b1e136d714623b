"""The [building] table of site.toml, or of an imported list. docs/reference/site-toml.md has the settings."""

from dataclasses import dataclass, field

from hushmote.config.calibration import SINCE_EVER_MS
from hushmote.config.table import Table

MAX_LEVEL = 999


@dataclass(frozen=True)
class StoreyConfig:
    name: str
    level: int | None
    building: str


@dataclass(frozen=True)
class RoomConfig:
    name: str
    is_lift: bool
    storeys: tuple[str, ...]  # the one that a room is on, or those that a lift serves
    next_to: tuple[str, ...]
    nodes: tuple[str, ...]
    table: Table = field(compare=False, repr=False)  # names are checked later, against imported files too


@dataclass(frozen=True)
class Move:
    node: str
    from_ms: int
    room: str  # empty for none
    table: Table = field(compare=False, repr=False)


@dataclass(frozen=True)
class BuildingConfig:
    name: str = ""
    storeys: tuple[StoreyConfig, ...] = ()
    rooms: tuple[RoomConfig, ...] = ()
    moves: tuple[Move, ...] = ()
    types: tuple[tuple[str, str], ...] = ()  # a node, and the owner's word for what it is


def read(root: Table) -> BuildingConfig:
    table = root.table("building")
    table.allow("name", "storeys", "rooms", "lifts", "moves", "types")
    rooms = [_room(name, each, False) for name, each in table.tables("rooms")]
    rooms += (_room(name, each, True) for name, each in table.tables("lifts"))
    homes: dict[str, str] = {}
    for room in rooms:
        for node in room.nodes:
            if homes.setdefault(node, room.name) != room.name:
                room.table.fail("nodes", f'"{node}" is in "{homes[node]}" too. Leave it in one of them')
    types = table.table("types")
    return BuildingConfig(
        table.text("name", ""),
        tuple(_storey(*entry) for entry in table.tables("storeys")),
        tuple(rooms),
        _moves(table),
        tuple((node, types.text(node)) for node in types.names()),
    )


def _storey(name: str, table: Table) -> StoreyConfig:
    table.allow("level", "building")
    level = table.whole("level", -MAX_LEVEL, MAX_LEVEL) if "level" in table else None
    return StoreyConfig(table.check_name(name), level, table.text("building", ""))


def _room(name: str, table: Table, is_lift: bool) -> RoomConfig:
    key = "storeys" if is_lift else "storey"
    table.allow(key, "next_to", "nodes")
    storeys = names_in(table, key)
    if not is_lift and len(storeys) > 1:
        table.fail(key, "a room is on one storey. Declare what joins storeys under `lifts`")
    name = table.check_name(name)
    return RoomConfig(name, is_lift, storeys, names_in(table, "next_to"), names_in(table, "nodes"), table)


def _moves(table: Table) -> tuple[Move, ...]:
    moves: dict[tuple[str, int], Move] = {}
    for row in table.rows("moves"):
        row.allow("node", "room", "from")
        node = row.check_name(row.text("node"), "node")
        from_ms = row.time_ms("from") if "from" in row else SINCE_EVER_MS
        if (node, from_ms) in moves:
            row.fail("from", f'"{node}" moves twice at one time. Give each move its own `from`')
        moves[node, from_ms] = Move(node, from_ms, row.text("room"), row)
    return tuple(moves.values())


def names_in(table: Table, key: str) -> tuple[str, ...]:
    """Storeys and rooms are often numbers, which nobody thinks to put in quotes."""
    value = table.layers[0][1].get(key, [])
    values = value if type(value) is list else [value]
    names = values if all(type(each) in (str, int) for each in values) else table.texts(key)
    return tuple(table.check_name(str(name), key) for name in names)
