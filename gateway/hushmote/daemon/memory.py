"""Has the C library give freed memory back. Left alone, each thread keeps the most that it ever needed."""

import asyncio
import ctypes

_M_ARENA_MAX = -8
_RETURN_S = 2

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")


def share_one_heap() -> None:
    """Before any thread starts. They take turns at Python's lock anyway, so they seldom meet in the heap."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)


async def keep_returning_memory() -> None:
    while _IS_GLIBC:
        await asyncio.sleep(_RETURN_S)
        _libc.malloc_trim(0)
