"""hushmote forecast"""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from tabulate import tabulate

from hushmote import open_site
from hushmote.analyses.forecasts.backtest import backtest, last_bin, with_actual
from hushmote.analyses.forecasts.window import analogue
from hushmote.api.forecasting import forecaster, with_neighbours
from hushmote.api.results import Forecast
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.series.calibrating import current
from hushmote.series.export import csv_cells
from hushmote.series.reader import Reader
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import iso, parse_iso
from hushmote_models.forecast import BIN_MS, HOUR
from hushmote_models.forecast.forecaster import Outlook
from hushmote_models.forecast.past import Floats
from hushmote_models.forecast.scoring import Score, Scorer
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
        help="for each step from TIME, what it would have forecast for an hour later, and what came",
    )
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_made_if_named(args)
    if args.backtest_from is None:
        _write(open_site(site.folder).forecasts(args.node, args.channel))
        return
    config, model = load_config(site.config_file), forecaster(site.folder)
    if (model.card.until_ms or args.backtest_from) > args.backtest_from:
        print("The site's own model has learnt from that time, so the shipped one is used.", file=sys.stderr)
        model = forecaster(None)
    with Store.for_reading(site.store_file) as store:
        store.begin()
        reader, shown = Reader(store, current(store, config)), analogue(chosen_series(store, args))
        series = with_neighbours(store.series.all(), shown)
        if (last := last_bin(reader, shown)) is None:
            raise UserError(f"{site.folder} has no analogue readings to forecast from.")
        if (start := -(-args.backtest_from // BIN_MS)) > last:
            raise UserError(f"--backtest-from is after the last reading, at {iso(last * BIN_MS)}.")
        outlooks = _with_progress(backtest(model.run, reader, config, series, start, last + 1), last)
        _write_backtest(with_actual(outlooks, reader, series), series, shown)


def _write(forecasts: Sequence[Forecast]) -> None:
    if forecasts and not forecasts[0].is_live:
        last_ms = int(forecasts[0].time[0].astype(np.int64)) - BIN_MS
        print(f"Nothing is live, so this is the hour after {iso(last_ms)}.", file=sys.stderr)
    print(_HEADER)
    for each in forecasts:
        names, unit = csv_cells(each.node, each.channel), csv_cells(each.unit)
        columns = (
            column.tolist() for column in (each.time.astype(np.int64), each.value, each.low, each.high)
        )
        for time_ms, value, low, high in zip(*columns, strict=True):
            print(f"{iso(time_ms)},{names},{value},{low},{high},{unit}")


def _with_progress(outlooks: Iterable[Outlook], last: int) -> Iterator[Outlook]:
    with progress("Forecasting") as report:
        first = None
        for outlook in outlooks:
            first = outlook.step if first is None else first
            report((outlook.step - first) / (last + 1 - first))
            yield outlook


def _write_backtest(
    outcomes: Iterable[tuple[Outlook, Floats]], series: Sequence[Series], shown: Sequence[Series]
) -> None:
    """The summary goes to standard error, so that standard output is one CSV table."""
    wanted, scorer = np.isin([each.id for each in series], [each.id for each in shown]), Scorer(len(series))
    names = [(csv_cells(each.node, each.channel), csv_cells(each.unit)) for each in series]
    print(f"{_HEADER},actual")
    for outlook, actual in outcomes:
        at, rows = iso((outlook.step + HOUR) * BIN_MS), np.flatnonzero(wanted & ~np.isnan(outlook.present))
        ends = np.column_stack([outlook.value[:, -1], outlook.low[:, -1], outlook.high[:, -1], actual])
        for row, (value, low, high, came) in zip(rows.tolist(), ends[rows].tolist(), strict=True):
            cell = "" if came != came else f"{came:.7g}"
            sys.stdout.write(f"{at},{names[row][0]},{value},{low},{high},{names[row][1]},{cell}\n")
        scorer.add(outlook, np.where(wanted, outlook.present, np.nan), actual)
    channels = sorted({(each.channel, each.unit) for each in series})
    scores = scorer.scores(np.array([channels.index((each.channel, each.unit)) for each in series]))
    table = [
        _summary(*channel, score) for channel, score in zip(channels, scores, strict=True) if score.scored
    ]
    headers = ["channel", "forecasts", "mean error", 'that of "no change"', "ratio", "inside the interval"]
    sys.stdout.flush()
    summary = tabulate(table, headers, disable_numparse=True)
    print(
        summary if table else "No forecast has a good reading an hour later to compare with.", file=sys.stderr
    )


def _summary(channel: str, unit: str, score: Score) -> list[str]:
    errors = (f"{error:.3g} {unit}".rstrip() for error in (score.error, score.unchanged_error))
    return [channel, f"{score.scored:,}", *errors, f"{score.ratio:.2f}", f"{score.covered:.0%}"]
