"""sd_notify(3): tells systemd that the gateway is ready, and that its event loop still turns."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGN_S = 10


def tell_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, suppress(OSError):
            abstract = address.startswith("@")
            sock.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if abstract else address)


@contextmanager
def keeping_systemd_waiting() -> Iterator[None]:
    """For work on the whole store, which may outlast both the watchdog and the time allowed for a start."""
    done = threading.Event()

    def keep_telling() -> None:
        while not done.wait(_SIGN_S):
            tell_systemd(f"WATCHDOG=1\nEXTEND_TIMEOUT_USEC={6 * _SIGN_S * 10**6}")

    threading.Thread(target=keep_telling, name="systemd", daemon=True).start()
    try:
        yield
    finally:
        done.set()
