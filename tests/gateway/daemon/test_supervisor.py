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
        if self.runs == 2:
            port.up("zigbee")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(unplugged())


def supervised(script):
    async def main():
        events, link = [], Failing()
        driver = SimpleNamespace(deliver=None, observe=None, adopted=None, part_state=lambda *_: None)
        driver.report = lambda kind, message, **_: events.append(message)
        driver.lose_touch = lambda kinds: events.extend(f"{kind} is lost" for kind in kinds)
        driver.regain_touch = lambda kinds: events.extend(f"{kind} is heard" for kind in kinds)
        async with asyncio.timeout(30), asyncio.TaskGroup() as tasks:
            supervisor = Supervisor(None, driver, tasks)
            supervisor.configure({"roof": link})
            await script(link)
            supervisor.configure({})
        return link.runs, events

    return asyncio.run(main())


def test_a_link_that_fails_is_reported_once_and_run_again_and_its_devices_go_unheard():
    async def until_the_third_run(link):
        while link.runs < 3:
            await asyncio.sleep(0.01)

    down, up = "link roof is down: unplugged", "link roof is up again"
    assert supervised(until_the_third_run) == (3, [down, "zigbee is heard", up, "zigbee is lost", down])


@pytest.mark.parametrize("turns", range(12))
def test_a_link_that_is_stopped_just_as_it_fails_stays_stopped(turns):
    async def briefly(link):
        for _ in range(turns):
            await asyncio.sleep(0)

    assert supervised(briefly)[0] <= 1
