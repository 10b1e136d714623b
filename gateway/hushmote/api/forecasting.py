"""The next hour's forecasts: a running gateway's latest round, or else made on demand."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hushmote.analyses.base import Context
from hushmote.analyses.forecasts.analysis import live_series
from hushmote.analyses.forecasts.backtest import backtest, last_bin
from hushmote.analyses.forecasts.rounds import Rounds
from hushmote.analyses.forecasts.window import analogue
from hushmote.api.results import Forecast
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.series.calibrating import current
from hushmote.series.reader import Reader
from hushmote.site.model_loader import ModelLoader
from hushmote.state.present import State
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import parse_iso
from hushmote_models.forecast import BIN_MS, HOUR, LAYOUT
from hushmote_models.forecast.forecaster import Outlook
from hushmote_models.model import Model

log = logging.getLogger(__name__)

_ROUND_MS = 30_000  # for which the last round stands in, while the gateway makes the next


def forecaster(folder: Path | None) -> Model:
    """The site's own model, or else the one that was shipped."""
    model, problems = ModelLoader("forecast", LAYOUT).take(folder)
    if not model:
        raise UserError(problems[-1].message)
    for problem in problems:
        log.warning("%s", problem.message)
    return model


def with_neighbours(among: Sequence[Series], wanted: Sequence[Series]) -> list[Series]:
    """Neighbours are read too, so that a forecast is the same however it is asked for."""
    channels = {each.channel for each in wanted}
    return [each for each in analogue(among) if each.channel in channels]


def latest_round(
    published: Sequence[tuple[str, str, str]], state: State, chosen: Sequence[Series]
) -> list[Forecast]:
    """As the gateway published them. To make them again, weeks of every channel would be read."""
    made = {(node, channel): json.loads(text) for node, channel, text in published}
    start = max((fields["time"] for fields in made.values()), default="")
    if not start or not 0 <= state.now_ms - parse_iso(start) < BIN_MS + _ROUND_MS:
        return []
    time = (parse_iso(start) + np.arange(HOUR) * BIN_MS).astype("datetime64[ms]")
    found = []
    for each in chosen:
        fields = made.get((each.node, each.channel))
        if fields and (fields["time"], fields["unit"]) == (start, each.unit):
            value, low, high = (np.array(fields[name], np.float64) for name in ("value", "low", "high"))
            found.append(Forecast(each.node, each.channel, each.unit, time, value, low, high, is_live=True))
    return found


def next_hour(store: Store, config: SiteConfig, state: State, chosen: Sequence[Series]) -> list[Forecast]:
    model, wanted = forecaster(config.folder), analogue(chosen)
    context = Context(store, Reader(store, current(store, config)), config, state)
    if set(wanted) & set(series := with_neighbours(live_series(context), wanted)):
        rounds = Rounds(series, state.now_ms // BIN_MS, config.folder)
        rounds.read(context)
        outlook = rounds.forecast(model, context, state)
        if outlook and (live := _forecasts(outlook, series, wanted, is_live=True)):
            return live
    if (last := last_bin(context.reader, wanted)) is None:
        raise UserError("there are no analogue readings to forecast from")
    series = with_neighbours(store.series.all(), wanted)
    outlooks = backtest(model.run, context.reader, config, series, last, last + 1)
    return [each for outlook in outlooks for each in _forecasts(outlook, series, wanted, is_live=False)]


def _forecasts(
    outlook: Outlook, series: Sequence[Series], wanted: Sequence[Series], is_live: bool
) -> list[Forecast]:
    time, chosen = ((outlook.step + 1 + np.arange(HOUR)) * BIN_MS).astype("datetime64[ms]"), set(wanted)
    value, low, high = (np.asarray(each, np.float64) for each in (outlook.value, outlook.low, outlook.high))
    return [
        Forecast(each.node, each.channel, each.unit, time, value[row], low[row], high[row], is_live)
        for row, each in enumerate(series)
        if each in chosen and not np.isnan(outlook.present[row])
    ]
