"""Spoilt requests at each door of the real daemon, and spoilt times on the command line."""

import io
import json
import re
import socket
from contextlib import redirect_stderr
from urllib.parse import quote, urlencode

import pytest

from hushmote.site.people import new_owners_key
from hushmote_tools.cli import main
from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.rig import Rig, until
from tests.fuzz.mutator import fuzz, spoil_fields, spoil_text
from tests.gateway.web.client import Client

SITE = """
[nodes.hall]
period_s = 1
heartbeat_s = 2
channels.temperature = {}
[profiles.devices.phone]
[building]
rooms.den = { storey = 1, nodes = ["hall", "phone"] }
"""
REQUEST = b'{"requester": "phone", "need": "temperature", "application": "weather", "count": 2, "id": "a"}'
QUERIES = [
    b'SELECT ?s (COUNT(*) AS ?n) { ?s a ?kind FILTER(STR(?s) != "den") } GROUP BY ?s LIMIT 5',
    b'SELECT (hm:mean("hall", "temperature", "2020-01-01", "2100-01-01") AS ?mean) {}',
]
RANGE = {"from": "2020-01-01", "to": "2100-01-01T00:00+01:00"}
MARK = {"node": "hall", "channel": "temperature", "start_ms": 1, "end_ms": 2, "quality": "good"}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """In the end the node must still be heard, and the log must hold no error of the gateway's own."""
    with Rig(tmp_path_factory.mktemp("fuzz")) as rig:
        rig.http_port = free_port()
        rig.declare(f"[http]\nport = {rig.http_port}\n{SITE}")
        rig.start_broker()
        rig.mqtt, rig.key = rig.subscribe(), new_owners_key(rig.site.folder)
        rig.start_gateway()
        rig.start_node("hall", {"temperature": [21.0] * 30_000})
        rig.logged("HTTP is at"), rig.logged("taking requests")
        until(lambda: rig.mqtt.payloads("history/hall/temperature"))
        yield rig
        heard = len(rig.mqtt.payloads("history/hall/temperature"))
        assert not re.findall(" ERROR (?!a request on the control socket).*", rig.log.read_text())
        until(lambda: len(rig.mqtt.payloads("history/hall/temperature")) > heard)


def is_taken(answer):
    assert answer.status < 500, answer.body
    return answer.status < 400


def test_http_parameters_and_forms(rig):
    client = Client(rig.http_port)
    ucode, window = client.get("/api/devices").json["devices"][0]["ucode"], {"span": "week", "end": "9"}
    headers = {"Authorization": f"Bearer {rig.key}", "Content-Type": "application/x-www-form-urlencoded"}
    seeds = [
        ("/api/devices", {"name": "hall", "limit": "5", "cursor": "a"}),
        ("/api/devices/", {"path": ucode, "channel": "temperature"}),
        (f"/api/devices/{ucode}/history", RANGE | {"limit": "1", "cursor": "1_1700000000000_0"}),
        ("/node", {"name": "hall"} | window),
        ("/chart", {"series": "1"} | window),
        ("/static/", {"path": "page.js"}),
        ("/do/mark", {name: str(value) for name, value in MARK.items()}),
        ("/do/acknowledge", {"ids": "1 2"}),
        ("/do/relate", {"one": "hall", "other": "phone", "verdict": "accepted"}),
        ("/do/adopt", {"device": "tasmota:pump", "name": "pump", "key": ""}),
    ]

    def take(case):
        path, fields = case[0], dict(case[1])
        path += quote(fields.pop("path", ""), errors="surrogateescape")
        text = urlencode(fields, errors="surrogateescape")
        if path.startswith("/do/"):
            return is_taken(client.unchecked("POST", path, text, headers))
        return is_taken(client.unchecked("GET", f"{path}?{text}"))

    fuzz(take, seeds, lambda chance, seed: (seed[0], spoil_fields(chance, seed[1])), 250)


def test_http_headers(rig):
    head = (
        b"POST /sparql?a=1 HTTP/1.1\r\nHost: localhost:80\r\nOrigin: http://localhost:80\r\n"
        b"Accept: text/csv;q=0.5, */*;q=0.1\r\nAuthorization: Bearer abc\r\n"
        b"Content-Type: application/sparql-query; charset=utf-8\r\n"
    )

    def take(head):
        with socket.create_connection(("127.0.0.1", rig.http_port)) as sock:
            sock.sendall(b"\r\n" + head + b"Content-Length: 6\r\n\r\nASK {}")
            status = int(sock.makefile("rb").readline().split()[1])
        assert status < 500
        return status == 200

    fuzz(take, [head], spoil_text, 150)


@pytest.mark.parametrize(
    ("path", "media_type", "seeds"),
    [("/api/ask", "application/json", [REQUEST]), ("/sparql", "application/sparql-query", QUERIES)],
)
def test_http_bodies(rig, path, media_type, seeds):
    client, headers = Client(rig.http_port), {"Content-Type": media_type}
    fuzz(lambda body: is_taken(client.unchecked("POST", path, body, headers)), seeds, spoil_text, 80)


def test_mqtt_requests(rig):
    def take(payload):
        before = len(rig.mqtt.messages)
        rig.mqtt.client.publish("hushmote/ask/phone", payload or b" ", qos=1)
        (answer,) = until(lambda: [it for _, name, it in rig.mqtt.messages[before:] if "/answer/" in name])
        return "error" not in json.loads(answer)

    rig.mqtt.client.unsubscribe("#")  # it would hear its own requests, which need not be text
    rig.mqtt.client.subscribe([("hushmote/answer/#", 0), ("hushmote/history/#", 0)])
    fuzz(take, [REQUEST], spoil_text, 60)


def test_the_control_socket(rig, monkeypatch):
    calls = [
        ("mark", MARK),
        ("ask", {"fields": json.loads(REQUEST)}),
        ("acknowledge", {"ids": []}),
        ("carry", {"frame": "1000"}),
        ("relate", {"one": "hall", "other": "phone", "verdict": "rejected"}),
        ("provision", {"nodes": ["attic"], "frame_size": 100}),
        ("update", {"images": {"hall": None}}),
        ("import_building", {"files": {}}),
    ]
    seeds = [json.dumps({"action": action, "arguments": each}).encode() for action, each in calls]
    monkeypatch.chdir(rig.site.folder)
    with socket.socket(socket.AF_UNIX) as sock:
        sock.connect("control.sock")
        answers = sock.makefile("rb")

        def take(line):
            sock.sendall(line.replace(b"\n", b" ") + b"\n")
            return "result" in json.loads(answers.readline())

        fuzz(take, seeds, spoil_text, 150)


def test_times_on_the_command_line(rig):
    seeds = [
        (["export"], RANGE),
        (["report"], RANGE),
        (["mark", "hall", "temperature", "good"], RANGE),
        (["ask", "phone", "weather"], {"at": "2027-01-01T09:30"}),
        (["forecast"], {"backtest-from": "2027-01-01T09:30"}),
    ]

    def take(case):
        options = [f"--{name}={value}" for name, value in case[1].items()]
        with redirect_stderr(io.StringIO()):  # pytest's own cannot take what a terminal's escapes
            return main([*case[0], *options, "--site", str(rig.site.folder)]) == 0

    fuzz(take, seeds, lambda chance, seed: (seed[0], spoil_fields(chance, seed[1])), 100)
