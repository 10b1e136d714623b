"""Cuts the power of a node on QEMU again and again, and counts what that costs.

The node is the real firmware, flashed as usual, with its loader and littlefs. Its sleeps take no
time. The seed settles the plan, but not how the gateway's answers and the node's writes interleave.
"""

import asyncio
import shutil
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from queue import Empty, SimpleQueue
from random import Random

import serial

from hushmote.actions.context import Context
from hushmote.actions.provision import provision
from hushmote.actions.update import Offer, update
from hushmote.config.settings import SiteConfig
from hushmote.daemon.config_loader import read_declared
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.store.boards import BOOT_BITS
from hushmote.store.store import Store
from hushmote_node.core.flash import PAGE_PREFIX
from hushmote_node.core.page import open_page
from hushmote_node.core.record import split
from hushmote_node.core.sealing import read_header
from hushmote_node.maintenance import fresh_files
from hushmote_tools.flashing import install
from hushmote_tools.flashing.bundle import Bundle, build_bundle
from hushmote_tools.flashing.console import open_console
from hushmote_tools.simulator.hardware import MemoryFlash
from tests.rigs.qemu_board import Clock, QemuBoard

STOCK_IMAGE = Path(".tools/qemu/firmware.elf")

_NODE = "probe"
_SITE = f"""
[nodes.{_NODE}]
board = "qemu"
radio = {{ kind = "uart", listen_ms = 200 }}
period_s = 5
sensors.noise.driver = "noise"
""" + "".join(f"channels.{name} = {{ live = 2000, history = 0, decimals = 0 }}\n" for name in "abcd")

# What a release on trial should do, when the power keeps failing or the gateway stays away.
_RIGHTLY_GIVEN_UP = ("went back: restarting", "went back: unheard")
_NEVER = -1
_PATIENCE_S = 120  # for one run of the board, which takes about a second
_BALLAST_BYTES = 1500  # that change with each release, so that a download has several pieces


@dataclass(frozen=True)
class PowerCuts:
    cuts: int
    in_backlog_writes: int  # inside a write or an erase, for a page
    in_other_node_writes: int  # for the counters, the slot's state or the error log
    in_update_writes: int  # for the spare slot, or by the loader
    at_random_moments: int
    updates_started: int  # releases that the node fetched and ran
    frames: int
    records_in_flash: int
    failed_boots: int  # runs that crashed, or neither sent a frame nor reached their cut
    reused_nonces: int
    lost_records: int  # that were in flash once, and never reached the gateway
    failures: tuple[str, ...]  # what went wrong in the failed boots, each kind once


def measure(cuts: int = 200, seed: int = 1, image: Path = STOCK_IMAGE, qemu: Path | None = None) -> PowerCuts:
    program = qemu or shutil.which("qemu-system-arm") or image.parent.parent / "bin/qemu-system-arm"
    if not (image.exists() and Path(program).exists()):
        raise UserError("this needs QEMU and its image. Run: python3 scripts/provide.py qemu")
    chance, frames = Random(seed), SimpleQueue[bytes]()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.config_file.write_text(_SITE)
        with (
            Store.for_writing(site.store_file) as store,
            closing(QemuBoard(Path(program), image, site.folder / "flash.bin", frames.put)) as board,
        ):
            gateway = _Gateway(site, store, chance)
            gateway.flash(board)
            with serial.Serial(board.port, timeout=0) as console:
                trial = _Trial(board, console, frames, gateway, chance)
                for _ in range(cuts):
                    trial.run_until_cut()
                return trial.finish()


class _Gateway:
    def __init__(self, site: Site, store: Store, chance: Random) -> None:
        self._site, self._store, self._chance = site, store, chance
        self._pipeline = Pipeline(store)
        self._context = Context(site, self._pipeline, self._reload)
        self._source = (files(__package__) / "power_cut_board.py").read_text()
        self._releases = 0
        (site.folder / "drivers").mkdir()

    def flash(self, board: QemuBoard) -> None:
        bundle = self._next_release()
        issued = asyncio.run(provision(self._context, [_NODE], bundle.frame_size))[_NODE]
        board.power_on()
        with closing(open_console(board.port, _PATIENCE_S)) as console:
            install.stage_firmware(console, bundle.files)
            install.stage_identity(console, fresh_files() | issued)
            install.switch_over(console)
            console.write("boot.py", self._source.encode())
        board.cut_power()

    def keep_updating(self) -> None:
        (board,) = self._pipeline.registry.boards.values()
        if not board.update:
            bundle = self._next_release()
            asyncio.run(update(self._context, {_NODE: Offer.of(bundle.files, bundle.frame_size)}))

    def answer(self, frame: bytes) -> bytes | None:
        receipt = self._pipeline.receive(frame, _now_ms())
        self._store.commit()
        self._pipeline.durable_offsets.synced(self._pipeline.durable_offsets.pending())
        return receipt

    def records(self) -> set[tuple[int, bytes]]:
        return {(chunk.boot % (1 << BOOT_BITS), chunk.data) for _, chunk in self._store.chunks.after(0, -1)}

    def errors(self) -> list[str]:
        return [each.text for each in self._store.logs.of_node(_NODE) if each.text not in _RIGHTLY_GIVEN_UP]

    def _next_release(self) -> Bundle:
        ballast = self._chance.randbytes(_BALLAST_BYTES)
        source = f"{self._source}\nRELEASE = {self._releases}\nBALLAST = {ballast!r}\n"
        (self._site.folder / "drivers/noise.py").write_text(source)
        self._releases += 1
        return build_bundle(self._site, self._reload(), _NODE)

    def _reload(self) -> SiteConfig:
        declared = read_declared(self._site)
        self._pipeline.configure(declared.config, declared.keys, _now_ms())
        return declared.config


class _Trial:
    def __init__(
        self,
        board: QemuBoard,
        console: serial.Serial,
        frames: SimpleQueue[bytes],
        gateway: _Gateway,
        chance: Random,
    ) -> None:
        self._board, self._console, self._frames = board, console, frames
        self._gateway, self._chance = gateway, chance
        self._tally = Counter[str]()
        self._nonces = Counter[tuple[int, int]]()
        self._in_flash = set[tuple[int, bytes]]()  # (boot, record)
        self._releases = set[str]()
        self._failures: list[str] = []
        self._writing = self._unfinished_line = ""
        self._operations = self._per_mille = self._events = 0

    def run_until_cut(self) -> None:
        chance = self._chance
        (kind,) = chance.choices(("gateway away", "updating", "any moment"), (2, 2, 1))
        operations = {"gateway away": chance.randrange(100), "updating": chance.randrange(150)}.get(
            kind, _NEVER
        )
        answered = kind == "updating" or (kind == "any moment" and chance.random() < 0.5)
        events, delay_s = chance.randrange(1, 40), chance.random() / 50
        give_up = self._power_on(operations, chance.randrange(1000))
        while self._board.powered() and not (operations == _NEVER and self._events >= events):
            if time.monotonic() > give_up:
                self._failures.append(f"it never reached its cut ({kind})")
                break
            if kind == "updating":
                self._gateway.keep_updating()
            self._attend(answered)
        time.sleep(delay_s)
        by_itself = not self._board.powered()
        self._cut_power()
        writing = "page" if self._writing.startswith(PAGE_PREFIX) else "node" if self._writing else "update"
        self._tally[writing if by_itself else "random"] += 1

    def finish(self) -> PowerCuts:
        """Lets the node deliver what it has. History comes in order, so it is done once this boot's comes."""
        earlier = self._gateway.records() | self._in_flash
        wanted, last_boot = set(self._in_flash), max((boot for boot, _ in earlier), default=0)
        give_up = self._power_on(_NEVER, 0)
        while not any(boot > last_boot for boot, _ in self._gateway.records()):
            if time.monotonic() > give_up:
                self._failures.append("it did not deliver its history")
                break
            for _ in range(100):
                self._attend(answered=True)
        self._cut_power()
        failures = self._failures + self._gateway.errors()
        places = [self._tally[place] for place in ("page", "node", "update", "random")]
        return PowerCuts(
            cuts=sum(places),
            in_backlog_writes=places[0],
            in_other_node_writes=places[1],
            in_update_writes=places[2],
            at_random_moments=places[3],
            updates_started=len(self._releases - {"0"}),
            frames=self._nonces.total(),
            records_in_flash=len(wanted),
            failed_boots=len(failures),
            reused_nonces=self._nonces.total() - len(self._nonces),
            lost_records=len(wanted - self._gateway.records()),
            failures=tuple(dict.fromkeys(failures)),
        )

    def _power_on(self, operations: int, per_mille: int) -> float:
        self._operations, self._per_mille, self._events = operations, per_mille, 0
        self._writing = self._unfinished_line = ""
        self._board.power_on(Clock.RACING)
        return time.monotonic() + _PATIENCE_S

    def _cut_power(self) -> None:
        self._board.cut_power()
        while self._attend(answered=False):
            pass

    def _attend(self, answered: bool) -> bool:
        """Takes a frame, and what has been printed. Was there anything?"""
        try:
            frame = self._frames.get(timeout=0.005)
        except Empty:
            frame = b""
        if frame:
            self._events += 1
            self._nonces[read_header(frame)] += 1
            if answered and (receipt := self._gateway.answer(frame)):
                self._board.transmit(receipt)
        printed = self._console.read(1 << 16).decode(errors="replace")
        *lines, self._unfinished_line = (self._unfinished_line + printed).split("\n")
        for line in lines:
            self._take(line.split())
        return bool(frame or printed)

    def _take(self, words: list[str]) -> None:
        self._events += 1
        match words:
            case ["@plan"]:
                self._console.write(f"{self._operations} {self._per_mille}\n".encode())
                self._operations //= 2  # an update restarts the count, and must not outrun its cut for ever
            case ["@begin", name]:
                self._writing = name
            case ["@end"]:
                self._writing = ""
            case ["@page", name, data]:
                page = open_page(MemoryFlash({name: bytes.fromhex(data)}), name)
                self._in_flash.update((page.boot, record) for record in split(b"".join(page.after(0))))
            case ["@release", release]:
                self._releases.add(release)
            case [error, *_] if error.endswith(("Error:", "Error")):  # from the loader
                self._failures.append(" ".join(words))


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
