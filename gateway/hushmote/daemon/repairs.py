"""Looks for damage in a running gateway's store, repairs it, and says so with an event."""

import asyncio
import logging
import math
import sqlite3
import time
from pathlib import Path

from hushmote.alerts.engine import STORE
from hushmote.daemon.driver import Driver
from hushmote.daemon.periodic_tasks import leave_sign_of_life
from hushmote.daemon.process import keeping_systemd_waiting
from hushmote.daemon.worker import WorkerDied
from hushmote.errors import UserError
from hushmote.retrying import Backoff
from hushmote.series.damage import Checked, check_file
from hushmote.site.folder import sync_file
from hushmote.store.events import EventKind
from hushmote.store.failures import MAKE_ROOM, REPAIR, is_of_the_disk
from hushmote.store.repair import rebuild, repair_in_place
from hushmote.store.rows import suspects

log = logging.getLogger(__name__)

_FIRST_CHECK_S = 1
_CHECK_S = 86_400
_LONGEST_READ_S = 600  # a read that began before a repair may tell of the old damage for so long
_CHECKS_IN_A_PAUSE = 500  # so that checking a large store takes a small share of the time


class _MustRebuild(Exception):
    def __init__(self, checked: Checked) -> None:
        self.checked = checked


class Repairs:
    """A store is rebuilt while the gateway's tasks are stopped, so this outlasts them."""

    def __init__(self, store_file: Path) -> None:
        self._store_file = store_file
        self._news = ""  # for the next start's event
        self._failure = ""  # why the store could not be rebuilt
        self._repaired_s = -math.inf

    async def keep_checking(self, driver: Driver) -> None:
        """Soon after the start, once a day, and whenever any read has met damage."""
        if self._news:
            _report(driver, self._news)
        self._news, loop, backoff = "", asyncio.get_running_loop(), Backoff(2, _CHECK_S)
        while True:
            await asyncio.sleep(_FIRST_CHECK_S)
            began_s = loop.time()
            try:
                problem = await self._check(driver)
            except (WorkerDied, OSError):
                await backoff.wait()
                continue
            backoff.reset()
            if problem:
                _report(driver, problem)
            driver.part_state(STORE, problem)
            pause_s = max(_CHECK_S, _CHECKS_IN_A_PAUSE * (loop.time() - began_s))
            await (asyncio.sleep(pause_s) if problem else driver.until(lambda: suspects, pause_s))

    def recover_from(self, error: BaseException) -> bool:
        """With the store closed. Can the gateway start again? Damage can surface as any error."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._failure or is_of_the_disk(error) or isinstance(error, UserError):
            return False
        with keeping_systemd_waiting():
            checked = error.checked if isinstance(error, _MustRebuild) else check_file(self._store_file)
            if not (checked.damage and checked.damage.can_be_repaired):
                return False
            log.warning("The store is damaged (%s). The gateway pauses to rebuild it.", checked.words)
            try:
                rebuild(self._store_file)
                sync_file(self._store_file)
                sync_file(self._store_file.parent)
            except (UserError, OSError, sqlite3.DatabaseError) as failure:
                self._failure = str(failure)
            else:
                self._news = f"the store was damaged ({checked.words}), and has been rebuilt"
                self._repaired_s = time.monotonic()
                suspects.clear()
        return True

    async def _check(self, driver: Driver) -> str:
        """Repairs what it can, and says what is left for the owner to do."""
        met = sorted(suspects)
        damage, words = checked = await driver.worker.call(check_file, self._store_file)
        suspects.difference_update(met)
        if not damage:
            if met and time.monotonic() > self._repaired_s + _LONGEST_READ_S:
                _report(driver, f"a damaged row of {', '.join(met)} was read, and has since been replaced")
        elif not damage.can_be_repaired:
            return f"the store is damaged ({words}). {REPAIR}"
        elif driver.pipeline.store.table(lambda db: repair_in_place(db, damage)):
            suspects.difference_update(row.table for row in damage.rows)
            self._repaired_s = time.monotonic()
            _report(driver, f"the store was damaged ({words}), and has been repaired")
        elif self._failure:
            return f"the store is damaged ({words}), and was not rebuilt: {self._failure}. {MAKE_ROOM}"
        else:
            leave_sign_of_life(driver)
            raise _MustRebuild(checked)
        return ""


def _report(driver: Driver, message: str) -> None:
    log.error(message)
    driver.report(EventKind.STORE_DAMAGED, message)
