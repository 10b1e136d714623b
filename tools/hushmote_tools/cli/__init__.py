"""The `hushmote` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from importlib import import_module

from hushmote.errors import UserError
from hushmote.names import composed

# name: (module, summary). Only the module that is asked for gets imported.
COMMANDS = {
    "init": ("init", "make a site"),
    "run": ("run", "run the gateway"),
    "provision": ("provision", "issue a node's key, and write the files that its board needs"),
    "flash": ("flash", "put the firmware on a board, and wait for its first frame"),
    "update": ("update", "send new firmware to nodes over the air"),
    "logs": ("logs", "show a node's last errors"),
    "flash-bridge": ("flash_bridge", "turn a board into a bridge for ESP-NOW nodes"),
    "devices": ("devices", "list other makers' sensors that are in range"),
    "adopt": ("adopt", "start storing another maker's sensor"),
    "pair": ("pair", "let Zigbee devices join"),
    "simulate": ("simulate", "run a whole network in virtual time, and model its battery life"),
    "nodes": ("nodes", "show each node's state, and how much it has saved"),
    "export": ("export", "write history as CSV or SenML"),
    "mark": ("mark", "mark a stretch of history as faulty or good"),
    "import": ("import_", "store a recorded file as it is, or take in a building"),
    "replay": ("replay", "send a recorded file through simulated nodes, to see what bounds would save"),
    "forecast": ("forecast", "forecast the next hour, or test forecasts on the past"),
    "redundant": ("redundant", "name the sensors that their neighbours make redundant"),
    "train": ("train", "fit the models to the site's own data"),
    "query": ("query", "ask the building's graph a question in SPARQL"),
    "routines": ("routines", "list the routines and unusual events that have been found"),
    "trail": ("trail", "follow a chain of events through the building"),
    "ask": ("ask", "ask the site for something, on behalf of one of its devices"),
    "links": ("links", "suggest missing relationships, or score an edge list"),
    "status": ("status", "give an application's status for each row of a recording"),
    "annotate": ("annotate", "describe a device from its datasheet"),
    "find": ("find", "find devices by what their datasheets say"),
    "alerts": ("alerts", "list alerts, acknowledge one, or send a test"),
    "report": ("report", "sum up a period: ranges, excursions, gaps and what the owner did"),
    "service": ("service", "write a systemd unit for the gateway"),
    "doctor": ("doctor", "check ports, permissions, broker, clock, disk and store"),
    "backup": ("backup", "copy the site to one file, even while the gateway runs"),
    "restore": ("restore", "bring a site back from a backup"),
    "revoke": ("revoke", "stop believing a node's board"),
    "dashboard": ("dashboard", "print the link that signs a browser in to the dashboard"),
    "demo": ("demo", "watch simulated nodes, the gateway and a broker at work"),
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Our matrices are small, and numpy's further threads would cost each command more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # names and units are not ASCII, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")
    parser = argparse.ArgumentParser(
        "hushmote", description="Quiet sensor nodes, and the gateway that hears them."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if arguments[:1] == [name]:
            module = import_module(f"{__name__}.{module_name}")
            command.register("type", None, composed)  # for arguments with no type, which are mostly names
            module.add_arguments(command)
            command.set_defaults(run=module.run)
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
