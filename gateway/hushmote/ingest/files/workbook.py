"""Turns an .xlsx sheet into CSV text, so that it is read by the same rules as any other table."""

import csv
import io
import warnings
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import islice
from typing import IO, Any

import openpyxl

from hushmote.ingest.files import time_formats
from hushmote.ingest.files.numbers import is_reading
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, either, shown
from hushmote.ingest.files.units import unit_in_cell

_ROWS_PER_BLOCK, _MOST_SHEETS_TOLD = 250, 12
_EXCEL_ROWS = 2**20


def sheet_blocks(file: IO[bytes], options: ReadOptions) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no data
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        rows = _rows(_choose(book.worksheets, options))
        while some := list(islice(rows, _ROWS_PER_BLOCK)):
            block = io.StringIO()
            csv.writer(block, lineterminator="\n").writerows(some)
            yield block.getvalue()
    except FileProblem:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part happens to raise
        raise FileProblem(f"the workbook is damaged ({shown(str(error))}). Save it again.") from None


def _choose(sheets: list[Any], options: ReadOptions) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state too few rows, and openpyxl would stop there
    filled = [sheet for sheet in sheets if any(map(any, _rows(sheet)))]
    if not filled:
        raise FileProblem("the workbook is empty.")
    chosen = [sheet for sheet in filled if options.sheet in (None, sheet.title)]
    # Sheets of notes and of events are passed over.
    for is_data in (time_formats.has_time, _is_row_of_readings):
        if chosen[1:]:
            chosen = [it for it in chosen if any(map(is_data, islice(_rows(it), _ROWS_PER_BLOCK)))] or chosen
    if len(chosen) != 1:
        titles = [sheet.title for sheet in chosen or filled][:_MOST_SHEETS_TOLD]
        cause = f"the sheets with data are {', '.join(map(shown, titles))}."
        raise FileProblem(cause, fixes=either("--sheet", *titles))
    if filled[1:] and not options.sheet:
        options.note(f"Read the sheet {shown(chosen[0].title)}. The others hold no readings.")
    return chosen[0]


def _is_row_of_readings(row: list[str]) -> bool:
    cells = row[1:] if row and row[0].isdecimal() else row  # without the row's number
    return time_formats.has_time(row) and any(is_reading(cell) or unit_in_cell(cell) for cell in cells)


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
