"""Keeps each notifier and the outgoing ping going, every one in a task of its own."""

import asyncio
import logging
from datetime import UTC, tzinfo

from hushmote.alerts.notifier import Notifier, notifiers_of, sender
from hushmote.alerts.pacing import Pacer
from hushmote.backoff import Backoff
from hushmote.config.settings import SiteConfig
from hushmote.daemon.driver import Driver
from hushmote.errors import UserError
from hushmote.store.alerts import Alerts
from hushmote.store.events import EventKind

log = logging.getLogger(__name__)

_POLL_S = 1
_PING_TIMEOUT_S = 20
_PING = "the outgoing ping"
_FAREWELL = "nobody is told of alerts any more", "site.toml no longer has `notify` under [alerts]."


def part_names(config: SiteConfig) -> list[str]:
    return [notifier.name for notifier in notifiers_of(config)] + [_PING] * bool(config.alerts.ping)


async def keep_notifying(driver: Driver) -> None:
    """Follows site.toml. Whatever an edit leaves alone keeps its task, and so its pace."""
    running: dict[Notifier | tuple[str, int], asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            config = driver.pipeline.config
            alerts = config.alerts
            wanted: list[Notifier | tuple[str, int]] = [*notifiers_of(config)]
            wanted += [(alerts.ping, alerts.ping_s)] if alerts.ping else []
            for gone in running.keys() - wanted:
                running.pop(gone).cancel()
                if isinstance(gone, Notifier) and not alerts.notify:  # as when the file has been cut short
                    tasks.create_task(gone.send(f"{sender(config)}: {_FAREWELL[0]}", _FAREWELL[1]))
            for new in wanted - running.keys():
                work = _tell(driver, new) if isinstance(new, Notifier) else _ping(driver, *new)
                running[new] = tasks.create_task(work)
            await asyncio.sleep(_POLL_S)


async def _tell(driver: Driver, notifier: Notifier) -> None:
    """A message is noted once it has gone, so a crash may repeat one but cannot lose one."""
    alerts, pacer, backoff = driver.pipeline.store.table(Alerts), Pacer(), Backoff(2, 300)
    health = _Health(driver, "notifier", notifier.name)
    while True:
        await asyncio.sleep(_POLL_S)
        config = driver.pipeline.config
        if notice := pacer.due(alerts.to_tell(notifier.digest), config.alerts.repeat_s, driver.now_ms()):
            problem = await notifier.send(f"{sender(config)}: {notice.title()}", notice.body(_zone(config)))
            health.note(problem)
            if problem:
                await backoff.wait()
            else:
                backoff.reset()
                pacer.sent(notice, driver.now_ms())
                alerts.told(notifier.digest, [*notice.news, *notice.waiting], driver.now_ms())
                driver.commit()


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


def _zone(config: SiteConfig) -> tzinfo:

    try:
        return config.time_zone
    except UserError:  # no reason to hold back an alert, whose times name their zone
        return UTC
