"""Reads a list of pairs of names, as spreadsheets, graph programs and people save one."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from hushmote.ingest.files import names
from hushmote.ingest.files.heading import SAMPLE_LINES
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, blamed_on, shown
from hushmote.ingest.files.source import read_blocks
from hushmote.ingest.files.table import MAX_COLUMNS

MAX_ROWS = 1_000_000

_SEPARATORS = "\t;|, "  # the first wins a tie, since a weight may have a decimal comma
_ENDS = (
    *("a b", "source target", "source destination", "src dst", "src dest", "from to", "u v", "i j"),
    *("1 2", "one other", "start end", "sender receiver", "origin destination", "head tail", "x y"),
    *("parent child", "follower followee", "first second"),
)
_FILLER = re.compile(r"node|device|vertex|sensor|user|name|id")  # as in "FromNodeId" and "device_a"
_WHOLE = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([, ]\d{3})+)(\.0+)?")
_DIGITS = re.compile(r"\d+")
_ZERO = re.compile(r"0([.,]0*)?")
_REMARK = re.compile(r"(#|%|//)(\W|$)|#\w+:|%%|```")  # but "#3" is a name
_MOST_TITLES = 20
_WEIGHTS = ("weight", "linked")

Row = tuple[int, list[str]]  # with its line


@dataclass(frozen=True)
class _Shape:
    separator: str
    columns: tuple[int, int]
    first_line: int  # of the data
    width: int
    header: tuple[str, ...] = ()
    repeats: bool = False  # is a row like the header another header, as in files that were joined?


def read_pairs(
    path: Path, options: ReadOptions, columns: tuple[str, ...] = (), are_edges: bool = False
) -> list[tuple[str, str]]:
    """Reads the pairs in `columns`, which are two headers or two numbers from 1. A weight of 0 is no edge."""
    with blamed_on(path):
        lines = (line for block in read_blocks(path, options) for line in io.StringIO(block))
        sample = list(islice(lines, SAMPLE_LINES))
        shape = _find_shape(sample, columns, are_edges)
        pairs = list(
            islice(_pairs(_rows(chain(sample, lines), shape.separator), shape, are_edges), MAX_ROWS + 1)
        )
        if len(pairs) > MAX_ROWS:
            raise FileProblem(f"there are over {MAX_ROWS:,} pairs. Split the file.")
    return pairs


def node_of(name: str) -> str:
    """Normalises a name's spaces, accents and digits: a spreadsheet may show 1203 as 1,203 or 1203.0."""
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    return re.sub(r"[, ]|\..*", "", name) if _WHOLE.fullmatch(name) else name


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Splits lines into cells, and skips blank lines and comments."""
    # NetworkX ends a line with a dict of attributes.
    lines = (line.partition(" {'")[0] if line.endswith("}\n") else line for line in lines)
    if separator == " ":  # a spreadsheet that took the lines for one column may have padded them
        lines = (line.replace("\t", " ").strip().rstrip(",;") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [names.unescaped(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not _REMARK.match(cells[0]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise FileProblem(f"is not a row of CSV ({error}). Look for a stray quotation mark.", line) from None


def _find_shape(sample: list[str], columns: tuple[str, ...], are_edges: bool) -> _Shape:
    tables: dict[str, list[Row]] = {separator: [] for separator in _SEPARATORS}
    for separator, rows in tables.items():
        with suppress(FileProblem):  # reported when the pairs are read
            rows.extend(row for row in _rows(iter(sample), separator) if sum(map(bool, row[1])) > 1)
    # Names may hold spaces, so a space parts cells only where nothing else does.
    separator = max(_SEPARATORS, key=lambda each: len(tables[each]) * (0.4 if each == " " else 1))
    if not (rows := tables[separator]):
        raise FileProblem("no pairs were found. Each line needs two names, as in `kitchen,hall`.")
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]

    if columns and all(each.isdecimal() and int(each) for each in columns):
        below_header = 0 if _named(rows[0][1], ()) is None else 1
        return _Shape(separator, (int(columns[0]) - 1, int(columns[1]) - 1), rows[0][0] + below_header, width)
    for at, (line, cells) in enumerate(rows[:_MOST_TITLES]):
        alone = _stands_alone(cells, rows)
        if (found := _named(cells, columns)) and (columns or not at or alone):
            return _Shape(separator, found, line + 1, max(width, len(cells)), tuple(cells), alone)
    if columns and not are_edges:  # they may be meant for the list of edges alone
        return _find_shape(sample, (), are_edges)
    if columns:
        raise FileProblem(f"no header has the columns {' and '.join(map(shown, columns))}.")
    shape = _unnamed_shape(separator, rows, width)
    line, first = rows[0]
    if are_edges and shape.first_line == line and _may_be_header(first, rows):
        cause = (
            "may be a header, since no other row has these names. If it is, give its names with"
            " --columns NAME,NAME. If it is a pair, give --columns 1,2."
        )
        raise FileProblem(cause, line, separator.join(first))
    return shape


def _stands_alone(cells: list[str], rows: list[Row]) -> bool:
    """Whether no other row has these names. Only then is `a,b` below the first row a header."""
    return not any(set(cells).intersection(filter(None, other)) for _, other in rows if other != cells)


def _named(cells: list[str], columns: tuple[str, ...]) -> tuple[int, int] | None:
    if columns:
        keys, wanted = [cell.casefold() for cell in cells], [[each.casefold() for each in columns]]
    else:
        keys = ["" if cell.isdecimal() else _FILLER.sub("", names.key(cell)) for cell in cells]
        wanted = [ends.split() for ends in _ENDS]
    return next(((keys.index(a), keys.index(b)) for a, b in wanted if a in keys and b in keys), None)


def _unnamed_shape(separator: str, rows: list[Row], width: int) -> _Shape:
    """Takes the first two columns. Above numbered nodes, words are a title or a header."""
    numbers = [all(map(_WHOLE.fullmatch, cells[:2])) for _, cells in rows]
    start = numbers.index(True) if sum(numbers) > len(rows) / 2 else 0
    start = start if all(numbers[start:]) else 0
    line, first = rows[start]
    if width == 2:
        return _Shape(separator, (0, 1), line, width)
    firsts = [cells[0] for _, cells in rows[start:]]
    if len(firsts) > 3 and firsts in ([str(at + base) for at in range(len(firsts))] for base in (0, 1)):
        raise FileProblem("the first column may number the rows. Say which hold the nodes: --columns 2,3.")
    if not start and first[2:] and not re.match(r"[-+.\d{]|$", first[2]):  # no weight, so perhaps a header
        cause = "say which two columns hold the nodes: --columns NAME,NAME, or with no header --columns 1,2."
        raise FileProblem(cause, line)
    return _Shape(separator, (0, 1), line, MAX_COLUMNS)


def _may_be_header(cells: list[str], rows: list[Row]) -> bool:
    """Other rows share names, and this one shares none, not even with other digits in it."""
    others = [name for _, other in rows[1:] for name in other[:2]]
    shapes = {_DIGITS.sub("0", name) for name in others}
    return len(set(others)) < len(others) and shapes.isdisjoint(_DIGITS.sub("0", name) for name in cells[:2])


def _pairs(rows: Iterator[Row], shape: _Shape, are_edges: bool) -> Iterator[tuple[str, str]]:
    weight = next((at for at, name in enumerate(shape.header) if names.key(name) in _WEIGHTS), None)
    for line, cells in rows:
        if line < shape.first_line or (shape.repeats and tuple(cells) == shape.header):
            continue
        if len(cells) > shape.width and not cells[shape.width].startswith("#"):
            cause = f"has {len(cells)} cells, not {shape.width}. Quote a name that holds the separator."
            raise FileProblem(cause, line, shape.separator.join(cells))
        one, other = (cells[at] if at < len(cells) else "" for at in shape.columns)
        if not (one + other).strip("-–=|: "):  # a rule under the header
            continue
        if not (one and other):
            cause = "is not a pair of names. Complete the line, or delete it."
            raise FileProblem(cause, line, shape.separator.join(cells))
        names.check(one, line)
        names.check(other, line)
        absent = weight is not None and weight < len(cells) and _ZERO.fullmatch(cells[weight])
        if not (are_edges and absent):
            yield one, other
