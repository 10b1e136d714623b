"""Changes what is known of the building: its imported files, and its relationships."""

import asyncio
import re
from contextlib import suppress

from hushmote.actions.context import Context
from hushmote.building.files import FOLDER, load_plan
from hushmote.building.places import keep_places, locate
from hushmote.config.parsing import load_config
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.site.folder import write_private
from hushmote.store.building import Decisions, Verdict
from hushmote.times import wall_clock_ms

FORGOTTEN = "forgotten"


async def import_building(context: Context, files: dict[str, str]) -> list[str]:
    """Keeps each file's text under its name, and gives the names of those that replace a different one.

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
    keep_places(context.pipeline.store, config, wall_clock_ms())


async def relate(context: Context, one: str, other: str, verdict: str) -> None:
    """Gives the owner's word on a pair: `verdict` is a Verdict, or FORGOTTEN to leave it to the rules."""
    if verdict not in (verdicts := (*Verdict, FORGOTTEN)):
        raise UserError(f'"{verdict}" is not a verdict. {suggestion(verdict, verdicts)}')
    if one == other:
        raise UserError("name two different devices")
    config, store = context.reload(), context.pipeline.store
    decisions = store.table(Decisions)
    names = locate(config, store).nodes | config.profiles.devices.keys()
    if verdict == FORGOTTEN:  # also for a device that has gone
        names |= {name for pair in decisions.all() for name in pair}
    for name in (one, other):
        if name not in names:
            raise UserError(f'there is no device "{name}". {suggestion(name, sorted(names))}')
    decisions.set(one, other, None if verdict == FORGOTTEN else Verdict(verdict))
