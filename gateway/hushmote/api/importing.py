"""Imports recordings and buildings into a site. Every file is read before anything is stored."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from hushmote.actions.building import import_building
from hushmote.actions.history import begin_import, end_import, record
from hushmote.api.import_preview import SeriesPreview, previews
from hushmote.building.plan import Plan
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind, SiteConfig
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.ingest.files.buildings import TURTLE, is_building, read_buildings
from hushmote.ingest.files.file_names import SUFFIXES
from hushmote.ingest.files.folder import Recordings, files_in
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import blamed_on, shown
from hushmote.ingest.files.spool import Spool
from hushmote.ingest.files.units import require_stated
from hushmote.series.recording import Points, Recorded
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.times import DAY_MS, iso, wall_clock_ms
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
    number: int | None = None  # by which it can be undone. A dry run has none
    series: list[SeriesPreview] = field(default_factory=list)  # only in a dry run

    def count(self, recorded: Recorded) -> None:
        self.stored += recorded.stored
        self.known += recorded.known
        self.conflicting += recorded.conflicting


def refuse_mixing(live: Sequence[SeriesPreview]) -> None:
    """For when nobody can be asked. Readings from before a node's own are let in, as from an old logger."""
    if mixed := [each for each in live if each.mixed]:
        names = ", ".join(sorted({shown(each.node) for each in mixed})[:5])
        raise UserError(
            f"nothing was stored, since {sum(each.mixed for each in mixed):,} samples would be mixed with "
            f"the live history of {names}. Check with --dry-run. If it is right, add --yes."
        )


def no_progress(stage: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda share: None)


def import_files(
    site: Site,
    paths: Sequence[Path],
    options: ReadOptions,
    name_by: str | None = None,
    are_rooms: bool = False,
    progress: Progress = no_progress,
    dry_run: bool = False,
    confirm: Callable[[Sequence[SeriesPreview]], None] | None = refuse_mixing,
) -> Imported:
    """Makes the site if there is none, once the files have proved readable.

    `confirm` is shown what would be added to nodes and devices of site.toml, and raises to stop that.
    """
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
        if spool.last_ms > wall_clock_ms() + DAY_MS:
            doubt = "Check the logger's clock, and --date-order."
            options.note(f"The rows run on into the future, to {iso(spool.last_ms)}. {doubt}")
        if dry_run:
            result.series = _previews(spool, site, only_live=False)
            for each in result.series:
                result.count(Recorded(each.new, each.known, each.conflicting))
            return result
        if not site.exists():
            options.note(f"Made a new site in {site.ensure().folder}")
        with session(site) as call:
            if confirm and (adding := [it for it in _previews(spool, site, only_live=True) if it.new]):
                confirm(adding)
            every = _points(spool, site, spool.units)
            result.number = call(begin_import, [_as_text(path) for path in paths])
            with progress("Storing") as report:
                for points in every:
                    result.count(call(record, points, result.number))
                    report((result.stored + result.known) / spool.count)
            result.replaced = call(import_building, texts)
            call(end_import, result.number, list(texts))
    return result


def _previews(spool: Spool, site: Site, only_live: bool) -> list[SeriesPreview]:
    config = load_config(site.config_file) if site.exists() else SiteConfig({})
    live = config.names & {node for node, _ in spool.units}
    if only_live and not live:
        return []
    with Store.for_reading(site.store_file) as store:
        store.begin()
        chosen = [names for names in spool.units if names[0] in live or not only_live]
        return list(previews(store, _points(spool, site, chosen), live))


def _points(spool: Spool, site: Site, chosen: Iterable[tuple[str, str]]) -> Iterator[Points]:
    """In the units as the site spells them."""
    spelled = _stored_units(spool, site)
    return (
        replace(it, unit=spelled[it.node, it.channel].get(symbol(it.unit), it.unit))
        for it in spool.points(chosen)
    )


def _as_text(path: Path) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(path.absolute()).decode(errors="replace")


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
