"""hushmote restore"""

import argparse
from pathlib import Path

from hushmote.site.restore import restore
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("backup", type=Path, metavar="FILE", help="a file that `hushmote backup` made")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_of(args)
    restored = restore(args.backup, site)
    print(f"Restored {site.folder}. Start the gateway: its nodes need no flashing.")
    if restored.replaced:
        print(f"Moved to {restored.aside}: {', '.join(restored.replaced)}.")
    for name in restored.kept:
        print(f"Kept {name}, which differs from the backup's. That one is beside it, as {name}.from-backup.")
