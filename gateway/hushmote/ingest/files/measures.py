"""Reads a list of names with numbers after them, such as the places of nodes or the chances of links."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from hushmote.ingest.files import names
from hushmote.ingest.files.heading import SAMPLE_LINES, SEPARATORS
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem
from hushmote.ingest.files.source import read_blocks

MAX_CHARS = 20_000_000
_NUMBER = re.compile(r"[-+−]?(\d{1,9}([.,]\d*)?|[.,]\d+)(e-\d+|e\+?0*[0-9])?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Form:
    described: str
    names: int
    fewest: int  # cells
    most: int
    header: str  # a pattern for its cells' keys, parted by spaces

    def fits(self, cells: list[str]) -> bool:
        named, numbers = cells[: self.names], cells[self.names :]
        return self.fewest <= len(cells) <= self.most and all(named) and all(map(_NUMBER.fullmatch, numbers))


def read_measures(path: Path, form: Form) -> list[tuple[int, list[str], list[float]]]:
    """Each row's line, names and numbers. No number here has thousands, so any comma in one is its mark."""
    lines: list[str] = []
    size = 0
    for block in read_blocks(path, ReadOptions()):
        if (size := size + len(block)) > MAX_CHARS:
            raise FileProblem(f"the list has over {MAX_CHARS:,} characters.")
        lines += io.StringIO(block)

    def merit(separator: str) -> int:
        rows = (_cells(line, separator) for line in lines[:SAMPLE_LINES])
        return sum(len(cells) for cells in rows if form.fits(cells))

    separator, found = max(SEPARATORS, key=merit), []
    rows = [(line, cells) for line, text in enumerate(lines, 1) if (cells := _cells(text, separator))]
    heads = {line for line, cells in rows if _is_header(cells, form)}
    first = min(heads, default=0)
    for line, cells in rows:
        if line in heads or (line < first and not form.fits(cells)):  # a title
            continue
        if not form.fits(cells):
            cause = f"is not {form.described}, in that order. If it is a title, start it with #."
            raise FileProblem(cause, line, lines[line - 1].strip())
        numbers = [float(cell.replace(",", ".").replace("−", "-")) for cell in cells[form.names :]]
        found.append((line, cells[: form.names], numbers))
    return found


def _is_header(cells: list[str], form: Form) -> bool:
    return (
        not cells[-1][-1:].isdigit()
        and re.fullmatch(form.header, " ".join(map(names.key, cells))) is not None
    )


def _cells(line: str, separator: str) -> list[str]:
    """Splits a line into cells. A comment or a total gives none."""
    line = " ".join(line.split()) if separator == " " else line.strip(" \n")
    try:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error:
        return [line]
    while cells and not cells[-1]:
        cells.pop()
    return [] if not cells or line.startswith("#") or names.is_aside(cells[0]) else cells
