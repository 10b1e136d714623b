"""hushmote rename"""

import argparse

from hushmote.api.site import open_site
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a node, an adopted device or an imported name")
    parser.add_argument("new", metavar="NEW", help="its new name")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    renamed = open_site(site_of(args).folder).rename(args.old, args.new)
    print(f"Renamed {args.old} to {args.new}. Its MQTT topics have the new name.")
    if renamed.room:
        print(f"Only its name placed it in the room {renamed.room}, so site.toml now lists it there.")
