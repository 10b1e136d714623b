"""What goes into a slot on a node's board, by cable or over the air."""

import json
from dataclasses import dataclass, field

from hushmote.config.settings import Kind, SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote_tools.flashing.boards import BoardPlan
from hushmote_tools.flashing.libraries import check_imports, site_modules
from hushmote_tools.flashing.linker import link
from hushmote_tools.flashing.modules import PACKAGE, Module, compiled, firmware_modules, needed
from hushmote_tools.flashing.wiring import Wiring, check_wiring

WIRING = "wiring.json"


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes] = field(repr=False)  # by path within the slot
    frame_size: int
    board: BoardPlan
    radio: str
    layout: tuple[tuple[str, Kind], ...]  # of the channels that it reads
    frozen: tuple[str, ...]  # the modules that the board's image must hold already
    units: tuple[str, ...] = ()  # that it reads the channels in
    longest_sleep_s: int = 0
    battery_life: str = ""  # in words


def build_bundle(
    site: Site, config: SiteConfig, node: str, frozen: bool = False, whole: bool = False
) -> Bundle:
    """Checks the node's entry. The same entry and firmware always give the same bytes.

    `frozen` says that the board's image holds the firmware, which is then left out unless `whole`.
    """
    if node not in config.nodes:
        raise UserError(f'{site.config_file} has no node "{node}". {suggestion(node, config.nodes)}')
    wiring = check_wiring(site, config, config.nodes[node])
    modules = _modules_for(wiring, site)
    files = {WIRING: json.dumps(wiring.for_the_node(), sort_keys=True, separators=(",", ":")).encode()}
    built_in = tuple(module.name for module in modules) if frozen and not whole else ()
    if not built_in:
        if "deep_from_ms" in wiring.board.options:  # it boots at each wake
            modules = link(modules, (f"{PACKAGE}.{name}" for name in _at_every_wake(wiring)))
        files |= {module.path.removesuffix("py") + "mpy": compiled(module) for module in modules}
    elif drivers := [plan.source_file for plan in wiring.sensors.values() if plan.source_file]:
        # In a slot, it would hide the whole frozen package.
        raise UserError(f"{drivers[0]} is not part of a frozen image. Leave out --frozen.")
    radio, layout = wiring.radio, config.nodes[node].layout
    return Bundle(
        files,
        radio.frame_size,
        wiring.board,
        radio.options["kind"],
        layout,
        built_in,
        wiring.units,
        wiring.longest_sleep_s(config.nodes[node]),
        wiring.battery_life(config.nodes[node]),
    )


def _at_every_wake(wiring: Wiring) -> list[str]:
    names = ["start", f"boards.{wiring.board.options['kind']}"]
    names += [f"sensors.{plan.options['kind']}" for plan in wiring.sensors.values()]
    names += ["sensors.powered" for plan in wiring.sensors.values() if plan.power]
    if not isinstance(wiring.sampler, str):  # then nearly every wake sends
        names += ["sampler.schedule", "sampler.ulp", f"radios.{wiring.radio.options['kind']}", "maintenance"]
    return names


def _modules_for(wiring: Wiring, site: Site) -> list[Module]:
    available = dict(firmware_modules())
    if any(plan.source_file for plan in wiring.sensors.values()):
        available |= site_modules(site.folder)
    roots = [*_at_every_wake(wiring), f"radios.{wiring.radio.options['kind']}"]
    roots += ["clustered"] if "cluster" in wiring.radio.options else []
    modules = needed([f"{PACKAGE}.{root}" for root in roots], available)
    check_imports(modules, site.folder)
    return modules
