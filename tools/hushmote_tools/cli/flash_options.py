"""What the flashing commands share: their options, and advice on the `flash` extra that they need."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hushmote.errors import UserError
from hushmote_tools.cli.site_option import add_site_option


def add_board_options(parser: argparse.ArgumentParser, usual_port: str) -> None:
    option = parser.add_argument
    option("--port", type=str, help=f"the board's serial port (default: {usual_port})")
    option("--image", type=Path, metavar="FILE", help="a MicroPython .bin file to write first")
    option(
        "--discard-history",
        action="store_true",
        help="go on even if the board holds a node's history that cannot be saved",
    )
    add_site_option(parser)


@contextmanager
def flash_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"flashing needs {error.name}. In the project's folder, run: pip install '.[flash]'"
        ) from None
