"""Stops believing every board that was ever flashed for a node. Its name and history stay."""

from hushmote.actions.context import Context
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.site.keys import load_keys, revoke_key


def revoke(context: Context, node: str) -> int:
    context.reload()  # a mistake in site.toml would keep a revoked key in force
    issued = load_keys(context.site)
    if not (keys := [key for key in issued if key.node == node]):
        raise UserError(f'node "{node}" has no key. {suggestion(node, sorted({key.node for key in issued}))}')
    for key in keys:
        revoke_key(context.site, key)
    context.reload()
    return len(keys)
