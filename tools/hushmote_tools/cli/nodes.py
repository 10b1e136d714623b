"""hushmote nodes"""

import argparse
import json
from dataclasses import asdict

from tabulate import tabulate

from hushmote.config.parsing import load_config
from hushmote.ingest.pipeline import REFUSALS
from hushmote.ingest.summary import SourceSummary, summarise
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote.store.store import Store
from hushmote.times import duration, iso, wall_clock_ms
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    print(report(site_of(args).require(), args.json))


def report(site: Site, as_json: bool = False) -> str:
    now_ms = wall_clock_ms()
    with Store.for_reading(site.store_file) as store:
        config = load_config(site.config_file)
        nodes = summarise(store, config, load_keys(site), now_ms)
        refused = {why: store.last_run.refused[why].get() for why in REFUSALS}
    if as_json:
        return json.dumps({"nodes": [_fields(node) for node in nodes], "refused": refused})
    if not nodes:
        return f"No nodes yet. Declare them in {site.config_file}."
    headers = ["node", "state", "last heard", "settings", "samples", "frames", "saved"]
    rows = [_row(node, now_ms) for node in nodes]
    for header, cells in (
        ("battery", ["low" if node.low else "" for node in nodes]),
        ("update", [node.update for node in nodes]),
        ("device", [node.device for node in nodes]),
    ):
        if any(cells):
            headers, rows = [*headers, header], [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
    table = tabulate(rows, headers, disable_numparse=True, colalign=["left"] * 4 + ["right"] * 3)
    tallies = ", ".join(f"{count:,} {why}" for why, count in refused.items() if count)
    return f"{table}\n\nFrames refused: {tallies}" if tallies else table


def _fields(node: SourceSummary) -> dict[str, object]:
    fields = asdict(node)
    heard_ms = fields.pop("heard_ms")
    return fields | {"last_heard": None if heard_ms is None else iso(heard_ms), "saved": node.saved}


def _row(node: SourceSummary, now_ms: int) -> list[str]:
    if node.heard_ms is None:
        return [node.node, node.state, "", "", "", "", ""]
    heard = f"{duration(max(now_ms - node.heard_ms, 0) / 1000)} ago"
    saved = "" if node.saved is None else f"{node.saved:.1%}"
    frames = "" if node.device else f"{node.frames:,}"
    return [node.node, node.state, heard, node.settings, f"{node.samples:,}", frames, saved]
