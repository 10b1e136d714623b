"""Reads the files of an import that describe a building: Turtle, and lists of rooms."""

import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from hushmote.building.files import imported_files, load_plan
from hushmote.building.plan import Plan
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.rooms import is_list_of_rooms, read_rooms
from hushmote.site.folder import Site

_MOST_AT_ONCE = 16_000_000  # what a running gateway takes in one command
TURTLE = (".ttl", ".turtle", ".nt")
_OTHER_MODELS = (".rdf", ".owl", ".jsonld", ".trig", ".ifc")


def is_building(path: Path, options: ReadOptions) -> bool:
    if path.suffix.lower() in _OTHER_MODELS:
        raise UserError(
            f"{path}: a building's model is read as Turtle. Convert it to BOT or Brick in a .ttl file."
        )
    return path.suffix.lower() in TURTLE or is_list_of_rooms(path, options)


def read_buildings(paths: list[Path], options: ReadOptions, site: Site) -> tuple[dict[str, str], Plan]:
    """The files to keep, by name, and the plan that the site will have with them."""
    sources: dict[str, Path] = {}
    texts = {}
    for path in paths:
        is_turtle = path.suffix.lower() in TURTLE
        name = path.stem.lstrip(".") + (".ttl" if is_turtle else ".toml")
        if sources.setdefault(name, path) != path:
            raise UserError(f"{sources[name]} and {path} would both be kept as {name}. Rename one.")
        texts[name] = _read_turtle(path) if is_turtle else read_rooms(path, options)
    if len(json.dumps(texts)) > _MOST_AT_ONCE:
        raise UserError(f"buildings of over {_MOST_AT_ONCE // 10**6} MB cannot be imported at once")
    plan = _tried(texts, sources, site)
    if not plan.zones:
        raise UserError(
            f"{paths[0]} has no building, storey or room in BOT or Brick. If it adds to a file that has, "
            "import them together."
        )
    return texts, plan


def _read_turtle(path: Path) -> str:
    from hushmote.building.turtle import read_text  # recordings have no need of pyoxigraph

    return read_text(path)


def _tried(texts: Mapping[str, str], sources: Mapping[str, Path], site: Site) -> Plan:
    config = load_config(site.config_file) if site.exists() else SiteConfig({})
    with tempfile.TemporaryDirectory() as folder:
        drafts = {name: Path(folder, name) for name in texts}
        for name, draft in drafts.items():
            draft.write_text(texts[name], encoding="utf-8")
        files = {path.name: path for path in imported_files(config.folder)} | drafts
        try:
            return load_plan(config, [files[name] for name in sorted(files)])
        except UserError as error:
            message = str(error)
            for name, draft in drafts.items():
                # A list's lines are not those of the table that was made from it.
                lines = r"(, line \d+)?" if draft.suffix == ".toml" else ""
                message = re.sub(
                    re.escape(str(draft)) + lines, str(sources[name]).replace("\\", r"\\"), message
                )
            raise UserError(message) from None
