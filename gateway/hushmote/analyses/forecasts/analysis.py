"""Publishes a round of forecasts as each 6-minute bin ends."""

from collections.abc import Iterator, Sequence

import numpy as np

from hushmote.analyses.base import Change, Context, Findings
from hushmote.analyses.forecasts.rounds import Rounds
from hushmote.analyses.forecasts.threshold_warnings import warn
from hushmote.analyses.forecasts.window import Stretch, analogue
from hushmote.site.model_loader import ModelLoader
from hushmote.state.present import DerivedValue, Presence
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.times import iso
from hushmote_models.forecast import BIN_MS, HOUR, LAYOUT, REACH
from hushmote_models.forecast.forecaster import Outlook

_BINS_IN_A_STEP = 100 * REACH  # so that a start on a large site is many short steps
_READING_PAUSE_MS = 500
_HEARD = Presence.ONLINE, Presence.STALE


class Forecasts:
    name = "forecasts"
    pause_s = 30.0

    def __init__(self) -> None:
        self._loader = ModelLoader("forecast", LAYOUT)
        self._rounds: Rounds | None = None
        self._is_due = False

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        findings = Findings()
        if not (state := context.state):
            return findings
        if self._rounds:
            self._rounds.note(changes)
        rounds = self._moved_on(context, state.now_ms // BIN_MS)
        if self._is_due and rounds.read(context, _BINS_IN_A_STEP):
            self._is_due = False
            model, findings.events = self._loader.take(context.config.folder, state.now_ms)
            if model and (outlook := rounds.forecast(model, context, state)):
                findings.values += _values(rounds.window, outlook)
                warn(context, rounds.window.series, outlook, state.now_ms, findings)
        if self._is_due:
            findings.due_ms = state.now_ms + _READING_PAUSE_MS
        elif any(state.source(each.node).presence in _HEARD for each in rounds.window.series):
            findings.due_ms = (state.now_ms // BIN_MS + 1) * BIN_MS
        return findings

    def _moved_on(self, context: Context, end: int) -> Rounds:
        rounds = self._rounds
        if rounds and end == rounds.window.end:
            return rounds
        if rounds and not 0 < end - rounds.window.end <= HOUR:  # the clock has jumped, and history with it
            rounds = None
        series = live_series(context)
        if not rounds or series != rounds.window.series:
            rounds = Rounds(series, rounds.window.end if rounds else end, context.config.folder, rounds)
        rounds.move_to(context, end)
        self._rounds, self._is_due = rounds, bool(series)
        return rounds


def live_series(context: Context) -> list[Series]:
    """Of a channel whose unit was changed, only the one in use."""
    names = context.config.names
    return analogue([each for each in context.store.series.current() if each.node in names])


def _values(window: Stretch, outlook: Outlook) -> Iterator[DerivedValue]:
    start = iso((outlook.step + 1) * BIN_MS)
    value, low, high = outlook.value.tolist(), outlook.low.tolist(), outlook.high.tolist()
    for row in np.flatnonzero(~np.isnan(outlook.present)).tolist():
        series, quality = window.series[row], window.quality[row]
        fields = {"time": start, "step_s": BIN_MS // 1000, "unit": series.unit}
        fields |= {"value": value[row], "low": low[row], "high": high[row]}
        fields["quality"] = quality if quality.startswith("fault") else GOOD
        yield DerivedValue("forecast", series.node, series.channel, fields)
