"""The HTTP API of the real daemon."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest
from openapi_spec_validator import validate

from hushmote.actions.history import mark
from hushmote.building.naming import ucode
from hushmote.daemon.session import session
from hushmote.times import parse_iso
from hushmote_tools.cli import main
from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.rig import TOKEN, Rig, listening, until
from tests.gateway.web.client import Client
from tests.gateway.web.test_guard import socket_of_a_stranger

ODD_NAMES = ["<script>", "=1+1", "a/b+#", "Büro 2", "..", "50% & {x}"]
SITE = """
[building]
rooms.hall = { storey = "Level 1", nodes = ["lamp"] }
[nodes.hall]
period_s = 1
heartbeat_s = 2
channels.temperature = { live = 0.5, history = 0.1 }
[nodes.unflashed]
channels.humidity = {}
[devices.lamp]
id = "tasmota:lamp"
"""
HALL, CELLAR = f"/api/devices/{ucode('hall')}", f"/api/devices/{ucode('cellar')}"
SELECT = "SELECT ?answer WHERE { BIND('Büro' AS ?answer) }"
CONSTRUCT = "CONSTRUCT { <urn:a> <urn:b> 'Büro' } WHERE {}"
AS_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
AS_QUERY = {"Content-Type": "application/sparql-query"}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("http")) as rig:
        rig.http_port = free_port()
        rig.declare(f"[http]\nport = {rig.http_port}\n{SITE}")
        rows = [f"2020-01-01T0{hour}:00Z,cellar,t,{hour if hour != 2 else ''},°C" for hour in range(5)]
        rows += ["2020-01-01T00:00Z,cellar,door,on,"]
        rows += [f"2020-01-01T0{hour}:00Z,{name},{name},1," for name in ODD_NAMES for hour in range(2)]
        (file := rig.folder / "old.csv").write_text("\n".join(["time,node,channel,value,unit", *rows]))
        assert not main(["import", str(file), "--site", str(rig.site.folder)])
        rig.start_broker(), rig.start_gateway()
        rig.start_node("hall", {"temperature": [21.0] * 3000})
        rig.logged("HTTP is at")
        yield rig
        assert "Traceback" not in rig.log.read_text()


@pytest.fixture(scope="module")
def api(running):
    return Client(running.http_port)


def values(device, *fields):
    return [tuple(row[field] for field in fields) for row in device["data"]]


def test_a_node_gives_its_live_value_with_its_bound_and_then_its_history(api):
    until(lambda: values(api.get(HALL).json, "status") == [("live",)])
    hall = api.get(HALL).json
    assert [hall[key] for key in ("name", "source", "room", "storey")] == ["hall", "node", "hall", "Level 1"]
    assert values(hall, "channel", "instance", "bound", "unit") == [("temperature", 21, 0.5, "°C")]
    sample = until(lambda: api.get(f"{HALL}/history").json["data"])[0]
    assert abs(sample["instance"] - 21) <= sample["bound"] == 0.1


def test_another_makers_sensor_has_the_same_shape(api, running):
    running.logged("listening for other makers' sensors")
    running.subscribe().client.publish("tele/lamp/SENSOR", '{"ENERGY": {"Power": 7}}', qos=1)
    path = f"/api/devices/{ucode('lamp')}"
    assert until(lambda: values(api.get(f"{path}/history").json, "instance")) == [(7,)]
    lamp = api.get(path).json
    assert (lamp["source"], lamp["presence"], lamp["room"]) == ("device", "online", "hall")
    assert values(lamp, "instance", "status", "bound") == [(7, "live", None)]


def test_what_is_not_live_says_so(api, running):
    with session(running.site) as call:
        hour_ms = parse_iso("2020-01-01T04:00")
        call(mark, node="cellar", channel="t", start_ms=hour_ms, end_ms=hour_ms + 1, quality="fault:stuck")
    cellar, unflashed = api.get("/api/devices", name=["unflashed", "cellar"]).json["devices"]
    assert values(cellar, "instance", "time", "status", "quality") == [
        ("on", "2020-01-01T00:00:00Z", "stored", "good"),
        (4, "2020-01-01T04:00:00Z", "stored", "fault:stuck"),
    ]
    assert (cellar["presence"], unflashed["presence"]) == ("archived", "waiting")
    assert values(unflashed, "instance", "time", "status") == [(None, None, "waiting")]


def test_a_range_is_paged_with_its_gaps_and_a_zone_needs_no_escaping(api):
    pages = api.pages(f"{CELLAR}/history?channel=t&limit=2&from=2020-01-01T02:00+01:00&to=2020-01-01%2004:00")
    assert [values(page, "instance", "quality") for page in pages] == [
        [(1, "good"), (None, "gap")],
        [(3, "good")],
    ]


def test_every_device_is_listed_once_and_its_name_stays_text(api):
    devices = [device for page in api.pages("/api/devices", limit=1) for device in page["devices"]]
    assert [each["name"] for each in devices] == sorted([*ODD_NAMES, "cellar", "hall", "lamp", "unflashed"])
    for name in ODD_NAMES:
        (device,) = api.get("/api/devices", name=name).json["devices"]
        for code in (device["ucode"], device["data"][0]["ucode"].lower()):
            pages = api.pages(f"/api/devices/{code}/history", channel=name, limit=1)
            assert [(page["name"], values(page, "channel")) for page in pages] == [(name, [(name,)])] * 2


@pytest.mark.parametrize(
    ("target", "status", "problem"),
    [
        ("/api", 404, "/api/openapi.json"),
        ("/api/devices/celar", 404, "/api/devices lists them"),
        ("/api/devices/%0D%0A%FF%00", 404, "nothing has the name or the ucode"),
        (f"{CELLAR}?channel=dor", 404, "Did you mean `door`?"),
        (f"{CELLAR}?from=2020-01-01", 400, "add /history"),
        (f"{CELLAR}/history?frm=2020-01-01", 400, "Did you mean `from`?"),
        (f"{CELLAR}/history?from=yesterday", 400, '`from`: "yesterday" is not a time'),
        (f"{CELLAR}/history?from=2021-01-01&to=2020-01-01", 400, "must be later"),
        (f"{CELLAR}/history?to=2021-01-01&to=2020-01-01", 400, "more than once"),
        (f"{CELLAR}/history?limit=10001", 400, "from 1 to 10000"),
        (f"{CELLAR}/history?limit={'9' * 5000}", 400, "from 1 to 10000"),
        (f"{CELLAR}/history?cursor=x", 400, "Follow `next`"),
        (f"{CELLAR}/history?cursor=999_0_0", 400, "Follow `next`"),
        ("/api/devices?limit=0", 400, "from 1 to 1000"),
        (f"/sparql?query={'x' * 20_000}", 400, "with POST"),
        ("/sparql", 400, "`query` is missing"),
        ("/sparql?query=", 400, "give one query"),
        ("/sparql?query=%FF", 400, "UTF-8"),
        ("/sparql?query=ASK{}&default-graph-uri=urn:other", 403, "one graph"),
    ],
    ids=lambda each: str(each)[-30:],
)
def test_a_mistake_gets_json_that_says_what_to_do(api, target, status, problem):
    assert problem in api.get(target).refusal(status)


def test_the_description_is_valid_and_exactly_its_operations_are_served(api):
    validate(api.description)
    answered = set()
    for template, operations in api.description["paths"].items():
        path = template.replace("{ucode}", ucode("cellar"))
        for method in ("get", "post", "put", "delete", "options"):
            query = "?query=ASK{}" if (path, method) == ("/sparql", "get") else ""
            answer = api.ask(method.upper(), path + query, "ASK {}" if method == "post" else None, AS_QUERY)
            # An operation that needs more than this may refuse, but it must be there.
            assert (answer.status != 405) == (method in operations), (path, method)
            assert answer.status < 500
            if answer.status == 200:
                answered.add(operations[method]["operationId"])
    assert answered >= {
        "get_description",
        "list_devices",
        "get_latest",
        "get_history",
        "get_query",
        "post_query",
    }


def test_a_query_may_be_sent_in_each_of_the_protocols_three_ways(api):
    for answer in (
        api.get("/sparql", query=SELECT, format="json"),
        api.ask("POST", "/sparql", urlencode({"query": SELECT}), AS_FORM),
        api.ask("POST", "/sparql", SELECT.encode("utf-8-sig"), AS_QUERY),
    ):
        assert answer.json["results"]["bindings"][0]["answer"]["value"] == "Büro"


def test_a_ucode_from_the_graph_leads_to_the_devices_data(api):
    query = "SELECT ?ucode WHERE { ?space bot:hasElement/hm:ucode ?ucode }"
    codes = [row["ucode"]["value"] for row in api.get("/sparql", query=query).json["results"]["bindings"]]
    assert {api.get(f"/api/devices/{code}").json["name"] for code in codes} == {"hall", "lamp"}


@pytest.mark.parametrize(
    ("query", "accept", "given"),
    [
        (SELECT, "*/*", "application/sparql-results+json"),
        (SELECT, "application/json", "application/sparql-results+json"),
        (SELECT, "application/sparql-results+json;q=0.5, Text/CSV", "text/csv; charset=utf-8"),
        (SELECT, "application/*, application/sparql-results+json;q=0", "application/sparql-results+xml"),
        (SELECT, "*/*, text/csv", "text/csv; charset=utf-8"),
        (CONSTRUCT, "", "text/turtle; charset=utf-8"),
        (CONSTRUCT, "text/csv, application/n-triples;q=0.1", "application/n-triples"),
    ],
)
def test_the_format_is_the_best_that_the_client_accepts(api, query, accept, given):
    answer = api.get("/sparql", {"Accept": accept}, query=query)
    assert (answer.headers["Content-Type"], "Büro" in answer.body.decode()) == (given, True)


def test_updates_and_other_unfit_queries_are_refused(api):
    update = "INSERT DATA { <urn:a> <urn:b> <urn:c> }"
    for status, body, headers in (
        (403, update, {"Content-Type": "application/sparql-update"}),
        (403, f"update={quote(update)}", AS_FORM),
        (403, update, AS_QUERY),
        (400, "SELECT", AS_QUERY),
        (400, "query=ASK{}&query=ASK{}", AS_FORM),
        (400, "a=1&" * 1000, AS_FORM),
        (400, "ASK {}", AS_QUERY | {"Accept": "json"}),
        (406, "ASK {}", AS_QUERY | {"Accept": "image/png"}),
        (406, "ASK {}", AS_QUERY | {"Accept": "text/turtle"}),
        (413, " " * 100_000, AS_QUERY),
        (413, " " * 300_000, AS_QUERY),
        (415, "ASK {}", {"Content-Type": "text/plain"}),
        (415, "ASK {}", AS_QUERY | {"Content-Encoding": "gzip"}),
    ):
        assert api.ask("POST", "/sparql", body, headers).refusal(status)
    assert api.get("/sparql", query="ASK { <urn:a> ?p ?o }").json["boolean"] is False


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost.rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "0.0.0.0"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_another_page_in_the_browser_reads_nothing(api, headers):
    for path in ("/api/devices", HALL, "/api/devices/unknown", "/sparql?query=ASK{}"):
        assert api.get(path, headers).refusal(403)
    assert api.ask("POST", "/sparql", "query=ASK{}", AS_FORM | headers).refusal(403)


def test_own_pages_tunnels_and_links_to_a_public_page_are_let_in(api):
    for host in ("localhost", "LOCALHOST.:9000", "[::1]:9000"):
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert api.get(HALL, headers).status == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert api.get("/api/openapi.json", link).status == 200


def test_a_link_from_another_page_gets_only_the_locked_page(api):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    locked = api.unchecked("GET", "/", headers=link)
    assert (locked.status, b'id="locked"' in locked.body, b"hall" in locked.body) == (401, True, False)
    assert api.unchecked("GET", "/query?query=ASK{}", headers=link).status == 403


def test_history_is_published_while_many_clients_ask_and_others_dawdle(api, running):
    subscriber = running.subscribe()
    for _ in range(20):
        idle = running.enter_context(socket.create_connection(("127.0.0.1", api.port)))
        idle.sendall(b"GET /api/devices HTTP/1.1\r\n")

    def keep_asking(path):
        while len(subscriber.objects("history/hall/temperature")) < 2:
            assert api.unchecked("GET", path).status == 200

    with ThreadPoolExecutor(12) as clients:
        list(clients.map(keep_asking, ["/api/devices", f"{HALL}/history"] * 6))


def test_the_server_follows_the_settings_and_waits_for_its_port(rig):
    def has_aiohttp():
        return "aiohttp" in Path(f"/proc/{gateway.pid}/maps").read_text()

    rig.declare()
    rig.start_broker()
    gateway, subscriber = rig.start_gateway(), rig.subscribe()
    rig.logged("connected to the MQTT broker")
    assert not has_aiohttp()
    with socket.create_server(("127.0.0.1", port := free_port())):
        rig.declare(f"[http]\nport = {port}")
        (event,) = until(lambda: subscriber.objects("event/http_down"))
        assert f"127.0.0.1:{port}/ (Address already in use)" in event["message"]
    until(lambda: subscriber.objects("event/http_up"))
    assert has_aiohttp()
    assert Client(port).get("/api/devices").json == {"next": None, "devices": []}

    with socket.create_connection(("127.0.0.1", port)) as earlier:
        rig.declare(f'[http]\nport = {port}\ntoken = "{TOKEN}"\nhosts = ["pi.example"]')
        assert earlier.recv(1) == b""
    until(lambda: rig.log.read_text().count("HTTP is at") == 2)
    api, owner = Client(port), {"Authorization": f"Bearer {TOKEN}"}
    for host in ("pi.example", "192.0.2.7:8470", socket.gethostname()):
        assert api.get("/api/devices", owner | {"Host": host}).status == 200
    assert api.get("/api/devices", owner | {"Host": "rebound.example"}).refusal(403)
    for path in ("/api/devices", "/sparql", "/nothing"):
        assert "never in the URL" in api.get(path, access_token=TOKEN).refusal(401)
    for wrong in ("Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}é", f"Basic {TOKEN}"):
        assert api.get("/api/devices", {"Authorization": wrong}).refusal(401)
    assert TOKEN not in api.get("/api/devices", {"Authorization": f"Bearer {TOKEN}\x01"}).refusal(400)

    rig.declare()
    until(lambda: not listening(port))
    gateway.terminate()
    assert gateway.wait() == 0
    assert not any(text in rig.log.read_text() for text in (TOKEN, "Traceback"))
    assert len(subscriber.objects("event/http_down")) == 1


def test_importing_the_daemon_does_not_import_aiohttp():
    check = "import sys, hushmote.daemon.gateway, hushmote.config.http; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_an_edit_of_an_imported_building_is_a_reload_and_shows_as_the_devices_place(api, running):
    (folder := running.site.folder / "building").mkdir(exist_ok=True)
    reloads = running.log.read_text().count("reloaded")
    (folder / "list.toml").write_text('[building]\nrooms.vault = { nodes = ["cellar"] }\n')
    until(lambda: running.log.read_text().count("reloaded") > reloads)
    assert api.get(CELLAR).json["room"] == "vault"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_without_a_token_another_user_of_the_machine_reads_nothing(running):
    for path in ("/api/devices", "/", "/metrics", "/sparql?query=ASK%7B%7D"):
        with socket_of_a_stranger(socket.AF_INET, None) as stranger:
            stranger.connect(("127.0.0.1", running.http_port))
            stranger.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert stranger.recv(12) == b"HTTP/1.1 401"


def test_a_name_does_as_well_as_a_ucode(api):
    for name in ("cellar", *ODD_NAMES):
        by_name, by_ucode = (api.get(f"/api/devices/{it}/history") for it in (quote(name, ""), ucode(name)))
        assert by_name.json == by_ucode.json


def test_history_as_csv_is_the_export(api, running, hushmote):
    exported = hushmote("export", "--node", "cellar", "--site", running.site.folder)
    assert api.get(f"{CELLAR}/history", format="csv").body.decode() == exported
    assert "comes whole" in api.get(f"{CELLAR}/history", format="csv", limit=5).refusal(400)


@pytest.mark.parametrize("every", ["2h", "121min"])  # from the roll-ups, and from the history
def test_buckets_sum_up_the_samples(api, every):
    query = {"from": "2020-01-01", "to": "2020-01-02", "channel": "t", "every": every}
    buckets = api.get(f"{CELLAR}/buckets", **query).json["data"]
    assert sum(it["readings"] for it in buckets) == 4
    assert sum(it["readings"] * (it["mean"] or 0) for it in buckets) == 0 + 1 + 3 + 4
    assert [it["gap"] for it in buckets].count(True) == 1
    if every == "2h":
        assert api.get(f"{CELLAR}/buckets", **query, format="csv").body.decode().splitlines()[1:3] == [
            "2020-01-01T00:00:00Z,cellar,t,2,0.5,0.0,1.0,1.0,false,°C",
            "2020-01-01T02:00:00Z,cellar,t,1,3.0,3.0,3.0,3.0,true,°C",
        ]
    for wrong in ("1s", "0s", "soon", "999999999d"):
        assert api.get(f"{CELLAR}/buckets", **query | {"every": wrong}).refusal(400)


def test_metrics_have_live_values_and_no_others(api):
    def live():
        return [
            it for it in api.get("/metrics").body.decode().splitlines() if it.startswith("hushmote_value{")
        ]

    until(lambda: 'hushmote_value{channel="temperature",node="hall",room="hall",unit="°C"} 21.0' in live())
    assert not any("cellar" in line or "unflashed" in line for line in live())
