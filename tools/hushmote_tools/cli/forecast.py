"""hushmote forecast"""

import argparse
import sys
import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hushmote.analyses.base import Context
from hushmote.analyses.forecasts.backtest import backtest, last_bin
from hushmote.analyses.forecasts.live import live_series
from hushmote.analyses.forecasts.rounds import Rounds
from hushmote.analyses.forecasts.window import analogue
from hushmote.analyses.model_loader import ModelLoader
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.ingest.stored_state import stored_state
from hushmote.series.calibrating import current
from hushmote.series.export import csv_cells
from hushmote.series.reader import Reader
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import iso, parse_iso
from hushmote_models.forecast import BIN_MS, HOUR, LAYOUT
from hushmote_models.forecast.forecaster import Outlook
from hushmote_models.model import Model
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.series_options import add_series_options, chosen_series
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named

_HEADER = "time,node,channel,value,low,high,unit"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    add_series_options(parser)
    option(
        "--backtest-from",
        type=parse_iso,
        metavar="TIME",
        help="for each step from TIME, the forecast for an hour later, from what was known by then",
    )
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_made_if_named(args)
    config, model = load_config(site.config_file), _model(site, args.backtest_from)
    with Store.for_reading(site.store_file) as store:
        store.begin()
        state = stored_state(store, config, load_keys(site), time.time_ns() // 10**6)
        context = Context(store, Reader(store, current(store, config)), config, state)
        shown = analogue(chosen_series(store, args))
        # Neighbours are read too, so that a forecast is the same however it is asked for.
        channels = {each.channel for each in shown}
        series = [each for each in analogue(store.series.all()) if each.channel in channels]
        if args.backtest_from is None and _from_now(model, context, shown):
            return
        if (last := last_bin(context.reader, shown)) is None:
            raise UserError(f"{site.folder} has no analogue readings to forecast from.")
        if args.backtest_from is None:
            print(f"Nothing is live, so this is the hour after {iso(last * BIN_MS)}.", file=sys.stderr)
            _write(
                backtest(model.run, context.reader, config, series, last, last + 1),
                series,
                shown,
                range(HOUR),
            )
            return
        if (start := -(-args.backtest_from // BIN_MS)) > last:
            raise UserError(f"--backtest-from is after the last reading, at {iso(last * BIN_MS)}.")
        outlooks = backtest(model.run, context.reader, config, series, start, last + 1)
        _write(_with_progress(outlooks, last), series, shown, [HOUR - 1])


def _model(site: Site, unseen_from_ms: int | None) -> Model:
    model, problems = ModelLoader("forecast", LAYOUT).take(site.folder)
    if model and unseen_from_ms is not None and (model.card.until_ms or unseen_from_ms) > unseen_from_ms:
        print("The site's own model has learnt from that time, so the shipped one is used.", file=sys.stderr)
        model, problems = ModelLoader("forecast", LAYOUT).take(None)
    if not model:
        raise UserError(problems[-1].message)
    for problem in problems:
        print(f"hushmote: {problem.message}", file=sys.stderr)
    return model


def _from_now(model: Model, context: Context, shown: Sequence[Series]) -> bool:
    """Says whether any of them is live."""
    assert context.state
    channels, now_ms = {each.channel for each in shown}, context.state.now_ms
    series = [each for each in live_series(context) if each.channel in channels]
    rows = np.flatnonzero(np.isin([each.id for each in series], [each.id for each in shown]))
    if not len(rows):
        return False
    rounds = Rounds(series, now_ms // BIN_MS, context.config.folder)
    rounds.read(context)
    outlook = rounds.forecast(model, context, context.state)
    if not outlook or np.isnan(outlook.present[rows]).all():
        return False
    _write([outlook], series, shown, range(HOUR))
    return True


def _with_progress(outlooks: Iterable[Outlook], last: int) -> Iterator[Outlook]:
    with progress("Forecasting") as report:
        first = None
        for outlook in outlooks:
            first = outlook.step if first is None else first
            report((outlook.step - first) / (last + 1 - first))
            yield outlook


def _write(
    outlooks: Iterable[Outlook], series: Sequence[Series], shown: Sequence[Series], bins: Sequence[int]
) -> None:
    wanted = np.isin([each.id for each in series], [each.id for each in shown])
    names = [(csv_cells(each.node, each.channel), csv_cells(each.unit)) for each in series]
    print(_HEADER)
    for outlook in outlooks:
        rows = np.flatnonzero(wanted & ~np.isnan(outlook.present))
        times = [iso((outlook.step + 1 + ahead) * BIN_MS) for ahead in bins]
        paths = np.stack([outlook.value, outlook.low, outlook.high], -1)[rows][:, bins].tolist()
        sys.stdout.writelines(
            f"{at},{names[row][0]},{value},{low},{high},{names[row][1]}\n"
            for row, path in zip(rows.tolist(), paths, strict=True)
            for at, (value, low, high) in zip(times, path, strict=True)
        )
