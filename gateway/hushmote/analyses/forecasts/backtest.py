"""Makes the forecasts that would have been made at each step of the past."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hushmote.analyses.forecasts.window import Limits, Window
from hushmote.config.settings import SiteConfig
from hushmote.series.periods import recorded_until_ms
from hushmote.series.reader import Reader
from hushmote.store.series import Series
from hushmote_models.forecast import BIN_MS, DAY, HOUR, REACH
from hushmote_models.forecast.forecaster import WARM_UP, Forecaster, Network, Outlook
from hushmote_models.forecast.past import HOLD, Floats

_STEPS_AT_A_TIME = 7 * DAY  # so that years take no more memory than weeks


def last_bin(reader: Reader, series: Sequence[Series]) -> int | None:
    end_ms = recorded_until_ms(reader, series)
    return None if end_ms is None else (end_ms - 1) // BIN_MS


def backtest(
    network: Network, reader: Reader, config: SiteConfig, series: Sequence[Series], start: int, end: int
) -> Iterator[Outlook]:
    limits, forecaster = Limits(series), None
    width = REACH + WARM_UP + min(_STEPS_AT_A_TIME, end - start)
    window = Window(series, start - width, width, in_hindsight=True)
    while start < end:
        read_up_to = window.end
        window.slide(min(start + _STEPS_AT_A_TIME, end))
        window.read_all(reader, read_up_to)
        if np.isnan(window.fresh[:, start - HOLD - window.first :]).all():
            start = _next_bin(reader, series, window.end, end)
            continue
        past = window.past(config)
        forecaster = forecaster or Forecaster(network, past, start)
        yield from map(limits.apply, forecaster.outlooks(past, np.arange(start, window.end)))
        start = window.end


def with_actual(
    outlooks: Iterable[Outlook], reader: Reader, series: Sequence[Series]
) -> Iterator[tuple[Outlook, Floats]]:
    """Each with the mean of the good readings in its last bin, which is NaN where there are none."""
    window = None
    for outlook in outlooks:
        if not window or outlook.step + HOUR >= window.end:
            window = Window(series, outlook.step + HOUR + _STEPS_AT_A_TIME, _STEPS_AT_A_TIME)
            window.read_all(reader)
        yield outlook, window.values[:, outlook.step + HOUR - window.first]


def _next_bin(reader: Reader, series: Sequence[Series], start: int, end: int) -> int:
    pages = (next(reader.pages(each.id, start * BIN_MS, end * BIN_MS), None) for each in series)
    return min((int(page.time_ms[0]) // BIN_MS for page in pages if page), default=end)
