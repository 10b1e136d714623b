"""Keeps imported building files in the site. `hushmote import` has checked that they fit together."""

import asyncio
import re
import time
from contextlib import suppress

from hushmote.actions.context import Context
from hushmote.building.files import FOLDER, load_plan
from hushmote.building.places import keep_places
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.site.folder import write_private


async def furnish(context: Context, files: dict[str, str]) -> list[str]:
    """Takes each file's name and text, and gives the names of those that replace a different one.

    With no files, it only notes where the nodes are.
    """
    for name in files:
        if not re.fullmatch(r"[^./\0][^/\0]*\.(ttl|toml)", name):
            raise UserError(f"{name!r} cannot name a building's file")
    await _note_places(context)
    if not files:
        return []
    folder = context.site.folder / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    replaced = []
    for name, text in files.items():
        path = folder / name
        if path.exists() and (before := path.read_bytes()) != text.encode():
            write_private(folder / f"{name}.old", before)  # the owner may have edited it
            replaced.append(name)
        write_private(path, text.encode())
    await _note_places(context)
    return replaced


async def _note_places(context: Context) -> None:
    config = await asyncio.to_thread(load_config, context.site.config_file)
    with suppress(UserError):  # keep_places reports it
        await asyncio.to_thread(load_plan, config)  # a large building takes seconds, and is then remembered
    keep_places(context.pipeline.store, config, time.time_ns() // 1_000_000)
