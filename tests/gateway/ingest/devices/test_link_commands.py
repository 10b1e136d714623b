import asyncio
from dataclasses import dataclass

import pytest

from hushmote.daemon.driver import Driver
from hushmote.daemon.supervisor import Supervisor
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.links.registry import KINDS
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

    async def command(self, name, by):
        if name == "pull":
            self.pulled.set()
            await asyncio.Event().wait()
        return 6 / by


def test_a_command_is_answered_or_refused_and_never_left_hanging(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "stick", Stick.__module__)

    async def scenario():
        site = Site(tmp_path)
        async with asyncio.TaskGroup() as tasks:
            links = Supervisor(site, Driver(site, Pipeline(Store.in_memory())), tasks)
            links.configure({"one": Stick(asyncio.Event())})
            while links.states() != {"one": "up"}:
                await asyncio.sleep(0)
            assert await links.command("stick", "divide", by=2) == 3
            for kind, name, complaint in [
                ("udp", "divide", "has no udp link"),
                ("stick", "divide", "could not divide: division by zero"),
                ("stick", "pull", "one is down: it was unplugged"),
                ("stick", "divide", "one is down"),
            ]:
                with pytest.raises(UserError, match=complaint):
                    await links.command(kind, name, by=0)
            links.configure({})

    asyncio.run(scenario())
