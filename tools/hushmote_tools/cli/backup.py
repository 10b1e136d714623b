"""hushmote backup"""

import argparse
import time
from pathlib import Path

from hushmote.errors import UserError
from hushmote.site.backup import back_up
from hushmote.store.failures import RESTART
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", type=Path, metavar="FILE", help="a new file, or a folder to put a dated one in"
    )
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    target = (
        args.target / time.strftime("hushmote-%Y%m%d-%H%M%S.zip") if args.target.is_dir() else args.target
    )
    count, damage = back_up(site := site_of(args).require(), target)
    print(f"Wrote and checked {target}: {count} files, {target.stat().st_size / 1e6:.1f} MB.")
    print("It holds the site's keys and passwords, so keep it private.")
    if damage:
        raise UserError(
            f"{site.store_file} is damaged ({damage}). "
            f"The backup holds it repaired, but keep your earlier ones. {RESTART}"
        )
