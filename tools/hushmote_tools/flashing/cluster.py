"""Checks the `cluster` table of a node's radio. docs/reference/site-toml.md describes each setting."""

from dataclasses import replace
from typing import Any

from hushmote.config.settings import DEFAULT_HEARTBEAT_S, MAX_HEARTBEAT_S
from hushmote.config.table import Table
from hushmote.ingest.nodes.clock_tracking import BOARD_DRIFT
from hushmote_node.core.cluster.packets import HEADER_SIZE
from hushmote_tools.flashing.radio_kinds import RadioPlan

SHORTEST_HEARTBEAT_S = 1200  # with battery heads: the gateway must not take a wait for an outage

# Allowances for an ESP32 under MicroPython, on its RC sleep clock. They have not been tried on one.
ESPNOW_PACE = {
    "start_ms": 60,  # to turn the radio on
    "reply_ms": 25,  # for a reply to begin
    "jitter_ms": 10,
    "byte_us": 8,
    "drift_ppm": round(BOARD_DRIFT * 1e6),
    "wander_ppm": 1000,
}


def with_cluster(plan: RadioPlan, node_table: Table, radio_table: Table) -> RadioPlan:
    """Makes room in each packet for a head's header."""
    if "cluster" not in radio_table:
        return plan
    table = radio_table.table("cluster")
    options = ESPNOW_PACE | {"mains": table.flag("mains", False), "packet_size": plan.frame_size}
    options |= cluster_options(table, node_table)
    cluster: dict[str, Any] = options | ({"charge": _charge(table, node_table)} if "charge" in table else {})
    return replace(
        plan, options=plan.options | {"cluster": cluster}, frame_size=plan.frame_size - HEADER_SIZE
    )


def cluster_options(table: Table, node_table: Table) -> dict[str, int]:
    """Those that a scenario for the simulator has too."""
    battery_heads = table.flag("battery_heads", False)
    heartbeat_s = node_table.whole("heartbeat_s", 1, MAX_HEARTBEAT_S, DEFAULT_HEARTBEAT_S)
    if battery_heads and heartbeat_s < SHORTEST_HEARTBEAT_S:
        node_table.fail(
            "heartbeat_s", f"must be at least {SHORTEST_HEARTBEAT_S} where frames wait at battery heads"
        )
    return {
        "battery_heads": battery_heads,
        "epoch": table.whole("epoch", 1, 100, 4),
        "duty_percent": table.whole("duty_percent", 1, 50, 3),
    }


def _charge(cluster: Table, node_table: Table) -> list[int]:
    """The index of the battery's channel, and its readings when empty and full, in thousandths."""
    table = cluster.table("charge")
    names = sorted(node_table.table("channels").names())
    name = table.choice("channel", names)
    empty, full = (round(table.number(key) * 1000) for key in ("empty", "full"))
    if full <= empty:
        table.fail("full", "must be above `empty`")
    return [names.index(name), empty, full]
