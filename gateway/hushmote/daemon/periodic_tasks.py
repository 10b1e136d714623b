"""Housekeeping: syncs after writes, checkpoints, the sign of life, and [retention]."""

import asyncio
import shutil
from functools import partial
from pathlib import Path

from hushmote.alerts.engine import DISK
from hushmote.daemon.clock import kernel_boot
from hushmote.daemon.driver import Driver
from hushmote.daemon.health import disk_problem
from hushmote.daemon.process import tell_systemd
from hushmote.ingest.nodes.replay_challenge import doubt_counters
from hushmote.series.deleting import expired
from hushmote.state.presence import BRIEF_ABSENCE_MS
from hushmote.store.bookmarks import NEVER_RUN
from hushmote.store.database import Checkpoints
from hushmote.store.deletions import Retention
from hushmote.store.store import Store
from hushmote.times import DAY_MS

_SYNC_S = 1
_SIGN_OF_LIFE_S = 30
_PAUSE_S = 3600  # also before the first round, which leaves time to undo a slip in site.toml
_CHUNKS_AT_A_TIME = 500


async def keep_syncing(driver: Driver) -> None:
    """A second after anything is written, so that the writes of that second share one sync."""
    pipeline = driver.pipeline
    while True:
        await asyncio.sleep(_SYNC_S)
        synchronised = driver.clock.is_synchronised()
        driver.now_ms()  # deals with the jump that brought the clock into step, if there was one
        if synchronised and driver.clock.is_synchronised():  # or that jump took it out of step
            was_in_doubt = pipeline.is_clock_in_doubt
            pipeline.clock_is_right()
            if was_in_doubt:
                driver.commit()
        written = pipeline.store.changes
        if pipeline.durable_offsets.pending() or pipeline.devices.unsynced:
            await driver.sync()
        await driver.until_changed(lambda: pipeline.store.changes, written)


async def keep_showing_life(driver: Driver) -> None:
    while True:
        tell_systemd("WATCHDOG=1")
        await asyncio.sleep(_SIGN_OF_LIFE_S)
        leave_sign_of_life(driver)


async def keep_checkpointing(driver: Driver, store_file: Path) -> None:
    checkpoints = driver.pipeline.store.table(Checkpoints)
    while True:
        await driver.until(checkpoints.is_due)
        await asyncio.to_thread(checkpoints.copy_most_pages, store_file)
        driver.commit()
        checkpoints.finish()
        await asyncio.sleep(_SYNC_S)


def note_kernel_boot(store: Store) -> None:
    boot = kernel_boot()
    if store.last_run.kernel_boot.get() not in (boot, NEVER_RUN):  # a power cut, or a restore
        doubt_counters(store)
    store.last_run.kernel_boot.set(boot)


def leave_sign_of_life(driver: Driver) -> None:
    driver.pipeline.store.last_run.alive_ms.set(driver.now_ms())
    driver.part_state(DISK, disk_problem(shutil.disk_usage(driver.site.folder).free))
    driver.pipeline.save_tallies()
    driver.pipeline.devices.save(driver.now_ms())
    driver.commit()


def was_away(driver: Driver) -> bool:
    """True after a power cut, a restore or a long stop: nodes may have moved on from the stored models."""
    last_run = driver.pipeline.store.last_run
    absence_ms = driver.now_ms() - last_run.alive_ms.get()
    return last_run.kernel_boot.get() != kernel_boot() or not 0 <= absence_ms <= BRIEF_ABSENCE_MS


async def keep_to_retention(driver: Driver) -> None:
    while True:
        await asyncio.sleep(_PAUSE_S)
        days = driver.pipeline.config.history_days
        if days and driver.clock.is_synchronised():  # a clock that is years ahead would wipe everything
            await forget(driver, driver.now_ms() - days * DAY_MS)


async def forget(driver: Driver, before_ms: int) -> None:
    """A little at a time, so that frames are answered meanwhile."""
    old = await driver.requests.read(partial(expired, before_ms))
    table = driver.pipeline.store.table(Retention)
    for span in old.spans:
        while table.chunks(span, _CHUNKS_AT_A_TIME):
            driver.commit()
            await asyncio.sleep(0)
    for boot, node_ms in old.contacts.items():
        table.contacts(boot, node_ms)
        driver.commit()
        await asyncio.sleep(0)
    driver.commit()
