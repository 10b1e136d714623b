"""A TOML file: reading it within limits, and finding the line of a key."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hushmote.errors import UserError
from hushmote.names import composed

MAX_FILE_BYTES = 8_000_000
MAX_DEPTH = 32

KeyPath = tuple[str, ...]

_HAS_NAMED_KEYS = ("nodes", "devices", "channels", "sensors", "types")
_HOLDS_NAMES = ("node", "nodes", "devices", "channel", "from", "sensor", "quantity", "independent")

_STRING = r'"{3}(?:\\.|[^\\])*?"{3,5}' r"|'{3}.*?'{3,5}" r'|"(?:\\.|[^"\\])*+"' r"|'[^']*+'"
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*|(?P<opens>[\[{{])|(?P<closes>[\]}}])|(?P<ends>\n)", re.DOTALL)
# tomllib takes time and memory by the square of a key's parts.
_LONG_KEY = re.compile(rf"^(?:[^.,=#\n]++\.){{{MAX_DEPTH}}}", re.MULTILINE)


class _Section(NamedTuple):
    header: str
    line: int
    named: dict[str, Any]  # the header, parsed
    statements: list[tuple[int, str]]  # each with its line


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    problems: list[str] | None = field(default=None, compare=False)  # if they are gathered, not raised

    def line_of(self, key: KeyPath) -> int:
        """tomllib keeps no positions, so this reads one statement at a time until one has the key."""
        for header, start, named, statements in self._sections if key else ():
            if (found := _follow(named, key)) is True:
                return start
            for line, statement in statements if found == {} else ():
                if _follow(tomllib.loads(header + statement), key) is True:
                    return line
        return 1

    @cached_property
    def _sections(self) -> list[_Section]:
        """Kept, since `doctor` may look for many lines."""
        sections = [_Section("", 1, {}, [])]
        for line, statement in self._statements():
            if statement.lstrip().startswith("["):
                sections.append(_Section(statement, line, tomllib.loads(statement), []))
            else:
                sections[-1].statements.append((line, statement))
        return sections

    def _statements(self) -> Iterator[tuple[int, str]]:
        """Each with the line that it starts on."""
        text, line, start, depth = f"{self.text}\n", 1, 0, 0
        for token in _TOKEN.finditer(text):
            depth += (token.lastgroup == "opens") - (token.lastgroup == "closes")
            if token.lastgroup == "ends" and not depth:
                yield line, (statement := text[start : token.end()])
                line, start = line + statement.count("\n"), token.end()


def _follow(found: Any, key: KeyPath) -> object:
    """True if it holds the key, and otherwise the table in which the way ends."""
    for part in key:
        if type(found) is not dict:  # a list's rows are blamed on its own line
            break
        spelled = part if part in found else next((it for it in found if composed(it) == part), None)
        if spelled is None:
            return found
        found = found[spelled]
    return True


def read_document(path: Path) -> tuple[Document, dict[str, Any]]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    try:
        if _LONG_KEY.search(text := path.read_text(encoding="utf-8-sig")):
            raise RecursionError
        _check_sizes(values := tomllib.loads(text), MAX_DEPTH)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}{_odd_character(text, str(error))}") from None
    except ValueError:
        raise UserError(f"{path} has a whole number of hundreds of digits. Put it in quotes.") from None
    except RecursionError:
        raise UserError(f"{path} nests its values too deeply: the limit is {MAX_DEPTH} levels") from None
    document = Document(path, text)
    return document, values if text.isascii() and "\\u" not in text.lower() else _composed(
        document, (), values
    )


def _composed(document: Document, path: KeyPath, value: Any) -> Any:
    """Spells names of nodes, devices and channels in one way. Secrets, topics and paths stay as typed."""
    key = path[-1] if path else ""
    if type(value) is list:
        return [_composed(document, path, each) for each in value]
    if type(value) is not dict:
        return composed(value) if type(value) is str and key in _HOLDS_NAMES else value
    table: dict[str, Any] = {}
    for name, inner in value.items():
        if (spelled := composed(name) if key in _HAS_NAMED_KEYS else name) in table:
            place = f"{document.path}, line {document.line_of((*path, name))}: {'.'.join((*path, name))}"
            raise UserError(
                f"{place}: this name is there twice, with its accents typed in two ways. Keep one"
            )
        table[spelled] = _composed(document, (*path, name), inner)
    return table


def _check_sizes(values: dict[str, Any] | list[Any], room: int) -> None:
    """Raises what tomllib does for still larger ones. It passes some that cannot be printed or walked."""
    if not room:
        raise RecursionError
    for value in values.values() if isinstance(values, dict) else values:
        if type(value) in (dict, list):
            _check_sizes(value, room - 1)
        elif type(value) is int and value.bit_length() > 1000:
            raise ValueError


def _odd_character(text: str, complaint: str) -> str:
    """Text pasted from a page brings curly quotes and no-break spaces, which look right."""
    if place := re.search(r"\(at line (\d+), column (\d+)\)$", complaint):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            return f". There is a {unicodedata.name(found, 'control character').lower()} there."
    return ""
