"""What the gateway knows of the present, though a node's history may be an hour behind it."""

from typing import NamedTuple

import numpy as np

from hushmote.analyses.forecasts.long_window import LongWindow
from hushmote.series.samples import GOOD
from hushmote.state.present import Origin, Presence, State
from hushmote_models.forecast import DAY, HOUR
from hushmote_models.forecast.past import Floats

_QUIETEST = DAY + 2 * HOUR  # the longest that a node or a device may rightly say nothing
_DOUBT = 0.7  # of its bound: a live value is seldom as far off as it may be


class Present(NamedTuple):
    fresh: Floats  # the window's, carried up to now. All NaN for a channel that is not being heard
    doubt: Floats


def present(window: LongWindow, state: State) -> Present:
    fresh = window.take(np.arange(window.end - _QUIETEST, window.end))
    doubt = np.zeros(len(window.series), np.float32)
    for row, series in enumerate(window.series):
        known = np.flatnonzero(~np.isnan(bins := fresh[row]))
        source = state.source(series.node)
        now = source.values.get(series.channel) if source.origin is Origin.NODE else None
        is_listening = source.origin is Origin.DEVICE and source.presence is Presence.ONLINE
        if now and now.is_current and now.unit == series.unit and isinstance(now.value, int | float):
            if not len(known):
                bins[-1] = now.value
            elif (last := known[-1]) < len(bins) - 1:
                bins[last:] = np.linspace(bins[last], now.value, len(bins) - last)
            doubt[row] = _DOUBT * (now.bound or 0)
        elif is_listening and len(known) and not window.quality[row].startswith("gap"):
            if window.quality[row] == GOOD:  # a device that says nothing has nothing new to say
                bins[known[-1] :] = bins[known[-1]]
        else:
            bins[:] = np.nan
    return Present(fresh, doubt)
