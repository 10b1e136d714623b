"""hushmote simulate-board"""

import argparse
import math
import shlex
import shutil
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hushmote.config.parsing import load_config
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote_tools.cli.flash_options import flash_extra
from hushmote_tools.cli.site_option import add_site_option, site_of

if TYPE_CHECKING:
    from hushmote_tools.simulator.simulated_board import SimulatedBoard

_HELP = """Type a line to change its world:
  CHANNEL VALUE     what a sensor reads, such as `{channel} 12`
  CHANNEL fail      its sensor stops answering
  radio off|on      it is out of range, or back
  power off|on      its battery is out, or back in
  quit"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", help="a node in site.toml")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    with flash_extra():
        from hushmote_tools.simulator.simulated_board import SimulatedBoard
    site = site_of(args).require()
    if not (micropython := shutil.which("micropython")):
        raise UserError(
            "a simulated board needs MicroPython's unix port, 1.24 or later, as `micropython` on the PATH. "
            "Debian 13 and conda-forge have it, and `python3 scripts/provide.py micropython` builds it."
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the board is stopped too
    with closing(SimulatedBoard(site, load_config(site.config_file), args.node, Path(micropython))) as board:
        flash = shlex.join(["hushmote", "flash", args.node, "--port", board.port, "--site", str(site.folder)])
        print(f"A simulated board for {args.node} is on {board.port}. It reads {_readings(board)}.")
        print(
            "It is flashed already. To flash it again:" if board.is_flashed else "In another terminal, run:"
        )
        print(f"  {flash}\n{_HELP.format(channel=next(iter(board.channels)))}", flush=True)
        with suppress(KeyboardInterrupt):
            for line in filter(None, map(str.strip, sys.stdin)):
                if line.lower() == "quit":
                    return
                print(_obey(board, composed(line)), flush=True)
            signal.pause()  # it has no terminal, and runs until it is stopped


def _obey(board: "SimulatedBoard", line: str) -> str:
    name, _, word = (part.strip() for part in line.replace("=", " ").rpartition(" "))
    match name.lower(), word.lower():
        case "radio", "on" | "off" as state:
            board.in_range = state == "on"
            return f"Its radio is {state}."
        case "power", "on" | "off" as state:
            board.set_power(state == "on")
            return f"Its power is {state}."
        case "", _:
            return _HELP.format(channel=next(iter(board.channels)))
    if name not in board.channels:
        return f'It has no channel "{name}". {suggestion(name, board.channels)}'
    try:
        value = None if word.lower() == "fail" else float(word.replace(",", "."))
    except ValueError:
        value = math.nan
    if value is not None and not math.isfinite(value):
        return f'"{word}" is neither a number nor `fail`.'
    board.set_reading(name, value)
    return f"It reads {_readings(board)}."


def _readings(board: "SimulatedBoard") -> str:
    return ", ".join(
        f"{name} nothing" if value is None else f"{name} {value:g} {board.channels[name].unit}".strip()
        for name, value in board.readings.items()
    )
