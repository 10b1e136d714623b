"""Runs on MicroPython's unix port, and stands in for a node's chip, radio and sensors.

The board is flashed with the node's real files. As the loader starts them, their wiring is swapped for the
parts here. The radio is UDP to `simulated_board`, and the sensors read a file that it keeps.
"""

# ruff: noqa: PTH123

import errno
import json
import select
import socket
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LISTEN_MS = 900  # less than the shortest period
_LOOK_MS = 200  # as a watched pin would wake the node


class Part:
    """Stands in for a module."""

    def __init__(self, **names: "Any") -> None:
        for name, value in names.items():
            setattr(self, name, value)


class Radio:
    def __init__(self, board: "Any", options: "dict[str, Any]") -> None:
        self._address = socket.getaddrinfo("127.0.0.1", options["port"])[0][-1]
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def connect(self) -> int:
        return 0

    def send(self, frame: bytes) -> None:
        self._socket.sendto(frame, self._address)

    def receive(self) -> "bytes | None":
        """An empty datagram says that no receipt will come."""
        return self._socket.recv(256) or None if self._poll.poll(_LISTEN_MS) else None

    def rest(self) -> None:
        pass


class Sensor:
    def __init__(self, board: "Any", options: "dict[str, Any]") -> None:
        self._options = options

    def start(self) -> int:
        return 0

    def read(self, quantity: str) -> float:
        with open(self._options["readings"]) as file:
            reading = json.load(file).get(self._options["name"], {}).get(quantity)
        if reading is None:
            raise OSError(errno.ENODEV)
        return float(reading)


def _board(options: "dict[str, Any]") -> "Any":
    board = __import__("hushmote_node.boards.host", None, None, ["_"]).Host()
    board.sleep_until = lambda time_ms, save: time.sleep(
        max(min(time_ms - board.now_ms(), _LOOK_MS), 0) / 1000
    )
    return board


def fit(scope: "dict[str, Any]", platform: str, port: int, readings: str) -> None:
    """`scope` is main.py's, and `platform` is what the board tells `flash` that it is."""

    def start(path: str, slot: str) -> None:
        with open(slot + "/wiring.json") as file:
            real = json.load(file)
        wiring = {
            "board": {"kind": "simulated"},
            "radio": {"kind": "simulated", "port": port},
            "sensors": {
                it: {"kind": "simulated", "name": it, "readings": readings} for it in real["sensors"]
            },
            "sources": real["sources"],
        }
        __import__("hushmote_node.start", None, None, ["_"]).start(path, slot, wiring)

    modules: Any = sys.modules
    modules["machine"].SIMULATES = platform
    for name in ("bluetooth", "esp32", "espnow", "network"):  # linked firmware imports its real parts too
        modules[name] = Part()
    for package, create in (("boards", _board), ("radios", Radio), ("sensors", Sensor)):
        modules[f"hushmote_node.{package}.simulated"] = Part(create=create)
    scope["__import__"] = lambda *arguments: Part(start=start)
