import asyncio
import socket
import subprocess
import sys

import psutil
import pytest

from hushmote.building.sparql.protocol import Limits, Refused, Why
from tests.gateway.building.sites import FLAT, Home

PRODUCT = "?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o"
ENDLESS = f"SELECT (COUNT(*) AS ?count) {{ {PRODUCT} }}"


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def was_called(listener):
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def why(home, query, *arguments):
    with pytest.raises(Refused) as refusal:
        home.ask(query, *arguments)
    return refusal.value.why


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "select * { BIND (<URL> AS ?u) service silent ?u { ?s ?p ?o } }",
        "PREFIX u: <URL> SELECT * { SERVICEu: { ?s ?p ?o } }",  # which the search for words misses
        "SELECT * FROM <URL> { ?s ?p ?o }",
        "LOAD <URL>",
        "INSERT DATA { <URL> <URL> 1 }",
        "DROP ALL",
    ],
)
def test_a_query_changes_nothing_and_calls_nobody(home, listener, query):
    count = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
    before = home.rows(count)
    assert why(home, query.replace("URL", url_of(listener))) is Why.FORBIDDEN
    assert not was_called(listener)
    assert home.rows(count) == before


def test_no_other_graph_is_fetched(home, listener):
    assert why(home, "ASK {}", [], [url_of(listener)]) is Why.FORBIDDEN
    assert home.rows(f"PREFIX u: <{url_of(listener)}> SELECT * FROMu: {{ ?s ?p ?o }}") == []
    assert not was_called(listener)


def test_the_engine_would_call_out_if_it_were_not_confined(listener, tmp_path):
    (tmp_path / "private").touch()
    script = f"""
import pyoxigraph, pytest
from hushmote.building.sparql.protocol import Limits
from hushmote.building.sparql.worker import confined
def call():
    with pytest.raises(OSError):
        list(pyoxigraph.Store().query("SELECT * {{ SERVICE <{url_of(listener)}> {{ ?s ?p ?o }} }}"))
with confined(Limits()):
    call()
    with pytest.raises(OSError):
        open({str(tmp_path / "private")!r})
print(flush=True)
input()
call()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline()
        assert not was_called(listener)
        child.stdin.write(b"\n")
        child.stdin.flush()
        listener.settimeout(60)
        assert was_called(listener)
    assert child.returncode == 0


@pytest.mark.parametrize(
    ("limits", "query", "expected"),
    [
        (Limits(time_s=0.3), ENDLESS, Why.TOO_SLOW),
        (Limits(60, memory_bytes=10**7), f"SELECT * {{ {PRODUCT} }} ORDER BY ?a", Why.OUT_OF_MEMORY),
        (Limits(60, result_bytes=10**4), f"SELECT * {{ {PRODUCT} }}", Why.RESULT_TOO_LARGE),
        (Limits(60), "ASK " + "{" * 30_000 + "}" * 30_000, Why.OUT_OF_MEMORY),
        (Limits(60), "ASK {}" + " " * 64_000, Why.QUERY_TOO_LARGE),
    ],
    ids=["time", "memory", "result", "nesting", "query"],
)
def test_a_query_is_stopped_at_a_limit_and_the_next_is_answered(tmp_path, limits, query, expected):
    home = Home(tmp_path, limits)
    try:
        home.edit(FLAT)
        assert why(home, query) is expected
        assert home.value("1 + 1") == "2"
    finally:
        home.close()


def test_a_slow_query_holds_up_only_other_queries_and_can_be_given_up(home):
    async def crowd():
        slow = asyncio.create_task(home.sparql.ask(ENDLESS))
        others = [
            asyncio.create_task(home.sparql.ask(f"SELECT ({n} AS ?n) {{}}", ["text/csv"])) for n in range(8)
        ]
        await asyncio.sleep(0.1)
        slow.cancel()
        return await asyncio.gather(*others, return_exceptions=True)

    *answers, last = home.runner.run(crowd())
    assert [answer.body for answer in answers] == [b"n\r\n%d\r\n" % n for n in range(7)]
    assert last.why is Why.BUSY


def test_a_broken_site_is_not_blamed_on_the_query(home):
    (home.folder / "site.toml").write_text("[building")
    assert why(home, "ASK {}") is Why.UNAVAILABLE


def test_the_process_ends_when_idle_and_the_next_query_starts_another(tmp_path):
    home, others = Home(tmp_path, Limits(idle_s=0.05)), psutil.Process().children()
    home.edit(FLAT)
    try:
        assert home.value("1 + 1") == "2"
        (child,) = set(psutil.Process().children()) - set(others)

        async def until_ended():
            async with asyncio.timeout(60):
                while child.is_running():
                    await asyncio.sleep(0.01)

        home.runner.run(until_ended())
        assert home.value("2 + 2") == "4"
    finally:
        home.close()
