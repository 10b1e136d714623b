"""Renames a node in the site's files, and lets the store follow them.

The files come first, and `renames.json` lists every rename. A store takes those that it lacks when it is
opened, so one that is restored from an older backup gets today's names too.
"""

import json
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from hushmote.errors import UserError
from hushmote.site.audit_log import log_rename
from hushmote.site.config_editor import Draft, edited
from hushmote.site.folder import Site
from hushmote.site.keys import key_file, key_text, load_keys
from hushmote.site.references import renaming
from hushmote.store.names import Names, Rename
from hushmote.store.store import Store


def load_renames(site: Site) -> list[Rename]:
    try:
        return msgspec.json.decode(site.renames_file.read_bytes(), type=list[Rename])
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise UserError(f"{site.renames_file} is damaged. Delete it: the store has the names too.") from None


def follow_renames(store: Store, renames: Sequence[Rename]) -> list[Rename]:
    """Makes in the store those that it lacks, and gives them."""
    names = store.table(Names)
    known = set(names.renames()) if renames else set()
    for rename in (missed := [each for each in renames if each not in known]):
        names.rename(rename)
        log_rename(store, rename)
    return missed


def renamed_files(site: Site, rename: Rename, room: str) -> Iterator[Draft]:
    """site.toml comes first, and lists the node in `room` if that is given. What is done stays done."""
    _, old, new = rename
    for path in settings_files(site):
        values = tomllib.loads((before := path.read_bytes()).decode("utf-8-sig"))
        after = edited(before, renaming(values, old, new))
        if path == site.config_file:
            yield Draft(path, before, _with_node(after, room, new) if room else after)
        elif after != before:
            yield Draft(path, before, after)
    for key in load_keys(site):
        if key.node == old:
            yield Draft(path := key_file(site, key), path.read_bytes(), key_text(replace(key, node=new)))
    if rename not in (renames := load_renames(site)):
        listed = site.renames_file.read_bytes() if site.renames_file.exists() else None
        yield Draft(site.renames_file, listed, json.dumps([*renames, rename]).encode())


def settings_files(site: Site) -> list[Path]:
    """site.toml, and the imported lists of rooms."""
    return [site.config_file, *sorted(site.folder.glob("building/[!.]*.toml"))]


def _with_node(data: bytes, room: str, node: str) -> bytes:
    rooms = tomllib.loads(data.decode("utf-8-sig")).get("building", {})
    kind = "lifts" if room in rooms.get("lifts", {}) else "rooms"
    listed = rooms.get(kind, {}).get(room, {}).get("nodes", [])
    nodes = listed if type(listed) is list else [listed]
    return data if node in nodes else edited(data, {("building", kind, room, "nodes"): [*nodes, node]})
