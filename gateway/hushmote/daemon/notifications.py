"""Sends the messages that the dispatcher finds due, and keeps the outgoing ping going."""

import asyncio
import logging

from hushmote.alerts.dispatcher import Delivery, Dispatcher
from hushmote.alerts.notifier import Notifier, notifiers_of, sender
from hushmote.config.settings import SiteConfig
from hushmote.daemon import alert_messages
from hushmote.daemon.driver import Driver
from hushmote.store.events import EventKind

log = logging.getLogger(__name__)

_PING_TIMEOUT_S = 20
_PING = "the outgoing ping"
_FAREWELL = "nobody is told of alerts any more", "site.toml no longer has `notify` under [alerts]."


def part_names(config: SiteConfig) -> list[str]:
    return [notifier.name for notifier in notifiers_of(config)] + [_PING] * bool(config.alerts.ping)


async def keep_notifying(driver: Driver) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_keep_pinging(driver, tasks))
        await _Notifications(driver, tasks).run()


class _Notifications:
    """Each message has a task of its own, so that none can hold up another."""

    def __init__(self, driver: Driver, tasks: asyncio.TaskGroup) -> None:
        self._driver = driver
        self._tasks = tasks
        self._dispatcher = Dispatcher(driver.pipeline.store, driver.pipeline.alerts)
        self._health: dict[Notifier, _Health] = {}  # of those in site.toml
        self._finished = 0

    async def run(self) -> None:
        """Wakes when alerts or settings change, when a message is finished, and at the next deadline."""
        driver, pipeline = self._driver, self._driver.pipeline

        def changes() -> tuple[int, int]:
            return pipeline.alerts.changes, self._finished

        while True:
            now_ms, seen = driver.now_ms(), changes()
            self._follow(pipeline.config)
            for delivery in self._dispatcher.due(pipeline.config, now_ms):
                self._tasks.create_task(self._send(delivery))
            due_ms = self._dispatcher.due_ms
            await driver.until_changed(changes, seen, None if due_ms is None else (due_ms - now_ms) / 1000)

    def _follow(self, config: SiteConfig) -> None:
        wanted = notifiers_of(config)
        for gone in () if wanted else self._health:  # as when the file has been cut short
            self._tasks.create_task(gone.send(f"{sender(config)}: {_FAREWELL[0]}", _FAREWELL[1]))
        self._health = {
            it: self._health.get(it) or _Health(self._driver, "notifier", it.name) for it in wanted
        }

    async def _send(self, delivery: Delivery) -> None:
        driver, config = self._driver, self._driver.pipeline.config
        body = alert_messages.body(delivery, config, driver.pipeline.alerts.rooms, driver.state())
        if any(alert.ended_ms is not None for alert in delivery.notice.news):
            await driver.sync()  # or a power cut could put it back in force, where it would hide the next
        problem = await delivery.notifier.send(alert_messages.title(delivery, config), body)
        if health := self._health.get(delivery.notifier):
            health.note(problem)
        self._dispatcher.finished(delivery, not problem, driver.now_ms())
        self._finished += 1
        driver.commit()


async def _keep_pinging(driver: Driver, tasks: asyncio.TaskGroup) -> None:
    def wanted() -> tuple[str, int]:
        return driver.pipeline.config.alerts.ping, driver.pipeline.config.alerts.ping_s

    while True:
        url, period_s = wanted()
        task = tasks.create_task(_ping(driver, url, period_s)) if url else None
        await driver.until_changed(wanted, (url, period_s))
        if task:
            task.cancel()


async def _ping(driver: Driver, url: str, period_s: int) -> None:
    import aiohttp

    health = _Health(driver, "ping", _PING)
    while True:
        timeout = aiohttp.ClientTimeout(_PING_TIMEOUT_S)
        try:
            async with aiohttp.request("GET", url, timeout=timeout) as answer:
                problem = "" if answer.ok else f"the server answered {answer.status}"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            problem = type(error).__name__  # its text may quote the URL
        health.note(problem)
        await asyncio.sleep(min(period_s, 30) if problem else period_s)


class _Health:
    """Says once that something fails, and once that it works again."""

    def __init__(self, driver: Driver, kind: str, name: str) -> None:
        self._driver = driver
        self._kind = kind
        self._name = name
        self._problem = ""

    def note(self, problem: str) -> None:
        self._driver.part_state(self._name, problem and f"{self._name} failed: {problem}")
        if problem == self._problem:
            return
        self._problem = problem
        what = f"failed: {problem}. It will be tried again" if problem else "works again"
        log.log(logging.WARNING if problem else logging.INFO, "%s %s", self._name, what)
        self._driver.report(EventKind(f"{self._kind}_{'down' if problem else 'up'}"), f"{self._name} {what}")
