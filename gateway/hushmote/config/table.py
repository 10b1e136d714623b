"""Reads site.toml one value at a time, and points at the line of any that is wrong."""

import difflib
import math
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from hushmote.config.document import Document, KeyPath, read_document
from hushmote.errors import UserError
from hushmote.names import name_problem
from hushmote.times import parse_iso

_MOST_LISTED = 25
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Table:
    """A TOML table, perhaps laid over others, such as a node over its template."""

    document: Document
    layers: tuple[tuple[KeyPath, dict[str, Any]], ...]

    def __contains__(self, key: str) -> bool:
        return any(key in values for _, values in self.layers)

    def over(self, other: "Table") -> "Table":
        return Table(self.document, self.layers + other.layers)

    def names(self) -> list[str]:
        return list({key: None for _, values in reversed(self.layers) for key in values})

    def merged(self) -> dict[str, Any]:
        """All its values, with those of the tables that it is laid over."""
        tops = ((key, self._top(key)[1]) for key in self.names())
        return {
            key: self.table(key).merged() if type(top) is dict and self.layers[1:] else top
            for key, top in tops
        }

    def fail(self, key: str | None, problem: str) -> NoReturn:
        """Blames a key, or the table itself."""
        path = next(((*path, key) for path, values in self.layers if key in values), self.layers[0][0])
        place = f"{self.document.path}, line {self.document.line_of(path)}"
        raise UserError(f"{place}: {'.'.join(path)}: {problem}" if path else f"{place}: {problem}")

    def check_name(self, name: str, key: str | None = None) -> str:
        """Gives the name back, or fails if nothing may be called that."""
        if problem := name_problem(name):
            self.fail(key, problem)
        return name

    def allow(self, *known: str) -> None:
        for key in self.names():
            if key not in known:
                self.attempt(partial(self.fail, key, f"no such setting. {suggestion(key, known)}"), None)

    def allow_values(self, *known: str, tables: Collection[str] = ()) -> None:
        """For settings that are read only later: no other keys can hide in a table under one of these."""
        self.allow(*known)
        for key in self.names():
            if key in known and key not in tables and type(self._top(key)[1]) in (dict, list):
                self.attempt(partial(self.fail, key, "must be one value, not a table or a list"), None)

    def attempt(self, read: Callable[[], _Result], otherwise: _Result) -> _Result:
        """Where the document gathers its problems, notes the one that `read` raises, and goes on."""
        try:
            return read()
        except UserError as problem:
            if self.document.problems is None:
                raise
            self.document.problems.append(str(problem))
            return otherwise

    def is_table(self, key: str) -> bool:
        return key in self and type(self._top(key)[1]) is dict

    def table(self, key: str) -> "Table":
        self._value(key, {}, dict, "a table")
        layers = [
            ((*path, key), values[key]) for path, values in self.layers if type(values.get(key)) is dict
        ]
        return Table(self.document, tuple(layers) or ((self.layers[0][0], {}),))

    def tables(self, key: str) -> Iterator[tuple[str, "Table"]]:
        """The named tables under a key, such as each of `nodes`."""
        parent = self.table(key)
        for name in parent.names():
            yield name, parent.table(name)

    def rows(self, key: str) -> list["Table"]:
        """A list of tables, or one without the brackets. It replaces a template's list whole."""
        path, value = self._top(key) if key in self else ((), [])
        rows: list[Any] = value if type(value) is list else [value]
        if any(type(row) is not dict for row in rows):
            self.fail(key, "must be a list of tables, like [{ ... }, { ... }]")
        return [Table(self.document, (((*path, key), row),)) for row in rows]

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._value(key, default, str, 'text in quotes, like "this"'))

    def texts(self, key: str) -> tuple[str, ...]:
        """A list of texts, or one without the brackets."""
        value = self._top(key)[1] if key in self else []
        texts: list[Any] = value if type(value) is list else [value]
        if any(type(text) is not str for text in texts):
            self.fail(key, 'must be a list of texts, like ["this", "that"]')
        return tuple(texts)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(key, default)
        if value not in choices:
            self.fail(key, f'"{value}" is not known. {suggestion(value, choices)}')
        return value

    def flag(self, key: str, default: bool | None) -> bool:
        return bool(self._value(key, default, bool, "true or false, without quotes"))

    def is_off(self, key: str) -> bool:
        return self._top(key)[1] is False

    def time_ms(self, key: str) -> int:
        value = self._top(key)[1]
        try:
            return parse_iso(value.isoformat() if isinstance(value, date) else str(value))
        except UserError as problem:
            self.fail(key, str(problem))

    def whole(self, key: str, low: int, high: int, default: int | None = None) -> int:
        value = int(self._value(key, default, int, "a whole number, without quotes"))
        if not low <= value <= high:
            self.fail(key, f"must be from {low} to {high}, not {value}")
        return value

    def number(self, key: str, low: float = -math.inf, default: float | None = None) -> float:
        value = self._value(key, default, float, "a number, without quotes")
        if not (value >= low and abs(value) < 1e15):
            self.fail(key, f"must be a finite number from {low:g} up, not {value}")
        return float(value)

    def file(self, key: str) -> Path | None:
        """An existing file, named from the site's folder."""
        if key not in self:
            return None
        path = self.document.path.parent / self.text(key)
        if not os.path.isfile(path):  # noqa: PTH113  # pathlib's raises for a name that is too long
            self.fail(key, f"there is no file {path}")
        return path

    def _top(self, key: str) -> tuple[KeyPath, Any]:
        return next((path, values[key]) for path, values in self.layers if key in values)

    def _value(self, key: str, default: object, kind: type, wanted: str) -> Any:
        for _, values in self.layers:
            if key in values:
                if type(values[key]) is not kind and (kind, type(values[key])) != (float, int):
                    self.fail(key, f"must be {wanted}")
                return values[key]
        if default is None:
            self.fail(None, f"`{key}` is missing. It must be {wanted}")
        return default


def suggestion(word: str, known: Collection[str]) -> str:
    """A sentence to follow a complaint: the nearest of the known words, or else the first of them."""
    if close := difflib.get_close_matches(word.lower(), list(known), n=1):
        return f"Did you mean `{close[0]}`?"
    more = f" and {len(known) - _MOST_LISTED:,} more" if len(known) > _MOST_LISTED else ""
    return f"Known here: {', '.join(islice(known, _MOST_LISTED)) or 'none'}{more}."


def read_toml(path: Path, problems: list[str] | None = None) -> Table:
    document, values = read_document(path)
    return Table(replace(document, problems=problems), (((), values),))
