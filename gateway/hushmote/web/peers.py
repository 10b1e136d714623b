"""Tells which user of this machine is at the other end of a connection over loopback."""

import os
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

Address = tuple[str, int]

_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"  # as Java's sockets have it


def is_own_user(client: Address, server: Address) -> bool:
    """Is the client the gateway's own user, or root? Both can read the site's folder anyway.

    Only Linux says, in its tables of sockets. Elsewhere the answer is no.
    """
    for table, prefix in (("tcp", b""), ("tcp6", _IPV4_IN_IPV6)):
        ends = f" {_as_listed(client, prefix)} {_as_listed(server, prefix)} "
        with suppress(OSError), Path("/proc/net", table).open() as lines:
            for fields in (line.split() for line in lines if ends in line):
                if fields[9] != "0":  # a socket that has been closed has no inode, and passes for root's
                    return int(fields[7]) in (os.geteuid(), 0)
    return False


def _as_listed(address: Address, prefix: bytes) -> str:
    packed = ip_address(address[0]).packed
    packed = prefix + packed if len(packed) == 4 else packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return f"{''.join(f'{word:08X}' for word in words)}:{address[1]:04X}"
