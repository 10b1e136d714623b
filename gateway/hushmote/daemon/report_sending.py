"""Sends each of [reports] when its period is over. The worker makes the PDF."""

import asyncio
import logging

from hushmote.alerts.notifier import Notifier
from hushmote.config.alerts import ReportConfig
from hushmote.config.settings import SiteConfig
from hushmote.daemon.driver import Driver
from hushmote.reports.sending import Message, message, next_period
from hushmote.reports.summary import Span
from hushmote.retrying import Backoff

log = logging.getLogger(__name__)


def report_parts(config: SiteConfig) -> list[str]:
    return [_part(each) for each in config.reports]


async def keep_sending_reports(driver: Driver) -> None:
    """Whatever an edit of site.toml leaves alone keeps its task."""
    running: dict[ReportConfig, asyncio.Task[None]] = {}
    making = asyncio.Lock()  # one PDF at a time, so that their needs of memory do not add up
    async with asyncio.TaskGroup() as tasks:
        while True:
            wanted = driver.pipeline.config.reports
            for gone in running.keys() - wanted:
                running.pop(gone).cancel()
            for new in wanted - running.keys():
                running[new] = tasks.create_task(_Sender(driver, new, making).run())
            await driver.until_changed(lambda: driver.pipeline.config.reports, wanted)


def _part(scheduled: ReportConfig) -> str:
    return f'the report "{scheduled.name}"'


class _Sender:
    """A report is noted once it has gone, so a crash may repeat one but cannot lose one."""

    def __init__(self, driver: Driver, scheduled: ReportConfig, making: asyncio.Lock) -> None:
        self._driver = driver
        self._scheduled = scheduled
        self._making = making
        notifiers = (Notifier(number, url) for number, url in enumerate(scheduled.notify, 1))
        sent = driver.pipeline.store.last_run.reports_sent_ms
        self._sent_ms = {it: sent[f"{it.digest}:{scheduled.every}:{scheduled.name}"] for it in notifiers}

    async def run(self) -> None:
        driver, part, backoff = self._driver, _part(self._scheduled), Backoff(10, 3600)
        while True:
            config, now_ms, every = driver.pipeline.config, driver.now_ms(), self._scheduled.every
            coming = {it: next_period(config, every, ms.get(), now_ms) for it, ms in self._sent_ms.items()}
            if not (due := {it: period for it, (period, due_ms) in coming.items() if due_ms <= now_ms}):
                await self._wait(now_ms, min(due_ms for _, due_ms in coming.values()))
                continue
            problem = await self._send(due)
            driver.part_state(part, problem and f"{part} could not be sent: {problem}")
            if problem:
                log.warning("%s could not be sent: %s. It will be tried again.", part, problem)
                await backoff.wait()
            else:
                backoff.reset()

    async def _wait(self, now_ms: int, due_ms: int) -> None:
        """Or until the settings change, or the clock is set."""
        driver, config = self._driver, self._driver.pipeline.config
        await driver.until(
            lambda: driver.pipeline.config is not config or not now_ms <= driver.clock.now_ms() < due_ms,
            (due_ms - now_ms) / 1000,
        )

    async def _send(self, due: dict[Notifier, Span]) -> str:
        """Gives what went wrong, or nothing. One notifier's failure does not hold the others back."""
        driver, made, problems = self._driver, dict[Span, Message](), []
        for notifier, period in due.items():
            if period not in made:
                try:
                    async with self._making:
                        arguments = driver.pipeline.config, self._scheduled, period, driver.now_ms()
                        made[period] = await driver.worker.call(message, *arguments)
                except Exception as error:  # it costs a report, never a reading
                    return str(error) or repr(error)
            title, body, attachment = made[period]
            if problem := await notifier.send(title, body, attachment=attachment):
                problems.append(f"its {notifier.name} failed: {problem}")
            else:
                self._sent_ms[notifier].set(period.end_ms)
                driver.commit()
        return "; ".join(problems)
