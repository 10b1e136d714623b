"""Ports on loopback for simulated networks."""

import socket
from contextlib import suppress
from random import SystemRandom

# Below those that Linux lends to any socket that sends, which might take ours before it is used.
_PORTS = range(11_000, 32_768)
_TRIES = 100
_given: set[int] = set()


def free_port() -> int:
    """For both TCP and UDP."""
    for port in SystemRandom().sample(_PORTS, _TRIES):
        with suppress(OSError), socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            if port not in _given:
                _given.add(port)
                return port
    raise OSError("no port is free on 127.0.0.1")
