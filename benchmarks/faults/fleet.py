"""The nodes, as processes of the real firmware on MicroPython. `on_node` is the other end."""

import json
import struct
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.faults.machine import Machine
from benchmarks.faults.on_node import ORDER
from benchmarks.faults.outcome import Boot, Outcome
from benchmarks.faults.radio import Radio
from hushmote.config.settings import NodeConfig
from hushmote_node.core.backlog import DEFAULT_PAGES
from hushmote_node.core.flash import COUNTERS, PAGE_PREFIX, SETTINGS, TIMERS
from hushmote_tools.flashing.cluster import ESPNOW_PACE
from hushmote_tools.simulator.hardware import MemoryFlash, seal_from
from tests.rigs.espnow.boards import fit_chip

HEAD, MEMBER, BRIDGED = "head", "member", "bridged"  # on ESP-NOW; all other nodes use UDP

# The waits are longer than on a chip, for a busy computer.
_LISTEN_MS = 400
_ESPNOW = {"kind": "espnow", "channel": 1, "listen_ms": _LISTEN_MS, "probe_ms": 80}
_CLUSTER = ESPNOW_PACE | {"packet_size": 250, "epoch": 4, "duty_percent": 50, "reply_ms": 100}
_RADIOS: dict[str, dict[str, Any]] = {
    BRIDGED: _ESPNOW,
    HEAD: _ESPNOW | {"cluster": _CLUSTER | {"battery_heads": False, "mains": True}},
    MEMBER: _ESPNOW | {"cluster": _CLUSTER | {"battery_heads": False, "mains": False}, "probe_ms": 10},
}
_CRAMPED_PAGES = 5


class _Run:
    """A node's process, from its start to its death."""

    def __init__(self, name: str, process: subprocess.Popen[bytes], outcome: Outcome) -> None:
        self.process = process
        self.boot: Boot | None = None
        self.orders = 0
        self._idle = 0, 0  # the orders that it had seen, and until when it then meant to wait
        self.listener = threading.Thread(target=self._listen, args=[name, outcome])
        self.listener.start()

    def idle_until_ms(self) -> int:
        orders, until_ms = self._idle
        return until_ms if orders == self.orders else 0

    def _listen(self, name: str, outcome: Outcome) -> None:
        for line in self.process.stdout or ():
            match line.decode().split():
                case "idle", orders, until_ms:
                    self._idle = int(orders), int(until_ms)
                case "boot", number, began_ms:
                    outcome.boots.append(boot := Boot(name, int(number), int(began_ms)))
                    self.boot = boot
                case "frame", counter, made_ms:
                    boot.frames_ms[int(counter)] = int(made_ms)
                case channel, node_ms, value if node_ms.isdigit():
                    boot.readings.setdefault(channel, []).append((int(node_ms), float(value)))
                case _:
                    outcome.mishaps.append(f"{name} printed {line!r}")


class Fleet:
    def __init__(self, folder: Path, micropython: str, machine: Machine, outcome: Outcome, seed: int) -> None:
        self._folder = folder
        self._micropython = micropython
        self._machine = machine
        self._outcome = outcome
        self._seed = seed
        self._starts: dict[str, int] = {}
        self._runs: dict[str, _Run] = {}
        self._door = 0
        self._flipped: set[bytes] = set()
        self._lock = threading.RLock()

    def flash(self, node: NodeConfig, provisioned: Mapping[str, bytes], radio: Radio) -> None:
        (folder := self._folder / node.name).mkdir(parents=True)
        flash = dict(provisioned)
        udp = {"kind": "udp", "host": "127.0.0.1", "port": radio.udp_port, "listen_ms": _LISTEN_MS}
        wiring = {
            "board": {"kind": "host"},
            "radio": _RADIOS.get(node.name, udp),
            "sensors": {"witness": {"kind": "witness"}},
            "sources": [["witness", channel.name] for channel in node.channels],
        }
        for name, data in (flash | {"wiring.json": json.dumps(wiring).encode()}).items():
            (folder / name).write_bytes(data)
        radio.enrol(node.name, seal_from(MemoryFlash(flash)), fit_chip(radio, folder, folder, -60))

    def start(self, name: str) -> None:
        self._starts[name] = self._starts.get(name, 0) + 1
        seed = Random(f"{self._seed} {name} {self._starts[name]}").getrandbits(30)
        pages = _CRAMPED_PAGES if name == self._outcome.cramped else DEFAULT_PAGES
        script, firmware = files(__package__) / "on_node.py", Path(str(files("hushmote_node"))).parent
        process = subprocess.Popen(
            [self._micropython, str(script), str(seed), str(pages)],
            cwd=self._folder / name,
            env={"MICROPYPATH": f".:{firmware}:.frozen"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        with self._lock:
            self._runs[name] = run = _Run(name, process, self._outcome)
            self._order(run)

    def boot_of(self, name: str) -> Boot | None:
        return self._runs[name].boot

    def kill(self, name: str) -> None:
        with self._lock:
            run = self._runs.pop(name)
        if run.process.poll() is not None:
            self._outcome.mishaps.append(f"{name} stopped by itself")
        run.process.kill()
        run.listener.join()
        run.process.communicate()
        if run.boot:
            run.boot.killed_ms = self._machine.now_ms()

    def flip_bits(self, name: str, chance: Random) -> None:
        """One in each of a node's files that has a checksum, unless it still has one from before."""
        for path in sorted((self._folder / name).iterdir()):
            is_page = path.name.startswith(PAGE_PREFIX)
            if is_page or path.name in (COUNTERS, SETTINGS, TIMERS):
                with suppress(FileNotFoundError), path.open("r+b") as file:
                    if (data := file.read()) not in self._flipped:
                        flipped = int.from_bytes(data) ^ 1 << chance.randrange(8 * len(data))
                        self._flipped.add(data := flipped.to_bytes(len(data)))
                        file.seek(0)
                        file.write(data)
                        where = "a page of flash" if is_page else "a node's other files"
                        self._outcome.faults[f"a flipped bit in {where}"] += 1

    def close(self) -> None:
        for name in list(self._runs):
            self.kill(name)

    def next_wake_ms(self) -> int:
        """In the past, unless every node is idle."""
        with self._lock:
            return min(run.idle_until_ms() for run in self._runs.values())

    def skip(self, duration_ms: int) -> None:
        self._machine.dials.skipped_ms += duration_ms
        self._order_all()

    def swing_door(self) -> None:
        self._door ^= 1
        self._order_all()

    def _order_all(self) -> None:
        with self._lock:
            for run in self._runs.values():
                self._order(run)

    def _order(self, run: _Run) -> None:
        assert run.process.stdin
        run.orders += 1
        with suppress(BrokenPipeError):  # `kill` reports a node that has stopped
            run.process.stdin.write(struct.pack(ORDER, self._machine.dials.skipped_ms, self._door))
            run.process.stdin.flush()
