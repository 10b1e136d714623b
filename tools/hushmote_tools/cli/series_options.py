"""The --node and --channel flags."""

import argparse

from hushmote.api import site
from hushmote.store.series import Series
from hushmote.store.store import Store


def add_series_options(parser: argparse.ArgumentParser) -> None:
    for what in ("node", "channel"):
        purpose = f"only this {what} (may be repeated)"
        parser.add_argument(f"--{what}", action="append", default=[], metavar="NAME", help=purpose)


def chosen_series(store: Store, args: argparse.Namespace) -> list[Series]:
    return site.chosen_series(store, args.node, args.channel)
