"""Turns a section into rows of a label and a value, whether they are in a table, a list or a sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hushmote.building.datasheets.reader.document import Block, Form
from hushmote.building.datasheets.reader.sections import Role, Section
from hushmote.building.datasheets.reader.tables import NUMERIC, role_of, roles_of
from hushmote.building.datasheets.reader.values import Value, kept_unit, plain_numbers, values_in
from hushmote.building.datasheets.reader.words import split_sentences
from hushmote.units import convert

SUPPLY_PIN = re.compile(r"V ?(?:DD|CC|dd|cc)")
_LONGEST_LABEL = 80
_LONGEST_VALUE = 300
_FOOTNOTE = re.compile(r"(?<=\S) ?\(\d{1,2}\)|\[\d\]")
_REFERENCE = re.compile(r"(?i:\b(?:see|fig(?:ure)?|table|note|section)\b)|\bV ?(?:(?i:DD|CC|SS)|S\b|\+)|GND")
_TEST_CONDITIONS = re.compile(
    r"(?i)\b(?:unless otherwise|otherwise (?:noted|stated)|(?:default|test) conditions)"
)
_STARTS_WITH_NUMBER = re.compile(r"(?:DC ?)?[-+±<>≤≥]? ?\d")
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
    conditions: str = ""  # from a table's column of them
    is_tabulated: bool = False  # it is under a header that says what its columns hold


def rows_in(section: Section) -> Iterator[Row]:
    roles: list[str] | None = None
    group, waiting = "", None
    above: list[str] = []
    for block, below in zip(section.blocks, [*section.blocks[1:], None], strict=False):
        cells = [plain_numbers(_FOOTNOTE.sub("", cell[:_LONGEST_VALUE])) for cell in block.cells]
        filled = list(dict.fromkeys(filter(None, cells)))
        if not filled or (len(filled) == 1 and _TEST_CONDITIONS.search(filled[0][:60])):
            continue
        if block.form is Form.ROW and (header := roles_of(cells)):
            roles, group = header, ""
        elif not roles and _heads_columns(cells, below):
            pass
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
        elif (
            waiting and _STARTS_WITH_NUMBER.match(filled[0]) and len(filled[0]) < 40 + 20 * ("±" in filled[0])
        ):
            both = replace(block, cells=(waiting.text, block.text))
            yield _pair((group,), filled[0], both)
            yield from _line_rows(block, filled[0], section.role) if block.form is Form.ITEM else ()
        else:
            yield from (
                replace(row, group=row.group or group) for row in _line_rows(block, filled[0], section.role)
            )
        waiting, above = None, cells if len(cells) > 1 and all(map(_is_label, cells)) and not roles else []


def _heads_columns(cells: Sequence[str], below: Block | None) -> bool:
    """Whether a row names the columns beneath it, as "PART NUMBER | VOLTAGE RANGE | OUTPUT" does."""
    if len(cells) < 3 or not all(cell and _is_label(cell) for cell in cells):
        return False
    is_over_numbers = below and below.form is Form.ROW and re.search(r"\d", below.cells[0])
    return bool(is_over_numbers) or "".join(cells).isupper()


def _is_a_value(cell: str) -> bool:
    return any(value.unit for value in values_in(cell))


def _is_label(text: str) -> bool:
    return len(text) < 40 and not re.search(r":.*\w|(?<![A-Za-z])\d", text)


def _table_row(block: Block, cells: Sequence[str], roles: Sequence[str] | None) -> Row:
    if not roles or len(cells) < min(roles.index(role) for role in NUMERIC if role in roles) + 1:
        return _row_without_header(block, list(dict.fromkeys(filter(None, cells))))
    conditions = " ".join(cell for role, cell in zip(roles, cells, strict=False) if role == "conditions")
    if role_of(conditions) == "high":  # a table with one column of values says here which limit it is
        roles = ["high" if role == "value" else role for role in roles]
    return replace(_row_under_header(block, cells, roles), conditions=conditions, is_tabulated=True)


def _row_without_header(block: Block, cells: Sequence[str]) -> Row:
    """The first cell with a number is the value. Limits, a tolerance or a unit may follow it."""
    first = next((at for at, cell in enumerate(cells) if at and any(values_in(cell))), 1)
    labels, rest = tuple(cells[:first]), cells[first + 1 :]
    unit = next((cell for cell in rest if kept_unit(cell)), "")
    limits = cells[first : first + 1 + rest.index(unit)] if unit else []
    if len(limits) in (2, 3) and all(re.fullmatch(r"[-+]?\d+(?:\.\d+)?", cell) for cell in limits):
        return _pair(labels, f"{limits[0]} to {limits[-1]}", block, unit)
    row = _pair(labels, cells[first], block, unit)
    tolerances = [value for cell in rest[:1] if cell[0] == "±" for value in values_in(cell, unit)]
    return replace(row, values=(*row.values, *tolerances[:1]))


def _row_under_header(block: Block, cells: Sequence[str], roles: Sequence[str]) -> Row:
    by_role = list(zip(roles, cells, strict=False))
    labels = tuple(part for role, cell in by_role if cell and role == "label" for part in cell.split(" | "))
    if "supply voltage" in " ".join(labels).lower():  # its symbol says which supply it is
        labels += tuple(cell for role, cell in by_role if role == "symbol" and SUPPLY_PIN.fullmatch(cell))
    # The first set of columns, where a table has one for each variant.
    given = {role: cell for role, cell in reversed(by_role) if role in NUMERIC and re.search(r"\w", cell)}
    given = {role: given[role] for role in NUMERIC if role in given}
    unit = next((_unit_of(cell) for role, cell in by_role if role == "unit" and cell.strip("-/")), "")
    if any(map(_REFERENCE.search, given.values())):  # "0.7 x VDD" and "see Figure 2" are not figures
        return Row(labels, " / ".join(given.values()), (), block)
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
    low, typical, high = map(number, NUMERIC[:3])
    if low is not None and high is not None and low > high:
        return Row(labels, text, (), block)
    value = Value(low, typical, high, unit, is_tolerance=is_tolerance, is_tabulated=True)
    return Row(labels, text, (value,), block)


def _unit_of(cell: str) -> str:
    """The unit of a unit's cell, into which the test conditions beside it may have run."""
    first, _, rest = cell.partition(" ")
    return first if kept_unit(first) and re.search(r"[=\d]", rest) else cell.strip("()[]")


def _unit_in(labels: Sequence[str]) -> str:
    """Finds a unit in brackets, as in "Supply voltage (V)"."""
    return next((each for each in re.findall(r"[(\[]([^()\[\]]+)", " ".join(labels)) if kept_unit(each)), "")


def _pair(labels: tuple[str, ...], text: str, block: Block, unit: str = "") -> Row:
    return Row(labels, text, tuple(values_in(plain_numbers(text), unit or _unit_in(labels))), block)


def _line_rows(block: Block, text: str, role: Role) -> Iterator[Row]:
    is_listed = block.form is Form.ITEM or role not in (Role.FUNCTION, Role.PINS)
    label, colon, rest = (
        each.strip()
        for each in re.sub(r"(?<=[a-z)]) [-=] ", ": ", text, count=":" not in text or -1).partition(":")
    )
    if colon and rest and len(label) < _LONGEST_LABEL and label.count(" ") < 7 and not rest.startswith("//"):
        first, *others = re.split(r"[;,.] (?=[A-Za-z][A-Za-z ]{2,30}:)", rest)
        group = ""
        if re.match(r"[A-Za-z ]{3,30}: ", first):  # as in "Operating range: Pressure: ... Temperature: ..."
            group, others = label, [first, *others]
        else:
            yield _pair((label,), first, block)
        for other in others:
            name, _, value = other.partition(":")
            yield replace(_pair((name,), value.strip(), block), group=group)
        if len(rest) < 40:
            return
    elif is_listed and text.count(" ") < 14 and (values := list(values_in(text))):
        value = next((each for each in values if each.unit), values[0])
        before, after = text[: value.start], re.sub(r"(?i)\((?:typ|max|min)\w*\.?\)", "", text[value.end :])
        if "=" in before:
            return  # a test condition, such as "VDD = 5 V"
        after = re.split(r"[(,;@]| (?:from|over|at|between) ", after)[0]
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
    for sentence in split_sentences(block.text):
        yield from _sentence_rows(block, sentence)


def _sentence_rows(block: Block, sentence: str) -> Iterator[Row]:
    if not re.search(r"\d", sentence) or _TEST_CONDITIONS.search(sentence):
        return
    text = plain_numbers(sentence)
    for value in values_in(text):
        before = text[max(value.start - 80, 0) : value.start]
        for label, unit, leading, trailing in _PHRASES:
            fits = value.unit and unit in ("", kept_unit(value.unit))
            fits = fits and (label in ("accuracy", "resolution") or unit == "V" or value.typical is None)
            if fits and (leading.search(before) or trailing.match(text, value.end)):
                yield Row((label,), text[value.start : value.end], (value,), block, sentence=sentence)
                break
