"""A frame to a datagram, answered at the address it came from."""

import asyncio
import ipaddress
import socket
from dataclasses import dataclass
from functools import partial
from typing import Any

from hushmote.config.table import Table
from hushmote.links.link import Port
from hushmote_node.core.frame import MAX_FRAME_SIZE

DEFAULT_PORT = 47800
_BURST = 256  # datagrams read at a time, so that a flood cannot starve the rest of the gateway
_BUFFER_BYTES = 4 << 20  # for every node calling at once; the kernel may grant less


@dataclass(frozen=True)
class UdpLink:
    listen: str
    port: int

    async def run(self, port: Port) -> None:
        loop = asyncio.get_running_loop()
        with socket.socket(
            socket.AF_INET6 if ":" in self.listen else socket.AF_INET, socket.SOCK_DGRAM
        ) as sock:
            sock.setblocking(False)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
            sock.bind((self.listen, self.port))
            loop.add_reader(sock, _read, sock, port)
            try:
                port.up()
                await loop.create_future()
            finally:
                loop.remove_reader(sock)


def _read(sock: socket.socket, port: Port) -> None:
    for _ in range(_BURST):
        try:
            frame, sender = sock.recvfrom(MAX_FRAME_SIZE + 1)
        except OSError:
            return
        port.deliver(frame, partial(_reply, sock, sender))


def _reply(sock: socket.socket, sender: Any, receipt: bytes) -> None:
    try:
        sock.sendto(receipt, sender)
    except OSError:  # to the node it is one more lost receipt
        return


def configure(table: Table) -> UdpLink:
    table.allow("kind", "listen", "port")
    listen = table.text("listen", "0.0.0.0")
    try:
        ipaddress.ip_address(listen)
    except ValueError:
        table.fail("listen", 'must be one of this machine\'s IP addresses, or "0.0.0.0" for all')
    return UdpLink(listen, table.whole("port", 1, 65535, DEFAULT_PORT))
