"""hushmote devices"""

import argparse
import json

from tabulate import tabulate

from hushmote.config.parsing import load_config
from hushmote.ingest.devices.discovered import Latest
from hushmote.ingest.stored_state import stored_state
from hushmote.ingest.summary import Listed, list_devices
from hushmote.series.text import Shown, shown
from hushmote.store.store import Store
from hushmote.times import duration, iso, wall_clock_ms
from hushmote_tools.cli.site_option import add_site_option, site_of

_RECENT_MS = 2 * 86_400_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="also those that have been silent for two days")
    parser.add_argument("--json", action="store_true", help="for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site, now_ms = site_of(args).require(), wall_clock_ms()
    with Store.for_reading(site.store_file) as store:
        config = load_config(site.config_file)
        known = list_devices(store, config, stored_state(store, config, [], now_ms))
    listed = [
        each
        for each in known
        if args.all or each.adopted_as or now_ms - (each.discovered.heard_ms or now_ms) < _RECENT_MS
    ]
    if args.json:
        print(json.dumps({"devices": [_fields(each) for each in listed]}))
        return
    if listed:
        headers = ["id", "model", "adopted as", "last heard", "channels"]
        print(tabulate([_row(each, now_ms) for each in listed], headers, disable_numparse=True))
        print("\nStart storing one with `hushmote adopt ID NAME`.")
    elif not known:
        print("No devices yet. A running gateway lists those that its links and its MQTT broker hear.")
    if len(listed) < len(known):
        print(f"{len(known) - len(listed):,} that have been silent for two days are left out. See --all.")


def _fields(listed: Listed) -> dict[str, object]:
    seen = listed.discovered
    return {
        "id": seen.id,
        "name": seen.name,
        "model": seen.model,
        "adopted_as": listed.adopted_as or None,
        "state": listed.state or None,
        "last_heard": None if seen.heard_ms is None else iso(seen.heard_ms),
        "problem": seen.problem or None,
        "channels": {
            name: {"value": _value(each), "unit": each.unit, "kind": each.kind}
            for name, each in seen.channels.items()
        },
    }


def _row(listed: Listed, now_ms: int) -> list[str]:
    seen = listed.discovered
    heard = "" if seen.heard_ms is None else f"{duration(max(now_ms - seen.heard_ms, 0) / 1000)} ago"
    lines = [
        f"{name} {'?' if _value(each) is None else _value(each)} {each.unit}".strip()
        for name, each in seen.channels.items()
    ]
    return [
        f"{seen.id}\n{seen.name}".strip(),
        seen.model,
        listed.adopted_as and f"{listed.adopted_as} ({listed.state})",
        heard,
        "\n".join([*lines, seen.problem]).strip(),
    ]


def _value(latest: Latest) -> Shown:
    return None if latest.value is None else shown(latest.value, latest.kind)
