"""hushmote export"""

import argparse
import sys
from itertools import chain, islice

from hushmote import open_site
from hushmote.errors import UserError
from hushmote.series.export import as_csv, as_senml
from hushmote.series.reader import ALWAYS
from hushmote.times import parse_iso
from hushmote_tools.cli.series_options import add_series_options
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
    site = open_site(site_made_if_named(args).folder)
    pages = site.pages(args.node, args.channel, args.start, args.end, args.raw)
    first = list(islice(pages, 1))  # so that an error comes before the header
    sys.stdout.writelines(_FORMATS[args.format](chain(first, pages)))
