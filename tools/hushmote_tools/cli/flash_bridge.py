"""hushmote flash-bridge"""

import argparse
from functools import partial

from hushmote_tools.cli.flash_options import add_board_options, flash_extra
from hushmote_tools.cli.site_option import site_of

_WAIT_S = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("link", nargs="?", default="", help="a bridge in site.toml (default: the only one)")
    add_board_options(parser, "the link's `serial`, or the only USB one")


def run(args: argparse.Namespace) -> None:
    with flash_extra():
        from hushmote_tools.flashing.bridge import flash_bridge
        from hushmote_tools.flashing.procedure import Request
    request = Request(args.link, args.port, args.image, discard_history=args.discard_history, wait_s=_WAIT_S)
    flash_bridge(site_of(args), request, partial(print, flush=True))
