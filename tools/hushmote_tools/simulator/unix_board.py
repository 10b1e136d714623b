"""MicroPython's unix port as a board: a folder is its flash, and a pty its serial port."""

import os
import selectors
import signal
import subprocess
import threading
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from hushmote_tools.simulator.serial_port import SerialPort

_CTRL_C = b"\x03"


class UnixBoard:
    """It starts without power. Cutting that kills a process, so it cannot tear a write."""

    def __init__(
        self, micropython: Path, folder: Path, heap_bytes: int = 1 << 20, hardware: str = ""
    ) -> None:
        """`hardware` is MicroPython that runs at each start, with main.py's globals as `scope`."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        repl = (files(__package__) / "unix_repl.py").read_text()
        self._command = [str(micropython), "-X", f"heapsize={heap_bytes}", "-c", repl]
        self._hardware = hardware
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._supervisor: threading.Thread | None = None
        self._interruptible = False
        self._serial = SerialPort(self._type)
        self.port = self._serial.path

    def power_on(self) -> None:
        self._process = self._start("h")
        self._supervisor = threading.Thread(target=self._supervise, args=[self._process], daemon=True)
        self._supervisor.start()

    def powered(self) -> bool:
        return self._process is not None

    def cut_power(self) -> None:
        with self._lock:
            if self._process:
                self._process.kill()
            self._process = None
        if self._supervisor:
            self._supervisor.join()

    def close(self) -> None:
        self.cut_power()
        self._serial.close()

    def _start(self, how: str) -> subprocess.Popen[bytes]:
        self._interruptible, pipe = False, subprocess.PIPE
        environment = {"START": how, "HARDWARE": self._hardware, "MICROPYPATH": ".frozen:lib"}
        return subprocess.Popen(
            self._command, 0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=self.folder, env=environment
        )

    def _supervise(self, process: subprocess.Popen[bytes]) -> None:
        while True:
            restart = self._relay(process)
            with self._lock:
                process.kill()
                self._serial.show(process.communicate()[0])
                if not (self._process and restart):
                    self._process = None
                    return
                process = self._process = self._start(restart)

    def _relay(self, process: subprocess.Popen[bytes]) -> str:
        """Until the process ends, or says how it wants to be restarted."""
        assert process.stdout
        assert process.stderr
        with selectors.DefaultSelector() as selector:
            for stream in (process.stdout, process.stderr):
                selector.register(stream, selectors.EVENT_READ)
            while True:
                if all(key.fileobj is process.stdout for key, _ in selector.select()):
                    self._serial.show(os.read(process.stdout.fileno(), 4096))
                    continue
                # Letters go first, so that nobody sees a prompt while Ctrl-C would still be a signal.
                letter = os.read(process.stderr.fileno(), 4096)[-1:].decode()
                if letter not in ("+", "-"):
                    return letter
                self._interruptible = letter == "+"

    def _type(self, data: bytes) -> None:
        with self._lock, suppress(BrokenPipeError):
            if self._process and self._process.stdin:
                if self._interruptible and _CTRL_C in data:
                    self._interruptible = False  # the unix port dies of a second signal
                    self._process.send_signal(signal.SIGINT)
                self._process.stdin.write(data)
