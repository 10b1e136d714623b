"""hushmote mark"""

import argparse

from hushmote.actions.history import mark
from hushmote.daemon.session import session
from hushmote.times import parse_iso
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", help="the node's name")
    parser.add_argument("channel", help="the channel's name")
    parser.add_argument("quality", help="good, or fault:KIND in your own word")
    parser.add_argument(
        "--from", dest="start", required=True, type=parse_iso, metavar="TIME", help="ISO 8601; UTC if no zone"
    )
    parser.add_argument(
        "--to", dest="end", required=True, type=parse_iso, metavar="TIME", help="not included"
    )
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    with session(site_of(args)) as call:
        call(
            mark,
            node=args.node,
            channel=args.channel,
            start_ms=args.start,
            end_ms=args.end,
            quality=args.quality,
        )
