"""Chooses nodes and devices by name, template or room, for a threshold or a route of alerts."""

from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from hushmote.config.building import names_in
from hushmote.config.table import Table, suggestion
from hushmote.names import composed

KEYS = NODES, TEMPLATE, ROOM = "nodes", "template", "room"

Occupants = Callable[[str], frozenset[str]]  # the nodes in the room of a name


class Group(NamedTuple):
    """One entry under one of the keys."""

    key: str
    name: str
    members: frozenset[str] = frozenset()  # of a template or a room

    def has(self, node: str) -> bool:
        if self.key == NODES:  # only * and ? are special, since a name may hold brackets
            return fnmatchcase(node.casefold(), self.name.casefold().replace("[", "[[]"))
        return node in self.members


class Scope(tuple[Group, ...]):
    """A node must be in one of the groups under each key that is given. An empty scope covers all."""

    def covers(self, node: str) -> bool:
        return not self or {it.key for it in self} == {it.key for it in self if it.has(node)}

    def candidates(self) -> frozenset[str] | None:
        """Those that it covers are among these. None if it covers names that need not be declared."""
        listed = [it.members for it in self if it.key == ROOM] or [
            it.members for it in self if it.key == TEMPLATE
        ]
        return frozenset().union(*listed) if listed else None

    @property
    def has_rooms(self) -> bool:
        return any(group.key == ROOM for group in self)

    def with_rooms(self, occupants: Occupants) -> "Scope":
        return Scope(it._replace(members=occupants(it.name)) if it.key == ROOM else it for it in self)


def described(groups: Sequence[Group]) -> str:
    """Such as: with the template "fridge" in the room "Lab" or "Store"."""
    starts = {NODES: "named", TEMPLATE: "with the template", ROOM: "in the room"}
    names = {key: " or ".join(f'"{it.name}"' for it in groups if it.key == key) for key in KEYS}
    return " ".join(f"{starts[key]} {names[key]}" for key in KEYS if names[key])


def read_scope(table: Table, root: Table) -> Scope:
    """Rooms hold only the nodes that site.toml lists, until `building.places` has placed the others."""
    groups = []
    for key in KEYS:
        for name in names_under(table, key):
            if key == TEMPLATE:
                _check_known(table, name, root.table("templates").names())
            groups.append(Group(key, name, _members(root, key, name)))
    return Scope(groups)


def names_under(table: Table, key: str) -> tuple[str, ...]:
    """One name or a list of them."""
    if not (names := names_in(table, key)) and key in table:
        table.fail(key, "is an empty list, which would match nothing. Name one, or leave the key out")
    return tuple(dict.fromkeys(map(composed, names)))


def _check_known(table: Table, name: str, templates: Collection[str]) -> None:
    if name not in templates:
        table.fail(TEMPLATE, f'there is no template "{name}". {suggestion(name, templates)}')


def _members(root: Table, key: str, name: str) -> frozenset[str]:
    if key == TEMPLATE:
        return frozenset(node for node, table in root.tables("nodes") if table.text(TEMPLATE, "") == name)
    if key == ROOM:
        room = root.table("building").table("rooms").table(name)
        return frozenset(names_in(room, NODES))
    return frozenset()
