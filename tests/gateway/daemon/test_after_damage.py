"""What the daemon says and syncs, so that neither a repair nor a power cut misleads a person."""

import asyncio

import pytest

from hushmote.alerts.notifier import Notifier
from hushmote.config.parsing import load_config
from hushmote.daemon import repairs
from hushmote.daemon.driver import Driver
from hushmote.daemon.notifications import keep_notifying
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.store.alerts import THRESHOLD, Subject
from hushmote.store.events import Event
from hushmote.store.store import Store


def drive(folder, work, script, declared=""):
    async def main():
        (site := Site(folder).ensure()).config_file.write_text(declared)
        with Store.for_writing(site.store_file) as store:
            driver = Driver(site, Pipeline(store, alerts=True))
            driver.pipeline.configure(load_config(site.config_file), [], driver.now_ms())
            tasks = [asyncio.create_task(each) for each in (driver.run(), work(driver))]
            try:
                async with asyncio.timeout(30):
                    await script(driver)
            finally:
                for task in tasks:
                    task.cancel()
                driver.close()
                await driver.worker.wait_closed()

    asyncio.run(main())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_an_ending_is_on_the_disk_before_a_person_hears_of_it(tmp_path, monkeypatch):
    steps, warm = [], Subject(THRESHOLD, "fridge", "temperature", "warm")

    async def send(_, title, body):
        steps.append(title.partition(": ")[2])

    async def script(driver):
        driver.pipeline.alerts.record(warm, "warm", driver.now_ms(), 0, 1)
        driver.commit()
        await until(lambda: "Over: warm" in steps)

    monkeypatch.setattr(Notifier, "send", send)
    monkeypatch.setattr("os.fsync", lambda _: steps.append("sync"))
    drive(tmp_path, keep_notifying, script, '[alerts]\nnotify = "json://127.0.0.1"')
    assert steps[-2:] == ["sync", "Over: warm"]


@pytest.mark.parametrize("is_repaired", [True, False])
def test_a_read_that_met_damage_is_news_unless_it_has_just_been_repaired(
    tmp_path, monkeypatch, damage_on_purpose, suspects, is_repaired
):
    async def script(driver):
        def said():
            return [
                it.message for _, it in driver.pipeline.store.events.after(0) if it.kind == "store_damaged"
            ]

        if is_repaired:
            driver.pipeline.store.events.add(Event("restart", 2, ""))
            driver.commit()
            driver.pipeline.store.table(lambda db: db.execute("UPDATE events SET time_ms = time_ms | 1"))
            driver.commit()
            await until(lambda: checks)
        suspects.add("events")  # as a worker's answer does, whenever it comes
        driver.commit()
        await until(lambda: not suspects)
        (message,) = said()
        assert message.endswith("has been repaired" if is_repaired else "has since been replaced")

    checks, repair = [], repairs.repair_in_place
    monkeypatch.setattr(repairs, "_FIRST_CHECK_S", 0.05)
    monkeypatch.setattr(repairs, "repair_in_place", lambda *given: checks.append(1) or repair(*given))
    drive(tmp_path, lambda driver: repairs.Repairs(driver.site.store_file).keep_checking(driver), script)
