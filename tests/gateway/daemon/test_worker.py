import asyncio
import os
import signal
import time
from operator import attrgetter

import psutil
import pytest

from hushmote.config.settings import SiteConfig
from hushmote.daemon import worker as workers
from hushmote.daemon.driver import Driver
from hushmote.daemon.worker import Worker, WorkerDied
from hushmote.daemon.worker_process import Update
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.state.present import Source
from hushmote.store.store import Store
from tests.end_to_end.rig import Rig, until


def test_it_starts_when_needed_ends_when_idle_and_its_death_costs_one_call(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_IDLE_S", 0.05)

    async def scenario():
        worker = Worker(tmp_path / "store.sqlite", lambda: True)
        with pytest.raises(WorkerDied, match="status 3"):
            await worker.call(os._exit, 3)
        with pytest.raises(ValueError, match="invalid literal"):
            await worker.call(int, "x")
        slow = asyncio.create_task(worker.call(time.sleep, 1))
        assert (await worker.step("gaps", SiteConfig({}), (), 0)).analysis == "gaps"
        pid = await worker.call(os.getpid)
        assert pid != os.getpid()
        await slow
        async with asyncio.timeout(60):
            while psutil.pid_exists(pid):
                await asyncio.sleep(0.02)

    asyncio.run(scenario())


def test_it_has_the_state_of_a_large_site_through_changes_and_its_death(tmp_path):
    async def scenario():
        worker, sources = Worker(tmp_path / "store.sqlite", lambda: True), {}
        for heard_ms, names in enumerate([range(70), range(30, 95), range(3), None, range(41)]):
            if names is None:
                worker.close()
            else:
                sources = {str(at): sources.get(str(at)) if at % 2 else None for at in names}
                sources = {name: it or Source(name, heard_ms=heard_ms) for name, it in sources.items()}
            await asyncio.gather(*(worker.step("gaps", SiteConfig({}), sources.values(), 0) for _ in "ab"))
            assert await worker._ask(worker._process, attrgetter("sources"), (), Update()) == sources
        worker.close()
        await worker.wait_closed()

    asyncio.run(scenario())


def test_a_closed_worker_is_reaped_before_the_loop_ends(tmp_path):
    async def scenario():
        worker = Worker(tmp_path / "store.sqlite", lambda: True)
        pid = await worker.call(os.getpid)
        worker.close()
        await worker.wait_closed()
        assert not psutil.pid_exists(pid)

    asyncio.run(scenario())


def test_a_killed_worker_is_replaced_and_a_killed_gateway_leaves_none(tmp_path, hushmote):
    rows = "".join(f"2020-01-01T{hour:02}:{minute:02}Z,21\n" for hour in (0, 9) for minute in range(60))
    (tmp_path / "shed.csv").write_text("time,temperature\n" + rows)
    with Rig(tmp_path) as rig:
        rig.declare()
        gateway = psutil.Process(rig.start_gateway().pid)
        (first,) = until(gateway.children)
        first.kill()
        hushmote("import", tmp_path / "shed.csv", "--site", rig.site.folder)

        def kinds():
            with Store.for_reading(rig.site.store_file) as store:
                return [event.kind for _, event in store.events.after(0)]

        until(lambda: "gap" in kinds())
        (second,) = gateway.children()
        gateway.kill()
        until(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)


def test_a_read_outlasts_the_death_of_the_worker(tmp_path):
    async def scenario():
        driver = Driver(Site(tmp_path), Pipeline(Store.in_memory()))
        os.kill(await driver.worker.call(os.getpid), signal.SIGKILL)
        assert await driver.read(attrgetter("chunks.added")) == 0
        driver.close()
        await driver.worker.wait_closed()

    asyncio.run(scenario())
