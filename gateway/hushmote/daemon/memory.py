"""Has glibc give freed memory back. Left alone, each thread keeps the most that it ever needed."""

import ctypes

_M_ARENA_MAX = -8

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


def share_one_heap() -> None:
    """Before any thread starts. They take turns at the GIL anyway, so they seldom meet in the heap."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    if _IS_GLIBC:
        _libc.malloc_trim(0)
