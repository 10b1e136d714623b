"""An emulated Cortex-M board: a file is its flash, a pty its serial port, and its UART 1 a radio."""

import signal
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from pathlib import Path

from hushmote_node.radios.uart import Decoder, encode
from hushmote_tools.simulator.serial_port import SerialPort


class Clock(Enum):
    REAL = ()
    COUNTING = ("-icount", "shift=0")  # a nanosecond for each instruction, and the host's time in sleep
    RACING = ("-icount", "shift=0,sleep=off")  # the same, but a sleep is over at once


class QemuBoard:
    """It starts without power. The image settles its heap and what is frozen (docs/internals/testing.md)."""

    def __init__(
        self, qemu: Path, image: Path, flash_file: Path, heard: Callable[[bytes], None] = lambda frame: None
    ) -> None:
        """`heard` is called, on another thread, with each frame that the board sends."""
        self._command = [str(qemu), "-machine", "mps2-an385,memory-backend=flash", "-kernel", str(image)]
        path = str(flash_file).replace(",", ",,")
        self._command += ["-object", f"memory-backend-file,id=flash,mem-path={path},size=16M,share=on"]
        self._command += ["-display", "none", "-monitor", "none", "-nic", "none", "-semihosting"]
        self._heard = heard
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: dict[str, socket.socket] = {}
        self._listeners: list[threading.Thread] = []
        self._serial = SerialPort(lambda data: self._send("repl", data))
        self.port = self._serial.path

    def power_on(self, clock: Clock = Clock.REAL) -> None:
        command, far_ends = [*self._command, *clock.value], []
        for name in ("repl", "radio"):
            self._lines[name], far_end = socket.socketpair()
            far_ends.append(far_end)
            command += ["-chardev", f"socket,id={name},fd={far_end.fileno()}", "-serial", f"chardev:{name}"]
        descriptors = [each.fileno() for each in far_ends]
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, pass_fds=descriptors
        )
        for far_end in far_ends:
            far_end.close()
        decoder = Decoder()
        self._listen("repl", self._serial.show)
        self._listen("radio", lambda data: [self._heard(frame) for frame in decoder.feed(data)])

    def powered(self) -> bool:
        """The board can cut its own power, inside a write, with `qemu.Flash().cut_power_after`."""
        return self._process is not None and self._process.poll() is None

    def transmit(self, receipt: bytes) -> None:
        self._send("radio", encode(receipt))

    def cut_power(self) -> None:
        """Frames that the board had already sent are heard before this returns."""
        process, self._process = self._process, None
        if not process:
            return
        process.kill()
        complaint = process.communicate()[1].decode()
        while self._listeners:
            self._listeners.pop().join()
        while self._lines:
            self._lines.popitem()[1].close()
        if process.returncode not in (0, -signal.SIGKILL):
            raise RuntimeError(f"QEMU ended with status {process.returncode}: {complaint}")

    def close(self) -> None:
        self.cut_power()
        self._serial.close()

    def _send(self, line: str, data: bytes) -> None:
        with suppress(KeyError, OSError):  # it has no power
            self._lines[line].sendall(data)

    def _listen(self, name: str, take: Callable[[bytes], object]) -> None:
        def listen(line: socket.socket) -> None:
            with suppress(ConnectionError):
                while data := line.recv(4096):
                    take(data)

        self._listeners.append(threading.Thread(target=listen, args=[self._lines[name]], daemon=True))
        self._listeners[-1].start()
