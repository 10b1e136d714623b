"""Runs queries on read-only snapshots of the store, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from hushmote.store.store import Store

Result = TypeVar("Result")

_CACHE_KB = 256  # and only during a query, since the next commit would make it worthless anyway


class Connections:
    """For any number of threads. A connection is made when none is free."""

    def __init__(self, store_file: Path) -> None:
        self._store_file = store_file
        self._idle: list[Store] = []

    def read(self, query: Callable[[Store], Result]) -> Result:
        try:
            store = self._idle.pop()
        except IndexError:
            store = Store.for_reading(self._store_file)
            store.limit_cache(_CACHE_KB)
        store.begin()
        try:
            return query(store)
        finally:
            store.rollback()
            store.empty_cache()
            self._idle.append(store)

    def close(self) -> None:
        for store in self._idle:
            store.close()


class Readers:
    """Threads of their own, each made when it is first needed."""

    def __init__(self, store_file: Path, name: str, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, name)
        self._connections = Connections(store_file)

    async def read(self, query: Callable[[Store], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._connections.read, query)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._connections.close()
