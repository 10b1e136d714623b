"""Imported buildings are files in the site's `building` folder: Turtle as it came, and lists as TOML."""

from functools import lru_cache
from pathlib import Path

from hushmote.building.declared import declare
from hushmote.building.plan import Plan
from hushmote.config import building
from hushmote.config.settings import SiteConfig
from hushmote.config.table import read_toml

FOLDER = "building"

Stamps = tuple[tuple[Path, int, int, int], ...]


def imported_files(site_folder: Path | None) -> list[Path]:
    found = sorted((site_folder / FOLDER).glob("[!.]*")) if site_folder else []
    return [path for path in found if path.suffix in (".ttl", ".toml")]


def stamps(paths: list[Path]) -> Stamps:
    """Changes whenever the files do."""
    return tuple((path, (stat := path.stat()).st_ino, stat.st_mtime_ns, stat.st_size) for path in paths)


def load_plan(config: SiteConfig, files: list[Path] | None = None) -> Plan:
    """From Turtle, then lists, then site.toml. The plan is shared, so only read it."""
    return _plan(stamps(imported_files(config.folder) if files is None else files), config.building)


@lru_cache(maxsize=1)
def _plan(files: Stamps, declared: building.BuildingConfig) -> Plan:
    plan = _from_turtle(tuple(stamp for stamp in files if stamp[0].suffix == ".ttl")).copy()
    for path, *_ in files:
        if path.suffix == ".toml":
            declare(plan, building.read(read_toml(path)))
    declare(plan, declared)
    return plan


@lru_cache(maxsize=1)
def _from_turtle(files: Stamps) -> Plan:
    if not files:
        return Plan()
    from hushmote.building.plan_reader import (
        survey_files,  # it needs pyoxigraph, which most sites can do without
    )

    return survey_files([path for path, *_ in files])
