"""Reads numbers with their units: ranges, lists, tolerances and limits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from hushmote.building.datasheets.ontology import QUDT_UNITS
from hushmote.units import UNITS, base_unit, convert, convert_difference

_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?![\d.])|\d{1,12}(?:\.\d{1,12}|,\d{1,2}(?![\d.]))?|\.\d{1,12})(?!\d)"
_PER = r"[A-Za-zμ°%]{1,5}(?: RH)?(?:/[A-Za-zμ°√]\w{0,4}| / (?:y(?:ea)?r|s(?:ec\w*)?|K|LSB)\b| per year)"
_OTHER_UNIT = rf"{_PER}|V ?AC|rpm|k?bps|dBm|mAh|[pnuμ]F|[kK]\b"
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
_CONDITION = re.compile(r"(?:\b(?:at|from|over|between|for)|[@=]) ?$", re.IGNORECASE)
_MARKED = re.compile(r" ?\(?(max|min)(?:imum)?\b(?![.:]* ?[-+]?\d)", re.IGNORECASE)
# Spellings of numbers, each with the one that `values_in` reads. They are applied in this order.
_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"(?<=\d)['’`](?=\d{3}(?!\d))", ""),  # 2'000
        (r"(?<![\w.,])([1-9]\d{0,2}) (0\d\d)(?: (\d{3}))?(?![\d.])", r"\1\2\3"),  # 20 000
        (r"((?:\bto|[-~±<>≤≥:]) ?[1-9]\d?) (\d{3})(?![\d.])", r"\1\2"),  # 300 to 1 100
        (r"(?<=[a-z]{4})(?=-?\d[\d.]* ?(?:V|°|~|to ))", " "),  # a lost tab
        (r"\b(\d)[vV](\d)\b", r"\1.\2V"),  # 3V3
        (r"(\d[^\s\d<≤]{0,4}) ?[<≤]=? ?[A-Za-z]\w{0,5} ?[<≤]=? ?(?=[-+]? ?\d)", r"\1 to "),  # 0°C ≤ TA ≤ 70°C
        (r"(^|: ?|from |to |~ ?|\.\. ?|\()([-+]) (?=\d)", r"\1\2"),  # - 0.3
        (r"± ?\( ?(\d[^()+]{0,12})\+", r"±\1 (plus "),  # ±(50 ppm + 5%): the fixed part is the figure
        (r"\+ (?=\d)", "+"),
        (r"(?<=\d)°(?= ?(?:to|~|-) ?[-+]?\d+ ?° ?[CF])", ""),  # -40° to 80°C
    )
]
# "10 100 kHz" may be one number or two, "2 x 3" is a size, and "-55 to" has lost its end.
_UNSURE_BEFORE = re.compile(r"(?:(?<![\w.])\d{1,3}|[x×]) $")
_UNSURE_AFTER = re.compile(r"[A-Za-z_]| ?[x×*] ?\d|[.,]\d| to$|(?<=\d) \d{3}(?![\d.])")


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
    is_condition: bool = False  # as in "at 25 °C"
    is_tabulated: bool = False  # its ends come from a table's columns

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
    """Respells numbers such as "3V3", "2'000" and "- 0.3", and ranges such as "0 ≤ T ≤ 70"."""
    if any(map(str.isdigit, text)):
        for pattern, plain in _RESPELLINGS:
            text = pattern.sub(plain, text)
    return text


def values_in(text: str, unit: str = "") -> Iterator[Value]:
    """Finds the values in a text. Those with no unit take `unit`, which is a label's or a column's."""
    at = 0
    while start := _START.search(text, at):
        terms, at = _terms(text, start.start())
        if not terms:
            at = start.end()
            continue
        before = text[max(start.start() - 12, 0) : start.start()]
        is_signed = text[start.start()] in "-+±"
        if (is_signed or not _UNSURE_BEFORE.search(before)) and not _UNSURE_AFTER.match(text, at):
            value = _value(terms, unit, text, start.start(), at)
            yield replace(value, is_condition=True) if _CONDITION.search(before) else value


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
    before, marked = text[max(start - 12, 0) : start], _MARKED.match(text, end)
    mark = marked[1].lower() if marked else ""
    if first.is_tolerance and mark == "max" and len(numbers) == 1:
        return Value(None, None, numbers[0], unit, start, end, True)
    if first.is_tolerance:
        return Value(None, min(numbers), max(numbers) if terms[1:] else None, unit, start, end, True)
    if len(numbers) > 1:
        return Value(min(numbers), None, max(numbers), unit, start, end)
    if _AT_MOST.search(before) or mark == "max":
        return Value(None, None, numbers[0], unit, start, end)
    if _AT_LEAST.search(before) or mark == "min":
        return Value(numbers[0], None, None, unit, start, end)
    return Value(None, numbers[0], None, unit, start, end)
