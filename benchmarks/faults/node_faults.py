"""What befalls the nodes, their head, their bridge and the air between them."""

import socket
import time
from random import Random

from benchmarks.faults.fleet import BRIDGED, HEAD, MEMBER
from benchmarks.faults.stage import Stage, wait_for

_DAY_MS = 86_400_000
_OVERDUE_S = 15  # by when a dead node must have been called offline
_AT_ONCE_MS = 2000
_PARTS = 8


def kill_node(stage: Stage, chance: Random) -> None:
    """The member is spared more often, since it takes a while to find its head again."""
    names = [*stage.udp_nodes[1:], BRIDGED]
    _kill(stage, chance.choice(names * 3 + [MEMBER]), chance.uniform(0, 0.5), chance)


def kill_node_for_long(stage: Stage, chance: Random) -> None:
    _kill(stage, stage.udp_nodes[0], _OVERDUE_S, chance)


def kill_head(stage: Stage, chance: Random) -> None:
    _kill(stage, HEAD, chance.uniform(0, 2), chance)


def kill_bridge(stage: Stage, chance: Random) -> None:
    wait_for("the bridge to run", lambda: stage.radio.tuned.get(stage.bridge_mac))
    stage.bridge.cut_power()
    del stage.radio.tuned[stage.bridge_mac]
    stage.outcome.faults["kill -9 of the bridge"] += 1
    time.sleep(chance.uniform(0, 2))
    stage.bridge.power_on()


def partition(stage: Stage, chance: Random) -> None:
    """Two to three days, in which one node loses its power. They take only as long as their samples do."""
    began_ms, fleet = stage.now_ms(), stage.fleet
    stage.radio.cut.update(stage.nodes)
    _live_through(stage, chance.randrange(_DAY_MS, 2 * _DAY_MS))
    _kill(stage, chance.choice(stage.udp_nodes[1:]), 0, chance)
    for name in stage.nodes:
        fleet.flip_bits(name, chance)
    fleet.swing_door()
    _live_through(stage, _DAY_MS)
    with socket.socket(type=socket.SOCK_DGRAM) as sock:  # the gateway's timers have slept through it
        sock.sendto(b"", ("127.0.0.1", stage.udp_port))
    wait_for(
        "all to be offline", lambda: {stage.latest(f"node/{name}") for name in stage.nodes} == {"offline"}
    )
    stage.outcome.partitions.append((began_ms, stage.now_ms()))
    stage.outcome.blind.append((began_ms, stage.now_ms()))
    stage.outcome.faults["a partition of days"] += 1
    stage.radio.cut.clear()


def call_at_once(stage: Stage, chance: Random) -> None:
    """One door wakes all the nodes, and a change of state gets a try even during a backoff."""
    logs = [stage.outcome.exchanges[name] for name in (*stage.udp_nodes, BRIDGED)]
    before = [len(log) for log in logs]

    def calls_ms() -> list[int]:
        return [log[count].sent_ms for log, count in zip(logs, before, strict=True) if len(log) > count]

    stage.fleet.swing_door()
    wait_for("all nodes to report the door", lambda: len(calls_ms()) == len(logs))
    if max(calls_ms()) - min(calls_ms()) < _AT_ONCE_MS:
        stage.outcome.faults["all nodes calling at once"] += 1
    else:
        call_at_once(stage, chance)


def _kill(stage: Stage, name: str, down_s: float, chance: Random) -> None:
    wait_for(f"{name} to boot", lambda: stage.fleet.boot_of(name))
    stage.fleet.kill(name)
    stage.outcome.faults["kill -9 of the head" if name == HEAD else "kill -9 of a node"] += 1
    stage.fleet.flip_bits(name, chance)
    time.sleep(down_s)
    stage.fleet.start(name)


def _live_through(stage: Stage, duration_ms: int) -> None:
    """In parts, so that a busy computer does not run out of patience."""
    for _ in range(_PARTS):
        stage.fleet.skip(duration_ms // _PARTS)
        wait_for("the nodes to catch up", lambda: stage.fleet.next_wake_ms() > stage.now_ms())
