"""hushmote provision"""

import argparse
from pathlib import Path

from hushmote.actions.provision import provision
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.site.folder import write_private
from hushmote_node.core.frame import MAX_FRAME_SIZE
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", help="a node in site.toml")
    parser.add_argument(
        "folder", type=Path, help="a new folder for its files, which belong on one board only"
    )
    parser.add_argument(
        "--frame-size", type=int, default=MAX_FRAME_SIZE, metavar="BYTES", help="default: %(default)s"
    )
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.folder.exists() and any(args.folder.iterdir()):
        raise UserError(
            f"{args.folder} is not empty. It may hold a node's unsent history, so name a new folder."
        )
    with session(site_of(args)) as call:
        files = call(provision, nodes=[args.node], frame_size=args.frame_size)[args.node]
    args.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, data in files.items():
        write_private(args.folder / name, data)
    print(f"Wrote {', '.join(files)} to {args.folder}")
