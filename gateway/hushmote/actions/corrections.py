"""Puts mistakes right. Each action here is whole or not at all, by way of the site's journal."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import NamedTuple, TypeVar

from hushmote.actions.context import Context
from hushmote.building.places import declared_zone, locate
from hushmote.building.plan import Form, Plan
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed, name_problem
from hushmote.series.calibrating import current
from hushmote.series.deleting import Extent, extent_of, imported_extents
from hushmote.series.reader import ALWAYS, Reader
from hushmote.site.config_editor import Draft
from hushmote.site.folder import Site
from hushmote.site.journal import Correction, Deletion, Renaming, Undo, close_journal, open_journal
from hushmote.site.keys import load_keys
from hushmote.site.references import removing
from hushmote.store.audit_log import AuditEntry
from hushmote.store.imports import Import, Imports, ImportState
from hushmote.store.names import Rename
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms

_LONGEST_REASON = 500

Result = TypeVar("Result")


class Renamed(NamedTuple):
    room: str  # in which site.toml now lists the node, because only its old name placed it there


class Selection(NamedTuple):
    """With neither a channel nor a time, it is the node itself."""

    node: str
    channel: str = ""
    start_ms: int = ALWAYS[0]
    end_ms: int = ALWAYS[1]


class Deleted(NamedTuple):
    extents: list[Extent]
    settings: list[str]  # the parts of site.toml that go, or that lose its name
    keys: int  # that are revoked
    is_live: bool  # it stays in site.toml, so more samples will come


class Undone(NamedTuple):
    taken_back: Import
    extents: list[Extent]
    shared_with: list[int]  # later imports, which found some of these samples there and did not store them


async def rename(context: Context, old: str, new: str) -> Renamed:
    """Gives a node, a device or an imported name another name. All that belongs to it follows."""
    return await _correct(context, partial(_plan_rename, composed(old), composed(new)))


async def delete(context: Context, selection: Selection, reason: str = "") -> Deleted:
    """Deletes a node, a channel's history or a range of time. The audit log keeps what went, and why."""
    return await _correct(context, partial(plan_deletion, selection, reason))


async def undo_import(context: Context, which: str = "") -> Undone:
    """Takes back an import: the last, or the one with this number, or the last of a file with this name."""
    return await _correct(context, partial(plan_undo, which))


def _plan_rename(
    old: str, new: str, site: Site, config: SiteConfig, store: Store
) -> tuple[Renaming, Renamed]:
    if problem := name_problem(new):
        raise UserError(problem)
    if (places := locate(config, store)).problem:
        raise UserError(places.problem)
    in_use = {*(each.node for each in store.series.all()), *(key.node for key in load_keys(site))}
    _require(old, {*places.nodes, *in_use, *config.profiles.devices})
    # A name that is only declared may be an edit by hand, which this completes.
    if new == old or new in in_use or {old, new} <= config.names:
        raise UserError(f'"{new}" is taken. Choose another name, or rename or delete that one first.')
    room = _room_to_list(config, places.plan, old, new)
    return Renaming(Rename(wall_clock_ms(), old, new), room), Renamed(room)


def _room_to_list(config: SiteConfig, plan: Plan, old: str, new: str) -> str:
    iri = declared_zone(plan, old)
    if plan.listed.keys() & {old, new} or iri in ("", declared_zone(plan, new)):
        return ""
    spaces = Form.ROOM, Form.LIFT
    names = (*(room.name for room in config.building.rooms), *plan.zones[iri].names, iri)
    return next((name for name in names if plan.named(name, *spaces) == [plan.zones[iri]]), "")


def plan_deletion(
    selection: Selection, reason: str, site: Site, config: SiteConfig, store: Store
) -> tuple[Deletion, Deleted]:
    """Only reads, so a command can show what will go."""
    node, channel, range_ms = composed(selection.node), composed(selection.channel), selection[2:]
    if range_ms[1] <= range_ms[0]:
        raise UserError("the range must end after it starts")
    if len(reason) > _LONGEST_REASON or not reason.isprintable():
        raise UserError(f"a reason is one line of up to {_LONGEST_REASON} characters")
    keys, stored = [key.node for key in load_keys(site)], store.series.all()
    _require(node, {*locate(config, store).nodes, *keys, *config.profiles.devices})
    chosen = [each for each in stored if each.node == node and channel in ("", each.channel)]
    if channel and not chosen:
        advice = suggestion(channel, sorted({each.channel for each in stored if each.node == node}))
        raise UserError(f'nothing is stored for channel "{channel}" of node "{node}". {advice}')
    reader = Reader(store, current(store, config))
    found = {each.id: extent_of(reader, each, *range_ms) for each in chosen}
    extents = list(filter(None, found.values()))
    if range_ms != ALWAYS and not extents:
        raise UserError(f"{node} has no samples in that range. `hushmote export` shows what it has.")

    is_whole_node, now_ms = not channel and range_ms == ALWAYS, wall_clock_ms()
    common = {"whole": "node" if is_whole_node else "channel" if range_ms == ALWAYS else "", "reason": reason}
    entries = [each._asdict() for each in extents] or [{"node": node, "channel": channel}]
    log = [AuditEntry(now_ms, "delete", each | common) for each in entries]
    if range_ms == ALWAYS:
        deletion = Deletion(node, list(found), {}, is_whole_node, log)
    else:
        ranges_ms = {number: (it.start_ms, it.end_ms) for number, it in found.items() if it}
        deletion = Deletion(node, [], ranges_ms, False, log)
    if not is_whole_node:
        return deletion, Deleted(extents, [], 0, node in config.names)
    places = removing(config.table.merged() if config.table else {}, node)
    settings = (".".join(key for key in place if isinstance(key, str)) for place in places)
    return deletion, Deleted(extents, list(dict.fromkeys(settings)), keys.count(node), False)


def plan_undo(which: str, site: Site, config: SiteConfig, store: Store) -> tuple[Undo, Undone]:
    """Only reads, so a command can show what will go."""
    imports, now_ms = store.table(Imports), wall_clock_ms()
    chosen = _find_import(imports, which)
    extents = imported_extents(store, imports.pieces(chosen.id))
    if not extents:
        kept = f" To take back its building, delete building/{chosen.building[0]}." if chosen.building else ""
        raise UserError(f"import {chosen.id} has no samples in the store.{kept} `--list` shows the others.")
    shared_with = [
        later.id
        for later in imports.all()
        if later.id > chosen.id and later.state is not ImportState.UNDONE and later.files != chosen.files
        if any(
            piece.known
            and (it := extents.get(piece.series))
            and it.start_ms <= piece.last_ms
            and piece.first_ms < it.end_ms
            for piece in imports.pieces(later.id)
        )
    ]
    common = {"import": chosen.id, "files": [PurePath(path).name for path in chosen.files[:10]]}
    log = [AuditEntry(now_ms, "undo_import", each._asdict() | common) for each in extents.values()]
    return Undo(chosen.id, log), Undone(chosen, list(extents.values()), shared_with)


def _find_import(imports: Imports, which: str) -> Import:
    every, name = imports.all(), composed(PurePath(which).name)
    if numbered := [each for each in every if str(each.id) == which]:
        if numbered[0].state is ImportState.UNDONE:
            raise UserError(f"import {which} has been undone already")
        return numbered[0]
    left = [
        each
        for each in every
        if each.state is not ImportState.UNDONE
        if not which or name in (composed(PurePath(path).name) for path in each.files)
    ]
    if not left:
        raise UserError(
            f"there is no import{f' of {which}' if which else ''} to undo. `hushmote import --list` shows "
            "them. For one made before this release, use `hushmote delete`."
        )
    # If the same files were imported again and added nothing, it is the earlier import that is meant.
    repeats = (each for each in reversed(left) if each.files == left[-1].files)
    return next((it for it in repeats if any(piece.stored for piece in imports.pieces(it.id))), left[-1])


def _require(node: str, known: set[str]) -> None:
    if node not in known:
        raise UserError(f'there is no node or device "{node}". {suggestion(node, sorted(known))}')


async def _correct(
    context: Context, plan: Callable[[Site, SiteConfig, Store], tuple[Correction, Result]]
) -> Result:
    """One correction at a time. All that is slow runs on a thread or in short steps."""
    site, pipeline, drafts = context.site, context.pipeline, list[Draft]()
    if pipeline.is_being_corrected or site.journal_file.exists():
        raise UserError(
            "another correction is under way. If it has failed, restart the gateway to finish it."
        )

    def prepare(config: SiteConfig) -> tuple[Correction, Result]:
        with Store.for_reading(site.store_file) as store:
            store.begin()
            correction, result = plan(site, config, store)
        for draft in correction.files(site):
            drafts.append(draft)
            if draft.path == site.config_file:
                draft.config()
        open_journal(site, correction)
        return correction, result

    pipeline.is_being_corrected = True
    try:
        await asyncio.to_thread(context.read)
        config = context.reload()
        pipeline.devices.seal(wall_clock_ms())
        pipeline.store.commit()
        correction, result = await asyncio.to_thread(prepare, config)
        await _install(context, drafts)
        for _ in correction.steps(site, pipeline.store):
            pipeline.store.commit()
            await asyncio.sleep(0)
        pipeline.forget_history()
        pipeline.store.commit()
        await asyncio.to_thread(close_journal, site, correction)
    finally:
        pipeline.is_being_corrected = False
        for draft in drafts:
            draft.discard()
    return result


async def _install(context: Context, drafts: list[Draft]) -> None:
    """Puts the files in place and into effect."""
    if not all(draft.is_current for draft in drafts):
        context.site.journal_file.unlink()
        raise UserError("the site's settings were changed meanwhile, so nothing was done. Try again.")
    for draft in drafts:  # with no wait between them, so the gateway never takes up a part
        draft.install()
    for draft in drafts:
        await asyncio.to_thread(draft.sync)
    if drafts:
        await asyncio.to_thread(context.read)
        context.reload()
