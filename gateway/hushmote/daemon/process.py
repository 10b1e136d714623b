"""The gateway as a Linux process: its signs of life for systemd, and its heap."""

import ctypes
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGN_S = 10

_M_ARENA_MAX = -8

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


def tell_systemd(state: str) -> None:
    """sd_notify(3): says that the gateway is ready, or that its event loop still turns."""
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


def share_one_heap() -> None:
    """Before any thread starts. They take turns at the GIL anyway, so they seldom meet in the heap."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Has glibc give freed memory back. Left alone, each thread keeps the most that it ever needed."""
    if _IS_GLIBC:
        _libc.malloc_trim(0)
