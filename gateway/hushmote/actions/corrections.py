"""Puts mistakes right. Each action here is whole or not at all, by way of the site's journal."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

from hushmote.actions.context import Context
from hushmote.building.files import load_plan
from hushmote.building.places import declared_zone, locate
from hushmote.building.plan import Form, Plan
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed, name_problem
from hushmote.site.config_editor import Draft
from hushmote.site.journal import Correction, Renaming, close_journal, open_journal
from hushmote.site.keys import load_keys
from hushmote.site.renaming import renamed_files
from hushmote.store.names import Rename
from hushmote.store.store import Store

Result = TypeVar("Result")


class Renamed(NamedTuple):
    room: str  # in which site.toml now lists the node, because only its old name placed it there


async def rename(context: Context, old: str, new: str) -> Renamed:
    """Gives a node, a device or an imported name another name. All that belongs to it follows."""
    old, new = composed(old), composed(new)
    async with _alone(context) as drafts:
        config = context.reload()
        room = await _read(context, lambda store: _check_rename(context, config, store, old, new))
        renaming = Renaming(Rename(time.time_ns() // 1_000_000, old, new), room)
        await asyncio.to_thread(drafts.extend, renamed_files(context.site, renaming.rename, room))
        await asyncio.to_thread(drafts[0].config)
        await _commit(context, renaming, drafts)
        await asyncio.to_thread(close_journal, context.site)
    return Renamed(room)


def _check_rename(context: Context, config: SiteConfig, store: Store, old: str, new: str) -> str:
    """Gives the room that the node must be listed in, to stay there."""
    if problem := name_problem(new):
        raise UserError(problem)
    if (places := locate(config, store)).problem:
        raise UserError(places.problem)
    declared = {*config.nodes, *(device.name for device in config.devices.values())}
    in_use = {*(each.node for each in store.series.all()), *(key.node for key in load_keys(context.site))}
    if old not in (known := {*places.nodes, *in_use, *config.profiles.devices}):
        raise UserError(f'there is no node or device "{old}". {suggestion(old, sorted(known))[:300]}')
    # A name that is only declared may be an edit by hand, which this completes.
    if new == old or new in in_use or {old, new} <= declared:
        raise UserError(f'"{new}" is taken. Choose another name, or rename or delete that one first.')
    return _room_to_list(config, load_plan(config), old, new)


def _room_to_list(config: SiteConfig, plan: Plan, old: str, new: str) -> str:
    iri = declared_zone(plan, old)
    if plan.listed.keys() & {old, new} or iri in ("", declared_zone(plan, new)):
        return ""
    spaces = Form.ROOM, Form.LIFT
    names = (*(room.name for room in config.building.rooms), *plan.zones[iri].names, iri)
    return next((name for name in names if plan.named(name, *spaces) == [plan.zones[iri]]), "")


@asynccontextmanager
async def _alone(context: Context) -> AsyncIterator[list[Draft]]:
    """One correction at a time. Gives a list for its drafts, and discards those that are left over."""
    pipeline, drafts = context.pipeline, list[Draft]()
    if pipeline.is_being_corrected or context.site.journal_file.exists():
        raise UserError(
            "another correction is under way. If it has failed, restart the gateway to finish it."
        )
    pipeline.is_being_corrected = True
    try:
        await asyncio.to_thread(context.read)
        yield drafts
    finally:
        pipeline.is_being_corrected = False
        for draft in drafts:
            draft.discard()


async def _commit(context: Context, correction: Correction, drafts: Sequence[Draft]) -> None:
    """Writes the journal, and then puts the files in place and into effect."""
    site = context.site
    await asyncio.to_thread(open_journal, site, correction)
    if not all(draft.is_current for draft in drafts):
        site.journal_file.unlink()
        raise UserError("the site's settings were changed meanwhile, so nothing was done. Try again.")
    for draft in drafts:  # with no wait between them, so the gateway never takes up a part
        draft.install()
    for draft in drafts:
        await asyncio.to_thread(draft.sync)
    await asyncio.to_thread(context.read)
    context.reload()
    context.pipeline.store.commit()


async def _read(context: Context, query: Callable[[Store], Result]) -> Result:
    """On a thread, with a connection of its own."""

    def read() -> Result:
        with Store.for_reading(context.site.store_file) as store:
            store.begin()
            return query(store)

    context.pipeline.store.commit()
    return await asyncio.to_thread(read)
