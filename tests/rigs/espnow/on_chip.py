"""Runs on MicroPython, as `esp32_fakes`: a fake chip whose air is the hub in `air`, and a watchdog."""

import _thread
import json
import os
import select
import socket
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tests.rigs.espnow.chip import Chip
else:
    from chip import Chip

ticks: "Any" = time  # with the functions that only MicroPython has


class Loopback:
    def __init__(self, mac: str, port: int) -> None:
        self._mac = bytes.fromhex(mac)
        self._hub = socket.getaddrinfo("127.0.0.1", port)[0][-1]
        self._asking, self._hearing = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in "12")
        self._poll = select.poll()
        self._poll.register(self._hearing, select.POLLIN)
        self._hearing.sendto(b"H" + self._mac, self._hub)

    def _ask(self, kind: bytes, body: bytes) -> int:
        self._asking.sendto(kind + self._mac + body, self._hub)
        return self._asking.recv(1)[0]

    def tuned(self, channel: int, listening: bool) -> None:
        self._ask(b"T", bytes([channel, listening]))

    def send(self, mac: bytes, packet: bytes, dbm: float) -> bool:
        return bool(self._ask(b"S", mac + packet))

    def router(self, ssid: str, password: str) -> int:
        return self._ask(b"R", (ssid + " " + password).encode())

    def take(self, timeout_ms: int) -> list[tuple[bytes, bytes, int]]:
        if "hang" in os.listdir():  # noqa: PTH208
            os.remove("hang")  # noqa: PTH107
            while True:
                time.sleep(1)
        heard: list[tuple[bytes, bytes, int]] = []
        while self._poll.poll(0 if heard else max(timeout_ms, 1)):
            data = self._hearing.recv(300)
            heard.append((data[1:7], data[7:], -data[0]))
        return heard


class Watchdog:
    """One for the chip, which cannot be stopped. Its time runs `speed` times too fast."""

    speed, timeout_ms, fed_ms = 1, 0, 0

    def __init__(self, timeout: int) -> None:
        started, Watchdog.timeout_ms = Watchdog.timeout_ms, timeout
        self.feed()
        if not started:
            _thread.start_new_thread(self._watch, ())

    def feed(self) -> None:
        Watchdog.fed_ms = ticks.ticks_ms()

    def _watch(self) -> None:
        while ticks.ticks_diff(ticks.ticks_ms(), self.fed_ms) * self.speed < self.timeout_ms:
            time.sleep(0.1)
        sys.modules["machine"].reset()


with open("bench.json") as file:  # noqa: PTH123
    bench = json.load(file)
chip = Chip(Loopback(bench["mac"], bench["hub"]))
if "machine" in sys.modules:  # the simulated board's
    Watchdog.speed = bench["watchdog_speed"]
    sys.modules["machine"].WDT = Watchdog  # type: ignore[attr-defined]
