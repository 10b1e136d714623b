"""Emulated XBees on ptys, in real time."""

import os
import select
import termios
import threading
import time
import tty
from contextlib import suppress

from tests.firmware.radios.xbee_module import BAUDS, Air, Module

_SPEEDS = {getattr(termios, f"B{baud}"): baud for baud in BAUDS}


class Stick:
    """`path` stays the same from one plugging to the next, as one under /dev/serial/by-id does."""

    def __init__(self, air, path, ieee, **saved):
        self.path, self.master, self.stalled = path, None, False
        self.module = Module(air, ieee, self.show, **saved)
        self.sleep_pin = path.with_suffix(".pin")
        self.plug()

    def plug(self):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.path.symlink_to(os.ttyname(self.slave))

    def unplug(self):
        if self.master is not None:
            self.path.unlink()
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    def show(self, data):
        if self.master is not None and not self.stalled:
            with suppress(BlockingIOError):
                os.write(self.master, data)

    def serve(self):
        self.module.sleep_request = self.sleep_pin.exists()
        with suppress(BlockingIOError):
            data = os.read(self.master, 4096)
            self.module.sleep_request = self.sleep_pin.exists()  # it may have woken it just before writing
            if not self.stalled:
                self.module.typed(data, _SPEEDS[termios.tcgetattr(self.slave)[4]])


class Bench:
    """Hold `lock` to touch anything on the air."""

    def __init__(self, folder):
        self.folder, self.air, self.lock, self.sticks = folder, Air(), threading.RLock(), []
        self._running = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stick(self, name, **saved):
        """By default in API mode at the usual rate, which saves seconds, and otherwise blank."""
        with self.lock:
            ieee = 0x0013A20040000001 + len(self.sticks)
            self.sticks.append(Stick(self.air, self.folder / name, ieee, **{"AP": 2, "BD": 6} | saved))
            return self.sticks[-1]

    def do(self, action, *arguments, **options):
        with self.lock:
            return action(*arguments, **options)

    def close(self):
        self._running = False
        self._thread.join()
        for stick in self.sticks:
            stick.unplug()

    def _run(self):
        began = time.monotonic()
        while self._running:
            with suppress(OSError):  # one was unplugged meanwhile
                select.select([fd for each in self.sticks if (fd := each.master) is not None], [], [], 0.005)
            with self.lock:
                self.air.advance(int((time.monotonic() - began) * 1000))
                for stick in self.sticks:
                    if stick.master is not None:
                        stick.serve()
