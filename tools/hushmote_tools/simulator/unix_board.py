"""MicroPython's unix port as a board: a folder is its flash, and a pty its serial port."""

import os
import selectors
import signal
import socket
import subprocess
import termios
import threading
import tty
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

_CTRL_C = b"\x03"

_SLOW_READER_S = 2


class UnixBoard:
    """It starts without power. Cutting that kills a process, so it cannot tear a write."""

    def __init__(self, micropython: Path, folder: Path, hardware: str = "") -> None:
        """`hardware` is MicroPython that runs at each start, with main.py's globals as `scope`."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        repl = (files(__package__) / "unix_repl.py").read_text()
        self._command = [str(micropython), "-X", "heapsize=1M", "-c", repl]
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


class SerialPort:
    """A pty that stays in place while the board behind it comes and goes, as a USB bridge does."""

    def __init__(self, typed: Callable[[bytes], None]) -> None:
        """`typed` is called, on the port's own thread, with what a program writes to `path`."""
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path = os.ttyname(self._slave)
        self._stop, self._stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._listen, args=[typed], daemon=True)
        self._thread.start()

    def show(self, data: bytes) -> None:
        """Once the pty is full and nobody reads it, the old output is lost."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._master, selectors.EVENT_WRITE)
            while data:
                if not selector.select(_SLOW_READER_S):
                    termios.tcflush(self._slave, termios.TCIFLUSH)
                with suppress(BlockingIOError):
                    data = data[os.write(self._master, data) :]

    def close(self) -> None:
        self._stop.close()
        self._thread.join()
        self._stopped.close()
        os.close(self._master)
        os.close(self._slave)

    def _listen(self, typed: Callable[[bytes], None]) -> None:
        with selectors.DefaultSelector() as selector:
            for source in (self._master, self._stopped.fileno()):
                selector.register(source, selectors.EVENT_READ)
            while all(key.fd == self._master for key, _ in selector.select()):
                with suppress(BlockingIOError):
                    typed(os.read(self._master, 4096))
