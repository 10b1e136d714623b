"""A world whose node is out of reach: it starts through the real loader, on real files, and has maintenance.

The firmware in a slot is not run. It is a set of files, one of which says how it behaves.
"""

import asyncio
import io
import json
import os
import sys
import traceback
import zlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from random import Random
from types import SimpleNamespace

from hushmote.actions.context import Context
from hushmote.actions.update import Offer, update
from hushmote.config.settings import SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote_node import folder as folder_module
from hushmote_node.core.contact import exchange
from hushmote_node.core.reporter import Reporter
from hushmote_node.core.snapshot import freeze, thaw
from hushmote_node.maintenance import Maintenance, Restart, record_crash
from hushmote_tools.simulator.hardware import seal_from
from tests.world import MINUTE, World

POWER_ON, HARD, WATCHDOG, DEEP_SLEEP = 1, 2, 3, 4
EXCHANGE_MS = 20


class Reset(BaseException):
    def __init__(self, cause):
        self.cause = cause


class Started(BaseException):
    """Takes control back from the loader, which a node that runs never does."""


def firmware(seed, behaviour="works", sizes=(0, 40, 700, 2500)):
    chance = Random(seed)
    files = {f"hushmote_node/core/m{size}.mpy": chance.randbytes(size) for size in sizes}
    return files | {"hushmote_node/same.mpy": Random(0).randbytes(3000), "wiring.json": behaviour.encode()}


def files_in(slot):
    return {
        str(path.relative_to(slot)): path.read_bytes() for path in Path(slot).rglob("*") if path.is_file()
    }


class Disk:
    """Counts each change to the node's files. A cut leaves half of a write, which is worse than littlefs."""

    def __init__(self):
        self.changes, self.cut_at, self.full = 0, None, lambda path: False
        self.os = SimpleNamespace(**vars(os))
        for name in ("rename", "remove", "mkdir", "rmdir"):
            setattr(self.os, name, self._counted(getattr(os, name)))

    def open(self, path, mode="r"):
        if "r" in mode:
            return Path(path).open(mode)
        if self.full(path):
            raise OSError(28, "ENOSPC")
        file = self._counted(Path(path).open)(mode)
        write = file.write

        def torn_write(data):
            write(data[: len(data) // 2])
            self._counted(write)(data[len(data) // 2 :])
            return len(data)

        file.write = torn_write
        return file

    def _counted(self, change):
        def counted(*arguments):
            self.changes += 1
            if self.changes == self.cut_at:
                raise Reset(POWER_ON)
            return change(*arguments)

        return counted


class Ceiling(World):
    def __init__(self, folder, monkeypatch, rp2=False, **options):
        """`rp2` makes the board an RP2040, as ports/rp2 has it, in place of an ESP32."""
        (folder / "board/node").mkdir(parents=True)
        monkeypatch.chdir(folder / "board")
        self.site, self.files = Site(folder), Disk()
        self.cause, self.slot, self.starts, self.timers = POWER_ON, None, [], []
        self.fetching_frames = 0
        self._saved, self._rp2 = None, rp2
        self._fake_the_board(monkeypatch)
        super().__init__(folder, **options)

    def _fake_the_board(self, monkeypatch):
        def reset():
            raise Reset(HARD)

        def watchdog(timeout):
            if self._rp2 and timeout > 8388:
                raise ValueError("timeout exceeds 8388")
            self.watched = True

        def timer(number):
            if number != (-1 if self._rp2 else 0):
                raise ValueError("Timer doesn't exist")
            return SimpleNamespace(init=lambda mode, period, callback: self.timers.append(callback))

        def print_exception(error, file=sys.stdout):
            for call in traceback.extract_tb(error.__traceback__):
                file.write(f'  File "{call.filename}", line {call.lineno}, in {call.name}\n')
            file.write(f"{type(error).__name__}: {error}\n")

        timer.ONE_SHOT = 0
        causes = {
            "PWRON_RESET": POWER_ON,
            "HARD_RESET": HARD,
            "WDT_RESET": WATCHDOG,
            "DEEPSLEEP_RESET": DEEP_SLEEP,
        }
        machine = SimpleNamespace(**causes, reset=reset, reset_cause=lambda: self.cause, Timer=timer)
        machine.WDT = watchdog
        if self._rp2:
            del machine.HARD_RESET, machine.DEEPSLEEP_RESET
        deflate = SimpleNamespace(ZLIB=2, DeflateIO=lambda file, form: io.BytesIO(_inflated(file.read())))
        monkeypatch.setitem(sys.modules, "machine", machine)
        monkeypatch.setitem(sys.modules, "deflate", deflate)
        monkeypatch.setattr(sys, "print_exception", print_exception, raising=False)
        self._loader, ota_download = (
            import_module(f"hushmote_node.{name}") for name in ("loader", "ota_download")
        )
        for module in (self._loader, ota_download, folder_module):
            monkeypatch.setattr(module, "open", self.files.open, raising=False)
            monkeypatch.setattr(module, "os", self.files.os)
        monkeypatch.setattr(ota_download, "deflate", deflate)
        monkeypatch.setattr(self._loader, "machine", machine)
        monkeypatch.setattr(
            self._loader,
            "sys",
            SimpleNamespace(path=[], modules={}, exit=None, print_exception=print_exception),
        )
        monkeypatch.setattr(self._loader, "__import__", lambda *_: self, raising=False)

    # The owner and the gateway.

    def site_config(self):
        return SiteConfig({"room": self.config}, folder=self.site.folder)

    def start_gateway(self, in_doubt=False):
        self.pipeline = Pipeline(self.store, self._tell)
        self.pipeline.configure(self.site_config(), [self.key], self.now_ms, in_doubt)
        self.disk = self.backup()

    def edit(self, **changes):
        self.config = replace(self.config, **changes)
        self.pipeline.configure(self.site_config(), [self.key], self.now_ms)

    def update(self, files, frame_size=None):
        arguments = files and Offer.of(files, frame_size or self.frame_size)
        context = Context(self.site, self.pipeline, self.site_config)
        result = asyncio.run(update(context, {"room": arguments}))["room"]
        self.sync()
        return result

    def deliver(self, frame):
        """As World's, which copies the whole store at each sync."""
        receipt = self.pipeline.receive(frame, self.now_ms)
        self.store.commit()
        if receipt:
            self.receipts.append(receipt)
            if self.chance.random() < 0.02:
                self.sync()
        return receipt

    @property
    def progress(self):
        return self.store.updates.of(self.pipeline.registry.boards[self.key.address].row.id)

    def log(self):
        return [(entry.kind, entry.text) for entry in self.store.logs.of_node("room")]

    # The node.

    def reboot_node(self, cause=POWER_ON):
        if not self.slot:
            flashed = {f"node/{name}": data for name, data in self.flash.files.items()}
            for path, data in (
                flashed | {f"slot_a/{path}": data for path, data in firmware(0).items()}
            ).items():
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_bytes(data)
        for _ in range(20):
            self.cause = WATCHDOG if self._rp2 and cause == HARD else cause
            self.watched, self.timers = self._rp2, []  # there, the firmware's own watchdog
            try:
                self._loader.main()
            except Reset as reset:
                cause = reset.cause
            except Started:
                return
        raise AssertionError("the node does not boot")

    def start(self, path, slot):
        """What the loader calls."""
        self.slot, self.flash = slot, folder_module.Folder(path)
        self.behaviour = Path(slot, "wiring.json").read_text()
        cold = self.cause != DEEP_SLEEP
        if cold:
            self.starts.append(files_in(slot))
        if self.behaviour == "does not import":
            raise ImportError("no module named 'hushmote_node.gone'")
        if self.behaviour == "hangs" and self.watched:
            raise Reset(WATCHDOG)
        if self.behaviour == "hangs, feeding the watchdog":
            self.timers[0](None)
        if self.behaviour == "browns out":
            raise Reset(POWER_ON)
        saved = None if cold else thaw(self._saved)
        self.reporter = Reporter(seal_from(self.flash), self.flash, self.frame_size, self.max_pages, saved)
        if cold:
            self.boot, self.node_ms = self.reporter.backlog.tail.boot, 0
            self.utc_ms += 2000
        self.maintenance = Maintenance(self.reporter, self.flash, slot, lambda: None)
        self.maintenance.woke(self.node_ms, cold)
        raise Started

    def run(self, duration_ms, until=lambda: False):
        end_ms = self.utc_ms + duration_ms
        while self.utc_ms < end_ms and not until():
            self._pass_time(max(min(self.reporter.next_sample_ms(), self.reporter.due_ms), self.node_ms))
            try:
                self._step()
            except Reset as reset:
                self.reboot_node(reset.cause)

    def run_update(self, duration_ms=600 * MINUTE):
        self.run(duration_ms, lambda: self.progress.state in ("done", "failed"))
        self.run(MINUTE)
        return self.progress.state

    def crash(self, error):
        self.reporter.spill()
        record_crash(self.flash, error)
        raise Reset(HARD)

    def _step(self):
        reporter = self.reporter
        if self.node_ms >= reporter.next_sample_ms():
            if self.behaviour == "crashes" and self.node_ms >= MINUTE:
                try:
                    json.loads("{")
                except ValueError as error:
                    self.crash(error)
            self.after_sample(self._sample())
        if reporter.due_ms <= self.node_ms:
            connected, self.connected = self.connected, self.connected and self.behaviour != "wrong password"
            receipt = exchange(reporter, self, self.node_ms)
            self.connected = connected
            self._pass_time(min(self.node_ms + EXCHANGE_MS, reporter.next_sample_ms()))
            try:
                self.fetching_frames += self.maintenance.contacted(self.node_ms, receipt)
            except Restart:
                reporter.spill()
                raise Reset(HARD) from None
        if self.deep_sleep and min(reporter.due_ms, reporter.next_sample_ms()) > self.node_ms + 1000:
            self._saved = freeze(reporter.save())
            raise Reset(DEEP_SLEEP)


def _inflated(data):
    try:
        return zlib.decompress(data, 9)
    except zlib.error:
        raise OSError(22, "EINVAL") from None  # as MicroPython does
