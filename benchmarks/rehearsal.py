"""Runs the whole node from `start`, on a virtual clock, with recorded readings and a scripted radio.

This file runs on CPython, MicroPython's unix port and QEMU alike.
"""

import binascii
import hashlib
import json
import struct
import sys

from hushmote_node.boards.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PERIOD_MS = 30_000
SCALES = (100, 1, 100, 1000)  # of humidity, light, temperature and voltage, as 16-bit counts
WIRING = {
    "board": {"kind": "rehearsal"},
    "radio": {"kind": "rehearsal"},
    "sensors": {"all": {"kind": "rehearsal"}},
    "sources": [["all", index] for index in range(len(SCALES))],
}


class Finished(BaseException):
    """Not an Exception, which the node would take for a crash."""


class Meter:
    """Counts QEMU's instructions in each wake, and within that in the core."""

    def __init__(self) -> None:
        from hushmote_node.core.reporter import Reporter

        now, since, sample = __import__("qemu").instructions, __import__("time").ticks_diff, Reporter.sample
        self._now, self._since = now, since
        self.totals = {"silent_wakes": 0, "silent": 0, "silent_in_core": 0, "speaking": 0}

        def metered(reporter: Reporter, now_ms: int, values: "Any") -> None:
            began = now()
            sample(reporter, now_ms, values)
            self._in_core = since(now(), began)

        Reporter.sample = metered  # type: ignore[method-assign, assignment]
        self.start()

    def start(self) -> None:
        self._in_core, self._began = 0, self._now()

    def stop(self, spoke: bool) -> None:
        spent = self._since(self._now(), self._began)
        self.totals["speaking" if spoke else "silent"] += spent
        if not spoke:
            self.totals["silent_wakes"] += 1
            self.totals["silent_in_core"] += self._in_core


class Rehearsal(Host):
    """The node's board, its sensor and its radio, all in one."""

    def __init__(
        self, rows: bytes, answer: "Callable[[bytes, int], bytes]", meter: "Meter | None" = None
    ) -> None:
        """`answer` gives a frame's receipt, or no bytes."""
        super().__init__()
        self._rows, self._answer, self._meter = rows, answer, meter
        self._digest = hashlib.sha256()
        self._receipt = b""
        self._spoke = True
        self._frames = 0
        self._prepare()

    def run(self, folder: str) -> "dict[str, Any]":
        from hushmote_node.start import start

        for package in ("boards", "radios", "sensors"):
            sys.modules["hushmote_node." + package + ".rehearsal"] = self  # type: ignore[assignment]
        try:  # noqa: SIM105 - MicroPython has no contextlib
            start(folder)
        except Finished:
            pass
        return {"digest": binascii.hexlify(self._digest.digest()).decode(), "frames": self._frames}

    def create(self, *_: object) -> "Rehearsal":
        return self

    def now_ms(self) -> int:
        return self._now_ms

    def wait(self, duration_ms: int) -> None:
        self._now_ms += duration_ms

    def sleep_until(self, time_ms: int, save: object) -> None:
        if self._meter:
            self._meter.stop(self._spoke)
        self._now_ms, self._spoke = max(time_ms, self._now_ms), False
        self._prepare()
        if self._meter:
            self._meter.start()

    def restart(self, crashed: bool) -> None:
        """Lets the crash show."""

    def start(self) -> int:
        return 0

    def read(self, quantity: int) -> float:
        return self._readings[quantity]

    def connect(self) -> int:
        return 0

    def send(self, frame: bytes) -> None:
        self._digest.update(frame)
        self._frames += 1
        self._receipt, self._spoke = self._answer(frame, self._now_ms), True

    def receive(self) -> bytes | None:
        receipt, self._receipt = self._receipt, b""
        return receipt or None

    def rest(self) -> None:
        pass

    def _prepare(self) -> None:
        """A driver's work is not counted: it differs from sensor to sensor."""
        start = self._now_ms // PERIOD_MS * 8
        if start >= len(self._rows):
            raise Finished
        counts = struct.unpack_from("<4H", self._rows, start)
        self._readings: list[float] = [counts[index] / scale for index, scale in enumerate(SCALES)]


def perform(script: "Any", meter: "Meter | None" = None) -> "dict[str, Any]":
    """On MicroPython. `script` has the node's FILES, its ROWS, and the RECEIPTS that CPython's frames got."""
    import os

    at = 0

    def answer(frame: bytes, now_ms: int) -> bytes:
        nonlocal at
        if at == len(script.RECEIPTS):
            raise Finished
        start, at = at + 1, at + 1 + script.RECEIPTS[at]
        return bytes(script.RECEIPTS[start:at])

    os.mkdir("node")  # noqa: PTH102
    for name, data in script.FILES:
        with open("node/" + name, "wb") as file:  # noqa: PTH123
            file.write(data)
    return Rehearsal(script.ROWS, answer, meter).run("node")


def perform_on_qemu(script: "Any") -> None:
    meter, flash = Meter(), __import__("qemu").Flash()
    result = perform(script, meter)
    result.update(meter.totals)
    result["erases"] = max(flash.erase_count(block) for block in range(512))
    print("result", json.dumps(result))
