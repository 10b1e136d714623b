"""Carries the history that a board has not delivered to the gateway, over the cable and under the old key.

The node's own core does it, running here on the board's flash. To the board and the gateway that is
one more boot, with its counters reserved in the usual way, so it can be cut short at any point.
"""

import json
from collections.abc import Callable
from typing import Any

from hushmote.ingest.nodes.cipher import HostCcm
from hushmote_node.boards import retained
from hushmote_node.core.flash import IDENTITY, PAGE_PREFIX
from hushmote_node.core.reporter import Reporter
from hushmote_node.core.sealing import Seal
from hushmote_node.core.snapshot import thaw
from hushmote_tools.flashing.console import Console

NODE_FOLDER = "node"

_FRAMES_FOR_A_PAGE = 500  # several times what the smallest frames need
_ROOM_PAGES = 8  # so that nothing is made coarser on its way out

Carry = Callable[[bytes], bytes | None]  # from a frame to its receipt


class Undeliverable(Exception):
    def __init__(self, why: str) -> None:
        super().__init__(f"the board holds history that it has not delivered, and {why}")


class BoardFlash:
    """Every change goes to the board before it counts. Each file is read from there only once."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._files: dict[str, bytes | None] = dict.fromkeys(console.call("names", NODE_FOLDER))

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        data = self._files[name]
        if data is None:
            data = self._files[name] = self._console.read(f"{NODE_FOLDER}/{name}")
        return data[start:][:size]

    def write(self, name: str, *pieces: bytes) -> None:
        data = b"".join(pieces)
        self._console.write(f"{NODE_FOLDER}/draft", data)
        self._console.call("rename", f"{NODE_FOLDER}/draft", f"{NODE_FOLDER}/{name}")
        self._files[name] = data

    def remove(self, name: str) -> None:
        self._console.call("remove", f"{NODE_FOLDER}/{name}")
        del self._files[name]

    def names(self) -> list[str]:
        return list(self._files)

    def pages(self) -> int:
        return sum(name.startswith(PAGE_PREFIX) for name in self._files)


def hand_over(console: Console, carry: Carry, say: Callable[[str], None]) -> None:
    """Returns once all of it is safe on the gateway's disk."""
    flash = BoardFlash(console)
    ending, _, snapshot = retained.read(lambda: console.call("rtc_memory"))
    try:
        # It may have been caught as it woke, before it could spill.
        if ending == retained.ASLEEP and IDENTITY in flash.names():
            *rows, (slot, *_, kept) = thaw(snapshot)
            if kept.get("sampler", [-1])[0] >= 0:  # when its ULP was started
                console.call("rescue_samples", NODE_FOLDER, slot.decode())
                flash = BoardFlash(console)
            else:
                _reporter(flash, rows).spill()
        console.call("clear_rtc_memory")
        if flash.pages():
            say("Carrying the board's undelivered history to the gateway")
            _drain(flash, carry)
    except (ValueError, LookupError, TypeError, OverflowError):
        raise Undeliverable("its files are damaged, or from firmware that this version cannot read") from None


def _drain(flash: BoardFlash, carry: Carry) -> None:
    reporter = _reporter(flash, None)
    for _ in range(_FRAMES_FOR_A_PAGE * flash.pages()):
        # Its clock stands still, so that it has no samples of its own to miss.
        receipt = carry(reporter.frame(0))
        if not (receipt and reporter.receive(0, receipt)):
            raise Undeliverable(
                "this site does not believe its key: it is another site's, or its node has a newer board "
                "or is no longer in site.toml"
            )
        if not flash.pages():
            return
    raise Undeliverable("the gateway does not take it")


def _reporter(flash: BoardFlash, saved: list[list[Any]] | None) -> Reporter:
    identity = json.loads(flash.read(IDENTITY))
    seal = Seal(identity["address"], bytes.fromhex(identity["key"]), HostCcm)
    return Reporter(seal, flash, identity["frame_size"], flash.pages() + _ROOM_PAGES, saved)
