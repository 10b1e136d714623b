"""A member and its head on real MicroPython, through a real bridge and the daemon."""

from hushmote_node.core.cluster.packets import CALL
from hushmote_tools.flashing.cluster import ESPNOW_PACE
from tests.end_to_end.espnow.bench import Bench
from tests.end_to_end.espnow.test_bridges import whole_histories

CLUSTER = ESPNOW_PACE | {"packet_size": 250, "battery_heads": False, "epoch": 4, "duty_percent": 50}
CLUSTER["reply_ms"] = 100  # longer than on a chip, for a test machine that is busy


def test_a_node_that_no_bridge_hears_delivers_its_history_through_a_head(rig, hushmote):
    bench = Bench(rig, hushmote)
    bench.declare(bench.usb("hall"), ["head", "far"])
    bridge, carry = bench.start_bridge("hall"), bench.air.carry

    def carry_round_a_wall(source, to, packet):
        """Neither the far node's probes nor its bare frames get anywhere."""
        return (source != bench.nodes.get("far") or packet[0] >= CALL) and carry(source, to, packet)

    bench.air.carry, bench.air.loss = carry_round_a_wall, 0.05
    rig.start_broker()
    rig.start_gateway()
    rig.logged("link hall is up")
    bench.start_nodes(["head"], cluster=CLUSTER | {"mains": True})
    whole_histories(bench, 1)
    bench.start_nodes(["far"], cluster=CLUSTER | {"mains": False}, probe_ms=10)
    whole_histories(bench, 3)
    assert bench.air.served(bridge.mac) == {bench.nodes["head"]}
