"""Keeps each declared link running. One that fails is reported and rebuilt while the others go on."""

import asyncio
import logging
from pathlib import Path
from urllib.parse import quote

from hushmote.actions.context import Pairing
from hushmote.config.table import suggestion
from hushmote.daemon.driver import Driver
from hushmote.errors import UserError
from hushmote.links.link import Link, Pairs, Reply
from hushmote.retrying import Backoff, run_together
from hushmote.site.folder import Site
from hushmote.store.events import EventKind

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, site: Site, driver: Driver, tasks: asyncio.TaskGroup) -> None:
        self._site = site
        self._driver = driver
        self._tasks = tasks
        self._running: dict[str, tuple[_Watch, asyncio.Task[None]]] = {}

    def configure(self, links: dict[str, Link]) -> None:
        for name, (watch, task) in list(self._running.items()):
            if links.get(name) != watch.link:
                task.cancel()
                del self._running[name]
        for name, link in links.items():
            if name not in self._running:
                watch = _Watch(name, link, self._site, self._driver)
                self._running[name] = watch, self._tasks.create_task(watch.keep())

    def problems(self) -> dict[str, str]:
        return {f"link {name}": watch.down for name, (watch, _) in self._running.items()}

    def states(self) -> dict[str, str]:
        return {name: watch.state for name, (watch, _) in self._running.items()}

    async def pair(self, link: str, seconds: int | None) -> Pairing:
        found = {name: watch for name, (watch, _) in self._running.items() if isinstance(watch.link, Pairs)}
        if not found:
            raise UserError(f"{self._site.config_file} has no zigbee link. Add a [links.zigbee] table.")
        if link and link not in found:
            raise UserError(f'there is no zigbee link "{link}". {suggestion(link, found)}')
        if not link and len(found) > 1:
            raise UserError(f"there are several zigbee links. Name one of them: {', '.join(found)}.")
        return await found[link or next(iter(found))].pair(seconds)


class _Watch:
    """The port that one link is given."""

    def __init__(self, name: str, link: Link, site: Site, driver: Driver) -> None:
        self._name = name
        self.link = link
        self._site = site
        self._driver = driver
        self.observe, self.adopted = driver.observe, driver.adopted
        self.down = ""  # why
        self._backoff = Backoff(0.25, 30)
        self._commands: set[asyncio.Task[Pairing]] | None = None  # None unless it is up
        self._kinds: tuple[str, ...] = ()  # of device, that it hears while it is up

    def deliver(self, frame: bytes, reply: Reply) -> None:
        self._driver.deliver(frame, reply, self._name)

    @property
    def state(self) -> str:
        return "up" if self._commands is not None else self.down or "starting"

    @property
    def folder(self) -> Path:
        folder = self._site.folder / "links" / quote(self._name, safe=" ").replace(".", "%2E")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def up(self, *kinds: str) -> None:
        log.info("link %s is up", self._name)
        self._kinds = kinds
        self._driver.regain_touch(kinds)
        if self.down:
            self._driver.report(EventKind.LINK_UP, f"link {self._name} is up again", link=self._name)
        self.down, self._commands = "", self._commands or set()
        self._driver.part_state(f"link {self._name}")
        self._backoff.reset()

    async def pair(self, seconds: int | None) -> Pairing:
        assert isinstance(self.link, Pairs)
        if self._commands is None:
            raise UserError(self.down or f"link {self._name} is still starting. Try again in a moment.")
        self._commands.add(task := asyncio.create_task(self.link.pair(seconds)))
        task.add_done_callback(self._commands.discard)
        await asyncio.wait([task])
        if task.cancelled():
            raise UserError(self.down or f"link {self._name} was stopped before it had finished")
        if (error := task.exception()) and not isinstance(error, UserError):
            raise UserError(f"link {self._name} could not pair: {_describe(error)}")
        return task.result()

    async def keep(self) -> None:
        while True:
            try:
                await run_together(self.link.run(self))
            except Exception as error:  # whatever a radio's library raises, the other links go on
                message = f"link {self._name} is down: {_describe(error)}"
                if not self.down:
                    self._driver.lose_touch(self._kinds)
                    log.warning("%s. Trying again.", message)
                    self._driver.report(EventKind.LINK_DOWN, message, link=self._name)
                self.down = message
                self._driver.part_state(f"link {self._name}", message)
            finally:
                for task in self._commands or ():
                    task.cancel()
                self._commands = None
            await self._backoff.wait()


def _describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _describe(error.exceptions[0])
    return str(error) or type(error).__name__
