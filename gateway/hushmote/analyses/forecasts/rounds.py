"""Keeps the bins of the site's live channels up to date, and forecasts from the present."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hushmote.analyses.base import Change, Context
from hushmote.analyses.forecasts.long_window import LongWindow
from hushmote.analyses.forecasts.window import Limits, groups_of
from hushmote.series.calibrating import stored
from hushmote.state.present import Origin, Presence, State
from hushmote.store.marks import GOOD, Mark
from hushmote.store.series import Series
from hushmote_models.forecast import BIN_MS, DAY, HOUR
from hushmote_models.forecast.forecaster import Forecaster, Outlook
from hushmote_models.forecast.live import Live
from hushmote_models.forecast.past import Floats
from hushmote_models.model import Model

_QUIETEST = DAY + 2 * HOUR  # the longest that a node or a device may rightly say nothing


class Rounds:
    """Two weeks of each channel are read once. After that, only what has changed is."""

    def __init__(
        self, series: Sequence[Series], end: int, folder: Path | None, earlier: "Rounds | None" = None
    ) -> None:
        self.window = LongWindow(series, end, folder)
        self._rows = {each.id: row for row, each in enumerate(series)}
        self._unread = dict.fromkeys(self._rows, self.window.first)  # the bin to read each from
        self._cut_short: set[int] = set()  # have samples beyond the window's end
        self._marks: set[Mark] = set()
        self._calibrations: object = None
        self._limits = Limits(series)
        self._forecaster: Forecaster | None = None
        self._made_for: object = None
        if earlier and earlier.window.end == end:
            self._take_over(earlier)

    def note(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if change.series.id in self._rows:
                self._read_again(change.series.id, change.start_ms)

    def move_to(self, context: Context, end: int) -> None:
        """Also notices what comes with no `Change`: marks, calibrations, and a device's newest samples."""
        window, was_end = self.window, self.window.end
        window.slide(end)
        calibrations, self._calibrations = self._calibrations, stored(context.store)
        if calibrations not in (None, self._calibrations):
            self._unread = dict.fromkeys(self._rows, window.first)
        marks = set(context.store.marks.of_all(window.first * BIN_MS, (end + 1) * BIN_MS))
        for mark in marks ^ self._marks:
            if mark.series in self._rows and mark.end_ms > window.first * BIN_MS:
                self._read_again(mark.series, mark.start_ms)
        self._marks = marks
        for series in self._rows.keys() & {*context.store.devices.recent(), *self._cut_short}:
            self._read_again(series, was_end * BIN_MS)
        self._cut_short.clear()

    def read(self, context: Context, most_bins: float = np.inf) -> bool:
        """Says whether all has been read."""
        while self._unread and most_bins > 0:
            series, start = self._unread.popitem()
            if self.window.read(context.reader, self._rows[series], start):
                self._cut_short.add(series)
            most_bins -= self.window.end - max(start, self.window.first)
        return not self._unread

    def forecast(self, model: Model, context: Context, state: State) -> Outlook | None:
        window, step = self.window, self.window.end - 1
        made_for = model.file_name, groups_of(window.series, context.config).tolist()
        if not self._forecaster or made_for != self._made_for:
            self._forecaster, self._made_for = (
                Forecaster(model.run, window.past(context.config), step),
                made_for,
            )
        fresh, live = _present(window, state)
        outlooks = list(self._forecaster.outlooks(window.past(context.config, fresh), np.array([step]), live))
        return self._limits.apply(outlooks[0]) if outlooks else None

    def _read_again(self, series: int, from_ms: int) -> None:
        self._unread[series] = min(from_ms // BIN_MS, self._unread.get(series, from_ms // BIN_MS))

    def _take_over(self, earlier: "Rounds") -> None:
        """A new channel does not make the others be read again."""
        self._marks, self._calibrations = earlier._marks, earlier._calibrations
        self._cut_short = earlier._cut_short
        kept = self._rows.keys() & earlier._rows.keys()
        rows, were = ([rounds._rows[series] for series in kept] for rounds in (self, earlier))
        self.window.copy_rows(rows, earlier.window, were)
        for series in kept:
            del self._unread[series]
        self._unread |= {series: start for series, start in earlier._unread.items() if series in self._rows}


def _present(window: LongWindow, state: State) -> tuple[Floats, Live]:
    """The window's last bins, and each node's live model. A channel that is not being heard has neither."""
    fresh, now_ms = window.take(np.arange(window.end - _QUIETEST, window.end)), state.now_ms
    live = np.full((len(window.series), len(Live._fields)), np.nan, np.float32)
    for row, series in enumerate(window.series):
        source = state.source(series.node)
        now, trend = source.values.get(series.channel), source.trends.get(series.channel)
        is_listening = source.origin is Origin.DEVICE and source.presence is Presence.ONLINE
        if now and trend and now.is_current and now.unit == series.unit:
            stored_ms, stored = window.newest[row] or (trend.frame_ms, trend.start)
            ages = (max(now_ms - at_ms, 1) / BIN_MS for at_ms in (stored_ms, trend.frame_ms))
            values = trend.start, trend.at(now_ms), trend.at(now_ms + HOUR * BIN_MS)
            live[row] = stored, *ages, *values, trend.bound
        elif is_listening and not window.quality[row].startswith("gap"):
            known = np.flatnonzero(~np.isnan(fresh[row]))
            if len(known) and window.quality[row] == GOOD:  # a silent device's reading has not changed
                fresh[row, known[-1] :] = fresh[row, known[-1]]
        else:
            fresh[row] = np.nan
    return fresh, Live(*live.T[..., None])
