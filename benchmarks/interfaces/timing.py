"""Puts each case to one site, checks the answer, and notes how long it took."""

import os
import re
import resource
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from queue import Empty
from random import Random
from typing import NamedTuple
from urllib.parse import quote

from benchmarks.figures import SHARED
from benchmarks.interfaces import cases
from benchmarks.interfaces.cases import Command, Request
from benchmarks.interfaces.running import HUSHMOTE, PATIENCE_S, Running
from benchmarks.interfaces.sites import Building
from hushmote.building.naming import ucode
from hushmote.site.people import new_owners_key
from hushmote.store.store import Store
from hushmote.times import DAY_MS, iso
from hushmote_tools.simulator.unix_board import UnixBoard

Words = Mapping[str, object]
_BODY_TYPES = {"/sparql": "application/sparql-query", "/api/ask": "application/json"}


class Timing(NamedTuple):
    name: str
    wall_s: float
    cpu_s: float  # of the command and the gateway, with their children
    wait_s: float | None  # the longest for a receipt meanwhile
    problem: str  # why the answer does not count
    part: str = "requests"


def listed_commands() -> list[str]:
    return re.findall(r"(?m)^ {4}(\S+)", _run(Command("--help", ""), {}))


def time_command(command: Command, words: Words, running: Running | None = None, note: str = "") -> Timing:
    name = f"hushmote {command.line}{note}".replace("{data}/", "").replace("{scratch}/", "")
    timing = _timed(name, partial(_run, command, words), command.prints.format_map(words), running)
    return timing._replace(part=command.part)


def time_site(building: Building, scratch: Path, chance: Random, parts: Collection[str]) -> Iterator[Timing]:
    board = UnixBoard(Path(shutil.which("micropython") or "micropython"), scratch / "flash")
    words = _words(building, scratch, chance.choice(building.names)) | {"board": board.port}
    with Running(building) as running, closing(board):
        board.power_on()
        running.start()
        for name in ("soil", "shed"):
            running.client.publish(f"garden/{name}", "31")
        running.settle(3)
        if "requests" in parts:
            yield from _time_mqtt(building, words, running)
            yield from _time_http(building, words, running)
        yield _timed("an edit of site.toml", partial(_edit, building, running), "annex", running)
        running.settle(3)  # after a rename, the models read their history again
        yield from (time_command(it, words, running) for it in cases.WHILE_RUNNING if it.part in parts)
    stopped = (it for it in cases.WHILE_STOPPED if it.part in parts)
    yield from (time_command(it, words, note=", with no gateway") for it in stopped)


def _words(building: Building, scratch: Path, node: str) -> dict[str, object]:
    with Store.for_reading(building.site.store_file) as store:
        (series,) = store.series.named(node, "temperature")
    yesterday, today = (iso(building.until_ms - days * DAY_MS)[:10] for days in (1, 0))
    return {
        **{"site": building.site.folder, "scratch": scratch, "data": SHARED / "data"},
        "other": next(name for name in building.names if name != node),  # to be deleted
        **{"node": node, "ucode": ucode(node), "series": series.id, "yesterday": yesterday, "today": today},
    }


def _time_mqtt(building: Building, words: Words, running: Running) -> Iterator[Timing]:
    def ask(topic: str, payload: str, answers: str, count: int = 1) -> str:
        running.client.publish(topic, payload)
        while count:
            count -= (message := running.messages.get(timeout=PATIENCE_S)).topic.startswith(answers)
        return message.payload.decode()

    for need in cases.NEEDS:
        work = partial(ask, f"hushmote/ask/{words['node']}", need, "hushmote/answer/")
        yield _timed(f"MQTT ask {need}", work, '"unmet":null', running)
    work = partial(ask, "homeassistant/status", "online", "homeassistant/", len(building.names) + 1)
    yield _timed("MQTT Home Assistant's start", work, '"components"', running)


def _time_http(building: Building, words: Words, running: Running) -> Iterator[Timing]:
    key = new_owners_key(building.site.folder)
    for request in cases.REQUESTS:
        name, ask = f"{request.method} {request.url}", partial(_fetch, building, key, request, words)
        for note in ("",) if request.url.startswith("/do/") else ("", ", again"):
            yield _timed(name + note, ask, request.answers.format_map(words), running)


def _edit(building: Building, running: Running) -> str:
    """Until Home Assistant is told of a new node."""
    with building.site.config_file.open("a", encoding="utf-8") as file:
        file.write('\n[nodes.annex]\ntemplate = "room"\n')
    while b"annex" not in (payload := running.messages.get(timeout=PATIENCE_S).payload):
        pass
    return payload.decode()


def _fetch(building: Building, key: str, request: Request, words: Words) -> str:
    kind = _BODY_TYPES.get(request.url, "application/x-www-form-urlencoded")
    url, body = quote(request.url.format_map(words), safe="/?&="), request.body.format_map(words)
    with closing(HTTPConnection("127.0.0.1", building.ports.http, PATIENCE_S)) as connection:
        connection.request(
            request.method, url, body, {"Authorization": f"Bearer {key}", "Content-Type": kind}
        )
        text = (response := connection.getresponse()).read().decode(errors="replace")
    if response.status >= 300:
        raise _Failed(f"status {response.status}: {text[-300:]}")
    return text


def _run(command: Command, words: Words) -> str:
    arguments = [each.format_map(words) for each in shlex.split(command.line)]
    site = {"HUSHMOTE_SITE": str(words["site"])} if "site" in words else {}
    with subprocess.Popen(
        [*HUSHMOTE, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | site,
    ) as process:
        assert process.stdout
        if not command.ends:
            found = (line for line in process.stdout if re.search(command.prints, line.decode()))
            printed = next(found, b"")
            process.terminate()
            return printed.decode()
        printed = process.stdout.read()
    if process.returncode:
        raise _Failed(f"status {process.returncode}: {printed[-300:].decode(errors='replace')}")
    return printed.decode()


class _Failed(Exception):
    pass


def _timed(name: str, work: Callable[[], str], expected: str, running: Running | None) -> Timing:
    def cpu_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + (running.cpu_s() if running else 0)

    if running:
        running.settle(0.1)
        running.waits_s.clear()
    answer, problem, began_cpu_s, began_s = "", "", cpu_s(), time.perf_counter()
    try:
        answer = work()
    except (_Failed, Empty, TimeoutError) as error:
        problem = str(error) or "no answer"
    wall_s, used_s = time.perf_counter() - began_s, cpu_s() - began_cpu_s
    if not problem and not re.search(expected, answer):
        problem = f"no {expected!r} in {answer[-300:]!r}"
    wait_s = running.longest_wait_s() if running else None
    return Timing(name.replace("{{", "{").replace("}}", "}"), wall_s, used_s, wait_s, problem)
