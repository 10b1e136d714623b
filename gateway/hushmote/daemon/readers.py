"""Threads that run queries on read-only snapshots of the store."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from hushmote.store.database import open_for_reading
from hushmote.store.store import Store

Result = TypeVar("Result")

_CACHE_KB = 256  # and only during a query, since the next commit would make it worthless anyway

# The event loop holds this while frames wait for their receipts. Each of its calls to SQLite or a socket
# lets go of Python's lock, and without this it would wait for a busy reader to give that back every time.
RIGHT_OF_WAY = Lock()


class _GivingWay(sqlite3.Connection):
    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        with RIGHT_OF_WAY:
            pass
        return super().execute(sql, parameters)


class Readers:
    """A thread and its connection are made when first needed."""

    def __init__(self, store_file: Path, name: str, threads: int) -> None:
        self._store_file = store_file
        self._threads = ThreadPoolExecutor(threads, name)
        self._idle_stores: list[Store] = []

    async def read(self, query: Callable[[Store], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._read, query)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for store in self._idle_stores:
            store.close()

    def _read(self, query: Callable[[Store], Result]) -> Result:
        try:
            store = self._idle_stores.pop()
        except IndexError:
            store = Store(open_for_reading(self._store_file, _GivingWay))
            store.limit_cache(_CACHE_KB)
        store.begin()
        try:
            return query(store)
        finally:
            store.rollback()
            store.empty_cache()
            self._idle_stores.append(store)
