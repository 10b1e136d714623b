"""Reads a table of specifications by where its words and ruling lines stand, in a PDF or in plain text.

Only its position says that a number is a maximum, and only the rules say which rows share a label or a unit.
Distances are in multiples of the font size, and y grows downwards.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from hushmote.building.datasheets.reader.document import Block, Form, tidy

NUMERIC = ("low", "typical", "high", "value")
_ROLES = {
    "low": r"min(?:i|imum|imal)?",
    "typical": r"typ(?:ical|e)?|nom(?:inal)?|norm(?:al)?",
    "high": r"max(?:i|imum|imal)?",
    "value": r"values?|ratings?|limits?|value/\w+",
    "unit": r"units?",
    "symbol": r"symbols?|sym",
    "conditions": r"(?:(?:test|conditions?|notes?|comments?|remarks?)(?: ?/ ?| (?:and |& |or )?)?){1,4}",
    "label": r"parameters?|characteristics?|items?",
}
_ROLE = re.compile(
    "(?:"
    + "|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items())
    + r")\.?(?: value)? ?(?:\(.{1,8}\)|\*)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+±−–]?(?!0\d)[\d.]+")
_CELL_GAP = 0.65  # a wider gap between words parts two cells
_MOST_LINES = 200  # in one table, which keeps the pairing of cells with rows cheap
_MOST_COLUMNS = 16


class Span(NamedTuple):
    """A word, or a run of words on one line."""

    text: str
    left: float
    right: float
    y: float  # of the middle of its small letters
    size: float = 1
    is_bold: bool = False

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


class Rule(NamedTuple):
    at: float  # the y of a horizontal rule, or the x of a vertical one
    start: float
    end: float


class Rules(NamedTuple):
    horizontal: Sequence[Rule] = ()
    vertical: Sequence[Rule] = ()

    def ys_across(self, left: float, right: float) -> list[float]:
        return sorted(rule.at for rule in self.horizontal if rule.start < left and right < rule.end)

    def xs_at(self, y: float) -> list[float]:
        return sorted(rule.at for rule in self.vertical if rule.start < y < rule.end)


Line = list[Span]  # words, from the left


class Header(NamedTuple):
    cells: list[Span]
    line_count: int


def role_of(cell: str) -> str:
    """What a column with this heading holds. Empty if the heading is not a usual one."""
    return (found.lastgroup or "") if len(cell) < 40 and (found := _ROLE.fullmatch(cell)) else ""


def roles_of(cells: Sequence[str]) -> list[str] | None:
    """Each column's role. None unless these cells head a table of specifications."""
    roles = [role_of(cell) or "label" for cell in cells]
    is_header = len({*roles} & {*NUMERIC, "unit"}) >= 2 or (
        "value" in roles and not {"conditions", "symbol"}.isdisjoint(roles)
    )
    return roles if is_header else None


def spans_in(line: Line, gap: float, walls: Sequence[float] = ()) -> list[Span]:
    """Joins the words that are less than `gap` apart, unless one of the sorted `walls` is between them."""
    spans: list[Span] = []
    for before, word in zip([None, *line], line, strict=False):
        size = max(word.size, spans[-1].size) if spans else 0
        if (
            before
            and (space := (word.left - spans[-1].right) / size) < gap
            and bisect(walls, before.middle) == bisect(walls, word.middle)
        ):
            text = spans[-1].text + " " * (space > 0.12) + word.text
            spans[-1] = spans[-1]._replace(text=text, right=max(word.right, spans[-1].right), size=size)
        else:
            spans.append(word)
    return [span._replace(text=text) for span in spans if (text := tidy(span.text))]


def header_at(lines: Sequence[Line], at: int) -> Header | None:
    """Finds a header at this line. It may take three, as where "Values" stands over "Min. Typ. Max."."""
    cells: list[Span] = []
    found = None
    for count, line in enumerate(lines[at : at + 3], 1):
        own = _header_cells(line)
        if not own or (cells and own[0].y - cells[-1].y > 2 * own[0].size):
            break
        if found and not all(role_of(cell.text) for cell in own):
            break  # a first row, such as "Accuracy | Typ."
        cells += own
        if roles_of([cell.text for cell in _merged(cells)]):
            found = Header(_merged(cells), count)
    return found if found and len(found.cells) <= _MOST_COLUMNS else None


def _header_cells(line: Line) -> list[Span]:
    if len(line) > 4 * _MOST_COLUMNS or not any(role_of(word.text) for word in line):
        return []
    # Narrow columns leave no more than a space between "Max." and "Unit".
    walls = [b.left for a, b in pairwise(line) if _is_column(a) and _is_column(b) and b.left - a.right > 0.1]
    cells = spans_in(line, _CELL_GAP, walls)
    while cells and not role_of(cells[-1].text):  # the page's other column
        cells.pop()
    is_short = all(role_of(cell.text) or re.fullmatch(r"[^\d=:]{1,30}", cell.text) for cell in cells)
    return cells if is_short else []


def _is_column(word: Span) -> bool:
    return role_of(word.text) in ("low", "typical", "high", "unit", "symbol")


def _merged(cells: list[Span]) -> list[Span]:
    limits = [cell for cell in cells if role_of(cell.text) in NUMERIC[:3]]
    if len(limits) > 1:  # "Values" or "Limits", on a line above them, only groups them
        cells = [c for c in cells if role_of(c.text) != "value" or c.y > limits[0].y - c.size / 2]
    merged: list[Span] = []
    for cell in sorted(cells, key=lambda cell: cell.left):
        if not merged or cell.left >= merged[-1].right:
            merged.append(cell)
        elif not role_of(merged[-1].text):
            merged[-1] = cell
    return merged


def read_table(
    header: Header, below: Sequence[Line], rules: Rules, is_past: Callable[[Line], bool], page: int = 1
) -> tuple[list[Block], int]:
    """Gives the header and the rows, and how many of the lines `below` the header they took."""
    columns = header.cells
    if role_of(columns[0].text) not in ("", "label", "symbol") or not _has_label(columns):
        first = next(at for at, cell in enumerate(columns) if role_of(cell.text) != "symbol")
        edge = columns[first].left - 3 * columns[first].size
        label = columns[first]._replace(text="Parameter", left=edge, right=edge)
        columns = [*columns[:first], label, *columns[first:]]
    body = _body(columns, below, rules, is_past)
    heading = Block(Form.ROW, tuple(cell.text for cell in columns), page)
    return [heading, *_Grid(columns, body, rules).blocks(page)], len(body)


def _has_label(columns: Sequence[Span]) -> bool:
    return any(role_of(cell.text) in ("", "label") for cell in columns)


def _body(
    columns: Sequence[Span], below: Sequence[Line], rules: Rules, is_past: Callable[[Line], bool]
) -> list[list[Span]]:
    """The cells of each line, down to the next header, a wide gap, or two lines of running text."""
    last, size = columns[-1], columns[-1].size
    right = last.right + 4 * size if role_of(last.text) == "unit" else float("inf")
    first_number = next(cell for cell in columns if role_of(cell.text) in NUMERIC)
    body: list[list[Span]] = []
    y, was_prose = max(cell.y for cell in columns), False
    for at, line in enumerate(below[:_MOST_LINES]):
        walls = rules.xs_at(line[0].y)
        if is_past(line) or header_at(below, at) or line[0].y - y > (8 if walls else 3.5) * size:
            break
        parted = sorted([*walls, *_between_numbers(line, columns)])
        cells = [cell for cell in spans_in(line, _CELL_GAP, parted) if cell.left < right]
        is_prose = not walls and any(_runs_across(cell, first_number) for cell in cells)
        if is_prose and was_prose:
            return body[:-1]
        body.append(cells)
        y, was_prose = line[0].y, is_prose
    return body


def _between_numbers(line: Line, columns: Sequence[Span]) -> Iterator[float]:
    """The places between numbers that narrow columns leave no more than a space apart."""
    for one, other in pairwise(line):
        if _NUMBER.fullmatch(one.text) and _NUMBER.fullmatch(other.text) and other.left - one.right > 0.1:
            heads = {min(columns, key=lambda head: abs(head.middle - word.middle)) for word in (one, other)}
            if len(heads) == 2 and all(role_of(head.text) in NUMERIC for head in heads):
                yield (one.right + other.left) / 2


def _runs_across(cell: Span, column: Span) -> bool:
    return cell.left < column.left - 8 * column.size and cell.right > column.middle


class _Grid:
    """Each line with a number in a numeric column is a row. Every other cell is given to its rows."""

    def __init__(self, columns: Sequence[Span], body: Sequence[Sequence[Span]], rules: Rules) -> None:
        self._roles = [role_of(cell.text) or "label" for cell in columns]
        self._body, self._rules = body, rules
        numbers = next(cell for cell, role in zip(columns, self._roles, strict=True) if role in NUMERIC)
        cells = [cell for line in body for cell in line if not _runs_across(cell, numbers)]
        self._edges = sorted(self._edge(a, b, cells) for a, b in pairwise(columns))
        self._column = {cell: self._column_of(cell) for cell in cells}
        self._rows: dict[int, list[Span]] = {  # by line
            at: [] for at, line in enumerate(body) if any(map(self._is_number, line))
        }
        self._row_y = {at: next(filter(self._is_number, body[at])).y for at in self._rows}
        row_rules = rules.ys_across(numbers.middle, numbers.middle)
        self._band = {at: bisect(row_rules, y) for at, y in self._row_y.items()}
        self._is_ruled = len({*self._band.values()}) > max(len(self._rows) / 3, 1) or (
            len(self._rows) < 3 and any(y > max(self._row_y.values(), default=y) for y in row_rules)
        )

    def _edge(self, one: Span, other: Span, cells: Sequence[Span]) -> float:
        """The x between two columns: a rule, the middle between numbers, or the last gap in the text."""
        if walls := [x for x in self._rules.xs_at(other.y) if one.right <= x <= other.left]:
            return walls[-1]
        if role_of(one.text) in NUMERIC and role_of(other.text) in (*NUMERIC, "unit"):
            return (one.right + other.left) / 2
        starts = {other.left, *(cell.left for cell in cells if one.right < cell.left < other.left)}
        places = sorted((x - 0.1 * other.size for x in starts), reverse=True)[:30]
        return min(places, key=lambda x: sum(cell.left < x < cell.right for cell in cells))

    def _column_of(self, cell: Span) -> int:
        start = bisect(self._edges, min(cell.left + cell.size / 2, cell.middle))
        return bisect(self._edges, cell.middle) if self._roles[start] in NUMERIC else start

    def _role(self, cell: Span) -> str:
        return self._roles[self._column[cell]] if cell in self._column else ""

    def _is_number(self, cell: Span) -> bool:
        return self._role(cell) in NUMERIC and any(map(str.isdigit, cell.text))

    def blocks(self, page: int) -> Iterator[Block]:
        placed = {
            cell for at, line in enumerate(self._body) for cell in line if cell in self._column
            and self._place(cell, at)
        }  # fmt: skip
        above: list[str] = []
        for at, line in enumerate(self._body):
            if at in self._rows:
                texts = [self._text(self._rows[at], column) for column in range(len(self._roles))]
                for column, role in enumerate(self._roles if above else ()):
                    if role == "label":  # a label is written once, for all the conditions beneath it
                        texts[column] = texts[column] or above[column]
                yield Block(Form.ROW, tuple(above := texts), page)
            elif left_over := [cell.text for cell in line if cell not in placed]:
                above = []
                yield Block(Form.ROW, (left_over[0],), page)  # such as "Humidity sensor", over its rows

    def _place(self, cell: Span, line: int) -> bool:
        """Gives a cell to the rows that no rule parts it from. Says if there were any."""
        role = self._role(cell)
        if role in NUMERIC and line in self._rows:
            rows = [line]
        else:
            margin = cell.size / 10  # a rule that is no longer than the words only underlines them
            across = self._rules.ys_across(cell.left - margin, cell.right + margin)
            across = across or self._rules.ys_across(cell.middle, cell.middle)
            own = bisect(across, cell.y)
            near = [at for at, y in self._row_y.items() if bisect(across, y) == own]
            if not self._is_ruled or not 0 < own < len(across):
                rows = self._by_line(cell, line, near)
            else:
                bands = [list(band) for _, band in groupby(near, self._band.get)]
                rows = [at for band in bands for at in self._within_band(cell, line, band)]
        for at in rows:
            self._rows[at].append(cell)
        return bool(rows)

    def _within_band(self, cell: Span, line: int, band: list[int]) -> list[int]:
        """Between two rules, several rows share a cell, unless each has one on its own line."""
        with_own = [at for at in band if any(_overlap(cell, other) for other in self._body[at])]
        return self._by_line(cell, line, band) if len(with_own) > 1 else band

    def _by_line(self, cell: Span, line: int, rows: list[int]) -> list[int]:
        """A cell is its own line's. Wrapped text is also that of the row above, where it began."""
        before = [at for at in rows if line - 2 <= at < line][-1:]
        start = next((other for at in before for other in self._body[at] if _overlap(cell, other)), None)
        is_wrapped = start and start.text[0].isupper() and re.match(r"[a-z]{3}|\(", cell.text)
        if start and is_wrapped and self._role(cell) == "label":
            if line in rows:
                self._rows[line].append(start)
            return [*before, *[line] * (line in rows)]
        if line in rows:
            return [line]
        beside = [at for at in rows if abs(self._row_y[at] - cell.y) < cell.size]
        return beside or (before if self._role(cell) == "conditions" else [])

    def _text(self, row: Sequence[Span], column: int) -> str:
        """Lines of one cell are joined by spaces, and cells that share a column by bars."""
        stacks: list[list[Span]] = []
        for cell in sorted((cell for cell in row if self._column[cell] == column), key=lambda it: it.left):
            if stacks and any(_overlap(cell, other) for other in stacks[-1]):
                stacks[-1].append(cell)
            else:
                stacks.append([cell])
        texts = (" ".join(cell.text for cell in sorted(stack, key=lambda it: it.y)) for stack in stacks)
        return (" | " if self._roles[column] == "label" else " ").join(texts)


def _overlap(one: Span, other: Span) -> bool:
    return one.left < other.right and other.left < one.right
