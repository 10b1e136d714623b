"""The two ways to a bridge: its USB serial port, and UDP. Both carry lines, and neither blocks."""

import asyncio
import errno
import os
import socket
import termios
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import serial

from hushmote.errors import UserError
from hushmote_node.core.bridging import LONGEST_LINE, Lines

BAUD = 115_200  # the REPL's

_HANDOVER_S = 0.5  # for the link that this one replaces to let go
_ADVICE = {
    errno.ENOENT: "Plug the bridge in, or correct `serial`; `ls /dev/serial/by-id` shows the ports",
    errno.EACCES: "Add the gateway's user to the port's group, which is usually dialout",
    errno.EAGAIN: "Another program or link has it open",
}


class Transport(Protocol):
    silence: str  # what to tell the owner when the bridge does not answer

    def fileno(self) -> int: ...

    def read(self) -> tuple[list[bytes], Any]:
        """Some lines, and their sender."""

    def write(self, line: bytes, to: Any) -> None:
        """A line that cannot go now is lost."""


@dataclass(frozen=True)
class Usb:
    path: str

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Transport]:
        """A USB device that has hung can block both opening and closing, so they have a thread."""
        try:
            device = await asyncio.to_thread(self._open)
        except UserError:
            await asyncio.sleep(_HANDOVER_S)
            device = await asyncio.to_thread(self._open)
        try:
            yield _SerialCable(device, self.path)
        finally:
            await asyncio.to_thread(_close, device)

    def _open(self) -> serial.Serial:
        """DTR and RTS stay as Linux sets them, both on. It is a difference that resets an ESP32."""
        try:
            return serial.Serial(self.path, BAUD, exclusive=True)
        except serial.SerialException as error:
            advice = _ADVICE.get(error.errno or 0, "Check that it is the bridge's serial port")
            raise UserError(f"{self.path} cannot be opened. {advice}") from None


def _close(device: serial.Serial) -> None:
    with suppress(OSError, termios.error):
        device.reset_output_buffer()  # or closing would wait for it to be sent
    device.close()


class _SerialCable:
    """It goes round pyserial's `write`, which spins while a port is full."""

    def __init__(self, device: serial.Serial, path: str) -> None:
        self.fileno = device.fileno
        self.silence = f"no bridge answers on {path}. If it has no firmware yet, run `hushmote flash-bridge`"
        self._unplugged = f"{path} was unplugged"
        self._lines = Lines()

    def read(self) -> tuple[list[bytes], None]:
        data = b""
        with suppress(OSError):
            data = os.read(self.fileno(), 4096)
        if not data:
            raise UserError(self._unplugged)
        return self._lines.feed(data), None

    def write(self, line: bytes, to: None) -> None:
        with suppress(OSError):  # `read` reports an unplugging
            os.write(self.fileno(), line)


@dataclass(frozen=True)
class Network:
    listen: str
    port: int

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Transport]:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
            sock.setblocking(False)
            try:
                sock.bind((self.listen, self.port))
            except OSError:
                await asyncio.sleep(_HANDOVER_S)
                self._bind_or_explain(sock)
            yield _UdpCable(sock, self.port)

    def _bind_or_explain(self, sock: socket.socket) -> None:
        try:
            sock.bind((self.listen, self.port))
        except OSError as error:
            raise UserError(
                f"UDP port {self.port} of {self.listen} cannot be used ({error.strerror}). "
                "Each bridge needs a `port` of its own"
            ) from None


class _UdpCable:
    def __init__(self, sock: socket.socket, port: int) -> None:
        self._socket = sock
        self.fileno = sock.fileno
        self.silence = f"no bridge answers on UDP port {port}. Check its power, its Wi-Fi and the firewall"

    def read(self) -> tuple[list[bytes], Any]:
        try:
            data, sender = self._socket.recvfrom(LONGEST_LINE)
        except OSError:
            return [], None
        return [data.strip()], sender

    def write(self, line: bytes, to: Any) -> None:
        if to:  # not before the bridge has called
            with suppress(OSError):
                self._socket.sendto(line, to)
