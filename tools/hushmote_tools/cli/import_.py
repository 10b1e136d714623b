"""hushmote import"""

import argparse
import json
import sys
import time
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from hushmote.actions.building import import_building
from hushmote.actions.history import record
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.ingest.files.file_names import SUFFIXES
from hushmote.ingest.files.folder import Recordings, files_in
from hushmote.ingest.files.problems import blamed_on, shown
from hushmote.ingest.files.spool import Spool
from hushmote.ingest.files.units import require_stated
from hushmote.ingest.files.zones import DAY_MS
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote.units import symbol
from hushmote_tools.cli import building_files
from hushmote_tools.cli.progress import progress
from hushmote_tools.cli.recording_options import add_recording_options, recording_options
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="readings, a list of rooms, Turtle, or a folder"
    )
    parser.add_argument(
        "--name-by", choices=["file", "folder"], help="whether files of one name in two folders are one node"
    )
    parser.add_argument("--rooms", action="store_true", help="the files list rooms, though they hold times")
    parser.add_argument("--json", action="store_true", help="report for programs")
    add_site_option(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    if not args.site:
        site_of(args).require()
    options = recording_options(args, site_of(args))
    files, others = files_in(args.files, SUFFIXES + building_files.TURTLE)
    buildings = [path for path in files if args.rooms or building_files.is_building(path, options)]
    paths = [path for path in files if path not in buildings]
    recordings = Recordings(paths, options, args.name_by)
    texts, plan = (
        building_files.read_buildings(buildings, options, site_of(args)) if buildings else ({}, None)
    )
    totals: Counter[str] = Counter(stored=0, known=0, conflicting=0)
    with Spool() as spool:
        # Everything is read before anything is stored, so a bad line leaves the site as it was.
        with progress("Reading") as report:
            for batches in recordings.files(report):
                spool.add_file(batches)
        _mention("Left out, as no tables", others)
        _mention("Without readings", recordings.empty)
        if spool.last_ms > time.time() * 1000 + DAY_MS:
            doubt = "Check the logger's clock, and --date-order."
            print(f"The rows run on into the future, to {iso(spool.last_ms)}. {doubt}", file=sys.stderr)
        with session(site := site_made_if_named(args)) as call, progress("Storing") as report:
            spelled = _stored_units(spool, site)
            for points in spool.points():
                unit = spelled[points.node, points.channel].get(symbol(points.unit), points.unit)
                totals.update(asdict(call(record, replace(points, unit=unit))))
                report((totals["stored"] + totals["known"]) / spool.count)
            replaced = call(import_building, files=texts)
    if args.json:
        print(json.dumps({**totals, **(building_files.counts(plan) if plan else {})}))
        return
    if plan:
        print(building_files.summary(plan, replaced))
    if paths:
        print(_summary(totals))


def _stored_units(spool: Spool, site: Site) -> dict[tuple[str, str], dict[str, str]]:
    """How the site spells the units of each series, by their usual spelling. Refuses one that is in doubt."""
    found = {}
    with Store.for_reading(site.store_file) as store, blamed_on("nothing was stored"):
        for names, kinds in spool.units.items():
            found[names] = {symbol(each.unit): each.unit for each in store.series.named(*names)}
            if "" in (units := kinds.get(Kind.ANALOGUE, {})) and "" not in found[names]:
                require_stated(*names, [*units, *found[names]])
    return found


def _mention(what: str, paths: list[Path]) -> None:
    if paths:
        more = f" and {len(paths) - 3:,} more" if paths[3:] else ""
        print(f"{what}: {', '.join(shown(path.name) for path in paths[:3])}{more}.", file=sys.stderr)


def _summary(totals: Counter[str]) -> str:
    text = f"Stored {totals['stored']:,} samples."
    if totals["known"]:
        text += f" {totals['known']:,} were there already."
    if totals["conflicting"]:
        text += f" {totals['conflicting']:,} differ from a value stored for the same moment; both are kept."
    return text
