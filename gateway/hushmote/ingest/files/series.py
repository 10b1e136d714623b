"""Assigns each row to a series, and makes batches of the rows of each series."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files import names
from hushmote.ingest.files.batch import Batch, Numbering, groups
from hushmote.ingest.files.layout import Layout
from hushmote.ingest.files.numbers import ON
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, either, shown
from hushmote.ingest.files.table import Chunk
from hushmote.ingest.files.units import scale_in, usual_spelling
from hushmote.units import SAME, conversion, find_unit

_DIGIT = re.compile(r"\d")
MAX_SERIES, MAX_NODE_COLUMNS = 100_000, 500_000
IGNORED, NAMELESS = -1, -2
_SHARED_MOMENTS, _NEARLY_ALL = 0.6, 0.95  # distinct moments for each row, without a label and with it


@dataclass(frozen=True)
class Rows:
    series: NDArray[np.int64]
    lines: NDArray[np.int64]
    time_ms: NDArray[np.int64]
    values: NDArray[np.float64]  # one row of this array for each column of values


class SeriesIndex:
    """Numbers a file's series: the nodes of a wide file, or each node's channels in a long one."""

    def __init__(self, file_node: str, options: ReadOptions) -> None:
        self.file_node = file_node
        self._options = options
        self._numbers = Numbering[tuple[str, str | None]]()
        self._row_units: dict[int, str] = {}
        self._unstated: dict[int, int] = {}  # the first line of each series with a number but no unit
        self._kinds: dict[tuple[int, str], set[str]] = {}
        self._renamed: dict[str, str] = {}
        self._results: set[str] = set()
        self._ignored = {name.casefold() for name in options.ignore}
        self._kept = {name.casefold() for name in options.keep}
        self._units = {channel.casefold(): usual_spelling(unit) for channel, unit in options.units.items()}
        self.names_seen: set[str] = set()  # in lower case

    def identify(self, chunk: Chunk, layout: Layout) -> NDArray[np.int64]:
        """Each row's series, or IGNORED or NAMELESS."""
        if layout.result is not None:
            self._results.update(chunk.columns[layout.result])
            if len(self._results) > 1:
                raise FileProblem(
                    f"the results {' and '.join(map(shown, sorted(self._results)[:2]))} would be mixed."
                    " Export one at a time, or give --node-column result, and --node-column for each tag."
                )
        columns = [chunk.columns[i] for i in (*layout.node, layout.channel, layout.unit) if i is not None]
        keys = Numbering[tuple[str, ...]]()
        codes = keys.number(zip(*columns, strict=True) if columns else repeat((), len(chunk.lines)))
        first_lines = chunk.lines[np.unique(codes, return_index=True)[1]].tolist()
        numbers = [self._number(key, layout, line) for key, line in zip(keys, first_lines, strict=True)]
        series = np.array(numbers, np.int64)[codes]
        if layout.unit is not None:
            unstated = np.array(
                [not key[-1] and it not in self._unstated for key, it in zip(keys, numbers, strict=True)]
            )
            self._note_unstated(chunk, layout, series, np.flatnonzero(unstated[codes] & (series >= 0)))
        return series

    def _note_unstated(
        self, chunk: Chunk, layout: Layout, series: NDArray[np.int64], rows: NDArray[np.intp]
    ) -> None:
        """Records the first row of each series that has a number but no unit."""
        for row, number in zip(rows.tolist(), series[rows].tolist(), strict=True):
            if number not in self._unstated and any(
                _DIGIT.search(chunk.columns[it.index][row]) for it in layout.values
            ):
                self._unstated[number] = int(chunk.lines[row])

    def _number(self, key: tuple[str, ...], layout: Layout, line: int) -> int:
        cells = [names.unescaped(cell) for cell in key]
        unit = usual_spelling(cells.pop()) if layout.unit is not None else ""
        channel = cells.pop() if layout.channel is not None else None
        node = ".".join(filter(None, cells)) if cells else self.file_node
        if not node or channel == "":
            return NAMELESS
        for name in (node, channel or "", unit):
            names.check(name, line)
        own_names = {node.casefold(), (channel or node).casefold()}
        self.names_seen |= own_names
        if len(self._numbers) > MAX_SERIES or len(self.names_seen) > 2 * MAX_SERIES:
            raise FileProblem(f"there are over {MAX_SERIES:,} series. Is --node-column right?", line)
        if len(self._numbers) * len(layout.values) > MAX_NODE_COLUMNS:
            raise FileProblem(f"nodes times columns come to over {MAX_NODE_COLUMNS:,}. Use --keep.", line)
        if own_names & self._ignored or (channel and self._kept and channel.casefold() not in self._kept):
            return IGNORED
        number = self._numbers[node, channel]
        if unit and self._row_units.setdefault(number, unit) != unit:
            cause = f"is a second unit for a series that was in {shown(self._row_units[number])}."
            raise FileProblem(f"{cause} Split the file where the unit changes.", line, unit)
        return number

    def batches(self, parts: list[Rows], layout: Layout) -> Iterator[Batch]:
        series = np.concatenate([part.series for part in parts])
        lines = np.concatenate([part.lines for part in parts])
        time_ms = np.concatenate([part.time_ms for part in parts])
        table = np.concatenate([part.values for part in parts], axis=1)
        keys = list(self._numbers)
        for number, rows in groups(series):
            if len(layout.values) > 1 and not (self._options.node or self._options.node_columns):
                _refuse_numbered_nodes(layout, time_ms[rows], table[:, rows])
            node, row_channel = keys[number]
            values, binary, units = {}, set(), {}
            for column, cells in zip(layout.values, table[:, rows], strict=True):
                channel = self._name("channel", row_channel or column.channel, self._options.channel)
                if self._is_binary(number, channel, cells, lines[rows]):
                    binary.add(channel)
                values[channel] = np.where(np.isinf(cells), cells == ON, cells)
                if number in self._unstated and number in self._row_units and not self.given_unit(channel):
                    unit = self._row_units[number]
                    cause = f"has no unit here, but is in {shown(unit)} in other rows."
                    fixes = either("--unit", f"{channel}={unit}")
                    raise FileProblem(cause, self._unstated[number], channel, fixes)
                named = scale_in(node if channel == "value" else channel, self.names_seen)
                if unit := self._unit(channel, self._row_units.get(number) or column.unit, named):
                    units[channel] = unit
            node = self._name("node", node, self._options.node)
            yield Batch(node, time_ms[rows], values, frozenset(binary), units)

    def given_unit(self, channel: str) -> str:
        return self._units.get(channel.casefold(), "")

    def _unit(self, channel: str, stated: str, named: str) -> str:
        """A channel's unit. `--unit` may not contradict a file, since it may be meant for others."""
        given = self.given_unit(channel)
        if find_unit(given) and find_unit(stated) and conversion(given, stated) != SAME:
            cause = (
                f"is in {stated}, but --unit says {given}, and no value is converted. Leave the option out."
            )
            raise FileProblem(cause, value=channel)
        return given or stated or named

    def _name(self, role: str, own: str, given: str | None) -> str:
        """Applies `--node` or `--channel`, and refuses to give two of either one name."""
        if given and self._renamed.setdefault(role, own) != own:
            both = f"{shown(self._renamed[role])} and {shown(own)}"
            raise FileProblem(f"--{role} names one {role}, but the file has {both}. See --ignore.")
        self.names_seen.add((given or own).casefold())
        return given or own

    def _is_binary(
        self, number: int, channel: str, cells: NDArray[np.float64], lines: NDArray[np.int64]
    ) -> bool:
        """Whether a channel holds on and off. It may not hold measurements too: "off" is not 0 °C."""
        kinds = self._kinds.setdefault((number, channel), set())
        found = {"word": np.isinf(cells), "measurement": np.isfinite(cells) & (cells != 0) & (cells != 1)}
        firsts = {kind: lines[where.argmax()] for kind, where in found.items() if where.any()}
        new = [line for kind, line in firsts.items() if kind not in kinds]
        kinds.update(firsts)
        if len(kinds) > 1:
            cause = "has both measurements and words such as on or off. Use --missing with the word."
            raise FileProblem(cause, max(new), channel)
        return "word" in kinds


def _refuse_numbered_nodes(layout: Layout, time_ms: NDArray[np.int64], table: NDArray[np.float64]) -> None:
    """Refuses rows that share their times, if a column of a few whole numbers tells them apart."""
    if (time_ms[1:] > time_ms[:-1]).all() or len(np.unique(time_ms)) > len(time_ms) * _SHARED_MOMENTS:
        return
    for column, cells in zip(layout.values, table, strict=True):
        are_labels = np.isfinite(cells).all() and (cells == np.rint(cells)).all()
        are_few = are_labels and 1 < len(np.unique(cells)) <= len(cells) / 2
        if are_few and len(np.unique(time_ms + 1j * cells)) > len(cells) * _NEARLY_ALL:
            raise FileProblem(
                f"rows share their times, and the column {shown(column.channel)} tells them apart. If it does"
                " not number nodes, name the file's one node with --node.",
                fixes=either("--node-column", column.channel),
            )
