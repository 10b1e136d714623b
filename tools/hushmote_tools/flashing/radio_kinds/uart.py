"""Frames over a serial line."""

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote_node.core.frame import MAX_FRAME_SIZE, MIN_FRAME_SIZE
from hushmote_tools.flashing.boards import CHIPS
from hushmote_tools.flashing.radio_kinds import RadioPlan

BOARDS = (*CHIPS, "mica", "qemu")


def check(table: Table, config: SiteConfig) -> RadioPlan:
    baud = table.whole("baud", 1200, 2_000_000, 115_200)
    frame_size = table.whole("frame_size", MIN_FRAME_SIZE, MAX_FRAME_SIZE, MAX_FRAME_SIZE)
    both_ways_ms = 2 * frame_size * 10_000 // baud  # a byte is ten bits on the line
    options = {
        "kind": "uart",
        "uart": table.whole("uart", 0, 9, 1),
        "baud": baud,
        "listen_ms": table.whole("listen_ms", 10, 5000, 250 + both_ways_ms),
    }
    if "tx" not in table and "rx" not in table:
        return RadioPlan(options, frame_size)
    tx, rx = table.whole("tx", 0, 255), table.whole("rx", 0, 255)
    if tx == rx:
        table.fail("rx", "must be another pin than `tx`")
    return RadioPlan(options | {"pins": {"tx": tx, "rx": rx}}, frame_size, {tx: "output", rx: "input"})
