"""Lets other makers' sensors join, and adopts them."""

from typing import NamedTuple

from hushmote.actions.context import Context, Pairing
from hushmote.actions.editing import edit_settings
from hushmote.config.devices import canonical_id, id_problem, key_problem
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.ingest.devices.discovered import DiscoveredDevice, suggested_name
from hushmote.names import composed, name_problem

LONGEST_S = 254  # to Zigbee, 255 means for ever


class Adopted(NamedTuple):
    id: str
    name: str
    seen: bool


async def adopt(
    context: Context, device: str, name: str = "", key: str = "", bulk: bool = False
) -> list[Adopted]:
    """Adds devices to site.toml, so that they are stored from now on. In `bulk`, `device` starts the ids."""
    config = context.reload()
    seen = {discovered.id: discovered for discovered in context.pipeline.devices.discovery}
    chosen = _starting_with(device, seen, config) if bulk else [_one(device, seen, config)]
    taken = config.names
    if name in taken:
        raise UserError(f'a node or a device is called "{name}" already. Choose another name.')
    if problem := (name and name_problem(name)) or (key and key_problem(chosen[0].id, key)):
        raise UserError(problem)

    # Only a name that the owner gives may carry on a stored history.
    taken |= {series.node for series in context.pipeline.store.series.all()}
    names = {discovered.id: name or _free_name(suggested_name(discovered), taken) for discovered in chosen}
    entries = {each: {"id": device_id} | ({"key": key} if key else {}) for device_id, each in names.items()}
    await edit_settings(context, {("devices", each): entry for each, entry in entries.items()})
    return [Adopted(device_id, each, device_id in seen) for device_id, each in names.items()]


def _one(device: str, seen: dict[str, DiscoveredDevice], config: SiteConfig) -> DiscoveredDevice:
    """By its id, or by what its hub calls it."""
    named = [discovered for discovered in seen.values() if discovered.name == composed(device)]
    device_id = named[0].id if len(named) == 1 and ":" not in device else canonical_id(device)
    if device_id in config.devices:
        raise UserError(f'{device_id} is adopted already, as "{config.devices[device_id].name}"')
    if problem := id_problem(device_id, config.mqtt):
        raise UserError(f'"{device}" cannot be adopted: {problem}')
    return seen.get(device_id, DiscoveredDevice(device_id))


def _starting_with(
    start: str, seen: dict[str, DiscoveredDevice], config: SiteConfig
) -> list[DiscoveredDevice]:
    start = canonical_id(start if ":" in start else f"{start}:")
    chosen = [
        discovered
        for device_id, discovered in sorted(seen.items())
        if device_id.startswith(start) and discovered.channels
        if device_id not in config.devices and not id_problem(device_id, config.mqtt)
    ]
    if not chosen:
        raise UserError(f'no device that is left to adopt starts with "{start}". See `hushmote devices`.')
    return chosen


def _free_name(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    taken.add(name)
    return name


async def pair(context: Context, seconds: int | None = None, link: str = "") -> Pairing:
    """Lets Zigbee devices join for a while. 0 closes the network, and None only asks who has joined."""
    if seconds is not None and not 0 <= seconds <= LONGEST_S:
        raise UserError(f"a Zigbee network opens for a whole number of seconds, up to {LONGEST_S}")
    return await context.running("the zigbee link").pair(link, seconds)
