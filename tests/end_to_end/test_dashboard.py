"""The real daemon, a node and Mosquitto, seen through headless Chromium."""

import csv
import io
import json
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from hushmote.config.settings import Kind
from hushmote.series.recording import Points, record_points
from hushmote.site.owners_key import new_owners_key, owners_key
from hushmote.store.decisions import Decisions
from hushmote.store.marks import OWNER, Mark
from hushmote.store.store import Store
from hushmote.web.dashboard.rendering import link
from hushmote_tools.simulator.ports import free_port
from tests.conftest import provided
from tests.end_to_end.rig import Rig, until
from tests.gateway.web.client import Client
from tests.rigs.browser import chromium

NODE, CHANNEL = '<script>alert("x")</script>', "'><img src=x>"
NAMES = [NODE, "=1+1", "a/b+#", "Büro 2", "..", "{{ 7 * 7 }} &amp;"]
TOKEN = "t" * 24
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
BLOCK = urlencode({"one": "..", "other": "=1+1", "verdict": "blocked"})

expect.set_options(timeout=60_000)


def declare(rig, http=""):
    rooms = "".join(
        f"rooms.{json.dumps(name)} = {{ storey = 1, next_to = {json.dumps(before)} }}\n"
        for before, name in zip(["hall", *NAMES], NAMES, strict=False)
    )
    types = "".join(f'devices.{json.dumps(name)}.type = "t{at}"\n' for at, name in enumerate(NAMES))
    rig.declare(
        f"""[http]\nport = {rig.http_port}\n{http}\n[models]\nfaults = false\n[profiles]\nroom_m = 7\n{types}
        [building]\nrooms.hall = {{ storey = 1 }}\n{rooms}
        [nodes.{json.dumps(NODE)}]\nperiod_s = 1\nheartbeat_s = 5
        channels.{json.dumps(CHANNEL)} = {{ live = 0.1, history = 0.05, unit = "<b>V", low = 3.3 }}""",
        f'host = "127.0.0.1"\nport = {rig.mqtt_port}\ntopics = ["garden/#"]',
    )


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("dashboard")) as rig:
        rig.http_port = free_port()
        rig.root = f"http://127.0.0.1:{rig.http_port}"
        declare(rig)
        time_ms = int(time.time() - 7200) * 1000 + np.arange(100) * 60_000
        with Store.for_writing(rig.site.store_file) as store:
            for name in NAMES[1:]:
                record_points(store, Points(name, name, Kind.ANALOGUE, "", time_ms, np.arange(100.0)))
            (series,) = store.series.named("a/b+#", "a/b+#")
            store.marks.add(Mark(series.id, int(time_ms[10]), int(time_ms[20]), "fault:noise", "faults"))
            store.commit()
        new_owners_key(rig.site.folder)
        rig.start_broker()
        rig.subscriber = rig.subscribe()
        rig.start_gateway()
        rig.logged("HTTP is at")
        rig.start_node(NODE, {CHANNEL: [3.0] * 900})
        until(lambda: any("/history/" in topic for _, topic, _ in list(rig.subscriber.messages)))
        yield rig


@pytest.fixture(scope="module")
def browser():
    with chromium(provided("chromium")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        page, context_errors = context.new_page(), []
        page.on("pageerror", lambda error: context_errors.append(error))
        page.on("dialog", lambda dialog: (context_errors.append(dialog.message), dialog.dismiss()))
        yield page
        assert not context_errors


@pytest.fixture
def owner(page, rig, hushmote):
    page.goto(hushmote("dashboard", "--site", rig.site.folder).split()[-1])
    expect(page).to_have_url(f"{rig.root}/")  # the key does not stay in the address
    return page


def stored(rig, query):
    with Store.for_reading(rig.site.store_file) as store:
        return query(store)


def test_every_page_fits_a_phone_and_loads_only_from_the_gateway(page, rig):
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": 340, "height": 700})
    paths = ["/", "/network", "/routines", "/relationships", "/devices", "/query", link("/node", name=NODE)]
    for path in paths:
        assert page.goto(rig.root + path).status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
        assert not page.locator("main script, main img").count()
    expect(page.locator("output")).to_contain_text("Between 2.9")
    assert [url for url in asked if not url.startswith(rig.root)] == complaints == []


def test_names_stay_text_in_pages_topics_queries_and_csv(page, rig, hushmote):
    for name in NAMES:
        page.goto(rig.root)
        page.locator("h3").get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator(".chart > svg")).to_be_visible()
    page.goto(f"{rig.root}/query")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("td").first).to_be_visible()
    assert set(page.locator("td").all_text_contents()) >= set(NAMES)

    topics = {topic for _, topic, _ in list(rig.subscriber.messages) if "/live/" in topic}
    assert [topic.split("/")[2] for topic in topics] == [NODE.replace("/", "%2F")]
    query = quote("SELECT ?room { [] a bot:Space ; rdfs:label ?room }")
    answer = Client(rig.http_port).unchecked("GET", f"/sparql?query={query}", headers={"Accept": "text/csv"})
    for text in (answer.body.decode(), hushmote("export", "--site", rig.site.folder)):
        cells = {cell for row in csv.reader(io.StringIO(text)) for cell in row}
        assert cells >= {"'=1+1", "a/b+#", "Büro 2", NODE}
        assert "=1+1" not in cells


def test_the_owner_acknowledges_an_alert_and_overrules_a_fault_by_keyboard(owner, rig):
    owner.get_by_role("button", name="Acknowledge:").first.press("Enter")
    expect(owner.locator("main")).to_contain_text("(acknowledged)")
    owner.get_by_role("link", name="looks faulty (noise)").press("Enter")
    expect(owner.locator("output")).to_contain_text("Between 0 and 99")
    owner.locator(".chart").press("ArrowLeft")
    expect(owner.locator("output")).to_contain_text("to 99)")
    owner.get_by_role("button", name="Not a fault").press("Enter")
    expect(owner.get_by_role("button", name="Not a fault")).to_have_count(0)
    marks = stored(
        rig, lambda store: store.marks.within(store.series.named("a/b+#", "a/b+#")[0].id, 0, 1 << 60)
    )
    assert [mark[3:] for mark in marks] == [("fault:noise", "faults"), ("good", OWNER)]


def test_a_sensor_appears_by_itself_and_is_adopted_under_the_name_typed(owner, rig):
    owner.goto(f"{rig.root}/devices")
    rig.subscriber.client.publish("garden/<i>", '{"soil": 31}')
    owner.get_by_label("Name").fill("Beet <i>")
    rig.subscriber.client.publish("garden/<i>", '{"soil": 3210}')
    with owner.expect_response("**/devices"):  # what is typed outlasts a refresh
        pass
    owner.get_by_role("button", name="Adopt").click()
    expect(owner.get_by_role("link", name="Beet <i>")).to_be_visible()
    assert '"Beet <i>"' in rig.site.config_file.read_text()


def test_a_suggestion_is_accepted_and_undone(owner, rig):
    owner.goto(f"{rig.root}/relationships")
    owner.get_by_role("button", name="Accept").first.click()
    expect(owner.get_by_role("button", name="Undo")).to_be_visible()
    assert list(stored(rig, lambda store: store.table(Decisions).all()).values()) == ["accepted"]
    owner.get_by_role("button", name="Undo").click()
    expect(owner.get_by_role("button", name="Undo")).to_have_count(0)


def test_another_local_user_can_change_nothing(page, rig):
    page.goto(f"{rig.root}/relationships")
    page.get_by_role("button", name="Accept").first.click()
    expect(page.get_by_role("status")).to_contain_text("hushmote dashboard")
    client = Client(rig.http_port)
    for action in ("relate", "mark", "adopt", "acknowledge"):
        for offer in ("", "Bearer", "Bearer wrong"):
            assert (
                client.unchecked("POST", f"/do/{action}", BLOCK, FORM | {"Authorization": offer}).status
                == 403
            )
    assert not stored(rig, lambda store: store.table(Decisions).all())
    assert (rig.site.folder / "dashboard.key").stat().st_mode & 0o077 == 0


def test_another_page_in_the_owners_browser_can_read_and_change_nothing(owner, rig, tmp_path):
    fields = '<input name=one value=".."><input name=other value="=1+1"><input name=verdict value=blocked>'
    (tmp_path / "index.html").write_text(
        f'<form method=post action="{rig.root}/do/relate">{fields}<button>Go</button></form>'
        f'<iframe src="{rig.root}/"></iframe>'
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        owner.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert owner.evaluate("[document.cookie, localStorage.length]") == ["", 0]
    assert "Büro" not in owner.frames[1].content()
    for path in ("/", "/chart?series=1", "/api/devices", "/query?query=ASK{}"):
        assert owner.evaluate("url => fetch(url).then(() => 'read', () => 'not')", rig.root + path) == "not"
    with owner.expect_response("**/do/relate") as posted:
        owner.get_by_role("button").click()
    assert posted.value.status == 403
    assert not stored(rig, lambda store: store.table(Decisions).all())


@pytest.mark.parametrize(
    ("target", "body", "status", "words"),
    [
        ("/node?name=B%C3%BCro", None, 404, "Did you mean"),
        ("/node", None, 400, "is missing"),
        ("/node?name=..&span=decade", None, 400, "must be one of"),
        ("/node?name=..&end=-99999999999999", None, 400, "not a whole number"),
        ("/node?name=..&span=year&end=99999999999999", None, 200, "until"),
        ("/chart?series=999", None, 404, "no series"),
        ("/chart?series=1&end=0", None, 200, "history"),
        ("/query?query=DROP+ALL", None, 200, 'role="alert"'),
        ("/static/..%2Ffiles.py", None, 404, "nothing at"),
        ("/do/relate", "one=..", 400, "has the fields"),
        ("/do/acknowledge", "ids=999", 400, "no alert 999"),
    ],
)
def test_a_bad_request_is_explained(rig, target, body, status, words):
    headers = FORM | {"Authorization": f"Bearer {owners_key(rig.site.folder)}"}
    answer = Client(rig.http_port).unchecked("POST" if body else "GET", target, body, headers)
    assert (answer.status, words in answer.body.decode()) == (status, True), answer.body


def test_with_a_token_pages_need_the_key_and_the_token_changes_nothing(owner, rig, hushmote):
    declare(rig, f'token = "{TOKEN}"')
    try:
        until(lambda: rig.log.read_text().count("HTTP is at") == 2)
        client, with_token = Client(rig.http_port), FORM | {"Authorization": f"Bearer {TOKEN}"}
        locked = client.unchecked("GET", "/")
        assert (locked.status, "Büro" in locked.body.decode()) == (401, False)
        assert client.unchecked("GET", "/", headers=with_token).status == 200
        assert client.unchecked("POST", "/do/relate", BLOCK, with_token).status == 403
        owner.goto(rig.root + link("/node", name="Büro 2"))
        expect(owner.locator("output")).to_contain_text("Between 0 and 99")
        hushmote("dashboard", "--new-key", "--site", rig.site.folder)
        expect(owner.locator("h1")).to_have_text("This dashboard is locked")
    finally:
        declare(rig)
        until(lambda: rig.log.read_text().count("HTTP is at") == 3)


def test_a_page_says_so_when_the_gateway_stops_answering(page, rig):
    page.goto(rig.root)
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("What you see is old")
