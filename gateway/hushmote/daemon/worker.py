"""The gateway's side of the worker: a process for the analyses, history's messages and checks of the store.

They then share no GIL with the frames, and a crash in a model cannot stop ingest. The worker starts when
it is needed, and ends when nothing has been asked of it for a while and nothing is due.
"""

import asyncio
import pickle
import sys
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from hushmote.analyses.base import Step
from hushmote.config.settings import SiteConfig
from hushmote.daemon import worker_process
from hushmote.daemon.worker_process import LENGTH, Reply, Request, Update
from hushmote.state.present import Source
from hushmote.store.rows import suspects
from hushmote.store.store import Store
from hushmote.subprocesses import kill

Result = TypeVar("Result")

_IDLE_S = 600  # longer than between two rounds, since a start costs as much as many of those
_REAPING_S = 2
_SOURCES_AT_A_TIME = 20  # so that frames are answered while a large site's state is handed over


class WorkerDied(Exception):
    pass


class Worker:
    def __init__(self, store_file: Path, is_clock_right: Callable[[], bool]) -> None:
        self._is_clock_right = is_clock_right
        self._store_file = store_file
        self._process: asyncio.subprocess.Process | None = None
        self._starting = asyncio.Lock()
        self._reading: asyncio.Task[None] | None = None
        self._numbers = count()
        self._awaited: dict[int, asyncio.Future[Reply]] = {}
        self._needed_by: set[str] = set()  # the analyses that would lose something if it ended
        self._dismissal: asyncio.TimerHandle | None = None
        self._config: SiteConfig | None = None  # what the process has been sent
        self._sources: dict[str, Source] = {}
        self._generation: object = None

    async def step(
        self,
        analysis: str,
        config: SiteConfig,
        sources: Iterable[Source],
        now_ms: int,
        generation: object = None,
    ) -> Step:
        """With another `generation`, the analyses forget all that they hold."""
        process, changed, names = await self._started(), dict[str, Source](), set[str]()
        for source in sources:
            names.add(source.name)
            if self._sources.get(source.name) is not source:
                changed[source.name] = source
            if len(changed) == _SOURCES_AT_A_TIME:
                await self._ask(process, worker_process.take, (), Update(sources=changed))
                changed = {}
        gone, is_afresh = self._sources.keys() - names, generation is not self._generation
        update = Update(None if config is self._config else config, changed, gone, is_afresh)
        self._generation = generation
        self._needed_by.add(analysis)
        step: Step = await self._ask(process, worker_process.step, (analysis, now_ms), update)
        if step.findings.due_ms is None and not step.findings.is_eager:
            self._needed_by.discard(analysis)
        return step

    async def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Runs a module's function there."""
        result: Result = await self._ask(await self._started(), function, arguments, None)
        return result

    async def read(self, query: Callable[[Store], Result]) -> Result:
        """Runs it there, on a snapshot of the store."""
        result: Result = await self._ask(await self._started(), worker_process.read, (query,), Update())
        return result

    def close(self) -> None:
        """It only reads, so it can be stopped at any moment."""
        process, self._process = self._process, None
        self._config, self._sources = None, {}
        if process:
            kill(process)

    async def wait_closed(self) -> None:
        """If the loop ends before the process is reaped, asyncio logs a warning after our last message."""
        if self._reading:
            await asyncio.wait([self._reading], timeout=_REAPING_S)

    async def _started(self) -> asyncio.subprocess.Process:
        async with self._starting:
            if not self._process:
                if self._reading:
                    await asyncio.wait([self._reading])
                self._process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", worker_process.__name__, self._store_file),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    # Not a session, in which its niceness would count for nothing.
                    process_group=0,  # so that Ctrl-C reaches only the gateway
                )
                self._reading = asyncio.create_task(self._read(self._process))
            return self._process

    async def _ask(
        self,
        process: asyncio.subprocess.Process,
        function: Callable[..., object],
        arguments: tuple[object, ...],
        update: Update | None,
    ) -> Any:
        assert process.stdin
        if process is not self._process:
            raise WorkerDied("the worker process has ended")
        if update:
            self._config = update.config or self._config
            self._sources |= update.sources
            for name in update.gone:
                del self._sources[name]
        loop, number = asyncio.get_running_loop(), next(self._numbers)
        data = pickle.dumps(Request(number, function, arguments, update))
        self._awaited[number] = answered = loop.create_future()
        process.stdin.write(LENGTH.pack(len(data)) + data)
        try:
            reply = await answered
        finally:
            del self._awaited[number]
            if self._dismissal:
                self._dismissal.cancel()
            self._dismissal = loop.call_later(_IDLE_S, self._end_if_idle)
        suspects.update(reply.suspects)
        if reply.error:
            raise reply.error
        return reply.result

    async def _read(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        try:
            while True:
                (size,) = LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))
                reply: Reply = pickle.loads(await process.stdout.readexactly(size))
                if (answered := self._awaited.get(reply.number)) and not answered.done():
                    answered.set_result(reply)
        except Exception:  # it has ended, or has sent what cannot be read
            if process is self._process:
                self.close()
            status = await process.wait()
            for answered in self._awaited.values():
                if not answered.done():
                    answered.set_exception(WorkerDied(f"the worker process ended with status {status}"))

    def _end_if_idle(self) -> None:
        """While the clock may yet jump, the roll-ups must remember what it has dated."""
        if self._is_clock_right() and not (self._awaited or self._needed_by):
            self.close()
