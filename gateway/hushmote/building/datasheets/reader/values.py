"""Reads numbers with their units: ranges, lists, tolerances and limits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hushmote.building.datasheets.ontology import QUDT_UNITS
from hushmote.units import UNITS, base_unit, convert, convert_difference

_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?![\d.])|\d{1,12}(?:\.\d{1,12}|,\d{1,2}(?![\d.]))?|\.\d{1,12})(?!\d)"
_OTHER_UNIT = r"[A-Za-zμ°%]{1,5}/[A-Za-zμ°√]\w{0,4}|V ?AC|rpm|k?bps|dBm|mAh|[pnuμ]F|[kK]\b"
_KEPT_UNIT = "|".join(rf"{unit.pattern}(?![^\W_]|/[^\W\d])" for unit in UNITS if unit.base in QUDT_UNITS)
_IS_KEPT = re.compile(_KEPT_UNIT)
_TERM = re.compile(
    rf"(?P<sign>[-+±]|± )?(?P<number>{_NUMBER})(?:[ -]?(?P<unit>{_OTHER_UNIT}|{_KEPT_UNIT}))?(?:\^\d)?"
)
_START = re.compile(r"(?:(?<![\w.^])|(?<=\bDC))(?:(?<![\w)]-)|(?=[-+±]))(?:[-+]|± ?)?\.?\d")
_JOIN = re.compile(
    r" ?(?:\(?(?:DC|dc)\)? ?)?(?:(?P<to>to|~+|-+|\.{2,3}|÷)|(?P<list>, or|or|and|[/,&])|(?=[±+])) ?(?:DC ?)?"
)
_AT_MOST = re.compile(r"(?:[<≤]=?|up to|less than|below|max(?:imum)?[.:]?) ?$", re.IGNORECASE)
_AT_LEAST = re.compile(r"(?:[>≥]=?|at least|more than|above|min(?:imum)?[.:]?) ?$", re.IGNORECASE)
_MARKED = re.compile(r" ?\(?(max|min)(?:imum)?\b(?![.:]* ?[-+]?\d)", re.IGNORECASE)


class _Term(NamedTuple):
    number: float
    unit: str
    is_tolerance: bool


@dataclass(frozen=True)
class Value:
    low: float | None = None
    typical: float | None = None
    high: float | None = None
    unit: str = ""  # as it is spelt
    start: int = 0  # in the text
    end: int = 0
    is_tolerance: bool = False  # as in "±2", which is an accuracy of 2 but a range from -2

    def kept(self, is_difference: bool) -> tuple[float | None, float | None, float | None, str]:
        unit = kept_unit(self.unit) or self.unit
        way = convert_difference if is_difference else convert
        low, typical, high = (
            None if number is None else way(number, self.unit, unit)
            for number in (self.low, self.typical, self.high)
        )
        return low, typical, high, unit


def kept_unit(spelling: str) -> str:
    """The unit in which a description keeps numbers of this one. Empty if it keeps none."""
    return base_unit(spelling) if _IS_KEPT.fullmatch(spelling) else ""


def plain_numbers(text: str) -> str:
    """Writes out "3V3", a minus that stands apart, and "-40°" in a range that ends in "°C"."""
    text = re.sub(r"(?<=[a-z]{4})(?=-?\d[\d.]* ?(?:V|°|~|to ))", " ", text)  # a lost tab
    text = re.sub(r"\b(\d)[vV](\d)\b", r"\1.\2V", text)
    text = re.sub(r"(^|: ?|from |to |~ ?)([-+]) (?=\d+ ?(?:°|to|~|\.\.))", r"\1\2", text)
    return re.sub(r"(?<=\d)°(?= ?(?:to|~|-) ?[-+]?\d+ ?° ?[CF])", "", re.sub(r"\+ (?=\d)", "+", text))


def values_in(text: str, unit: str = "") -> Iterator[Value]:
    """`unit` is the one that a label or a column gives."""
    at = 0
    while start := _START.search(text, at):
        terms, at = _terms(text, start.start())
        if not terms:
            at = start.end()
        elif not re.match(r"[A-Za-z_]| ?[x×*] ?\d|[.,]\d", text[at : at + 4]) and text[: start.start()][
            -2:
        ] not in ("x ", "× "):
            yield _value(terms, unit, text, start.start(), at)


def _terms(text: str, at: int) -> tuple[list[_Term], int]:
    terms: list[_Term] = []
    end, join = at, None
    while len(terms) < 12 and (found := _TERM.match(text, at)):
        digits = found["number"]
        number = float(re.sub(r",(?=\d{3})", "", digits).replace(",", "."))
        term = _Term(
            -number if found["sign"] == "-" else number, found["unit"] or "", "±" in (found["sign"] or "")
        )
        last_unit = next((each.unit for each in reversed(terms) if each.unit), "")
        is_relative = term.is_tolerance and term.unit == "%" and len(terms) == 1
        if last_unit and term.unit and not is_relative and convert(1, last_unit, term.unit) is None:
            break  # as in "5 V, 20 mA"
        if join and join["list"] and last_unit and not term.unit and not _JOIN.match(text, found.end()):
            break
        if len(terms) > 1 and term.is_tolerance and not terms[0].is_tolerance:
            break  # a range, and then its accuracy
        if join and join["to"] == "--" and terms[-1].number < -number:
            term = term._replace(number=-number)  # "-40--10" ends below zero, but "3--5" does not
        terms.append(term)
        ends_a_range = join and join["to"]
        if not (join := _JOIN.match(text, end := found.end())) or (ends_a_range and join["list"]):
            break
        at = join.end()
    return terms, end


def _value(terms: list[_Term], default_unit: str, text: str, start: int, end: int) -> Value:
    first, last = terms[0], terms[-1]
    if len(terms) == 2 and last.is_tolerance and not first.is_tolerance:
        unit = first.unit or (default_unit if last.unit == "%" else "") or last.unit or default_unit
        if last.unit == "%" and kept_unit(unit) != "%":
            margin = abs(first.number) * last.number / 100
        else:
            margin = convert_difference(last.number, last.unit or unit, unit) or 0
        return Value(
            round(first.number - margin, 9), first.number, round(first.number + margin, 9), unit, start, end
        )
    unit = next((term.unit for term in reversed(terms) if term.unit), default_unit)
    numbers = [convert(term.number, term.unit or unit, unit) or 0.0 for term in terms]
    if first.is_tolerance:
        return Value(None, min(numbers), max(numbers) if terms[1:] else None, unit, start, end, True)
    if len(numbers) > 1:
        return Value(min(numbers), None, max(numbers), unit, start, end)
    before, marked = text[max(start - 12, 0) : start], _MARKED.match(text, end)
    mark = marked[1].lower() if marked else ""
    if _AT_MOST.search(before) or mark == "max":
        return Value(None, None, numbers[0], unit, start, end)
    if _AT_LEAST.search(before) or mark == "min":
        return Value(numbers[0], None, None, unit, start, end)
    return Value(None, numbers[0], None, unit, start, end)
