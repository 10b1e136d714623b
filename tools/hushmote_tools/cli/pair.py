"""hushmote pair"""

import argparse
import shlex
import time
from collections.abc import Callable
from typing import Any

from hushmote.actions.context import Pairing
from hushmote.actions.devices import LONGEST_S, pair
from hushmote.daemon.session import session
from hushmote_tools.cli.site_option import add_site_option, site_of

_POLL_S = 0.25


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=int, default=180, help=f"how long to stay open, up to {LONGEST_S} (default: 180)"
    )
    parser.add_argument("--link", default="", metavar="NAME", help="which Zigbee link, if there are several")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site, seen = site_of(args), dict[str, dict[str, Any]]()
    where = f" --site {shlex.quote(str(args.site))}" if args.site else ""
    try:
        with session(site) as call:
            _follow(lambda seconds: call(pair, seconds, args.link), args.seconds, seen, where)
    except KeyboardInterrupt:
        with session(site) as call:  # a new one, as an answer may be left unread in the first
            call(pair, link=args.link, seconds=0)
    print("The network is closed.")
    if not seen and args.seconds:
        print("Nothing joined. Reset the device close to the coordinator, and try again.")
    for device in seen.values():
        if device["state"] == "joined":
            print(f"{device['id']} is not set up yet. That goes on when it wakes: press its button briefly.")


def _follow(
    ask: Callable[[int | None], Pairing], seconds: int, seen: dict[str, dict[str, Any]], where: str
) -> None:
    status = ask(seconds)
    if not seconds:
        return
    print(f"The network is open for {seconds} s, or until Ctrl-C.")
    print("Put a sensor into pairing mode, or reset a node.", flush=True)
    while status["left_s"]:
        time.sleep(_POLL_S)
        status = ask(None)
        for device in status["devices"]:
            if seen.get(device["id"], {}).get("state") != device["state"]:
                seen[device["id"]] = device
                print(_news(device, where), flush=True)


def _news(device: dict[str, Any], where: str) -> str:
    name = f"{device['id']} ({device['model']})" if device["model"] else device["id"]
    match device["state"]:
        case "joined":
            return f"{name} has joined. Setting it up..."
        case "xbee":
            return f"{name} is an XBee. It has sent no frame yet."
        case "node":
            return f"{name} is a node's XBee, and is sending. It needs no adopting."
        case "other":
            return f"{name} has no sensors that Hushmote reads."
    adopt = "It is already adopted." if device["adopted"] else "To store it: hushmote adopt {} NAME{}"
    return f"{name} reports {', '.join(device['channels'])}.\n  {adopt.format(device['id'], where)}"
