"""Issues and revokes the keys of boards, and takes the history of one that is being flashed."""

import json
from collections.abc import Sequence

from hushmote.actions.context import Context
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.ingest.nodes.board import Board
from hushmote.site.keys import load_keys, new_key, revoke_key, save_key
from hushmote.times import wall_clock_ms
from hushmote_node.core import counters, flash
from hushmote_node.core.frame import MAX_FRAME_SIZE, MIN_FRAME_SIZE
from hushmote_node.core.settings import settings_file


async def provision(
    context: Context, nodes: list[str], frame_size: int = MAX_FRAME_SIZE, units: Sequence[str] = ()
) -> dict[str, dict[str, bytes]]:
    """Gives each node a new key, and the files to use it.

    They belong on one board, once: a copy would reuse nonces.
    `units` are those that its drivers read each channel in, if they are not the channels' own.
    """
    config = context.reload()
    if not MIN_FRAME_SIZE <= frame_size <= MAX_FRAME_SIZE:
        raise UserError(f"the frame size must be from {MIN_FRAME_SIZE} to {MAX_FRAME_SIZE} bytes")
    for name in nodes:
        if name not in config.nodes:
            raise UserError(
                f'{context.site.config_file} has no node "{name}". {suggestion(name, config.nodes)}'
            )
    issued, new = load_keys(context.site), []
    for name in nodes:
        new.append(new_key(config.nodes[name], frame_size, issued, units=units))
        issued.append(new[-1])
        save_key(context.site, new[-1])
    return {board.key.node: board_files(board) for board in context.pipeline.enrol(new, context.now_ms())}


def board_files(board: Board) -> dict[str, bytes]:
    assert board.wanted, "a new key has the layout that site.toml asks for"
    key = board.key
    identity = {"address": key.address, "key": key.secret, "frame_size": key.frame_size}
    return {
        flash.SETTINGS: settings_file(board.wanted.encode()),
        flash.COUNTERS: counters.UNUSED,
        flash.IDENTITY: json.dumps(identity).encode(),
    }


async def revoke(context: Context, node: str) -> int:
    """Stops believing every board that was ever flashed for a node. Its name and history stay."""
    context.reload()  # a mistake in site.toml would keep a revoked key in force
    issued = load_keys(context.site)
    if not (keys := [key for key in issued if key.node == node]):
        raise UserError(f'node "{node}" has no key. {suggestion(node, sorted({key.node for key in issued}))}')
    for key in keys:
        revoke_key(context.site, key)
    context.reload()
    return len(keys)


async def carry(context: Context, frame: bytes) -> bytes | None:
    """Takes a frame that came by cable, and gives its receipt. It is believed no more than any other."""
    return context.pipeline.receive(frame, wall_clock_ms())
