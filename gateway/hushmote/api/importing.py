"""Imports recordings and buildings into a site. Every file is read before anything is stored."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from hushmote.actions.building import import_building
from hushmote.actions.history import record
from hushmote.building.plan import Plan
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.ingest.files.buildings import TURTLE, is_building, read_buildings
from hushmote.ingest.files.file_names import SUFFIXES
from hushmote.ingest.files.folder import Recordings, files_in
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import blamed_on, shown
from hushmote.ingest.files.spool import Spool
from hushmote.ingest.files.units import require_stated
from hushmote.ingest.files.zones import DAY_MS
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote.units import symbol

# Takes the name of a stage, and gives a function to call with the share that is done.
Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]


@dataclass
class Imported:
    recordings: int = 0  # files of readings
    stored: int = 0  # samples
    known: int = 0  # already there, so not stored again
    conflicting: int = 0  # of those stored, how many share their moment with another value
    plan: Plan | None = None  # the site's whole building, if any file described one
    replaced: list[str] = field(default_factory=list)  # files of the building


def no_progress(stage: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda share: None)


def import_files(
    site: Site,
    paths: Sequence[Path],
    options: ReadOptions,
    name_by: str | None = None,
    are_rooms: bool = False,
    progress: Progress = no_progress,
) -> Imported:
    """Makes the site if there is none, once the files have proved readable."""
    files, others = files_in(paths, SUFFIXES + TURTLE)
    buildings = [path for path in files if are_rooms or is_building(path, options)]
    recordings = Recordings([path for path in files if path not in buildings], options, name_by)
    texts, plan = read_buildings(buildings, options, site) if buildings else ({}, None)
    result = Imported(len(files) - len(buildings), plan=plan)
    with Spool() as spool:
        with progress("Reading") as report:
            for batches in recordings.files(report):
                spool.add_file(batches)
        _mention(options, "Left out, as no tables", others)
        _mention(options, "Without readings", recordings.empty)
        if spool.last_ms > time.time() * 1000 + DAY_MS:
            doubt = "Check the logger's clock, and --date-order."
            options.note(f"The rows run on into the future, to {iso(spool.last_ms)}. {doubt}")
        if not site.exists():
            options.note(f"Made a new site in {site.ensure().folder}")
        with session(site) as call, progress("Storing") as report:
            spelled = _stored_units(spool, site)
            for points in spool.points():
                unit = spelled[points.node, points.channel].get(symbol(points.unit), points.unit)
                recorded = call(record, replace(points, unit=unit))
                result.stored += recorded.stored
                result.known += recorded.known
                result.conflicting += recorded.conflicting
                report((result.stored + result.known) / spool.count)
            result.replaced = call(import_building, texts)
    return result


def _stored_units(spool: Spool, site: Site) -> dict[tuple[str, str], dict[str, str]]:
    """How the site spells the units of each series, by their usual spelling. Refuses one that is in doubt."""
    found = {}
    with Store.for_reading(site.store_file) as store, blamed_on("nothing was stored"):
        for names, kinds in spool.units.items():
            found[names] = {symbol(each.unit): each.unit for each in store.series.named(*names)}
            if "" in (units := kinds.get(Kind.ANALOGUE, {})) and "" not in found[names]:
                require_stated(*names, [*units, *found[names]])
    return found


def _mention(options: ReadOptions, what: str, paths: list[Path]) -> None:
    if paths:
        more = f" and {len(paths) - 3:,} more" if paths[3:] else ""
        options.note(f"{what}: {', '.join(shown(path.name) for path in paths[:3])}{more}.")
