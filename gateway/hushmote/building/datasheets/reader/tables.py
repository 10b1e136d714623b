"""What a table's columns hold, from its header; and cells put under it by where they stand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

_ROLES = {
    "low": r"min(?:i|imum|imal)?",
    "typical": r"typ(?:ical|e)?|nom(?:inal)?|norm(?:al)?",
    "high": r"max(?:i|imum|imal)?",
    "value": r"values?|ratings?|value/\w+",
    "unit": r"units?",
    "aside": r"(?:test )?conditions?|notes?|comments?|remarks?|symbol|sym",
}
_ROLE = re.compile(
    "(?:"
    + "|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items())
    + r")\.?(?: value)? ?(?:\(.{1,8}\))?",
    re.IGNORECASE,
)
NUMERIC = ("low", "typical", "high", "value")


def roles_of(cells: Sequence[str]) -> list[str] | None:
    """Each column's role, which is empty for a label's. None unless this is such a header."""
    roles = [(found.lastgroup or "") if (found := _ROLE.fullmatch(cell)) else "" for cell in cells]
    return roles if len({*roles} & {*NUMERIC, "unit"}) >= 2 else None


class Cell(NamedTuple):
    text: str
    left: float
    right: float

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


@dataclass(frozen=True)
class Columns:
    """Of a table that has no cell borders, where only its position says that a number is a maximum."""

    header: Sequence[Cell]  # from the first column of numbers on

    @classmethod
    def under(cls, cells: Sequence[Cell]) -> Self | None:
        roles = roles_of([cell.text for cell in cells])
        return cls(cells[min(roles.index(role) for role in NUMERIC if role in roles) :]) if roles else None

    def aligned(self, cells: Sequence[Cell]) -> tuple[str, ...]:
        """Always three cells for the label, its symbol and conditions, and then one for each column."""
        first = self.header[0]
        margin = (self.header[1].middle - first.middle) / 2 if len(self.header) > 1 else 0
        labels = [cell.text for cell in cells if cell.middle < first.middle - margin]
        numbers = cells[len(labels) :]
        if self.header[0] in cells:  # the header's own words stand over no one of these three
            labels = [" ".join(labels[:1]), "", "conditions"]
        values = [""] * len(self.header)
        for cell in numbers:
            at = min(range(len(values)), key=lambda at: abs(self.header[at].middle - cell.middle))
            values[at] = f"{values[at]} {cell.text}".strip()
        return (*[*labels, "", ""][:2], " ".join(labels[2:]), *values)
