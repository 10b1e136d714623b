"""Keeps to [retention]."""

import asyncio
from functools import partial

from hushmote.daemon.driver import Driver
from hushmote.series.expiry import expired
from hushmote.store.retention import Retention

_PAUSE_S = 3600  # also before the first round, which leaves time to undo a slip in site.toml
_DAY_MS = 86_400_000
_CHUNKS_AT_A_TIME = 500


async def keep_forgetting(driver: Driver) -> None:
    while True:
        await asyncio.sleep(_PAUSE_S)
        days = driver.pipeline.config.history_days
        if days and driver.clock.is_synchronised():  # a clock that is years ahead would wipe everything
            await forget(driver, driver.now_ms() - days * _DAY_MS)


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
