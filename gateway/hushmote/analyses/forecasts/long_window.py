"""Holds the two weeks of bins that live forecasts use. A large site's are in a file, to save memory."""

import io
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hushmote.analyses.forecasts.window import Stretch, groups_of, zone_offsets
from hushmote.config.settings import SiteConfig
from hushmote.store.series import Series
from hushmote_models.forecast import DAY, REACH
from hushmote_models.forecast.past import HOLD, Floats, Indices, Past, holding

_PAGES = REACH // DAY + 1
_WIDTH = HOLD + DAY  # a page begins with the bins of the day before whose readings may still stand
_BIN_BYTES = 4
_MOST_IN_MEMORY = 128  # channels, which take 2 MB


class LongWindow(Stretch):
    """A ring of pages, each [channels, bins] for one day. The file has no name, and goes with the process."""

    def __init__(self, series: Sequence[Series], end: int, folder: Path | None) -> None:
        super().__init__(series, end, REACH)
        is_small = len(series) <= _MOST_IN_MEMORY
        self._file: BinaryIO = io.BytesIO() if is_small else tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        empty = self._empty_page()
        for day in range(_PAGES):
            self._write(empty, day)

    def slide(self, end: int) -> None:
        for day in _days(self.end - 1, end)[1:]:
            page = self._empty_page()
            page[:, :HOLD] = self._page(day - 1)[:, -HOLD:]
            self._write(page, day)
        self.end = end

    def copy_rows(self, rows: list[int], other: "LongWindow", theirs: list[int]) -> None:
        """From a window with the same end."""
        for day in _days(self.first, self.end):
            page = self._page(day)
            page[rows] = other._page(day)[theirs]
            self._write(page, day)
        for row, their in zip(rows, theirs, strict=True):
            self.quality[row], self.newest[row] = other.quality[their], other.newest[their]

    def take(self, bins: Indices, standing: bool = False) -> Floats:
        """[channels, *bins.shape], as `Past.reading` or `Past.standing` gives them."""
        flat = bins.reshape(-1)
        found = np.full((len(self.series), len(flat)), np.nan, np.float32)
        within = (flat >= self.first) & (flat < self.end)
        for day in set((flat[within] // DAY).tolist()):
            at = np.flatnonzero(within & (flat // DAY == day))
            page, columns = self._page(day), flat[at] - _first_bin(day)
            page[:, : max(self.first - _first_bin(day), 0)] = np.nan
            part = page.take(columns, axis=1)
            if standing and len(rows := np.flatnonzero(np.isnan(part).any(axis=1))):
                start = max(int(columns.min()) - HOLD, 0)
                part[rows] = holding(page[rows, start : columns.max() + 1])[:, columns - start]
            found[:, at] = part
        return found.reshape(len(found), *bins.shape)

    def past(self, config: SiteConfig, fresh: Floats | None = None) -> Past:
        none = np.empty((len(self.series), 0), np.float32)
        groups, offsets = groups_of(self.series, config), zone_offsets(config, self.first, self.end)
        return _LongPast(self.first, none, groups, offsets, none if fresh is None else fresh, self)

    def _fill(self, row: int, values: Floats, fresh: Floats) -> None:
        start = self.end - len(values)
        for day in _days(start, self.end):
            begin = max(start, _first_bin(day))
            self._write(values[begin - start : (day + 1) * DAY - start], day, row, begin - _first_bin(day))

    def _empty_page(self) -> Floats:
        return np.full((len(self.series), _WIDTH), np.nan, np.float32)

    def _page(self, day: int) -> Floats:
        page = np.empty((len(self.series), _WIDTH), np.float32)
        self._seek(day)
        self._file.readinto(page)  # type: ignore[attr-defined]
        return page

    def _write(self, bins: Floats, day: int, row: int = 0, column: int = 0) -> None:
        self._seek(day, row, column)
        self._file.write(bins.reshape(-1).data)

    def _seek(self, day: int, row: int = 0, column: int = 0) -> None:
        self._file.seek(((day % _PAGES * len(self.series) + row) * _WIDTH + column) * _BIN_BYTES)


@dataclass(frozen=True)
class _LongPast(Past):
    """Its `values` have no bins: the window has them."""

    window: LongWindow

    @property
    def end(self) -> int:
        return self.window.end

    def reading(self, bins: Indices, fresh: bool = False) -> Floats:
        return super().reading(bins, fresh) if fresh and self.fresh.size else self.window.take(bins)

    def standing(self, bins: Indices, fresh: bool = False) -> Floats:
        return super().standing(bins, fresh) if fresh and self.fresh.size else self.window.take(bins, True)


def _days(start: int, end: int) -> range:
    return range(start // DAY, (end - 1) // DAY + 1)


def _first_bin(day: int) -> int:
    return day * DAY - HOLD
