"""Checks a node's `radio`. Each kind is a file in radio_kinds/, and a module in the firmware's radios/."""

from dataclasses import dataclass, field, replace
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote.config.wiring import RADIO_KEYS
from hushmote_node.core.frame import MAX_FRAME_SIZE
from hushmote_tools.flashing import radio_kinds
from hushmote_tools.flashing.boards import CHIPS, KINDS, Chip, part
from hushmote_tools.flashing.cluster import with_cluster

_DEFAULTS = dict.fromkeys(CHIPS, "espnow") | {"pico_w": "wifi", "host": "udp", "qemu": "uart"}


@dataclass(frozen=True)
class RadioPlan:
    options: dict[str, Any] = field(repr=False)  # for wiring.json; they may hold a password
    frame_size: int = MAX_FRAME_SIZE
    pins: dict[int, str] = field(default_factory=dict)  # with each one's need


def check_radio(node_table: Table, config: SiteConfig) -> RadioPlan:
    board, _ = part(node_table, "board", KINDS)
    kinds = [module.name for module in iter_modules(radio_kinds.__path__)]
    kind, table = part(node_table, "radio", kinds, _DEFAULTS.get(board))
    if board not in _module(kind).BOARDS:
        fitting = " or ".join(other for other in kinds if board in _module(other).BOARDS)
        node_table.fail("radio", f"the {board} board has no {kind} radio. Use {fitting}")
    table.allow("kind", *RADIO_KEYS[kind])
    plan = _module(kind).check(table, config)
    if board == "pico_w":  # whose Wi-Fi is another chip's, with a module of its own
        plan = replace(plan, options=plan.options | {"kind": "cyw43"})
    if "uart" in plan.options and board in CHIPS:
        plan = _on_uart(plan, CHIPS[board], table)
    return with_cluster(plan, node_table, table)


def _on_uart(plan: RadioPlan, chip: Chip, table: Table) -> RadioPlan:
    """Without `tx` and `rx` it takes the default pins, which nothing else can then have."""
    uart = plan.options["uart"]
    if uart not in chip.uarts:
        table.fail("uart", f"on an {chip.name} it must be {' or '.join(map(str, chip.uarts))}")
    if "pins" in plan.options:
        return plan
    tx, rx = chip.uarts[uart]
    for pin in (tx, rx):
        if user := chip.taken.get(pin) or (pin in plan.pins and "`sleep_pin`"):
            table.fail(
                None, f"UART {uart} would take GPIO {pin}, which belongs to {user}. Give `tx` and `rx`"
            )
    return replace(plan, pins=plan.pins | {tx: "output", rx: "input"})


def _module(kind: str) -> ModuleType:
    return import_module(f"{radio_kinds.__name__}.{kind}")
