"""hushmote faults"""

import argparse
import json

from tabulate import tabulate

from hushmote import open_site
from hushmote.analyses.faults.episodes import Episode
from hushmote.errors import UserError
from hushmote.series.reader import ALWAYS
from hushmote.times import iso, parse_iso
from hushmote_tools.cli.series_options import add_series_options
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    add_series_options(parser)
    since = "ISO 8601; UTC if no zone"
    option("--from", dest="start", type=parse_iso, default=ALWAYS[0], metavar="TIME", help=since)
    option("--to", dest="end", type=parse_iso, default=ALWAYS[1], metavar="TIME", help="not included")
    option("--json", action="store_true", help="for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.end <= args.start:
        raise UserError("--to must be later than --from")
    found = open_site(site_of(args).require().folder).faults(args.node, args.channel, args.start, args.end)
    if args.json:
        print(json.dumps({"faults": [_fields(each) for each in found]}, ensure_ascii=False))
    elif found:
        rows = [
            [it if isinstance(it, str) else ", ".join(it) for it in _fields(each).values()] for each in found
        ]
        print(tabulate(rows, ["from", "to", "node", "channel", "kinds", "marked by"], disable_numparse=True))
        print("\nIf one was real, overrule it: hushmote mark NODE CHANNEL good --from TIME --to TIME")
    else:
        print("No readings are marked as faulty.")


def _fields(episode: Episode) -> dict[str, str | tuple[str, ...]]:
    """Times are rounded outward to a second, so that `hushmote mark` covers the episode with them."""
    return {
        "from": iso(episode.start_ms // 1000 * 1000),
        "to": iso(-(-episode.end_ms // 1000) * 1000),
        "node": episode.series.node,
        "channel": episode.series.channel,
        "kinds": episode.kinds,
        "marked_by": episode.marked_by,
    }
