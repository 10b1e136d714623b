"""Home Assistant's energy download, which has a row for each meter and a column for each time."""

import csv
import io
import re
from collections.abc import Iterator

from hushmote.ingest.files import spelling
from hushmote.ingest.files.problems import FileProblem

HEADER = ("time", "node", "channel", "unit", "value")
_START = re.compile(r'"?entity_id"?([,;\t])"?type"?\1"?unit"?\1"?([^,;\t\n"]+)', re.IGNORECASE)


def separator_of(start: str) -> str | None:
    """None for any other file."""
    match = _START.match(start)
    return match[1] if match and spelling.kind(match[2]) else None


def upright(blocks: Iterator[str], separator: str) -> Iterator[tuple[int, list[list[str]]]]:
    """Each line's number, and its cells as the columns of `HEADER`."""
    reader = csv.reader((line for block in blocks for line in io.StringIO(block)), delimiter=separator)
    try:
        times = list(filter(None, next(reader)[3:]))
        for row in reader:
            if any(row[3 + len(times) :]):
                cause = (
                    "has more values than the header has times. A decimal comma must be in quotation marks."
                )
                raise FileProblem(cause, reader.line_num, row[0])
            if values := row[3 : 3 + len(times)]:
                names = row[0] or row[1], row[1], row[2]  # a total that was worked out has no entity
                yield (
                    reader.line_num,
                    [times[: len(values)], *([name] * len(values) for name in names), values],
                )
    except csv.Error as error:
        raise FileProblem(f"is not a row of CSV ({error}).", reader.line_num) from None
