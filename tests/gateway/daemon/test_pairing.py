import asyncio
from dataclasses import dataclass

import pytest

from hushmote.daemon.driver import Driver
from hushmote.daemon.supervisor import Supervisor
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.store.store import Store


@dataclass(frozen=True)
class Stick:
    pulled: asyncio.Event

    async def run(self, port):
        if not self.pulled.is_set():
            port.up()
            await self.pulled.wait()
        raise OSError("it was unplugged")

    async def pair(self, seconds):
        if seconds is None:
            self.pulled.set()
            await asyncio.Event().wait()
        return 6 / seconds


def test_a_command_is_answered_or_refused_and_never_left_hanging(tmp_path):
    async def scenario():
        site = Site(tmp_path)
        async with asyncio.TaskGroup() as tasks:
            links = Supervisor(site, Driver(site, Pipeline(Store.in_memory())), tasks)
            links.configure({"one": Stick(asyncio.Event())})
            while links.states() != {"one": "up"}:
                await asyncio.sleep(0)
            assert await links.pair("", 2) == 3
            for link, seconds, complaint in [
                ("two", 0, "no zigbee link"),
                ("", 0, "could not pair: division by zero"),
                ("", None, "one is down: it was unplugged"),
                ("", 0, "one is down"),
            ]:
                with pytest.raises(UserError, match=complaint):
                    await links.pair(link, seconds)
            links.configure({})

    asyncio.run(scenario())
