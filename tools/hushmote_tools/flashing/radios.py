"""Checks a node's `radio`. Each kind is a file in radio_kinds/, and a module in the firmware's radios/."""

from dataclasses import replace

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote.config.wiring import RADIO_KEYS
from hushmote_tools.flashing.boards import CHIPS, KINDS, Chip, part
from hushmote_tools.flashing.cluster import with_cluster
from hushmote_tools.flashing.radio_kinds import RadioPlan, ble, espnow, uart, udp, wifi, xbee

_RADIOS = {"ble": ble, "espnow": espnow, "uart": uart, "udp": udp, "wifi": wifi, "xbee": xbee}
_DEFAULTS = dict.fromkeys(CHIPS, "espnow") | {"pico_w": "wifi", "host": "udp", "qemu": "uart"}


def check_radio(node_table: Table, config: SiteConfig) -> RadioPlan:
    board, _ = part(node_table, "board", KINDS)
    kind, table = part(node_table, "radio", _RADIOS, _DEFAULTS.get(board))
    if board not in _RADIOS[kind].BOARDS:
        fitting = " or ".join(other for other in _RADIOS if board in _RADIOS[other].BOARDS)
        node_table.fail("radio", f"the {board} board has no {kind} radio. Use {fitting}")
    table.allow("kind", *RADIO_KEYS[kind])
    plan = _RADIOS[kind].check(table, config)
    if board == "pico_w":  # whose Wi-Fi is another chip's, with a module of its own
        plan = replace(plan, options=plan.options | {"kind": "cyw43"})
    if "uart" in plan.options and board in CHIPS:
        plan = _on_uart(plan, CHIPS[board], table)
    return with_cluster(plan, node_table, table)


def _on_uart(plan: RadioPlan, chip: Chip, table: Table) -> RadioPlan:
    """Without `tx` and `rx` it takes the default pins, which nothing else can then have."""
    number = plan.options["uart"]
    if number not in chip.uarts:
        table.fail("uart", f"on an {chip.name} it must be {' or '.join(map(str, chip.uarts))}")
    if "pins" in plan.options:
        return plan
    tx, rx = chip.uarts[number]
    for pin in (tx, rx):
        if user := chip.taken.get(pin) or (pin in plan.pins and "`sleep_pin`"):
            table.fail(
                None, f"UART {number} would take GPIO {pin}, which belongs to {user}. Give `tx` and `rx`"
            )
    return replace(plan, pins=plan.pins | {tx: "output", rx: "input"})
