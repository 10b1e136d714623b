"""hushmote logs"""

import argparse
import json

from hushmote.config.parsing import load_config
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", help="the node's name")
    parser.add_argument("--json", action="store_true", help="for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_of(args).require()
    with Store.for_reading(site.store_file) as store:
        entries, known = store.logs.of_node(args.node), {row.node for row in store.boards.all()}
    if args.node not in known and args.node not in (declared := load_config(site.config_file).nodes):
        raise UserError(
            f'there is no node "{args.node}". {suggestion(args.node, sorted({*known, *declared}))}'
        )
    if args.json:
        print(
            json.dumps(
                [{"time": iso(time_ms), "kind": kind, "text": text} for time_ms, kind, text in entries]
            )
        )
    elif entries:
        print(
            "\n".join(f"{iso(time_ms // 1000 * 1000)}  {kind:6}  {text}" for time_ms, kind, text in entries)
        )
    else:
        print(f"{args.node} has reported no errors.")
