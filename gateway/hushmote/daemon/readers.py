"""Runs queries on read-only snapshots of the store, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from hushmote.store.store import Connections, Store

Result = TypeVar("Result")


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
