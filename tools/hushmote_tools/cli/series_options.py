"""The --node and --channel flags."""

import argparse

from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.store.series import Series
from hushmote.store.store import Store


def add_series_options(parser: argparse.ArgumentParser) -> None:
    for what in ("node", "channel"):
        purpose = f"only this {what} (may be repeated)"
        parser.add_argument(f"--{what}", action="append", default=[], metavar="NAME", help=purpose)


def chosen_series(store: Store, args: argparse.Namespace) -> list[Series]:
    return _only(_only(store.series.all(), "node", args.node), "channel", args.channel)


def _only(series: list[Series], what: str, names: list[str]) -> list[Series]:
    known = sorted({getattr(each, what) for each in series})
    for name in names:
        if name not in known:
            raise UserError(f'nothing is stored for {what} "{name}". {suggestion(name, known)}')
    return [each for each in series if not names or getattr(each, what) in names]
