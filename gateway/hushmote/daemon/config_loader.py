"""Loads site.toml, the links and the keys, and checks them all before any is used."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hushmote.building.files import imported_files, load_plan
from hushmote.config.document import MAX_FILE_BYTES
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.links.link import Link
from hushmote.links.registry import configure_links
from hushmote.site.folder import Site
from hushmote.site.keys import Key, load_keys
from hushmote.site.renaming import load_renames
from hushmote.store.names import Rename


@dataclass(frozen=True)
class LoadedConfig:
    config: SiteConfig
    links: dict[str, Link]
    keys: list[Key]
    renames: Sequence[Rename] = ()


def read_declared(site: Site, was_in_use: bool = False) -> LoadedConfig:
    config = load_config(site.require().config_file)
    keys = load_keys(site)
    if _is_empty(config) and (keys or was_in_use):
        raise UserError(
            f"{site.config_file} is empty, so nothing would be watched. "
            "Put its text back or, if that is what you want, write `[nodes]` in it."
        )
    return LoadedConfig(config, configure_links(config), keys, load_renames(site))


class ConfigLoader:
    """Reads again only what has changed. An unchanged part keeps its identity, and so its caches."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._last: tuple[object, object, LoadedConfig] | None = None

    def read(self) -> LoadedConfig:
        """On any thread. Files' times are coarse, so the text and the keys' names are compared too."""
        site, last = self._site.require(), self._last
        files = [site.config_file, site.renames_file, *imported_files(site.folder)]
        settings = _stamp(files), _start_of(site.config_file)
        keys = _stamp([site.keys_folder]), site.keys_folder.is_dir() and set(os.listdir(site.keys_folder))  # noqa: PTH208
        if not last or settings != last[0]:
            declared = read_declared(site, was_in_use=bool(last and not _is_empty(last[2].config)))
            with suppress(UserError, OSError):  # the pipeline reports it
                load_plan(declared.config)  # a large building takes seconds, and is then remembered
        else:
            declared = last[2] if keys == last[1] else replace(last[2], keys=load_keys(site))
        self._last = settings, keys, declared
        return declared


def declared_stamp(site: Site) -> list[tuple[int, int, int]]:
    """Changes whenever the files do."""
    return _stamp([site.config_file, site.keys_folder, *imported_files(site.folder)])


def _is_empty(config: SiteConfig) -> bool:
    return not (config.table and config.table.layers[0][1])


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES)


def _stamp(paths: list[Path]) -> list[tuple[int, int, int]]:
    stats = []
    for path in paths:
        with suppress(OSError):  # an editor may take a file away for a moment
            stats.append(path.stat())
    return [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]
