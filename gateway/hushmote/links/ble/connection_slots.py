"""Decides who gets one of the few connections that an adapter has.

Anyone can advertise our service. A caller is a stranger until one of its frames earns a receipt,
and again after a few visits in a row that earn none. Strangers wait behind nodes, share half of
the connections, get less time, and are left alone for longer after each wasted visit.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, MutableMapping
from dataclasses import dataclass

from bleak.backends.device import BLEDevice
from cachetools import LRUCache, TTLCache

from hushmote.links.ble.gatt_session import IDLE_S, Terms

STRANGER_S = 2  # to earn a receipt in
FIRST_PAUSE_S = 1
MOST_STRANGERS = 2000  # that are remembered
MOST_PROVEN = 5000

_FREE_VISITS = 3  # a node's quick retries
_LONGEST_PAUSE_S = 60
_CALL_S = 1.5  # a node calls twice a second, so after this it has gone back to sleep


@dataclass
class _Caller:
    call: bytes = b""  # the last one heard
    wasted: int = 0
    not_before_s: float = 0


class ConnectionSlots:
    def __init__(
        self,
        connections: int,
        proven: MutableMapping[str, bool],
        visit: Callable[[BLEDevice, Terms], Awaitable[None]],
        tasks: asyncio.TaskGroup,
    ) -> None:
        """`proven` has the addresses that have ever earned a receipt."""
        self._connections = connections
        self._proven = proven
        self._visit = visit
        self._tasks = tasks
        self._slots = LRUCache[str, _Caller](MOST_STRANGERS)
        self._nodes_waiting: TTLCache[str, BLEDevice] = TTLCache(MOST_PROVEN, _CALL_S)
        self._strangers_waiting: TTLCache[str, BLEDevice] = TTLCache(MOST_STRANGERS, _CALL_S)
        self._visiting: dict[str, bool] = {}  # by address: is it a stranger?

    def hear(self, device: BLEDevice, call: bytes) -> None:
        """BlueZ shows a device's last call again at any change, even as it hangs up to go to sleep."""
        caller = self._slots.setdefault(device.address, _Caller())
        if call == caller.call:
            return
        caller.call = call
        if time.monotonic() >= caller.not_before_s:
            known = device.address in self._proven and caller.wasted < _FREE_VISITS
            (self._nodes_waiting if known else self._strangers_waiting)[device.address] = device
            self._admit()

    def _admit(self) -> None:
        for waiting, stranger in (self._nodes_waiting, False), (self._strangers_waiting, True):
            while self._has_room(stranger) and (device := self._next(waiting)):
                self._visiting[device.address] = stranger
                self._stop_waiting(device.address)
                self._tasks.create_task(self._serve(device, stranger))

    def _has_room(self, stranger: bool) -> bool:
        if stranger and sum(self._visiting.values()) >= self._connections // 2:
            return False
        return len(self._visiting) < self._connections

    def _next(self, waiting: TTLCache[str, BLEDevice]) -> BLEDevice | None:
        free = (address for address in waiting if address not in self._visiting)
        address = min(free, key=lambda each: self._slots.get(each, _Caller()).wasted, default="")
        return waiting.get(address)

    def _stop_waiting(self, address: str) -> None:
        self._nodes_waiting.pop(address, None)
        self._strangers_waiting.pop(address, None)

    async def _serve(self, device: BLEDevice, stranger: bool) -> None:
        address = device.address
        caller = self._slots.setdefault(address, _Caller())
        caller.wasted += 1

        def answered() -> None:
            caller.wasted = 0
            if len(self._proven) < MOST_PROVEN:
                self._proven[address] = True
            self._visiting[address] = False

        terms = Terms(
            STRANGER_S if stranger else IDLE_S,
            lambda: self._stop_waiting(address),
            answered,
            lambda: address in self._proven,
        )
        await self._visit(device, terms)
        del self._visiting[address]
        if address not in self._proven:  # BlueZ has forgotten it, until its next call
            self._stop_waiting(address)
        if caller.wasted >= _FREE_VISITS:
            pause_s = min(FIRST_PAUSE_S * 2 ** (caller.wasted - _FREE_VISITS), _LONGEST_PAUSE_S)
            caller.not_before_s = time.monotonic() + pause_s
            self._stop_waiting(address)
        self._admit()
