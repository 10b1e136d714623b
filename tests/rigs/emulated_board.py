"""A board that an emulator's process runs: a pty is its serial port, and its UART 1 a radio."""

import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from hushmote_node.radios.uart import Decoder, encode
from hushmote_tools.simulator.unix_board import SerialPort


class EmulatedBoard:
    """It starts without power."""

    lines = ("repl", "radio")  # each is a socket to the emulator

    def __init__(self, heard: Callable[[bytes], None]) -> None:
        """`heard` is called, on another thread, with each frame that the board sends."""
        self._heard = heard
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: dict[str, socket.socket] = {}
        self._listeners: list[threading.Thread] = []
        self._serial = SerialPort(lambda data: self._send("repl", data))
        self.port = self._serial.path

    def _start(self, command: Callable[[list[int]], Sequence[str]]) -> None:
        """`command` is given the descriptors of the lines' far ends."""
        far_ends = []
        for name in self.lines:
            self._lines[name], far_end = socket.socketpair()
            far_ends.append(far_end)
        descriptors, pipe = [each.fileno() for each in far_ends], subprocess.PIPE
        self._process = subprocess.Popen(command(descriptors), stdin=pipe, stderr=pipe, pass_fds=descriptors)
        for far_end in far_ends:
            far_end.close()
        decoder = Decoder()
        self._listen("repl", self._serial.show)
        self._listen("radio", lambda data: [self._heard(frame) for frame in decoder.feed(data)])

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        """Its standard input is closed after this."""
        process.kill()

    def powered(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def transmit(self, receipt: bytes) -> None:
        self._send("radio", encode(receipt))

    def cut_power(self) -> None:
        """Frames that the board had already sent are heard before this returns."""
        process, self._process = self._process, None
        if not process:
            return
        self._stop(process)
        complaint = process.communicate()[1].decode()
        while self._listeners:
            self._listeners.pop().join()
        while self._lines:
            self._lines.popitem()[1].close()
        if process.returncode not in (0, -signal.SIGKILL):
            raise RuntimeError(f"the emulator ended with status {process.returncode}: {complaint}")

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
