"""hushmote links"""

import argparse
from pathlib import Path

from hushmote.actions.building import relate
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_models.links import METHODS
from hushmote_tools.cli.site_option import add_site_option, site_of

# By flag: the verdict, and what it does.
_VERDICTS = {
    "accept": ("accepted", "are related, and may answer each other whoever owns them"),
    "reject": ("rejected", "are not closely related, and are not suggested again"),
    "block": ("blocked", "never answer each other"),
    "forget": ("forgotten", "are left to the rules again"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("edges", nargs="?", type=Path, metavar="EDGES", help="a list of links (default: the site's own)")
    option("--score", type=Path, metavar="PAIRS", help="give the probability of each pair in this list")
    option("--directed", action="store_true", help="in both lists, a,b is not b,a")
    option("--top", type=int, default=20, metavar="N", help="how many links to suggest (default: 20)")
    option("--method", choices=METHODS, default="full", help="paper: its four patterns alone")
    option("--json", action="store_true", help="suggestions for programs")
    add_site_option(parser)
    reading = parser.add_argument_group("reading the lists", "Needed only where an error asks for one.")
    reading.add_argument(
        "--columns", metavar="A,B", help="headers of the nodes' columns, or else their numbers"
    )
    reading.add_argument(
        "--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)"
    )
    reading.add_argument("--sheet", metavar="NAME", help="sheet of an .xlsx workbook")
    word = parser.add_argument_group("the owner's word on two devices").add_mutually_exclusive_group()
    for flag, (_, effect) in _VERDICTS.items():
        word.add_argument(f"--{flag}", nargs=2, metavar=("A", "B"), help=f"they {effect}")


def run(args: argparse.Namespace) -> None:
    flag = next((flag for flag in _VERDICTS if getattr(args, flag)), None)
    if args.top < 1:
        raise UserError("--top must be at least 1")
    if args.edges and flag:
        raise UserError(f"--{flag} is for a site's devices. Leave out {args.edges}.")
    if (args.score and not args.edges) or (args.directed and not args.score):
        raise UserError("--score and --directed are used so: hushmote links EDGES --score PAIRS [--directed]")
    if flag:
        _decide(site_of(args), flag, *getattr(args, flag))
    else:
        from hushmote_tools.cli.link_suggestions import suggest

        suggest(args)


def _decide(site: Site, flag: str, one: str, other: str) -> None:
    from hushmote.daemon.session import session  # slow to import, and of no use to a list

    verdict, effect = _VERDICTS[flag]
    with session(site.require()) as call:
        call(relate, one=one, other=other, verdict=verdict)
    print(f"{one} and {other} {effect}.")
