"""Keeps the HTTP server in step with [http]. Without that table, aiohttp is never imported."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from hushmote.alerts.engine import HTTP
from hushmote.config.http import HttpConfig
from hushmote.daemon.driver import Driver
from hushmote.errors import UserError
from hushmote.retrying import Backoff
from hushmote.store.events import EventKind
from hushmote.web.backend import Backend

log = logging.getLogger(__name__)


class HttpService:
    def __init__(self, backend: Backend, driver: Driver, tasks: asyncio.TaskGroup) -> None:
        self._backend = backend
        self._driver = driver
        self._tasks = tasks
        self._config: HttpConfig | None = None
        self._task: asyncio.Task[None] | None = None
        self._port = asyncio.Lock()  # an old server lets go of it before the new one asks
        self._problem = ""

    def configure(self, config: HttpConfig | None) -> None:
        """A change ends all connections, so none outlives the token that it came with."""
        if config != self._config:
            if self._task:
                self._task.cancel()
            self._config = config
            self._task = self._tasks.create_task(self._keep(config)) if config else None

    def problems(self) -> dict[str, str]:
        return {"HTTP": self._problem} if self._config else {}

    async def _keep(self, config: HttpConfig) -> None:
        backoff = Backoff(0.25, 10)
        while True:
            try:
                await self._serve(config)
            except UserError as problem:
                self._down(str(problem))
            except OSError as error:
                why = os.strerror(error.errno) if error.errno else error
                advice = "Stop what holds the port, or change `port` or `listen` under [http]"
                self._down(f"HTTP cannot listen at {_urls(config)} ({why}). {advice}")
            except Exception as error:  # it costs the API, never a reading
                self._down(f"the HTTP server failed ({error!r})")
            await backoff.wait()

    async def _serve(self, config: HttpConfig) -> None:
        listening = await asyncio.to_thread(_load_server)
        async with self._port, listening(config, self._backend):
            log.info("HTTP is at %s", _urls(config))
            self._driver.part_state(HTTP)
            if self._problem:
                self._problem = ""
                self._driver.report(EventKind.HTTP_UP, "HTTP is up again")
            await asyncio.get_running_loop().create_future()

    def _down(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            log.warning("%s. Trying again.", problem)
            self._driver.report(EventKind.HTTP_DOWN, problem)
        self._driver.part_state(HTTP, problem)


def _load_server() -> Callable[[HttpConfig, Backend], AbstractAsyncContextManager[object]]:
    """For a thread, since the import takes longer than a node waits for its receipt."""
    from hushmote.web.server import listening

    return listening


def _urls(config: HttpConfig) -> str:
    hosts = (f"[{address}]" if ":" in address else address for address in config.listen)
    return " and ".join(f"{config.scheme}://{host}:{config.port}/" for host in hosts)
