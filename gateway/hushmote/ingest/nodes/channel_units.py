"""Settles the unit of each of a board's channels.

A board reads each channel in one unit for as long as it has its key: its driver's, or else the channel's when
it was flashed. Where site.toml asks for another unit of the same dimension, the gateway converts, by way of
the channel's calibration. Any other unit needs flashing, and until then values keep the unit that they have.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hushmote.config.calibration import after_conversion
from hushmote.config.node_settings import channel_settings
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig
from hushmote.series.calibrating import stored
from hushmote.site.keys import Key, wiring_digest
from hushmote.store.boards import BOOT_BITS, ChannelUnits, RevisionUnits, Units
from hushmote.store.store import Store
from hushmote.units import SAME, conversion


class AsRead(NamedTuple):
    config: NodeConfig  # each channel's calibration leads from the board's readings to its `unit`
    units: Units
    needs_flashing: bool


def as_read(store: Store, key: Key, board: int, node: NodeConfig) -> AsRead:
    """What site.toml declares of a node, for one of its boards."""
    channels = {channel.name: channel for channel in node.channels}
    units, needs_flashing = [], set(key.layout) != set(node.layout)
    for (name, _), unit in zip(key.layout, _board_units(store, key, board, node), strict=True):
        if (declared := channels.get(name)) is None:
            units.append(ChannelUnits(unit, unit))
            continue
        if not (channel := converted(declared, unit)):
            calibration = stored(store, node.name).get((node.name, name, unit), ())
            channel, needs_flashing = replace(declared, unit=unit, calibration=calibration, low=None), True
        channels[name] = channel
        units.append(ChannelUnits(unit, channel.unit))
    # In the board's order, which may be that of another spelling of their names.
    order = channels if needs_flashing else dict(key.layout)
    if (settled := tuple(channels[name] for name in order)) != node.channels:
        node = replace(node, channels=settled)
    return AsRead(node, tuple(units), needs_flashing)


def converted(channel: ChannelConfig, board_unit: str) -> ChannelConfig | None:
    """None if a board that reads in this unit cannot serve the channel."""
    way = conversion(board_unit, channel.unit) if channel.unit else SAME
    if way == SAME:
        return channel
    if way and channel.kind in (Kind.ANALOGUE, Kind.COUNTER):
        channel = replace(channel, calibration=after_conversion(channel.calibration, way), factor=way.factor)
        with suppress(ValueError):  # the bounds may be too fine in the board's unit
            channel_settings(channel)
            return channel
    return None


def _board_units(store: Store, key: Key, board: int, node: NodeConfig) -> list[str]:
    """The owner may name a unit that was left out, if the wiring is still what it was."""
    declared = {channel.name: channel.unit for channel in node.channels}
    if earlier := store.table(RevisionUnits).of(board).values():
        units = [max(each.board for each in channel) for channel in zip(*earlier, strict=True)]
    else:
        units = list(key.units) or [
            _last_recorded(store, key.node, name, board, declared.get(name, "")) for name, _ in key.layout
        ]
    named = [unit or declared.get(name, "") for (name, _), unit in zip(key.layout, units, strict=True)]
    return named if named != units and key.wiring == wiring_digest(node) else units


def _last_recorded(store: Store, node: str, channel: str, board: int, otherwise: str) -> str:
    """For a key that does not say."""
    for series in store.series.named(node, channel)[-1:]:
        if (chunk := store.chunks.latest_from_a_node(series.id)) and chunk.boot >> BOOT_BITS == board:
            return series.board_unit or series.unit
    return otherwise
