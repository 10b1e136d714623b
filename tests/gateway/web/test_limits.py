"""The real server and driver in this process, with a group of routes that only these tests have."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager
from functools import partial

import pytest

from hushmote.config.http import HttpConfig
from hushmote.config.settings import SiteConfig
from hushmote.daemon.driver import Driver
from hushmote.ingest.pipeline import Pipeline
from hushmote.mqtt.outbox import next_history
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.web import server
from hushmote.web.backend import Backend
from hushmote.web.route import BACKEND, JSON, Group, Route, answer, encoded
from hushmote_tools.simulator.ports import free_port


async def huge(request):
    return answer(b" " * 20_000_000)


async def broken(request):
    raise KeyError("a private detail")


async def act(request):
    return answer(encoded({"done": await request.app[BACKEND].perform("mark", await request.json())}))


EXTRA = Group(
    [
        Route("GET", "/huge", huge, "", {}),
        Route("GET", "/broken", broken, "", {}),
        Route("POST", "/act", act, "", {}, takes={JSON: {}}),
    ],
    most_at_work=1,
)


class Served:
    def __init__(self, folder):
        self.port, self.writers, self.performed = free_port(), [], []
        self.driver = Driver(Site(folder), Pipeline(Store.in_memory()))

    async def perform(self, *action):
        self.performed.append(action)

    async def connect(self, text=""):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers.append(writer)
        writer.write(text.encode())
        return reader

    async def send(self, line, *headers, body=""):
        lines = [f"{line} HTTP/1.1", "Host: localhost", "Connection: close", *headers, "", body]
        return await self.connect("\r\n".join(lines))

    async def ask(self, *request, body=""):
        head, _, body = (await (await self.send(*request, body=body)).read()).partition(b"\r\n\r\n")
        return int(head.split()[1]), body


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "ALL_GROUPS", [*server.ALL_GROUPS, EXTRA])

    @asynccontextmanager
    async def served():
        it, config = Served(tmp_path), SiteConfig({}, folder=tmp_path)
        backend = Backend(lambda: config, it.driver.state, it.driver.requests.read, it.perform)
        async with asyncio.timeout(60), server.listening(HttpConfig(port=it.port), backend):
            yield it
        for writer in it.writers:
            writer.close()
        it.driver.close()

    async def run(scenario):
        async with served() as it:
            await scenario(it)

    return lambda scenario: asyncio.run(run(scenario))


def test_a_route_that_changes_things_is_out_of_other_pages_reach(serve):
    async def scenario(it):
        typed = f"Content-Type: {JSON}", "Content-Length: 2"
        assert (await it.ask("POST /act", *typed, "Origin: http://localhost:3000", body="{}"))[0] == 403
        assert (await it.ask("POST /act", "Content-Type: text/plain", typed[1], body="{}"))[0] == 415
        assert not it.performed
        assert (await it.ask("POST /act", *typed, "Origin: http://localhost", body="{}"))[0] == 200
        assert it.performed == [("mark", {})]

    serve(scenario)


def test_a_fault_in_a_route_is_logged_and_not_shown(serve, caplog):
    async def scenario(it):
        status, body = await it.ask("GET /broken")
        assert (status, json.loads(body)["error"]) == (500, "the gateway could not answer. Its log says why.")

    serve(scenario)
    assert "a private detail" in caplog.text


def test_a_client_that_stops_reading_holds_up_only_its_own_group_and_not_the_shutdown(serve):
    async def scenario(it):
        await (await it.send("GET /huge")).readline()
        waiting = asyncio.create_task(it.ask("GET /broken"))
        assert (await it.ask("GET /api/devices"))[0] == 200
        assert not waiting.done()
        it.writers[0].transport.abort()
        assert (await waiting)[0] == 500
        await (await it.send("GET /huge")).readline()

    serve(scenario)


def test_slow_clients_are_let_go(serve, monkeypatch, caplog):
    monkeypatch.setattr(server, "PATIENCE_S", 0.5)

    async def scenario(it):
        for reader in [await it.connect(), await it.connect("GET /api/devices HTTP/1.1\r\nHo")]:
            assert await reader.read() == b""
        status, _ = await it.ask("POST /act", f"Content-Type: {JSON}", "Content-Length: 9", body="{")
        assert status == 408
        await (stalled := await it.send("GET /huge")).readline()
        while (await it.ask("GET /broken"))[0] == 503:
            pass
        assert len(await stalled.read()) < 20_000_000

    serve(scenario)
    assert [record.message for record in caplog.records] == ["a request for /broken failed"]


def test_connections_past_the_limit_are_closed_until_others_leave(serve, monkeypatch):
    monkeypatch.setattr(server, "MOST_CONNECTIONS", 3)

    async def scenario(it):
        readers = [await it.connect() for _ in range(5)]
        assert [await reader.read() for reader in readers[3:]] == [b"", b""]
        assert not any(reader.at_eof() for reader in readers[:3])
        for reader, writer in zip(readers[:3], it.writers, strict=False):
            writer.write_eof()
            await reader.read()
        assert (await it.ask("GET /api/devices"))[0] == 200

    serve(scenario)


def test_the_outbox_does_not_wait_for_requests(serve):
    async def scenario(it):
        done = threading.Event()
        stuck = asyncio.gather(*(it.driver.requests.read(lambda _: done.wait(60)) for _ in range(4)))
        await asyncio.sleep(0)
        assert await it.driver.read(partial(next_history, prefix="hushmote", last_chunk=0)) is None
        done.set()
        assert all(await stuck)

    serve(scenario)
