"""hushmote train"""

import argparse
from functools import partial
from pathlib import Path

from hushmote.errors import UserError
from hushmote_tools.cli import status
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named
from hushmote_tools.training import model_promotion
from hushmote_tools.training.process import in_subprocess

# Each is a module in `training`, which only the subprocess imports.
MODELS = {
    "faults": "the model that marks broken sensors",
    "forecast": "the model that forecasts",
    "routing": "the model that chooses which device answers a request",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_options(parser)
    commands = parser.add_subparsers(
        title="models", metavar="MODEL", dest="model", help="default: all but status"
    )
    for name, summary in MODELS.items():
        _add_options(commands.add_parser(name, help=summary, argument_default=argparse.SUPPRESS))
    learn = commands.add_parser("status", help="an application's status, from labels; only if it is named")
    status.add_training_arguments(learn)


def _add_options(parser: argparse.ArgumentParser) -> None:
    add_site_option(parser)
    parser.add_argument(
        "--rebuild-shipped",
        type=Path,
        metavar="DATA",
        help="for developers: make the shipped model again, from the public recordings in this folder",
    )


def run(args: argparse.Namespace) -> None:
    if args.model == "status":
        status.train(args)
        return
    if args.rebuild_shipped and not args.rebuild_shipped.is_dir():
        raise UserError(f"{args.rebuild_shipped} is not a folder. Name the one with the public recordings.")
    for name in [args.model] if args.model else MODELS:
        if args.rebuild_shipped:
            job = partial(model_promotion.rebuild, name, args.rebuild_shipped)
        else:
            job = partial(model_promotion.train, name, site_made_if_named(args))
        with progress(f"Training the {name} model") as report:
            outcome = in_subprocess(job, report)
        print(outcome, flush=True)
