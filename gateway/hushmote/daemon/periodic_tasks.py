"""What the daemon does by the clock rather than on a frame."""

import asyncio
import itertools
import logging
import shutil
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from hushmote.alerts.parts import DISK
from hushmote.analyses.base import Analysis, take_step
from hushmote.analyses.registry import HEAVY
from hushmote.daemon.clock import kernel_boot
from hushmote.daemon.driver import Driver
from hushmote.daemon.health import disk_problem
from hushmote.daemon.systemd import tell_systemd
from hushmote.ingest.nodes.replay_challenge import doubt_counters
from hushmote.ingest.stored_state import BRIEF_ABSENCE_MS
from hushmote.store.bookmarks import NEVER_RUN
from hushmote.store.checkpoints import Checkpoints
from hushmote.store.failures import is_damage
from hushmote.store.rows import suspects

log = logging.getLogger(__name__)

_SYNC_S = 1
_SIGN_OF_LIFE_S = 30
_ANALYSE_AFTER_FAILURE_S = 300


async def keep_house(driver: Driver) -> None:
    for round_number in itertools.count(1):
        await asyncio.sleep(_SYNC_S)
        tell_systemd("WATCHDOG=1")
        synchronised = driver.clock.is_synchronised()
        driver.now_ms()  # deals with the jump that brought the clock into step, if there was one
        if synchronised and driver.clock.is_synchronised():  # or that jump took it out of step
            driver.pipeline.clock_is_right()
        if driver.pipeline.durable_offsets.pending() or driver.pipeline.devices.unsynced:
            await driver.sync()
        if round_number % (_SIGN_OF_LIFE_S // _SYNC_S) == 0:
            leave_sign_of_life(driver)


async def keep_the_log_short(driver: Driver, store_file: Path) -> None:
    checkpoints = driver.pipeline.store.table(Checkpoints)
    while True:
        await asyncio.sleep(_SYNC_S)
        if checkpoints.is_due():
            await asyncio.to_thread(checkpoints.do_the_most, store_file)
            driver.commit()
            checkpoints.finish()


async def keep_analysing(driver: Driver, analysis: Analysis, heavy_turn: asyncio.Lock) -> None:
    while True:
        async with heavy_turn if analysis.name in HEAVY else nullcontext():
            analysis = next(each for each in driver.pipeline.analyses if each.name == analysis.name)
            pause_s = await _analyse(driver, analysis)
        await asyncio.sleep(pause_s)


async def _analyse(driver: Driver, analysis: Analysis) -> float:
    """Takes a step, and gives the pause before the next."""
    try:
        step = await driver.analyses.read(
            partial(take_step, analysis, driver.pipeline.config, driver.state())
        )
    except Exception as error:  # it costs this analysis, never a reading
        if is_damage(error):
            log.warning("the %s analysis met damage in the store, and will be tried again", analysis.name)
            suspects.add("chunks")
        else:
            log.exception("the %s analysis failed, and will be tried again", analysis.name)
        return _ANALYSE_AFTER_FAILURE_S
    if analysis not in driver.pipeline.analyses:  # a correction has made its findings out of date
        return 0
    driver.pipeline.accept(step)
    driver.commit()
    return 0 if step.more else analysis.pause_s


def leave_sign_of_life(driver: Driver) -> None:
    last_run = driver.pipeline.store.last_run
    last_run.alive_ms.set(driver.now_ms())
    boot = kernel_boot()
    if last_run.kernel_boot.get() not in (boot, NEVER_RUN):  # a power cut, or a restore
        doubt_counters(driver.pipeline.store)
    last_run.kernel_boot.set(boot)
    driver.part_state(DISK, disk_problem(shutil.disk_usage(driver.site.folder).free))
    driver.pipeline.save_tallies()
    driver.pipeline.devices.save(driver.now_ms())
    driver.commit()


def was_away(driver: Driver) -> bool:
    """True after a power cut, a restore or a long stop: nodes may have moved on from the stored models."""
    last_run = driver.pipeline.store.last_run
    absence_ms = driver.now_ms() - last_run.alive_ms.get()
    return last_run.kernel_boot.get() != kernel_boot() or not 0 <= absence_ms <= BRIEF_ABSENCE_MS
