"""One site's life: a partition of days, then faults in several lanes at once, then time to recover.

The seed fixes the faults of each lane, their sizes and the readings. How the lanes interleave is up to
the computer.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.faults import broker_faults, gateway_faults, node_faults
from benchmarks.faults.ledger import read_ledger, read_reach
from benchmarks.faults.outcome import HISTORY_BOUNDS, QUICK, SLOW, STATE, Outcome, Pace, Reach
from benchmarks.faults.stage import Programs, Stage, Stuck, wait_for
from hushmote.alerts.excursions import SETTLING_MS
from hushmote.store.store import Store

Fault = Callable[[Stage, Random], None]

KINDS = (
    "kill -9 of the gateway",
    "kill -9 of the broker",
    "kill -9 of the worker",
    "kill -9 of the bridge",
    "kill -9 of the head",
    "kill -9 of a node",
    "loss of unsynced writes",
    "a full disk",
    "a corrupt store",
    "flipped bits in the store",
    "a flipped bit in a page of flash",
    "a flipped bit in a node's other files",
    "a restore from an old backup",
    "a replay of forgotten frames",
    "a jump of the clock forward",
    "a jump of the clock back",
    "a partition of days",
    "all nodes calling at once",
    "a flood of rubbish",
    "a stalled broker",
    "a stalled subscriber",
)
_DOOR_S = 7


class Lane(NamedTuple):
    faults: Sequence[Fault]
    pause_s: float  # before each, on average


def lanes(rounds: int) -> list[Lane]:
    """Each takes about 40 s a round. No two touch the same process."""
    gateway = [
        gateway_faults.kill_gateway,
        gateway_faults.kill_worker,
        gateway_faults.cut_power,
        gateway_faults.cut_power,
        gateway_faults.boot_at_a_wrong_time,
        gateway_faults.jump_clock,
        gateway_faults.fill_disk,
        gateway_faults.corrupt_store,
        gateway_faults.flip_bits,
        gateway_faults.restore_old_backup,
        gateway_faults.flood,
    ]
    broker = [*[broker_faults.kill_broker] * 2, broker_faults.stall_broker, broker_faults.stall_subscriber]
    return [
        Lane(gateway * rounds, 1.5),
        Lane(broker * rounds, 6),
        Lane([node_faults.kill_node] * 12 * rounds, 2.5),
        Lane([node_faults.kill_node_for_long] * (rounds - 1), 15),
        Lane([node_faults.kill_head, node_faults.kill_bridge, node_faults.kill_bridge] * rounds, 8),
    ]


def run_campaign(folder: Path, programs: Programs, seed: int, udp_nodes: int, rounds: int) -> Outcome:
    with Stage(folder, programs, udp_nodes) as stage:
        outcome = stage.outcome
        try:
            stage.open(seed)
            _outlast_a_partition(stage, Random(seed))
            quick_ms = stage.now_ms()
            _strike(stage, lanes(rounds), seed)
            node_faults.kill_node_for_long(stage, Random(seed))  # in a calm, where all values are judged
            outcome.quick = quick_ms, stage.now_ms()
            _recover(stage)
        except Stuck as error:
            outcome.mishaps.append(str(error))
    for log in sorted(folder.glob("gateway-*.log")):
        if "Traceback" in (said := log.read_text()):
            outcome.mishaps.append(f"the gateway showed a traceback: {said}")
    return outcome


def _outlast_a_partition(stage: Stage, chance: Random) -> None:
    """The gateway loses its power while the backlogs are coming in."""
    _await_history(stage)
    node_faults.partition(stage, chance)
    node_faults.call_at_once(stage, chance)
    gateway_faults.cut_power(stage, chance)
    _await_history(stage)
    _declare(stage, QUICK)
    stage.hurry("to take new settings", lambda: [name for name in stage.nodes if not _is_quick(stage, name)])


def _declare(stage: Stage, pace: Pace) -> None:
    """The door brings nodes in to hear of it."""
    reloads = stage.gateway_log.read_text().count("reloaded")
    stage.declare(pace)
    wait_for("site.toml to be read", lambda: stage.gateway_log.read_text().count("reloaded") > reloads)
    stage.fleet.swing_door()


def _is_quick(stage: Stage, name: str) -> bool:
    boot = stage.fleet.boot_of(name)
    last = boot.readings["temperature"][-3:] if boot else []
    return len(last) == 3 and last[-1][0] - last[0][0] < 5000 * QUICK.period_s


def _strike(stage: Stage, lanes: Sequence[Lane], seed: int) -> None:
    over = threading.Event()

    def run(number: int) -> None:
        chance, lane = Random(f"{seed} {number}"), lanes[number]
        try:
            for at, fault in enumerate(chance.sample(lane.faults, len(lane.faults))):
                if not over.wait(chance.uniform(0, 2 * lane.pause_s)):
                    fault(stage, Random(f"{seed} {number} {at}"))
        except BaseException:
            over.set()
            raise

    with ThreadPoolExecutor(len(lanes)) as threads:
        running = [threads.submit(run, number) for number in range(len(lanes))]
        try:
            while not all(each.done() for each in running):
                stage.fleet.swing_door()
                wait(running, _DOOR_S)
        finally:
            over.set()
    for each in running:
        each.result()


def _recover(stage: Stage) -> None:
    """Nobody touches a node. The broker must get all that the store held when it was read."""
    outcome = stage.outcome
    _declare(stage, SLOW)  # a member may pause for half an hour, and at this pace that passes quickly
    try:
        outcome.end_ms = _await_history(stage)
        time.sleep(SETTLING_MS / 1000 + 1)  # for the alerts that the last of it calls for
    finally:
        outcome.ledger = ledger = read_ledger(stage.site.store_file)

    def outbox_is_empty() -> bool:
        with Store.for_reading(stage.site.store_file) as store:
            cursors = store.cursors.events.get(), store.cursors.history.get()
        return cursors[0] >= max(ledger.events) and cursors[1] >= max(ledger.chunks)

    wait_for("the outbox to empty", outbox_is_empty)
    stage.kill_gateway()


def _await_history(stage: Stage) -> int:
    """Until each node has delivered all that it has read by now, which is the time returned."""
    wait_for("the nodes to boot", lambda: all(map(stage.fleet.boot_of, stage.nodes)))
    now_ms = stage.now_ms()

    def is_behind(name: str, reach: Reach) -> bool:
        boot = stage.fleet.boot_of(name)
        assert boot
        for channel in HISTORY_BOUNDS:
            # A later sample shows that those before it are in. A state may never change again.
            changes_ms = [node_ms for node_ms, _ in boot.readings.get(channel, ())][-1:]
            due_ms = max(changes_ms, default=-1) if channel == STATE else now_ms - boot.began_ms
            if reach.get((name, channel, boot.number), -1) < due_ms:
                return True
        return False

    def behind() -> list[str]:
        reach = read_reach(stage.site.store_file)
        return [name for name in stage.nodes if is_behind(name, reach)]

    stage.hurry("to deliver their history", behind)
    return now_ms
