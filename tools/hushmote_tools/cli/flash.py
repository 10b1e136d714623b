"""hushmote flash"""

import argparse
from functools import partial

from hushmote_tools.cli.flash_options import add_board_options, flash_extra
from hushmote_tools.cli.site_option import site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("node", help="a node in site.toml")
    option("--frozen", action="store_true", help="the board's image holds the firmware, so copy none")
    option(
        "--wait",
        type=_seconds,
        default=60,
        metavar="SECONDS",
        help="for the first frame (default: %(default)s)",
    )
    add_board_options(parser, "the only USB one")


def run(args: argparse.Namespace) -> None:
    with flash_extra():
        from hushmote_tools.flashing.procedure import Request, flash
    request = Request(args.node, args.port, args.image, args.frozen, args.discard_history, args.wait)
    flash(site_of(args), request, partial(print, flush=True))


def _seconds(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 86_400):
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 86400")
    return int(text)
