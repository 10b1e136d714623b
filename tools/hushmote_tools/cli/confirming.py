"""Shows what a command is about to change, and asks whether to go on."""

import sys
from collections.abc import Sequence

from hushmote.errors import UserError
from hushmote.series.deleting import Extent
from hushmote.times import iso


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def confirm(question: str) -> None:
    """Raises UserError unless the answer is yes."""
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("nothing was changed")


def extent_table(extents: Sequence[Extent]) -> str:
    has_values = any(each.min is not None for each in extents)
    rows = [
        [*each[:3], f"{each.samples:,}", when(each.start_ms), when(each.end_ms - 1)]
        + ["" if value is None else f"{value:g}" for value in (each.min, each.max) if has_values]
        for each in extents
    ]
    headers = ["node", "channel", "unit", "samples", "first", "last", "min", "max"][: 6 + 2 * has_values]
    return table(rows, headers)


def table(rows: Sequence[Sequence[str]], headers: Sequence[str]) -> str:
    from tabulate import tabulate  # an import that shows no table need not wait for it

    return tabulate(rows, headers, disable_numparse=True)


def when(time_ms: int) -> str:
    return iso(time_ms // 1000 * 1000)
