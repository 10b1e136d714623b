"""Reads a spreadsheet's list, such as one of rooms or of nodes, as rows of text under known headers."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hushmote.ingest.files import names
from hushmote.ingest.files.heading import SAMPLE_LINES, SEPARATORS
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem
from hushmote.ingest.files.source import read_blocks
from hushmote.names import name_problem

MAX_ROWS = 20_000
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")

_MAX_CHARS = 8_000_000
_REMARK = re.compile(r"#(?!\d|[A-Z/0]+[!?])")

Row = dict[str, str]  # by role


@dataclass(frozen=True)
class ListFormat:
    things: str  # what it lists, in the plural
    headers: Mapping[str, tuple[str, ...]]  # for each role, the likeliest first. The first role is required
    others: str  # the optional columns, in words


@dataclass(frozen=True)
class ListHeading:
    separator: str
    line: int
    cells: list[str]
    columns: dict[str, int]  # by role


def find_list_heading(lines: list[str], form: ListFormat) -> ListHeading:
    """The line that names the most roles, so that a title such as "Rooms" is passed over."""
    required = next(iter(form.headers))
    words, found = re.compile("|".join(form.headers[required]), re.IGNORECASE), []
    for separator in SEPARATORS.replace(" ", "") if words.search("".join(lines)) else "":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in reader:
                if not words.search("".join(cells)):
                    continue
                keys = [names.key(cell) for cell in cells]
                places = {
                    role: [keys.index(key) for key in known if key in keys]
                    for role, known in form.headers.items()
                }
                if places[required]:
                    columns = {role: each[0] for role, each in places.items() if each}
                    found.append(ListHeading(separator, reader.line_num, cells, columns))
    if not found:
        raise FileProblem(f"no column is headed `{required}`. Others may be {form.others}.")
    return max(found, key=lambda heading: (len(heading.columns), sum(map(bool, heading.cells))))


def read_list(path: Path, options: ReadOptions, form: ListFormat) -> Iterator[tuple[int, Row]]:
    """Each row with its line, without remarks, totals and repeated headers. A missing cell is empty."""
    text = ""
    for block in read_blocks(path, options):
        if len(text := text + block) > _MAX_CHARS:
            raise FileProblem(f"a list of {form.things} has at most {_MAX_CHARS:,} characters.")
    lines = io.StringIO(text).readlines()
    heading = find_list_heading(lines[:SAMPLE_LINES], form)
    keys, count = [names.key(cell) for cell in heading.cells], 0
    for index in heading.columns.values():
        if keys.count(keys[index]) > 1:
            raise FileProblem("heads two columns. Rename one.", heading.line, heading.cells[index])
    reader = csv.reader(
        lines[heading.line :], delimiter=heading.separator, skipinitialspace=True, strict=True
    )
    try:
        for cells in reader:
            line = heading.line + reader.line_num
            if any(map(str.strip, cells[len(keys) :])):
                cause = (
                    f"has {len(cells)} cells where {len(keys)} are expected. Put a list in quotation marks."
                )
                raise FileProblem(cause, line, heading.separator.join(cells))
            cells += [""] * len(keys)
            row = dict.fromkeys(form.headers, "") | {
                role: _text(cells[at]) for role, at in heading.columns.items()
            }
            is_header = all(names.key(cells[at]) == keys[at] for at in heading.columns.values())
            if is_header or _REMARK.match(cells[0]) or names.is_aside(cells[0]) or not any(row.values()):
                continue
            if (count := count + 1) > MAX_ROWS:
                raise FileProblem(f"a list has at most {MAX_ROWS:,} rows. Split it by building.", line)
            yield line, row
    except csv.Error as error:
        cause = f"this is not a row of CSV ({error}). Look for a quotation mark out of place."
        raise FileProblem(cause, heading.line + reader.line_num) from None


def _text(cell: str) -> str:
    """A cell's lines are a list, and a dash alone stands for nothing."""
    text = names.unescaped("; ".join(filter(None, (" ".join(line.split()) for line in cell.splitlines()))))
    return "" if text.casefold() in ("-", "–", "—", "n/a", "#n/a", "null", "nan") else text


def checked_name(name: str, line: int) -> str:
    if name and (problem := name_problem(name)):
        raise FileProblem(f"is no name: {problem}.", line, name)
    return name
