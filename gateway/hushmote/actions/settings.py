"""Changes site.toml for an action, and puts the change into effect."""

import asyncio
from collections.abc import Callable

from hushmote.actions.context import Context
from hushmote.building.files import load_plan
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.site.config_editor import Changes, Draft, draft_of


async def edit_settings(
    context: Context, changes: Changes, check: Callable[[SiteConfig], object] = load_plan
) -> SiteConfig:
    """If the new settings are refused, it raises UserError and the file is as it was.

    The slow parts run on a thread, `check` among them. The audit log gets an `edit` for each setting.
    """
    while True:
        draft = await asyncio.to_thread(draft_of, context.site.config_file, changes)
        try:
            if draft.after == draft.before:
                return context.reload()
            await asyncio.to_thread(draft.config, check)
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
