"""hushmote export"""

import argparse
import sys
from collections.abc import Iterator
from itertools import chain, islice

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.series.calibrating import RAW, current
from hushmote.series.damage import read_past_damage
from hushmote.series.export import as_csv, as_senml
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.samples import Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import parse_iso
from hushmote_tools.cli.series_options import add_series_options, chosen_series
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named

_FORMATS = {"csv": as_csv, "senml": as_senml}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    add_series_options(parser)
    option(
        "--from",
        dest="start",
        type=parse_iso,
        default=ALWAYS[0],
        metavar="TIME",
        help="ISO 8601; UTC if no zone",
    )
    option("--to", dest="end", type=parse_iso, default=ALWAYS[1], metavar="TIME", help="not included")
    option("--format", choices=_FORMATS, default="csv", type=str.lower, help="default: csv")
    option("--raw", action="store_true", help="values as the nodes read them, without calibration")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.end <= args.start:
        raise UserError("--to must be later than --from")
    site = site_made_if_named(args)
    config, next_ms = load_config(site.config_file), dict[int, int]()  # by series: how far it has come

    def read(store: Store) -> Iterator[tuple[Series, Samples]]:
        reader = Reader(store, RAW if args.raw else current(store, config))
        for series in chosen_series(store, args):
            for page in pages_with_gaps(reader, series, next_ms.get(series.id, args.start), args.end):
                next_ms[series.id] = int(page.time_ms[-1]) + 1
                yield series, page

    is_whole = not (args.node or args.channel) and (args.start, args.end) == ALWAYS
    pages = read_past_damage(site.store_file, read, is_whole)
    first = list(islice(pages, 1))  # so that an error comes before the header
    sys.stdout.writelines(_FORMATS[args.format](chain(first, pages)))
