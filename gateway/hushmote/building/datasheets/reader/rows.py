"""Turns a section into rows of a label and a value, whether they are in a table, a list or a sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hushmote.building.datasheets.reader.document import Block, Form
from hushmote.building.datasheets.reader.sections import Role, Section
from hushmote.building.datasheets.reader.tables import NUMERIC, roles_of
from hushmote.building.datasheets.reader.values import Value, kept_unit, plain_numbers, values_in
from hushmote.building.datasheets.reader.words import sentences
from hushmote.units import convert

_LONGEST_LABEL = 80
_LONGEST_VALUE = 300
_FOOTNOTE = re.compile(r"(?<=\S) ?\(\d{1,2}\)|\[\d\]")
# In a sentence: words before a value, or after it, and the label that they amount to.
_PHRASES = [
    (label, unit, re.compile(before, re.IGNORECASE), re.compile(after, re.IGNORECASE))
    for label, unit, before, after in (
        (
            "input voltage",
            "V",
            r"(?:input voltage|\bvin\b)[^.,;]{0,30}$",
            r" ?(?:dc |wide )?(?:input voltage|voltage input)",
        ),
        (
            "supply voltage",
            "V",
            r"(?:(?:supply|operating|working) (?:voltage|range)"
            r"|\bpower(?:ed)?(?: it| the \w+)? (?:by|from|with|supply)"
            r"|\b(?:operat|run|work)\w* (?:from|on|at|off|between)"
            r"|\bv(?:cc|dd) (?:range|of|from|between|can|must|should)"
            r"|\b(?:requires?|needs?|accepts?|takes?)(?= (?:an? |from |between )?$))[^.,;=]{0,30}$",
            r" ?(?:dc )?(?:power|supply|operation|operating voltage)",
        ),
        (
            "operating temperature",
            "°C",
            r"\b(?:operat\w+|working|works)\b(?:(?!measur|stor|accura)[^.;]){0,50}$",
            r" (?:operating|working) (?:temp|range)",
        ),
        ("accuracy", "", r"accura(?:cy|te)(?: (?:of|is|to|within|up|about))* $", r" (?:\w+ )?accuracy"),
        ("resolution", "", r"resolution (?:of|is|down to) $", r" resolution"),
        (
            "measuring range",
            "",
            r"\b(?:measur|detect|sens[ei])\w*(?: \w+){0,3} (?:from|range of|is) $",
            r"(?!)",
        ),
    )
]


@dataclass(frozen=True)
class Row:
    labels: tuple[str, ...]  # a table may have a symbol or a group before the name
    text: str
    values: tuple[Value, ...]
    block: Block
    group: str = ""  # the line above it, such as "Humidity sensor"
    sentence: str = ""  # if it is from one


def rows_in(section: Section) -> Iterator[Row]:
    roles: list[str] | None = None
    group, waiting = "", None
    above: list[str] = []
    for block in section.blocks:
        cells = [plain_numbers(_FOOTNOTE.sub("", cell[:_LONGEST_VALUE])) for cell in block.cells]
        filled = list(dict.fromkeys(filter(None, cells)))
        if not filled:
            continue
        if block.form is Form.ROW and (header := roles_of(cells)):
            roles, group = header, ""
        elif (
            above
            and len(above) == len(cells)
            and sum(map(_is_a_value, cells)) > 1
            and not _is_label(cells[0])
        ):
            for label, cell in zip(above, cells, strict=True):  # a table on its side
                yield _pair((label,), cell, replace(block, cells=(label, cell)))
        elif len(filled) > 1:
            yield replace(_table_row(block, cells, roles), group=group)
        elif _is_label(filled[0]):
            group, waiting = filled[0].rstrip(": "), block
            continue
        elif waiting and re.match(r"(?:DC ?)?[-+±<>≤≥]? ?\d", filled[0]) and len(filled[0]) < 40:
            both = replace(block, cells=(waiting.text, block.text))
            yield _pair((group,), filled[0], both)
        else:
            yield from (replace(row, group=group) for row in _line_rows(block, filled[0], section.role))
        waiting, above = None, cells if len(cells) > 1 and all(map(_is_label, cells)) and not roles else []


def _is_a_value(cell: str) -> bool:
    return any(value.unit for value in values_in(cell))


def _is_label(text: str) -> bool:
    return len(text) < 40 and not re.search(r":.*\w|(?<![A-Za-z])\d", text)


def _table_row(block: Block, cells: Sequence[str], roles: Sequence[str] | None) -> Row:
    if not roles or len(cells) < min(roles.index(role) for role in NUMERIC if role in roles) + 1:
        filled = list(dict.fromkeys(filter(None, cells)))
        first = next((at for at, cell in enumerate(filled) if at and any(values_in(cell))), 1)
        unit = next((cell for cell in filled[first + 1 :] if kept_unit(cell)), "")
        return _pair(tuple(filled[:first]), filled[first], block, unit)
    by_role = list(zip(roles, cells, strict=False))
    labels = tuple(cell for role, cell in by_role if cell and not role)
    given = {role: cell for role, cell in by_role if role in NUMERIC and re.search(r"\w", cell)}
    unit = next((cell.strip("()[]") for role, cell in by_role if role == "unit" and cell.strip("-/")), "")
    if len(cells) < len(roles) and kept_unit(cells[-1]):  # cells are missing, and nothing says which
        return _pair(
            labels, " to ".join(cell for cell in given.values() if cell != cells[-1]), block, cells[-1]
        )
    if len(set(given.values())) == 1 and (len(given) > 1 or given.keys() <= {"typical", "value"}):
        return _pair(labels, next(iter(given.values())), block, unit)
    unit = unit or _unit_in(labels)
    found = {role: value for role, cell in given.items() if (value := next(values_in(cell, unit), None))}
    text = " / ".join(given.values())
    if not found:
        return Row(labels, text, (), block)
    if len(found) == 1 and None not in ((only := next(iter(found.values()))).low, only.high):
        return Row(labels, text, (only,), block)
    unit = next((value.unit for value in found.values() if value.unit), "")

    def number(role: str) -> float | None:
        if not (value := found.get(role)):
            return None
        numbers = [each for each in (value.low, value.typical, value.high) if each is not None]
        return convert(max(numbers) if role == "high" else numbers[0], value.unit or unit, unit)

    is_tolerance = all(value.is_tolerance for value in found.values())
    value = Value(number("low"), number("typical"), number("high"), unit, is_tolerance=is_tolerance)
    return Row(labels, text, (value,), block)


def _unit_in(labels: Sequence[str]) -> str:
    """As in "Supply voltage (V)"."""
    return next((each for each in re.findall(r"[(\[]([^()\[\]]+)", " ".join(labels)) if kept_unit(each)), "")


def _pair(labels: tuple[str, ...], text: str, block: Block, unit: str = "") -> Row:
    return Row(labels, text, tuple(values_in(plain_numbers(text), unit or _unit_in(labels))), block)


def _line_rows(block: Block, text: str, role: Role) -> Iterator[Row]:
    is_listed = block.form is Form.ITEM or role not in (Role.FUNCTION, Role.PINS)
    label, colon, rest = (
        each.strip()
        for each in re.sub(r" = |(?<=[a-z)]) - ", ": ", text, count=":" not in text or -1).partition(":")
    )
    if colon and rest and len(label) < _LONGEST_LABEL and label.count(" ") < 7 and not rest.startswith("//"):
        first, *others = re.split(r"[;,] (?=[A-Za-z][A-Za-z ]{2,30}:)", rest)
        yield _pair((label,), first, block)
        for other in others:
            name, _, value = other.partition(":")
            yield _pair((name,), value.strip(), block)
        if len(rest) < 40:
            return
    elif is_listed and text.count(" ") < 14 and (values := list(values_in(text))):
        value = next((each for each in values if each.unit), values[0])
        before, after = text[: value.start], re.split(r"[(,;]", text[value.end :])[0]
        label = (
            before
            if re.search(r"[A-Za-z]{3}", re.sub(r"(?i)\b(?:wide|max|min|only)\w*", "", before))
            else after
        )
        yield Row(
            (label.strip(" ,(<>≤≥"),),
            text[value.start : value.end],
            (value, *values[values.index(value) + 1 :]),
            block,
        )
    for sentence in sentences(block.text):
        yield from _sentence_rows(block, sentence)


def _sentence_rows(block: Block, sentence: str) -> Iterator[Row]:
    if not re.search(r"\d", sentence):
        return
    text = plain_numbers(sentence)
    for value in values_in(text):
        before = text[max(value.start - 80, 0) : value.start]
        for label, unit, leading, trailing in _PHRASES:
            fits = value.unit and unit in ("", kept_unit(value.unit))
            if fits and (leading.search(before) or trailing.match(text, value.end)):
                yield Row((label,), text[value.start : value.end], (value,), block, sentence=sentence)
                break
