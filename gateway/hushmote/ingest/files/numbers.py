"""Parses cells as numbers, with either decimal mark."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files.problems import FileProblem, Fix, either, typed
from hushmote.ingest.files.units import unit_in_cell

# No cell may be infinite, which leaves the infinities free to say that a cell was a word.
ON, OFF = math.inf, -math.inf
_WORDS = {
    **dict.fromkeys(("on", "true", "yes", "open", "home", "detected", "occupied"), ON),
    **dict.fromkeys(("off", "false", "no", "closed", "not_home", "clear", "unoccupied"), OFF),
    **dict.fromkeys(("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---"), math.nan),
    **dict.fromkeys(("unavailable", "unknown"), math.nan),
}
_GROUPING = " '’\u00a0\u202f"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?P<thousands>[{other}{_GROUPING}]\d\d\d)+)"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", other + _GROUPING) for mark, other in (".,", ",.")}
_AMBIGUOUS = "in column {column} may have decimals or thousands."
_EITHER_MARK = either("--decimal", "point", "comma")
_WORD = "in column {column} is neither a number nor a word such as on or off."
_UNSEEN = -1.234e308  # any number would do: a cell that has it is only looked up again
_MARKED = re.compile("[.,]")
_WORTH_REMEMBERING, _MAX_REMEMBERED = 2000, 100_000


def _tidy(cell: str) -> str:
    return cell.strip().lower().replace("−", "-")


def _marks(text: str) -> list[str]:
    """The decimal marks with which this is a number."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]


def is_reading(cell: str) -> bool:
    return _WORDS.get(_tidy(cell)) in (ON, OFF) or bool(_marks(_tidy(cell)))


def is_value(cell: str) -> bool:
    """Whether a cell is a reading, or a way of saying that there is none."""
    return _tidy(cell) in _WORDS or is_reading(cell)


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number that can be read only one way, as 2,5 can and 2,500 cannot."""
    return next((marks[0] for cell in cells if len(marks := _marks(_tidy(cell))) == 1), None)


class _BadCell(Exception):
    def __init__(self, cell: str, cause: str, fixes: Sequence[Fix] = ()) -> None:
        self.cell, self.cause, self.fixes = cell, cause, fixes


class NotANumber(FileProblem):
    """A word among readings. The caller knows the table, and so which options may help."""


def _refuse_thousands(cells: Sequence[str], values: NDArray[np.float64], mark: str) -> None:
    """Refuses a column such as 955 and 1,360, which may hold thousands beside one with decimal commas."""
    whole = np.flatnonzero((values >= 100) & (values < 1000) & (values == np.rint(values)))
    if len(whole) and mark not in cells[whole[0]] and not find_decimal_mark(c for c in cells if mark in c):
        for cell in cells:
            if mark in cell and cell.rstrip().endswith("0"):  # what pads decimals would have padded 955
                raise _BadCell(cell, _AMBIGUOUS, _EITHER_MARK)


class Numbers(dict[str, float]):
    """A parser that caches each cell it has seen, since sensors repeat their values."""

    def __init__(self, mark: str | None, missing: Sequence[str], survey: Callable[[], str | None]) -> None:
        """`survey` looks through the file for its decimal mark, and is called only if a cell needs it."""
        self._mark = mark
        self._mark_given = mark is not None
        self._survey = survey
        self._words = _WORDS | dict.fromkeys(map(_tidy, missing), math.nan)
        codes = (_tidy(code).replace(",", ".") for code in missing)
        self._codes = {float(code.translate(_TO_PYTHON["."])) for code in codes if "." in _marks(code)}

    def read(self, cells: Sequence[str], lines: NDArray[np.int64], header: str) -> NDArray[np.float64]:
        if len(self) > _MAX_REMEMBERED:
            self.clear()
        try:
            plain = self._plain(cells) if len(cells) < _WORTH_REMEMBERING else None
            values = np.array(plain) if plain else self._remembered(cells)
            if self._mark and not self._mark_given:
                _refuse_thousands(cells, values, self._mark)
        except _BadCell as bad:
            kind = NotANumber if bad.cause == _WORD else FileProblem
            cause = bad.cause.format(column=typed(header))
            raise kind(cause, lines[cells.index(bad.cell)], bad.cell, bad.fixes) from None
        return values

    def _remembered(self, cells: Sequence[str]) -> NDArray[np.float64]:
        values = np.fromiter(map(self.get, cells, repeat(_UNSEEN)), np.float64, len(cells))
        if len(rows := np.flatnonzero(values == _UNSEEN)):
            fresh = [cells[row] for row in rows.tolist()]
            distinct = list(dict.fromkeys(fresh))
            if plain := self._plain(distinct):
                self.update(zip(distinct, plain, strict=True))
            values[rows] = list(map(self.__getitem__, fresh))
        return values

    def _plain(self, cells: Sequence[str]) -> list[float] | None:
        """Reads many spellings at once, if they have nothing but digits, signs and the file's mark."""
        text = "\0".join(cells)
        if self._mark is None and (marked := _MARKED.search(text)):
            self.__getitem__(cells[text.count("\0", 0, marked.start())])  # which settles the mark
        if text.encode().translate(None, f"0123456789-\0{self._mark or ''}".encode()):
            return None
        try:
            values = [float(cell) if cell else math.nan for cell in text.replace(",", ".").split("\0")]
        except ValueError:
            return None
        if self._codes:
            values = [math.nan if value in self._codes else value for value in values]
        return None if ON in values or OFF in values else values

    def __missing__(self, cell: str) -> float:
        text = _tidy(cell)
        value = self._words.get(text)
        self[cell] = value = self._number(text, cell) if value is None else value
        return value

    def _number(self, text: str, cell: str) -> float:
        if self._mark is None and ("." in text or "," in text) and (marks := _marks(text)):
            self._mark = marks[0] if len(marks) == 1 else self._survey()
            if self._mark is None:
                raise _BadCell(cell, _AMBIGUOUS, _EITHER_MARK)
        mark = self._mark or "."
        if match := _NUMBER[mark].fullmatch(text):
            value = float(text.translate(_TO_PYTHON[mark]) if match["thousands"] else text.replace(",", "."))
            if math.isfinite(value):
                return math.nan if value in self._codes else value
        elif _marks(text):
            cause = f"in column {{column}} does not fit the file's decimal mark, {mark!r}. See --decimal."
            raise _BadCell(cell, cause)
        elif unit_in_cell(cell):
            raise _BadCell(cell, "in column {column} has a unit that the rest of the column does not.")
        elif text.lstrip("+-") not in ("inf", "infinity"):
            raise _BadCell(cell, _WORD)
        raise _BadCell(cell, "in column {column} is infinite.", either("--missing", cell.strip()))
