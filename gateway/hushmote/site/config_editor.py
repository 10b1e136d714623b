"""Edits site.toml in place. The owner's comments, layout and line endings stay as they are.

`edited` gives the new text, and `Draft` checks it before it takes the file's place. An action calls
`actions.settings.edit_settings`, which does both and puts the result into effect.
"""

import copy
import os
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Comment, InlineTable, Table, Whitespace

from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.site.folder import sync_file


class NewKey(NamedTuple):
    """A change that renames the key at its place, and leaves the value alone."""

    name: str


Place = tuple[str | int, ...]  # such as ("thresholds", "warm", "above"). A number is a place in a list
Changes = Mapping[Place, object]  # the new value at each place. None removes what is there


def edited(data: bytes, changes: Changes) -> bytes:
    """A dict is a table. A new one goes at the end, and one that exists is changed key by key."""
    text = data.decode("utf-8-sig")
    values = tomllib.loads(text)
    steps = {
        place: change
        for asked, value in changes.items()
        for place, change in _differences(values, _as_spelled(values, asked), value)
    }
    if not steps:
        return data
    emptied = [place[:-1] for place, change in steps.items() if change is None]
    wanted = _pruned(_changed(copy.deepcopy(values), steps), emptied)
    ending = "\r\n" if "\r\n" in text else "\n"
    # No table can be added at the end if its parent is written in braces.
    for tables in (_new_tables(values, steps), {}):
        with suppress(TOMLKitError, tomllib.TOMLDecodeError):
            rest = {at: it for at, it in steps.items() if at not in tables and at[:-1] not in tables}
            after = _in_place(text.replace("\r\n", "\n"), rest).replace("\n", ending) if rest else text
            if added := "".join(_table_text(*each) for each in tables.items()):
                after += (added if after.endswith("\n") else f"\n{added}").replace("\n", ending)
            if _pruned(tomllib.loads(after), emptied) == wanted:
                return after.encode("utf-8" if data.startswith(text[:1].encode()) else "utf-8-sig")
    places = ", ".join(".".join(map(str, place)) for place in list(steps)[:5])
    raise UserError(f"the settings are laid out in a way that cannot be edited. Change by hand: {places}")


class Draft:
    """A file's next contents, which are on the disk beside it."""

    def __init__(self, path: Path, before: bytes | None, after: bytes) -> None:
        """`before` is None for a file that does not exist yet."""
        self.path, self.before, self.after = path, before, after
        self._target = path.resolve()  # site.toml may be a link
        self.file = _written_beside(self._target, after)

    @property
    def is_current(self) -> bool:
        """False if the file has been changed since it was read."""
        return self.before == (self.path.read_bytes() if self.path.exists() else None)

    def config(self, check: Callable[[SiteConfig], object] = lambda config: None) -> SiteConfig:
        """For a draft of site.toml. Raises UserError for a mistake in it, or if `check` does."""
        file = _written_beside(self.path, self.after)  # paths in it start from the site's folder
        try:
            check(config := load_config(file))
        except UserError as problem:
            raise UserError(str(problem).replace(str(file), str(self.path))) from None
        finally:
            file.unlink()
        return config

    def install(self) -> None:
        """Whole or not at all. After `sync` it outlasts a power cut too."""
        self.file.replace(self._target)

    def sync(self) -> None:
        sync_file(self._target.parent)

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)


@contextmanager
def drafted(path: Path, changes: Changes) -> Iterator[Draft]:
    """The file stays as it is unless the draft is installed."""
    draft = draft_of(path, changes)
    try:
        yield draft
    finally:
        draft.discard()


def draft_of(path: Path, changes: Changes) -> Draft:
    return Draft(path, before := path.read_bytes(), edited(before, changes))


def _written_beside(path: Path, data: bytes) -> Path:
    """Readable by the owner alone, under a name that no other edit has."""
    with tempfile.NamedTemporaryFile(
        dir=path.parent, prefix=f".{path.name}.", suffix=".draft", delete=False
    ) as file:
        try:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        except OSError:
            Path(file.name).unlink()
            raise
    return Path(file.name)


def _get(values: Any, place: Place) -> Any:
    try:
        for key in place:
            values = values[key]
    except (LookupError, TypeError):
        return None
    return values


def _as_spelled(values: dict[str, Any], place: Place) -> Place:
    """The file may write a name's accents in the other way."""
    spelled: Place = ()
    for key in place:
        table = _get(values, spelled)
        others = table if type(table) is dict and key not in table else ()
        spelled += (next((each for each in others if composed(each) == key), key),)
    return spelled


def _differences(values: dict[str, Any], place: Place, new: Any) -> Iterator[tuple[Place, object]]:
    """The smallest changes, so that comments within a table or a list stay."""
    old = _get(values, place)
    if type(old) is dict and type(new) is dict:
        for key in old | new:
            yield from _differences(values, (*place, key), new.get(key))
    elif type(old) is list and type(new) is list and len(new) >= len(old):
        for at, each in enumerate(new):
            yield from _differences(values, (*place, at), each)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield place, new


def _in_order(steps: Changes) -> list[tuple[Place, object]]:
    """Values first, then removals from the last, then new keys: none moves a later one's place."""
    removed = sorted((place for place, change in steps.items() if change is None), reverse=True)
    kept = sorted(steps.items(), key=lambda step: isinstance(step[1], NewKey))
    values = [step for step in kept if step[1] is not None and not isinstance(step[1], NewKey)]
    keys = [step for step in kept if isinstance(step[1], NewKey)]
    return [*values, *((place, None) for place in removed), *keys]


def _changed(values: dict[str, Any], steps: Changes) -> dict[str, Any]:
    for place, change in _in_order(steps):
        if isinstance(change, NewKey):
            table = _get(values, place[:-1])
            if change.name in table:
                raise UserError(f"the settings have {'.'.join(map(str, place[:-1]))}.{change.name} already")
            table[change.name] = table.pop(place[-1])
        else:
            _put(values, place, change, copy.deepcopy)
    return values


def _put(values: Any, place: Place, value: object, made: Callable[[Any], Any]) -> None:
    """On plain values or on tomlkit's. `made` gives what to store for a plain value."""
    while _get(values, place[:-1]) is None:
        place, value = place[:-1], {place[-1]: value}
    parent, key = _get(values, place[:-1]), place[-1]
    if value is None:
        del parent[key]
    elif isinstance(parent, list) and key == len(parent):
        parent.append(value if isinstance(parent, AoT) else made(value))
    else:
        parent[key] = made(value)


def _pruned(values: dict[str, Any], places: list[Place]) -> dict[str, Any]:
    """A table with no header of its own goes with its last entry, which means the same."""
    for place in places:
        while place and isinstance(place[-1], str) and _get(values, place) in ({}, []):
            del _get(values, place[:-1])[place[-1]]
            place = place[:-1]
    return values


def _new_tables(values: dict[str, Any], steps: Changes) -> dict[Place, dict[Any, Any]]:
    """Those that get a header. A value within an entry that exists, such as a node, goes in that entry."""
    tables: dict[Place, dict[Any, Any]] = {}
    for place, change in steps.items():
        if type(change) is dict and _get(values, place) is None and int not in map(type, place):
            tables.setdefault(place, {}).update(change)
        elif place[1:] and _get(values, place[:-1][:2]) is None:
            tables.setdefault(place[:-1], {})[place[-1]] = change
    return tables


def _table_text(place: Place, table: dict[str, Any]) -> str:
    header = ".".join(tomlkit.key(str(key)).as_string() for key in place)
    lines = (f"{tomlkit.key(key).as_string()} = {_item(it).as_string()}\n" for key, it in table.items())
    return f"\n[{header}]\n{''.join(lines)}"


def _item(value: Any) -> Any:
    """On one line."""
    if type(value) is dict:
        (table := tomlkit.inline_table()).update({key: _item(each) for key, each in value.items()})
        return table
    if type(value) is list:
        (array := tomlkit.array()).extend(map(_item, value))
        return array
    return tomlkit.item(value)


def _in_place(text: str, steps: Changes) -> str:
    document = tomlkit.parse(text)
    entries = []  # these go last, since tomlkit's own index of keys does not follow them
    for place, change in _in_order(steps):
        found = list(_entries(document, place, in_braces=change is not None))
        if isinstance(change, NewKey) or (change is None and found):
            entries += [(*each, change) for each in found]
        else:
            _put(document, place, change, _item)
    for container, at, change in entries:
        key, item = container.body[at]
        if isinstance(change, NewKey):
            key = copy.copy(key)
            assert key
            name, written = key.as_string().strip(), tomlkit.key(change.name).as_string()
            vars(key).update(key=change.name, _original=key.as_string().replace(name, written))
            container.body[at] = key, item
            _forget_headers(item)
        else:
            container.body[at] = None, Whitespace(_closing_comments(item))
    return tomlkit.dumps(document)


def _entries(container: Container, place: Place, in_braces: bool) -> Iterator[tuple[Container, int]]:
    """Each part of a table is an entry of its own, and the parts may lie all over the file."""
    for at, (key, item) in enumerate(container.body):
        if key is not None and key.key == place[0]:
            if not place[1:]:
                yield container, at
            elif isinstance(item, Table) or (in_braces and isinstance(item, InlineTable)):
                yield from _entries(item.value, place[1:], in_braces)


def _forget_headers(item: object) -> None:
    """A table keeps its header as it was typed, with the old key in it."""
    if isinstance(item, Table):
        item.display_name = None
        for _, inner in item.value.body:
            _forget_headers(inner)
    elif isinstance(item, AoT):
        for table in item.body:
            _forget_headers(table)


def _closing_comments(item: object) -> str:
    """To tomlkit, the comments above a header are the end of the table before it."""
    if isinstance(item, AoT):
        return "".join(map(_closing_comments, item.body[-1:]))
    body = [inner for _, inner in item.value.body] if isinstance(item, Table) else []
    last = list(takewhile(lambda each: isinstance(each, Comment | Whitespace), reversed(body)))
    if body and not last:
        return _closing_comments(body[-1])
    return "".join(each.as_string() for each in reversed(last)).lstrip("\n")
