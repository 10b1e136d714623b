"""hushmote redundant"""

import argparse
import json

from tabulate import tabulate

from hushmote.analyses.faults.redundant import Spare, spare_sensors
from hushmote.config.parsing import load_config
from hushmote.store.store import Store
from hushmote_models.faults.redundancy import SHARE
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_of(args).require()
    with Store.for_reading(site.store_file) as store:
        store.begin()
        spares = list(spare_sensors(store, load_config(site.config_file), site.store_file))
    if args.json:
        print(json.dumps({"redundant": [_fields(each) for each in spares]}))
    elif spares:
        headers = ["node", "channel", "predicted from", f"{SHARE:.0%} within", "its bound"]
        print(tabulate([_row(each) for each in spares], headers, disable_numparse=True))
        print("\nYou can move these or sample them less often, as long as those that predict them stay.")
    else:
        print("No sensor is predicted within its bound by others. It takes a few days of readings to tell.")


def _row(spare: Spare) -> list[str]:
    series = spare.series
    names = (
        each.node if each.channel == series.channel else f"{each.node}/{each.channel}"
        for each in spare.predictors
    )
    amounts = (f"{amount:.2g} {series.unit}".rstrip() for amount in (spare.error, spare.bound))
    return [series.node, series.channel, ", ".join(names), *amounts]


def _fields(spare: Spare) -> dict[str, object]:
    return {
        "node": spare.series.node,
        "channel": spare.series.channel,
        "predicted_from": [{"node": each.node, "channel": each.channel} for each in spare.predictors],
        "error": round(spare.error, 6),
        "bound": spare.bound,
        "unit": spare.series.unit,
    }
