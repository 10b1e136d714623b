"""Finds where the settings name a node or a device, and gives the changes that rename or remove it."""

from collections.abc import Iterator
from typing import Any

from hushmote.config.scope import NODES, Group
from hushmote.names import composed
from hushmote.site.config_editor import Changes, NewKey, Place

_KEYED_BY_NAME = (("nodes",), ("devices",), ("profiles", "devices"), ("building", "types"))
_HOLD_NAMES = ("node", "nodes", "devices", "independent")
_WITH_NAMES = ("thresholds", "alerts", "building", "home_assistant", "models", "reports")


def is_keyed_by_name(place: Place) -> bool:
    return place in _KEYED_BY_NAME


def renaming(values: dict[str, Any], old: str, new: str) -> Changes:
    """Where a pattern such as "fridge*" chose the old name and misses the new one, that is added to it."""
    changes: dict[Place, object] = dict.fromkeys(_entries(values, old), NewKey(new))
    return changes | {
        (key,): with_name((key,), values[key], old, new) for key in values if key in _WITH_NAMES
    }


def removing(values: dict[str, Any], name: str) -> Changes:
    """A threshold, route or move that names nothing else goes too, or it would then cover every node."""
    changes: dict[Place, object] = dict.fromkeys(_entries(values, name))
    for place, value in _lists(values):
        is_gone = [_rest(place, each, name) is not None for each in _as_list(value)]
        changes |= _without(place, is_gone, ends_its_table=place[-1] == "node" or _is_scope(place))
    for route, table in values.get("alerts", {}).get("routes", {}).items():
        is_gone = [("thresholds", each) in changes for each in _as_list(table.get("threshold", []))]
        changes |= _without(("alerts", "routes", route, "threshold"), is_gone, ends_its_table=True)
    return changes


def with_name(place: Place, value: Any, old: str, new: str) -> Any:
    """The value of the setting at a place, after a rename."""
    if place[0] not in _WITH_NAMES or "publish" in place[2:] or place[:-1] in _KEYED_BY_NAME:
        return value
    if type(value) is dict:
        return {key: with_name((*place, key), each, old, new) for key, each in value.items()}
    if place[-1] not in _HOLD_NAMES:
        is_list = type(value) is list
        return [with_name((*place, at), it, old, new) for at, it in enumerate(value)] if is_list else value
    before = _as_list(value)
    after = [each if (rest := _rest(place, each, old)) is None else new + rest for each in before]
    if _is_scope(place) and _chooses(before, old) and not _chooses(after, new):
        after.append(new)
    return after if type(value) is list or after[1:] else after[0]


def _without(place: Place, is_gone: list[bool], ends_its_table: bool) -> dict[Place, object]:
    """Removes items of a list. With the last of them goes the list, or the whole table that it is in."""
    if is_gone and all(is_gone):
        return {place[:-1] if ends_its_table else place: None}
    return {(*place, at): None for at, gone in enumerate(is_gone) if gone}


def _as_list(value: Any) -> list[Any]:
    return value if type(value) is list else [value]


def _entries(values: dict[str, Any], name: str) -> Iterator[Place]:
    for place in _KEYED_BY_NAME:
        table = values
        for key in place:
            table = table.get(key, {})
        yield from ((*place, key) for key in table if composed(key) == name)


def _lists(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each setting that holds a name, or a list of names."""
    inner = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    for key, each in inner:
        if (
            (not place and key not in _WITH_NAMES)
            or (place[1:] and key == "publish")
            or place in _KEYED_BY_NAME
        ):
            continue
        if key in _HOLD_NAMES and type(each) is not dict:
            yield (*place, key), each
        else:
            yield from _lists(each, (*place, key))


def _rest(place: Place, written: object, name: str) -> str | None:
    """What follows the name, as in NODE/CHANNEL. None if it is another name."""
    text = composed(str(written))  # a room may list a number without quotes
    is_channel = place[-1] == "independent" and text.startswith(f"{name}/")
    return text[len(name) :] if text == name or is_channel else None


def _is_scope(place: Place) -> bool:
    return place[-1] == NODES and place[0] != "building"


def _chooses(patterns: list[object], name: str) -> bool:
    return any(Group(NODES, composed(str(each))).has(name) for each in patterns)
