"""Gives nodes new firmware to fetch at their next contact, or takes it back."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hushmote.actions.context import Context
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.ingest.nodes.board import Board
from hushmote.ingest.nodes.update import State, Update
from hushmote.site.images import MAX_IMAGE_BYTES, Image, Images
from hushmote.store.store import Store
from hushmote.units import SAME, conversion


class Offer(NamedTuple):
    image: Image
    frame_size: int
    units: Sequence[str]  # that its drivers read each channel in

    @classmethod
    def of(cls, files: Mapping[str, bytes], frame_size: int, units: Sequence[str] = ()) -> "Offer":
        image = Image.of(files)
        if len(image.data) > MAX_IMAGE_BYTES:
            raise UserError(
                f"its firmware and drivers are larger than the limit of {MAX_IMAGE_BYTES // 10**6} MB"
            )
        return cls(image, frame_size, units)


async def update(context: Context, images: dict[str, Offer | None]) -> dict[str, dict[str, str]]:
    """Gives each node's `result`, or its `problem`. None in place of an image cancels."""
    context.reload()
    results = {}
    for name, offer in images.items():
        await asyncio.sleep(0)  # each image is synced to the disk, and receipts must not wait for them all
        config = context.pipeline.config
        try:
            board = _board(context, config, name)
            results[name] = {
                "result": _offer(config, board, context.pipeline.store, offer) if offer else _cancel(board)
            }
        except UserError as problem:
            results[name] = {"problem": str(problem)}
    return results


def _cancel(board: Board) -> str:
    if not board.update:
        return "has no update to cancel"
    if board.update.row.state == State.ON_TRIAL:
        raise UserError("is trying the new firmware already")
    board.update.cancel()
    board.update = None
    return "will not be updated"


def _offer(config: SiteConfig, board: Board, store: Store, offer: Offer) -> str:
    offered, frame_size, units = offer
    if board.key.layout != config.nodes[board.key.node].layout:
        raise UserError("needs flashing: its channels have changed")
    for (name, _), unit, (now, _) in zip(board.key.layout, units, board.as_read.units, strict=False):
        if now and unit and conversion(unit, now) != SAME:  # the gateway could not tell when it had changed
            raise UserError(f"needs flashing: it would read {name} in {unit}, not in {now}")
    if board.key.frame_size != frame_size:
        raise UserError(
            f"needs flashing: its frames would have {frame_size} bytes, not {board.key.frame_size}"
        )
    last = store.updates.of(board.row.id)
    if last and last.contents == offered.contents and (board.update or last.state == State.DONE):
        return "is already getting this firmware" if board.update else "already runs this firmware"
    assert config.folder, "a site on disk has a folder for them"
    earlier, images = board.update, Images.of(config.folder)
    board.update = Update.begin(store, images, board.key, board.row.id, offered)
    if earlier:
        images.remove(board.key.address, earlier.row.name)
    return f"will fetch up to {len(offered.data) / 1000:.1f} kB at its next contact"


def _board(context: Context, config: SiteConfig, name: str) -> Board:
    """The one that is believed, or else the last that was flashed."""
    if name not in config.nodes:
        raise UserError(f"is not in {context.site.config_file}. {suggestion(name, config.nodes)}")
    registry = context.pipeline.registry
    if heard := registry.nodes[name].board:
        return heard
    if not (boards := [board for board in registry.boards.values() if board.key.node == name]):
        raise UserError("needs flashing: it has no key yet")
    return max(boards, key=lambda board: board.key.serial)
