"""Attaches datasheets' descriptions to nodes, and keeps what the owner teaches about reading them."""

from collections.abc import Collection, Sequence

from hushmote.actions.context import Context
from hushmote.actions.editing import edit_settings
from hushmote.building.datasheets.description import Description
from hushmote.building.datasheets.proposals import Proposal, coarsest, proposals, proposed_changes
from hushmote.building.places import locate
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.store.building import Decisions
from hushmote.store.descriptions import Attachment, Correction, Descriptions, Lesson
from hushmote.times import wall_clock_ms

_ByNode = dict[str, list[Proposal]]


async def describe(
    context: Context,
    descriptions: Sequence[Description] = (),
    attach: Sequence[str] = (),
    accept: bool = False,
    detach: Sequence[str] = (),
    lessons: Sequence[Lesson] = (),
    corrections: Sequence[Correction] = (),
) -> list[_ByNode]:
    """Gives what each description proposes for each node's channels. `accept` puts that into effect."""
    config, store = context.reload(), context.pipeline.store
    table = store.table(Descriptions)
    _check(attach, locate(config, store).nodes, 'there is no node "{}"')
    _check(detach, {each.node for each in table.attachments()}, '"{}" has no description')
    proposed = [{node: proposals(config, store, node, sheet) for node in attach} for sheet in descriptions]
    if accept and proposed:
        await _accept(context, config, proposed)
    for lesson in lessons:
        table.learn(lesson)
    for correction in corrections:
        table.correct(correction)
    for each in table.attachments():
        if each.node in detach:
            table.detach(each.node, each.name)
    for sheet, by_node in zip(descriptions, proposed, strict=True):
        _attach(table, sheet, by_node, accept)
    store.table(Decisions).touch()
    return proposed


def _check(nodes: Sequence[str], known: Collection[str], complaint: str) -> None:
    for node in nodes:
        if node not in known:
            raise UserError(f"{complaint.format(node)}. {suggestion(node, sorted(known))}")


def _attach(table: Descriptions, sheet: Description, proposed: _ByNode, accept: bool) -> None:
    """Also renews it on the nodes that have it already, so that a correction reaches them all."""
    fields, now_ms = sheet.as_dict(), wall_clock_ms()
    attachments = {node: Attachment(node, sheet.name, now_ms, fields, {}) for node in proposed}
    for old in table.attachments():
        if old.description["digest"] == sheet.digest:
            table.detach(old.node, old.name)
            attachments[old.node] = old._replace(name=sheet.name, description=fields)
    for node, attachment in attachments.items():
        if accept and node in proposed:
            ranges = {each.channel: each.plausible for each in proposed[node] if each.plausible}
            attachment = attachment._replace(plausible=ranges)
        table.attach(attachment)


async def _accept(context: Context, config: SiteConfig, proposed: Sequence[_ByNode]) -> None:
    by_node = {node: coarsest([it for each in proposed for it in each[node]]) for node in proposed[0]}
    try:
        await edit_settings(context, proposed_changes(config, by_node))
    except UserError as error:
        raise UserError(f"what is proposed does not suit this site, so nothing changed: {error}") from None
