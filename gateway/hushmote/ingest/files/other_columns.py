"""Recognises columns that hold no readings: row numbers, events, and text that describes the logger."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, repeat

from hushmote.ingest.files import names
from hushmote.ingest.files.channel_names import parse_header
from hushmote.ingest.files.numbers import is_reading, is_value
from hushmote.ingest.files.table import Chunk
from hushmote.quantities import quantity_of

_ROW_NUMBER = re.compile(r"#|(record|rec|row|line|scan)[\s_.]*(#|no\.?|nr\.?|number)?", re.IGNORECASE)
_PERHAPS_ROW_NUMBER = re.compile(
    r"(sample|reading|point|entry|seq|sequence)?(no|nr|anz|number|index|id|n|sn)?"
)
_LABEL = re.compile(r"(logger|device|sensor)?(serial(number|no)?|sn|firmware(version)?|model)")
_REMARK = re.compile(
    r"(^|_)(status|alarms?|events?|marks?|flags?|quality|trend|dir|direction|conditions?|summary|icon)$"
)
_LIKE_A_NUMBER = re.compile(r"[<>≤≥~]?\s?[-+−]?[.,]?\d")
_ROWS_TO_JUDGE = 200


@dataclass
class Contents:
    """What a column holds, over the whole file."""

    has_readings: bool = False
    has_blanks: bool = False
    starts_blank: bool = False
    varies: bool = False  # some node has two different words in it
    words: dict[tuple[str, ...], str] = field(default_factory=dict)  # the first of each node


# Is given columns, and those that name the node. Gives nothing if the file has too many tables to survey.
Survey = Callable[[Chunk, tuple[int, ...], tuple[int, ...]], dict[int, Contents]]


def survey(
    chunks: Iterable[Chunk], columns: tuple[int, ...], node: tuple[int, ...], missing: Sequence[str]
) -> dict[int, Contents]:
    found: dict[int, Contents] = {}
    blanks = {"", *map(str.casefold, missing)}
    for chunk in chunks:
        for index in columns:
            cells, label = chunk.columns[index], is_label(chunk.header[index])
            contents = found.setdefault(index, Contents(starts_blank=not cells[0].strip()))
            if contents.has_readings:
                continue
            nodes = zip(*(chunk.columns[at] for at in node), strict=True) if node else repeat(())
            for owner, cell in dict.fromkeys(zip(nodes, map(str.strip, cells), strict=False)):
                if cell.casefold() in blanks or (is_value(cell) and not is_reading(cell)):
                    contents.has_blanks = True
                elif not label and is_like_a_reading(cell):
                    contents.has_readings = True
                    break
                elif contents.words.setdefault(owner, cell) != cell:
                    contents.varies = True
        if found and all(each.has_readings for each in found.values()):
            break
    return found


def is_like_a_reading(cell: str) -> bool:
    """A mistyped number counts too, so that it is reported and not left out."""
    return bool(_LIKE_A_NUMBER.match(cell)) or is_reading(cell)


def is_label(header: str) -> bool:
    """Whether even the numbers under this header are text, as a serial number is."""
    return bool(_LABEL.fullmatch(names.key(header)))


def holds_events(header: str, contents: Contents) -> bool:
    """Words in some rows only. Names that are written only where they change start in the first row."""
    is_remark = contents.starts_blank or not contents.varies or names.key(header) == "type"
    return contents.has_blanks and is_remark


def describes(header: str, contents: Contents) -> bool:
    """Whether words in every row can be left out without mixing two nodes or hiding a failed probe."""
    name, unit, _ = parse_header(header)
    if _REMARK.search("_".join(names.words(name))):
        return True
    return not (contents.varies or unit or quantity_of(name))


def is_row_number(chunk: Chunk, index: int, time: tuple[int, ...]) -> bool:
    """The less its header says so, the more plainly the column must count the rows."""
    header, cells = chunk.header[index], chunk.columns[index][:_ROWS_TO_JUDGE]
    is_named = bool(_PERHAPS_ROW_NUMBER.fullmatch(key := names.key(header)))
    is_sure = bool(_ROW_NUMBER.fullmatch(header))
    if not (is_sure or is_named or index == 0) or not header or parse_header(header).unit:
        return False
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells if cell.strip()]
    except ValueError:
        return False
    if not numbers or not all(map(float.is_integer, numbers)):
        return False
    steps = [after - before for before, after in pairwise(numbers)]
    moments = set(zip(*(chunk.columns[at][: len(cells)] for at in time), strict=True))
    counts = max(steps.count(1), steps.count(-1)) >= 0.9 * len(steps) and len(moments) >= 0.9 * len(cells)
    is_long, starts_count = len(steps) > 1, numbers[0] in (0, 1)
    if is_named:  # "id" may number nodes, and "NO" is a gas
        return is_sure or (counts and (is_long or (starts_count and key != "id" and header != "NO")))
    return is_sure or (counts and is_long and starts_count and not quantity_of(header))
