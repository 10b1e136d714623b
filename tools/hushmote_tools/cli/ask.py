"""hushmote ask"""

import argparse
import json
from contextlib import suppress
from typing import Any

from tabulate import tabulate

from hushmote.actions.queries import ask
from hushmote.building.requests.request import read_request
from hushmote.config.applications import APPLICATIONS, SERVICES
from hushmote.config.parsing import load_config
from hushmote.config.table import suggestion
from hushmote.daemon.control import connect
from hushmote.errors import UserError
from hushmote.site.folder import Site, write_private
from hushmote.state.present import State
from hushmote.store.store import Store
from hushmote.times import parse_iso, wall_clock_ms
from hushmote_tools.cli.site_option import add_site_option, site_of

_MOST_LISTED = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("requester", nargs="?", help="the device that asks")
    needs = ", ".join((*APPLICATIONS, *SERVICES))
    parser.add_argument(
        "need", nargs="*", help=f"one of {needs}. With none, shows the device's relationships"
    )
    parser.add_argument("--application", default="", help="narrow a service to one application")
    parser.add_argument("--count", type=int, default=1, help="devices for each service (default: 1)")
    parser.add_argument("--at", type=parse_iso, metavar="TIME", help="answer from history, as of this time")
    parser.add_argument("--json", action="store_true", help="for programs")
    parser.add_argument(
        "--copy-rules", action="store_true", help="put the default rules in the site, to edit"
    )
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_of(args).require()
    now_ms = wall_clock_ms() if args.at is None else args.at
    if args.copy_rules:
        _copy_rules(site)
    elif not args.requester:
        raise UserError("name the device that asks and what it needs, as in `hushmote ask kitchen weather`")
    else:
        found = _answer(site, args, now_ms) if args.need else _introduction(site, args.requester, now_ms)
        print(json.dumps(found) if args.json else (_told if args.need else _introduced)(found))


def _copy_rules(site: Site) -> None:
    from hushmote.building.relationships import rules

    if (path := site.folder / rules.FILE).exists():
        raise UserError(f"{path} is there already. Edit it, or delete it to go back to the default rules.")
    write_private(path, rules.DEFAULTS.read_bytes())
    print(f"Wrote {path}. Changes to it count from the next request.")


def _answer(site: Site, args: argparse.Namespace, now_ms: int) -> dict[str, Any]:
    """Only a running gateway has live values. Without one, nothing is locked or written."""
    fields = {key: getattr(args, key) for key in ("requester", "application", "count")}
    request = read_request(fields := fields | {"need": " ".join(args.need)})
    if args.at is None:
        with suppress(FileNotFoundError, ConnectionRefusedError), connect(site) as call:
            return call(ask, fields)
    from hushmote.building.requests.service import (
        RequestService,  # with numpy, it takes longer than a gateway's answer
    )

    with Store.for_reading(site.store_file) as store:
        return RequestService().answer(request, load_config(site.config_file), store, State(now_ms))


def _introduction(site: Site, name: str, now_ms: int) -> dict[str, Any]:
    from hushmote.building.relationships.graph import gather

    with Store.for_reading(site.store_file) as store:
        social_graph = gather(load_config(site.config_file), store, now_ms)
    if name not in social_graph.numbers:
        raise UserError(f'the site has no device "{name}". {suggestion(name, social_graph.numbers)}')
    profile, position = social_graph.profiles[at := social_graph.numbers[name]], social_graph.position(at)
    return {
        **{key: getattr(profile, key) for key in ("name", "type", "brand", "owner", "public", "protocols")},
        "room": profile.place.room and profile.place.room.name,
        "position": position and position.shown(),
        "services": sorted(profile.services),
        "related": [
            {"name": other, "relationships": kinds, "distance_m": distance_m}
            | {"may_answer": social_graph.may_answer(other, name)}
            for other, kinds, distance_m in social_graph.related(name)
        ],
    }


def _introduced(found: dict[str, Any]) -> str:
    related = found.pop("related")
    fields = [(key, _plain(value) or "unknown") for key, value in found.items()]
    rows = [[_plain(value) for value in each.values()] for each in related[:_MOST_LISTED]]
    table = tabulate(rows, ["related to", "as", "metres", "may answer it"], disable_numparse=True)
    more = f"\nand {len(related) - len(rows)} more, which --json lists" if len(related) > len(rows) else ""
    listing = table + more if rows else "No relationship is certain. A room or a position would help."
    return f"{tabulate(fields, tablefmt='plain', disable_numparse=True)}\n\n{listing}"


def _told(found: dict[str, Any]) -> str:
    if found["unmet"]:
        return f"No answer: {found['unmet']}.\nLeave the need out to see its relationships, or add --at TIME."
    rows = []
    for device in found["devices"]:
        how = device["relationship"]
        if device["basis"] == "network":
            how += f" (a guess, {device['confidence']:.0%})"
        said = [_reading(each) for each in device["readings"]] or [_plain(device[found["service"]])]
        rows.append(
            [device["name"], how, _plain(device["distance_m"]), _plain(device["services"]), _plain(said)]
        )
    table = tabulate(rows, ["device", "relationship", "metres", "services", "says"], disable_numparse=True)
    if not (status := found["status"]):
        return table
    basis = f" ({status['basis']})" if status["word"] else ""
    return f"{found['application']}: {status['word'] or 'unknown'}{basis}. {status['reason']}\n\n{table}"


def _reading(reading: dict[str, Any]) -> str:
    value = "no value" if reading["value"] is None else f"{reading['value']:g} {reading['unit']}".strip()
    note = "" if reading["status"] == "live" else f" ({reading['status']}, {reading['time']})"
    if (error := reading["expected_error"]) is not None:
        note += f" with an expected error of {error:g} {reading['unit']}".rstrip()
    return f"{reading['channel']} {value}{note}"


def _plain(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key} {each}" for key, each in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(value)
    return ("yes" if value else "no") if isinstance(value, bool) else "" if value is None else str(value)
