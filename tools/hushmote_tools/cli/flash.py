"""hushmote flash"""

import argparse
from functools import partial
from pathlib import Path

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.ingest.files.options import ReadOptions
from hushmote_tools.cli.flash_options import add_board_options, flash_extra
from hushmote_tools.cli.site_option import site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("node", nargs="?", help="a node in site.toml, or with --scan the name for a new one")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--scan", action="store_true", help="find the board's I²C sensors, and print an entry for it")
    instead(
        "--list",
        type=Path,
        metavar="FILE",
        help="a CSV file of names, rooms and templates: declare each, and flash it once it is plugged in",
    )
    option("--sda", type=int, metavar="PIN", help="with --scan: the bus's data pin (default: the usual ones)")
    option("--scl", type=int, metavar="PIN", help="with --scan: its clock pin")
    option("--encoding", default="utf-8", metavar="NAME", help="with --list: such as cp1252 (default: utf-8)")
    option("--sheet", metavar="NAME", help="with --list: the sheet of an .xlsx workbook")
    option("--dry-run", action="store_true", help="with --list: check it, and change nothing")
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
    _check_together(args)
    with flash_extra():
        from hushmote_tools.flashing.batch import flash_list
        from hushmote_tools.flashing.node_list import read_nodes
        from hushmote_tools.flashing.procedure import Request, flash
        from hushmote_tools.flashing.scan import scan
    site, say = site_of(args), partial(print, flush=True)
    request = Request(args.node, args.port, args.image, args.frozen, args.discard_history, args.wait)
    if args.scan:
        pins = None if args.sda is None else (args.sda, args.scl)
        print(scan(site, args.node or "new", args.port, pins), end="")
    elif args.list:
        options = ReadOptions(encoding=args.encoding, sheet=args.sheet)
        nodes = read_nodes(args.list, options, load_config(site.require().config_file))
        flash_list(site, nodes, request, args.dry_run, say)
    else:
        flash(site, request, say)


def _check_together(args: argparse.Namespace) -> None:
    pins = {args.sda, args.scl}
    if not args.scan and bool(args.node) == bool(args.list):
        raise UserError("name one node to flash, or give --list FILE or --scan")
    if pins != {None} and not (args.scan and len(pins - {None}) == 2):
        raise UserError("--sda and --scl go together, with --scan, and name two pins")
    if args.dry_run and not args.list:
        raise UserError("--dry-run is for --list")
    if args.scan and args.image:
        raise UserError(
            "--scan needs a board that has MicroPython already. Write the image with esptool first"
        )


def _seconds(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 86_400):
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 86400")
    return int(text)
