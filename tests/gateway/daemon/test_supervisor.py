import asyncio
from types import SimpleNamespace

import pytest

from hushmote.daemon.supervisor import Supervisor


class Failing:
    """Fails inside a task group, as the radios' links do."""

    runs = 0

    async def run(self, port):
        async def unplugged():
            await asyncio.sleep(0)
            raise OSError("unplugged")

        self.runs += 1
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(unplugged())


def supervised(script):
    async def main():
        events, link = [], Failing()
        driver = SimpleNamespace(deliver=None, observe=None, adopted=None, part_state=lambda *_: None)
        driver.report = lambda kind, message, **_: events.append(message)
        async with asyncio.timeout(30), asyncio.TaskGroup() as tasks:
            supervisor = Supervisor(None, driver, tasks)
            supervisor.configure({"roof": link})
            await script(link)
            supervisor.configure({})
        return link.runs, events

    return asyncio.run(main())


def test_a_link_that_fails_is_reported_once_and_run_again():
    async def until_the_third_run(link):
        while link.runs < 3:
            await asyncio.sleep(0.01)

    assert supervised(until_the_third_run) == (3, ["link roof is down: unplugged"])


@pytest.mark.parametrize("turns", range(12))
def test_a_link_that_is_stopped_just_as_it_fails_stays_stopped(turns):
    async def briefly(link):
        for _ in range(turns):
            await asyncio.sleep(0)

    assert supervised(briefly)[0] <= 1
