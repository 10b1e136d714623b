"""An .xlsx sheet as CSV text, so that it is read by the same rules as any other table."""

import csv
import io
import warnings
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import islice
from typing import IO, Any

import openpyxl

from hushmote.ingest.files import spelling
from hushmote.ingest.files.problems import FileProblem, shown

_ROWS_PER_BLOCK = 250
_EXCEL_ROWS = 2**20


def sheet_blocks(file: IO[bytes], name: str | None) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no data
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        rows = _rows(_choose(book.worksheets, name))
        while some := list(islice(rows, _ROWS_PER_BLOCK)):
            block = io.StringIO()
            csv.writer(block, lineterminator="\n").writerows(some)
            yield block.getvalue()
    except FileProblem:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part happens to raise
        raise FileProblem(f"the workbook is damaged ({shown(str(error))}). Save it again.") from None


def _choose(sheets: list[Any], name: str | None) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state too few rows, and openpyxl would stop there
    filled = [sheet for sheet in sheets if any(map(any, _rows(sheet)))]
    chosen = [sheet for sheet in filled if name in (None, sheet.title)]
    if len(chosen) > 1:  # a sheet of notes is no rival
        chosen = [
            sheet for sheet in chosen if any(map(spelling.has_time, islice(_rows(sheet), _ROWS_PER_BLOCK)))
        ]
    if not filled:
        raise FileProblem("the workbook is empty.")
    if len(chosen) != 1:
        titles = ", ".join(shown(sheet.title) for sheet in filled)
        raise FileProblem(f"the sheets with data are {titles}. Choose one with --sheet.")
    return chosen[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    for line, row in enumerate(sheet.values, 1):
        if line > _EXCEL_ROWS:
            raise FileProblem("the sheet has more rows than Excel allows. Save it as CSV.")
        yield list(map(_text, row))


def _text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time.min:
        return cell.date().isoformat()  # the time of day may be in the next column
    if isinstance(cell, timedelta) and cell == timedelta(days=1):
        return "24:00"
    if isinstance(cell, float) and str(cell)[-4:-3] == ".":
        return f"{cell}0"  # or, beside text with decimal commas, 20.125 would pass for thousands
    return "" if cell is None else " ".join(str(cell).split())
