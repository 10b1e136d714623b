"""hushmote find"""

import argparse
import json
import sys
from itertools import groupby
from typing import Any

from tabulate import tabulate

from hushmote.building.datasheets.description import attached_in
from hushmote.building.datasheets.search_query import device_words, parse_query
from hushmote.building.places import locate
from hushmote.config.parsing import load_config
from hushmote.series.reader import Reader
from hushmote.store.store import Store
from hushmote.times import iso, wall_clock_ms
from hushmote.web.last_readings import LastReadings
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "wish", nargs="*", metavar="WORDS", help='such as "an I2C humidity sensor that works at -20 C"'
    )
    parser.add_argument("--json", action="store_true", help="an object a line")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site, now_ms = site_of(args).require(), wall_clock_ms()
    with Store.for_reading(site.store_file) as store:
        attached = attached_in(store)
        query = parse_query(" ".join(args.wish), device_words([each.description for each in attached]))
        places, reader = locate(load_config(site.config_file), store, now_ms), Reader(store)
        series = {node: list(own) for node, own in groupby(store.series.all(), lambda one: one.node)}
        found: list[dict[str, Any]] = []
        for each in attached:
            if each.node in places.nodes and query.matches(each.description):
                room = places.at(each.node, now_ms).room
                readings = {
                    one.channel: {"value": last.value, "unit": one.unit, "time": iso(last.time_ms)}
                    for one in series.get(each.node, ())
                    if (last := LastReadings().of(one, store, reader))
                }
                summary = each.description.as_dict()
                del summary["facts"]
                found.append({"node": each.node, "room": room and room.name, **summary, "readings": readings})
    if not found:
        hint = "" if attached else " Attach a datasheet with `hushmote annotate FILE --attach NODE`."
        print(f"No datasheet in this site says so.{hint}", file=sys.stderr)
    elif args.json:
        print("\n".join(json.dumps(each, ensure_ascii=False) for each in found))
    else:
        rows = [(it["node"], it["room"], it["maker"], it["model"], _last(it["readings"])) for it in found]
        print(tabulate(rows, ("node", "room", "maker", "model", "last stored"), disable_numparse=True))


def _last(readings: dict[str, dict[str, Any]]) -> str:
    return "\n".join(f"{name} {it['value']:g} {it['unit']} at {it['time']}" for name, it in readings.items())
