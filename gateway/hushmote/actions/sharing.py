"""Gives a named person a link to the dashboard, and takes it back."""

import asyncio

from hushmote.actions.context import Context
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed, name_problem
from hushmote.site.people import Role, add_person, people, remove_person
from hushmote.times import wall_clock_ms

MOST_PEOPLE = 200

_editing = asyncio.Lock()


async def share(context: Context, person: str, may_acknowledge: bool = False) -> str:
    """Gives the link's key. It takes the place of any that this person had."""
    folder, person = context.site.folder, _tidy(person)
    if problem := name_problem(person):
        raise UserError(f"{problem}.")
    if len({person, *(each.name for each in people(folder))}) > MOST_PEOPLE:
        raise UserError(f"{MOST_PEOPLE} people have a link, which is the limit. Revoke one first.")
    role = Role.RESPONDER if may_acknowledge else Role.READER
    async with _editing:
        return await asyncio.to_thread(add_person, folder, person, role, wall_clock_ms())


async def unshare(context: Context, person: str) -> None:
    names, person = [each.name for each in people(context.site.folder)], _tidy(person)
    if person not in names:
        raise UserError(f'"{person}" has no link. {suggestion(person, names)}')
    async with _editing:
        await asyncio.to_thread(remove_person, context.site.folder, person)


def _tidy(name: str) -> str:
    return " ".join(composed(name).split())
