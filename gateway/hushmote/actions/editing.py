"""Edits site.toml, with the owner's comments kept, and puts the change into effect."""

import asyncio
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from hushmote.actions.context import Context
from hushmote.building.files import load_plan
from hushmote.building.places import locate
from hushmote.building.plan import Form
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.config.thresholds import Severity
from hushmote.errors import UserError
from hushmote.names import name_problem
from hushmote.site.config_editor import Changes, Draft, Place, draft_of


async def edit_settings(context: Context, changes: Changes) -> SiteConfig:
    """If the new settings are refused, it raises UserError and the file is as it was.

    The slow parts run on a thread. The audit log gets an `edit` for each setting.
    """
    while True:
        draft = await asyncio.to_thread(draft_of, context.site.config_file, changes)
        try:
            if draft.after == draft.before:
                return context.reload()
            await asyncio.to_thread(draft.config, load_plan)
            if draft.is_current:  # or else another edit came first, and this one is made again on top of it
                draft.install()
                break
        finally:
            draft.discard()
    try:
        await asyncio.to_thread(draft.sync)
        await asyncio.to_thread(context.read)
        return context.reload()
    except UserError:  # a link checks its own table only now
        undo = Draft(draft.path, draft.after, draft.before or b"")
        if undo.is_current:
            undo.install()
        undo.discard()
        raise


@dataclass(frozen=True)
class ThresholdSettings:
    """Keys of a table under [thresholds]. One that is None or empty is left out."""

    channel: str
    node: str = ""
    below: float | None = None
    above: float | None = None
    unit: str = ""
    duration_s: int | None = None
    hysteresis: float | None = None
    severity: str = ""

    def changes(self, name: str) -> Changes:
        """The table's other keys, such as `room` and `publish`, stay."""
        if problem := name_problem(name):
            raise UserError(problem)
        unstated = ("", Severity.WARNING)
        return {("thresholds", name, key): None if it in unstated else it for key, it in asdict(self).items()}


async def set_threshold(context: Context, name: str, settings: ThresholdSettings, is_new: bool) -> None:
    if (name in _threshold_names(context.reload())) == is_new:
        problem = "exists already. Choose another name, or edit that one" if is_new else "has been removed"
        raise UserError(f'the threshold "{name}" {problem}.')
    await edit_settings(context, settings.changes(name))


async def remove_threshold(context: Context, name: str) -> None:
    if name not in (names := _threshold_names(context.reload())):
        raise UserError(f'there is no threshold "{name}". {suggestion(name, names)}')
    await edit_settings(context, {("thresholds", name): None})


async def set_bounds(
    context: Context, node: str, channel: str, live: float, history: float | None = None
) -> None:
    """For this node alone, even if its channel comes from a template."""
    declared = context.reload().nodes.get(node)
    if not declared or channel not in (each.name for each in declared.channels):
        raise UserError(f'site.toml has no node "{node}" with a channel "{channel}"')
    bounds = {"live": live} if history is None else {"live": live, "history": history}
    await edit_settings(
        context, {("nodes", node, "channels", channel, key): it for key, it in bounds.items()}
    )


async def move(context: Context, node: str, room: str) -> None:
    """Puts a node or a device in a room from now on, or in none. A room that is not known is declared."""
    config, now_ms = context.reload(), context.now_ms()
    places = locate(config, context.pipeline.store, now_ms)
    if problem := places.problem or (room and name_problem(room)):
        raise UserError(problem)
    if node not in places.nodes:
        raise UserError(f'there is no node or device "{node}". {suggestion(node, sorted(places.nodes))}')
    known, here = places.plan.named(room, Form.ROOM, Form.LIFT), places.at(node, now_ms).room
    if (here in known) if room else not here:
        return
    row: dict[str, object] = {"node": node, "room": room}
    if arrivals := places.arrivals.get(node):  # or else it is taken to have been there all along
        from_ms = max([now_ms // 1000 * 1000, *(it.from_ms + 1 for it in arrivals if it.from_ms <= now_ms)])
        row["from"] = datetime.fromtimestamp(from_ms / 1000, UTC)
    assert config.table
    moves = config.table.merged().get("building", {}).get("moves", [])
    changes: dict[Place, object] = {("building", "moves"): [*moves, row]}
    if room and not known:
        changes["building", "rooms", room] = {}
    await edit_settings(context, changes)


def _threshold_names(config: SiteConfig) -> list[str]:
    return sorted({each.table_name for each in config.thresholds})
