"""hushmote revoke"""

import argparse

from hushmote.actions.provision import revoke
from hushmote.daemon.session import session
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", help="the node's name")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    with session(site_of(args)) as call:
        call(revoke, node=args.node)
    print(f"No board is believed for {args.node} now. Its history stays for the next that you flash.")
    print("If the old board was stolen and used Wi-Fi, change that password too. Then make a new backup.")
