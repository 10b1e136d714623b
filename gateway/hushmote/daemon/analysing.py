"""Has the worker take each analysis's steps, when there is news for it or it is due."""

import asyncio
import logging
import math
from contextlib import nullcontext
from typing import NamedTuple

from hushmote.analyses.base import Findings, Step
from hushmote.analyses.registry import HEAVY
from hushmote.daemon.driver import Driver
from hushmote.daemon.worker import WorkerDied
from hushmote.retrying import Backoff
from hushmote.store.failures import is_damage
from hushmote.store.rows import suspects

log = logging.getLogger(__name__)

_AFTER_FAILURE_S = _WHILE_OFF_S = 300
_SETTLE_S = 1  # an import comes in many pieces
_HISTORY_PAUSES = 6  # between rounds. By default that is 6 minutes, a tenth of what history may lag anyway


async def keep_analysing(driver: Driver, name: str, heavy_turn: asyncio.Lock) -> None:
    pipeline, backoff = driver.pipeline, Backoff(2, _AFTER_FAILURE_S)
    while True:
        if name in pipeline.config.models.off:
            await _pass_over_history(driver, name)
            continue
        async with heavy_turn if name in HEAVY else nullcontext():
            seen, analyses = _News.of(driver), pipeline.analyses
            try:
                now_ms = driver.now_ms()
                step = await driver.worker.step(
                    name, pipeline.config, pipeline.each_state(now_ms), now_ms, analyses
                )
            except Exception as error:  # it costs this analysis, never a reading
                if isinstance(error, WorkerDied | OSError):
                    log.error("the %s analysis will be tried again: %s", name, error)
                elif is_damage(error):
                    log.warning("the %s analysis met damage in the store, and will be tried again", name)
                    suspects.add("chunks")
                step = None
        if analyses is not pipeline.analyses:  # a correction has made the findings out of date
            continue
        if step:
            pipeline.accept(step)
            backoff.reset()
        driver.commit()
        if not step:
            await backoff.wait()
        elif not step.more:
            await _until_due(driver, step, seen)


class _News(NamedTuple):
    """Counts that rise."""

    edits: int
    events: int
    chunks: int
    anything: int

    @classmethod
    def of(cls, driver: Driver) -> "_News":
        pipeline, store = driver.pipeline, driver.pipeline.store
        return cls(driver.edits, store.events.added, store.chunks.added, store.changes + pipeline.refreshes)


async def _until_due(driver: Driver, step: Step, seen: _News) -> None:
    """The owner's edits are taken at once, events after the analysis's own pause, and history in rounds."""
    loop, findings, store = asyncio.get_running_loop(), step.findings, driver.pipeline.store
    began_s = loop.time()
    due_s = math.inf if findings.due_ms is None else began_s + (findings.due_ms - driver.now_ms()) / 1000
    round_s = max(step.pause_s, _HISTORY_PAUSES * driver.pipeline.config.history_pause_s)

    def wanted_s() -> float:
        if driver.edits != seen.edits:
            return min(began_s + _SETTLE_S, due_s)
        if store.events.added != seen.events or (findings.is_eager and _News.of(driver) != seen):
            return min(began_s + step.pause_s, due_s)
        return min(began_s + round_s, due_s) if store.chunks.added != seen.chunks else due_s

    while (left_s := (at_s := wanted_s()) - loop.time()) > 0:
        await driver.until_changed(wanted_s, at_s, None if left_s == math.inf else left_s)


async def _pass_over_history(driver: Driver, name: str) -> None:
    """A model that is off needs no worker. Its cursor keeps up, so that chunks can be joined."""
    store = driver.pipeline.store
    edits, chunks = driver.edits, store.chunks.added
    driver.pipeline.accept(Step(name, store.chunks.last_id(), Findings(), False))
    driver.commit()
    await driver.until(lambda: driver.edits != edits or store.chunks.added != chunks)
    await driver.until(lambda: driver.edits != edits, _WHILE_OFF_S)
