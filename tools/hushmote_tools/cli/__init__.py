"""The `hushmote` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Collection
from importlib import import_module
from keyword import iskeyword

from hushmote import __version__
from hushmote.errors import UserError
from hushmote.names import composed

# Each command has a module of its name. Only the one that is asked for gets imported.
GROUPS = {
    "Running a site": {
        "init": "make a new site",
        "run": "run the gateway",
        "dashboard": "print the link that signs a browser in to the dashboard",
        "share": "give a person a link that reads or also acknowledges, or take it back",
        "doctor": "check the settings, ports, broker, clock, disk and store",
        "service": "write a systemd unit for the gateway",
        "backup": "copy the site to one file, even while the gateway runs",
        "restore": "bring a site back from a backup",
    },
    "Nodes": {
        "nodes": "show each node's state, and how many frames it has saved",
        "flash": "put the firmware on a board, and wait for its first frame",
        "flash-bridge": "turn a board into a bridge for ESP-NOW nodes",
        "update": "send new firmware to nodes over the air",
        "logs": "show a node's last errors",
        "provision": "issue a node's key and write its files, without flashing",
        "revoke": "cancel a node's keys, so that its boards are refused",
        "rename": "give a node or a device another name, without flashing",
    },
    "Other makers' sensors": {
        "devices": "list other makers' sensors that are in range",
        "adopt": "start storing another maker's sensor",
        "pair": "let Zigbee devices join",
    },
    "Alerts and history": {
        "alerts": "list alerts, acknowledge them, or send a test",
        "snooze": "tell nobody of a node's alerts for a while, as when defrosting",
        "report": "sum up a period: ranges, excursions, gaps and the audit log",
        "export": "write history as CSV or SenML",
        "import": "store recorded files as they are, or take in a building",
        "mark": "mark a stretch of history as faulty or good",
        "delete": "delete a node, a channel or a range of history",
    },
    "Trying things without hardware": {
        "demo": "watch simulated nodes, the gateway and a broker at work",
        "simulate-board": "start a simulated board for a node, to try flashing, alerts and updates",
        "replay": "try bounds and thresholds on a recorded file",
        "simulate": "run a network in virtual time, and model its battery life",
    },
    "Models": {
        "faults": "list the episodes in which sensors were found faulty",
        "forecast": "forecast the next hour, or test forecasts on the past",
        "redundant": "name the sensors that their neighbours make redundant",
        "train": "fit the models to the site's own data",
    },
    "The building": {
        "query": "ask the building's graph a question in SPARQL",
        "routines": "list the routines and unusual events that have been found",
        "trail": "follow a chain of events through the building",
    },
    "Requests between devices": {
        "ask": "ask the site for something, on behalf of one of its devices",
        "links": "suggest or set relationships between devices (not radio links)",
        "status": 'give each row of a recording a status, such as "occupied"',
    },
    "Datasheets": {
        "annotate": "describe a device from its datasheet",
        "find": "find devices by what their datasheets say",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}


def build_parser(loaded: Collection[str]) -> argparse.ArgumentParser:
    """Only the commands in `loaded` get their arguments, since importing them all takes seconds."""
    listing = "\n\n".join(
        f"{title}:\n" + "\n".join(f"    {name:16}{summary}" for name, summary in group.items())
        for title, group in GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        "hushmote",
        usage="%(prog)s [--version] COMMAND ...",
        description=f"Quiet sensor nodes, and the gateway that hears them.\n\n{listing}",
        epilog="`hushmote COMMAND --help` lists a command's options.\n"
        "To see whether a site is well, use `nodes`, `alerts` or `doctor`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"hushmote {__version__}")
    commands = parser.add_subparsers(
        prog="hushmote", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, description=summary[0].upper() + summary[1:] + ".")
        if name in loaded:
            module = import_module(f"{__name__}.{name.replace('-', '_')}{'_' * iskeyword(name)}")
            command.register("type", None, composed)  # for arguments with no type, which are mostly names
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Our matrices are small, and numpy's further threads would cost each command more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # names and units are not ASCII, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")
    parser = build_parser(arguments[:1])
    args = argparse.Namespace()
    try:
        parser.parse_args(arguments, args)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `hushmote export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if "site" in args and (problem := _fault_of_store(error, args)):
            return _fail(problem)
        raise
    return 0


def _fault_of_store(error: Exception, args: argparse.Namespace) -> str:
    from hushmote_tools.cli.site_option import site_of
    from hushmote_tools.cli.store_trouble import trouble_with_store

    return trouble_with_store(error, site_of(args).store_file)


def _fail(message: str) -> int:
    print(f"hushmote: {message}", file=sys.stderr)
    return 1
