"""The real daemon, a node and Mosquitto, seen through headless Chromium."""

import csv
import io
import json
import re
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlencode

import numpy as np
import pytest
from playwright.sync_api import expect
from pypdfium2 import PdfDocument

from hushmote.analyses.base import take_step
from hushmote.analyses.rollups import RollingUp
from hushmote.analyses.routines.knowledge import Knowledge, Routine, Unusual
from hushmote.analyses.routines.sources import What
from hushmote.config.settings import Kind, SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.recording import Points, record_points
from hushmote.site.people import new_owners_key, owners_key
from hushmote.store.alerts import Alerts, Subject
from hushmote.store.building import Decisions
from hushmote.store.events import Event, EventKind
from hushmote.store.marks import OWNER, Mark
from hushmote.store.store import Store
from hushmote.times import DAY_MS
from hushmote.web.dashboard import GROUP
from hushmote.web.dashboard.query import EXAMPLES
from hushmote.web.dashboard.rendering import link
from hushmote_tools.simulator.ports import free_port
from tests.conftest import provided
from tests.end_to_end.rig import Rig, until
from tests.gateway.web.client import Client
from tests.rigs.browser import chromium

NODE, CHANNEL = '<script>alert("x")</script>', "'><img src=x>"
NAMES = [NODE, "=1+1", "a/b+#", "Büro 2", "..", "{{ 7 * 7 }} &amp;"]
UNUSUAL_MS = (int(time.time()) // 86_400 - 2) * DAY_MS + 3 * 3_600_000  # noon in Tokyo
TOKEN = "t" * 24
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
BLOCK = urlencode({"one": "..", "other": "=1+1", "verdict": "blocked"})

USABILITY = Path(__file__).with_name("usability.js").read_text()

expect.set_options(timeout=60_000)


def declare(rig, http=""):
    rooms = "".join(
        f"rooms.{json.dumps(name)} = {{ storey = 1, next_to = {json.dumps(before)} }}\n"
        for before, name in zip(["hall", *NAMES], NAMES, strict=False)
    )
    types = "".join(f'devices.{json.dumps(name)}.type = "t{at}"\n' for at, name in enumerate(NAMES))
    rig.declare(
        f"""[http]\nport = {rig.http_port}\n{http}\n[models]\nfaults = false\nroutines = false
        [profiles]\nroom_m = 7\n{types}
        [local]\ntime_zone = "Asia/Tokyo"  # a comment of the owner's
        [building]\nrooms.hall = {{ storey = 1, nodes = ["meter"] }}\n{rooms}
        [nodes.{json.dumps(NODE)}]\nperiod_s = 1\nheartbeat_s = 5
        channels.{json.dumps(CHANNEL)} = {{ live = 0.1, history = 0.05, unit = "<b>V", low = 3.3 }}""",
        f'host = "127.0.0.1"\nport = {rig.mqtt_port}\ntopics = ["garden/#"]',
    )


def seed_the_past(store, start_ms):
    minutes_ms = start_ms + np.arange(100) * 60_000
    for channel, unit, low, high in (
        ("pressure", "Pa", 101_400, 101_460),
        ("energy", "Wh", 12_345_930, 12_345_990),
        ("leak", "A", 0.0001, 0.0003),
        ("warmth", "°F", 50, 68),
    ):
        record_points(
            store, Points("meter", channel, Kind.ANALOGUE, unit, minutes_ms, np.linspace(low, high, 100))
        )
    # Every 5 minutes, then every 2 seconds, with one silence.
    uneven_ms = start_ms + 1000 * np.r_[0:3000:300, 3000:3600:2, 4800:5400:2]
    record_points(
        store, Points("cellar", "warmth", Kind.ANALOGUE, "°C", uneven_ms, np.full(len(uneven_ms), 12.0))
    )
    record_points(
        store, Points(NODE, CHANNEL, Kind.ANALOGUE, "mV", minutes_ms - 400 * DAY_MS, np.full(100, 77.0))
    )
    in_2008_ms = 1_200_000_000_000 + np.arange(2) * 60_000
    record_points(store, Points(NODE, "door", Kind.BINARY, "", in_2008_ms, np.arange(2.0)))
    hours_ms = start_ms - 300 * DAY_MS + np.arange(60 * 24) * 3_600_000
    record_points(store, Points("attic", "level", Kind.ANALOGUE, "", hours_ms, np.full(len(hours_ms), 5.0)))
    Pipeline(store).accept(take_step(RollingUp(), SiteConfig({}), None, store))
    (frozen,) = store.series.named("..", "..")
    store.marks.add(Mark(frozen.id, *minutes_ms[[70, 90]].tolist(), "fault:stuck", "faults"))
    (cellar,) = store.series.named("cellar", "warmth")
    store.marks.add(Mark(cellar.id, start_ms - 5 * DAY_MS, start_ms + DAY_MS, "fault:in_the_sun", OWNER))
    for number in range(3):
        subject = Subject("threshold", "cellar", "warmth", str(number))
        for began_ms in (start_ms - 9 * DAY_MS, start_ms):
            store.table(Alerts).add(subject, f"cellar was warm {number}", began_ms, began_ms, began_ms + 1000)
    door, lamp = What("Büro 2", "state", "on"), What("meter", "state", "on")
    store.learnt.routines.set(
        Knowledge([Routine(door, lamp, (5, 20), 9, 0.98, 0.001, 25, 25, False)]).as_json()
    )
    store.events.add(Unusual(door, UNUSUAL_MS, 3.1e-05).event(UTC, announce=False))
    for _ in range(5001):
        store.events.add(Event(EventKind.ONLINE, start_ms, "", announce=False))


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
            seed_the_past(store, int(time_ms[0]))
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


@contextmanager
def tab(browser):
    """In German and in another zone than the site's, neither of which may show."""
    with browser.new_context(locale="de-DE", timezone_id="America/Lima") as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("dialog", lambda dialog: (page.errors.append(dialog.message), dialog.dismiss()))
        yield page
        assert not page.errors


@pytest.fixture
def reader(browser):
    with tab(browser) as page:
        yield page


@pytest.fixture(scope="module")
def shared_tab(browser):
    with tab(browser) as page:
        yield page


@pytest.fixture
def owner(shared_tab, rig):
    """One tab serves every test, since a new one costs more than most of them do."""
    page = shared_tab
    if not page.url.startswith(rig.root) or page.evaluate("localStorage.getItem('key')") != owners_key(
        rig.site.folder
    ):
        page.goto(f"{rig.root}/#key={owners_key(rig.site.folder)}")
        expect(page).to_have_url(f"{rig.root}/")  # the key does not stay in the address
    yield page
    page.mouse.move(0, 0)
    assert not page.errors


def visit(page, rig, path, **query):
    assert page.goto(rig.root + link(path, **query)).status == 200
    page.wait_for_function(
        "() => [...document.querySelectorAll('[data-chart]')].every((each) => each.drawnAt)"
    )


def button(page, name):
    return page.get_by_role("button", name=name)


def card(page, heading):
    return page.locator("section", has=page.get_by_role("heading", name=heading))


def open_alerts(rig):
    return [
        each.message
        for each in stored(rig, lambda store: store.table(Alerts).open())
        if each.node == "cellar"
    ]


def stored(rig, query):
    with Store.for_reading(rig.site.store_file) as store:
        return query(store)


def test_every_page_fits_a_dark_phone_is_reached_by_keyboard_and_loads_only_from_the_gateway(browser, rig):
    asked, complaints = [], []
    with tab(browser) as page:
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.set_viewport_size({"width": 340, "height": 700})
        page.emulate_media(color_scheme="dark")
        page.goto(f"{rig.root}/#key={owners_key(rig.site.folder)}")
        expect(page).to_have_url(f"{rig.root}/")
        paths = [each.get_attribute("href") for each in page.locator("header a").all()]
        paths += [
            "/threshold",
            "/compare?series=1&series=2",
            link("/settings", name=NODE),
            link("/node", name=NODE),
        ]
        for path in paths:
            assert page.goto(rig.root + path).status == 200
            assert page.evaluate(USABILITY) == [], path
        expect(page.locator("output").first).to_contain_text("Between 2.9")
    assert [url for url in asked if not url.startswith(rig.root)] == complaints == []


def test_names_stay_text_in_pages_topics_queries_and_csv(owner, rig, hushmote):
    page = owner
    page.goto(rig.root)
    addresses = [
        page.locator("h3").get_by_role("link", name=name, exact=True).get_attribute("href") for name in NAMES
    ]
    for name, address in zip(NAMES, addresses, strict=True):
        page.goto(rig.root + address)
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator(".chart > svg").first).to_be_visible()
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


def test_a_double_click_acknowledges_one_alert_and_moves_no_row(owner, rig):
    visit(owner, rig, "/")
    rows = owner.locator(".rows li", has_text="cellar was warm")
    expect(rows.first).to_contain_text("2 h ago")  # its latest time, not its first
    places = [row.bounding_box() for row in rows.all()]
    first = button(owner, "Acknowledge: cellar was warm 2").bounding_box()
    owner.mouse.dblclick(first["x"] + 9, first["y"] + 9, delay=150)
    expect(owner.get_by_role("status").last).to_have_text("Acknowledged: cellar was warm 2")
    expect(rows.first).to_have_class("gone")
    owner.mouse.click(first["x"] + 9, first["y"] + 9)
    assert [row.bounding_box() for row in rows.all()] == places
    assert open_alerts(rig) == ["cellar was warm 1", "cellar was warm 0"]
    owner.locator("#undo").click()
    until(lambda: len(open_alerts(rig)) == 3)


def test_the_keyboard_keeps_its_place_and_a_past_alert_keeps_its_note(owner, rig):
    visit(owner, rig, "/node", name="cellar")
    button(owner, "Acknowledge: cellar was warm 1").press("Enter")
    expect(owner.locator("li:focus")).to_contain_text("cellar was warm 0")
    owner.keyboard.press("Enter")
    visit(owner, rig, "/alerts")
    row = owner.locator("li", has_text="cellar was warm 0")
    row.get_by_text("Acknowledge with a note").press("Enter")
    row.get_by_label("What was done").fill("shut the <door>")
    row.get_by_label("Your name").fill("Ann")
    owner.keyboard.press("Enter")
    expect(owner.locator("[data-key=past]")).to_contain_text("acknowledged by Ann: shut the <door>")
    assert open_alerts(rig) == ["cellar was warm 2"]


def qualities(rig, node, channel):
    return stored(
        rig, lambda store: Reader(store).read(store.series.named(node, channel)[0].id).quality.tolist()
    )


def test_a_named_link_is_offered_what_it_may_do_and_signs_with_its_name(reader, rig, hushmote):
    def sign_in(*options):
        printed = hushmote("share", "Night nurse", *options, "--site", rig.site.folder)
        reader.goto("about:blank")
        reader.goto(re.search(r"http://\S+", printed)[0])
        expect(reader.locator("html")).to_have_attribute("data-access", "responder" if options else "reader")
        visit(reader, rig, "/alerts")

    sign_in()
    expect(reader.locator("main button:visible")).to_have_count(0)
    sign_in("--acknowledge")
    expect(reader.get_by_text("Add a threshold")).to_be_hidden()
    button(reader, "Acknowledge: cellar was warm 2").click()
    until(lambda: "by Night nurse" in hushmote("report", "--node", "cellar", "--site", rig.site.folder))
    reader.locator("#undo").click()
    until(lambda: "cellar was warm 2" in open_alerts(rig))


def test_a_fault_is_overruled_by_keyboard_and_that_is_undone(owner, rig):
    visit(owner, rig, "/")
    owner.get_by_role("link", name="looks faulty (noise)").press("Enter")
    expect(owner.locator("output")).to_contain_text("Between 0 and 99")
    owner.locator(".chart").press("ArrowLeft")
    expect(owner.locator("output")).to_contain_text("to 99)")
    button(owner, "Not a fault").press("Enter")
    expect(button(owner, "Not a fault")).to_have_count(0)
    assert set(qualities(rig, "a/b+#", "a/b+#")) == {"good"}
    owner.locator("#undo").press("Enter")
    expect(owner.locator("main")).to_contain_text("a model's opinion")
    assert qualities(rig, "a/b+#", "a/b+#").count("fault:noise") == 10


def test_an_overruled_fault_that_goes_on_does_not_return(owner, rig):
    visit(owner, rig, "/node", name="..")
    button(owner, "Not a fault").press("Enter")
    expect(button(owner, "Not a fault")).to_have_count(0)
    with closing(sqlite3.connect(rig.site.store_file, timeout=60)) as db, db:  # as the model would
        marks, (series,) = Store(db).marks, Store(db).series.named("..", "..")
        fault = marks.within(series.id, *ALWAYS)[0]
        marks.revise(series.id, *ALWAYS, "faults", [fault._replace(end_ms=fault.end_ms + 300_000)])
    visit(owner, rig, "/node", name="..")
    expect(button(owner, "Not a fault")).to_have_count(0)
    assert set(qualities(rig, "..", "..")) == {"good"}


def test_not_a_fault_leaves_the_owners_mark_outside_the_range(owner, rig):
    visit(owner, rig, "/node", name="cellar", span="hour")
    button(owner, "Not a fault").press("Enter")
    expect(button(owner, "Not a fault")).to_have_count(0)
    assert qualities(rig, "cellar", "warmth")[5:8] == ["fault:in_the_sun", "good", "good"]


def test_a_line_breaks_where_the_export_has_a_gap_and_the_download_is_that_export(owner, rig, hushmote):
    visit(owner, rig, "/node", name="cellar")
    exported = hushmote("export", "--site", rig.site.folder, "--node", "cellar")
    assert owner.locator(".mean").get_attribute("d").count("M") == exported.count(",gap,") + 1 == 2
    with owner.expect_download() as download:
        owner.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text() == exported
    with owner.expect_download() as download:
        owner.get_by_role("link", name="Download the report").click()
    assert "cellar" in PdfDocument(download.value.path())[0].get_textpage().get_text_bounded()


def test_year_shows_newly_imported_months_at_once_with_their_holes(owner, rig, hushmote, tmp_path):
    start_s = int(time.time()) - 100 * 86_400
    hours = (hour for hour in range(60 * 24) if not 700 <= hour < 720)
    rows = "".join(f"{start_s + hour * 3600},{99 if hour == 900 else 7}\n" for hour in hours)
    (tmp_path / "attic.csv").write_text(f"time,level\n{rows}")
    hushmote("import", tmp_path / "attic.csv", "--site", rig.site.folder)
    visit(owner, rig, "/node", name="attic", span="year")
    expect(owner.locator("output")).to_have_text("Between 5 and 99")
    gaps = hushmote("export", "--site", rig.site.folder, "--node", "attic").count(",gap,")
    assert owner.locator(".mean").get_attribute("d").count("M") == gaps + 1 == 3


def test_axes_show_whole_numbers_and_dates_in_the_pages_own_format(owner, rig):
    visit(owner, rig, "/node", name="meter", span="week")
    for channel, wanted in (("pressure", "101,440"), ("energy", "12,345,960"), ("leak", "0.00020")):
        labels = card(owner, channel).locator(".level")
        assert wanted in labels.all_text_contents()
        assert labels.first.bounding_box()["x"] >= card(owner, channel).locator(".chart").bounding_box()["x"]
    expect(card(owner, "leak")).to_contain_text(re.compile(r"0.0003 A, \d+ min ago"))
    assert re.search(r"\d [A-Z][a-z]{2}\b", card(owner, "leak").locator(".chart").text_content())


def test_a_wide_forecast_does_not_flatten_the_history(owner, rig):
    def with_forecast(route):
        facts = route.fetch().json()
        times = [facts["range"][1] + step for step in (0, 60)]
        route.fulfill(json=facts | {"forecast": [times, [50, 50], [-9000, -9000], [9000, 9000]]})

    with owner.route("**/chart?*", with_forecast):
        visit(owner, rig, "/node", name="Büro 2")
    assert owner.locator(".chart .forecast").count() == 1
    assert owner.locator(".level").all_text_contents() == ["0", "50", "100"]


def test_an_earlier_series_is_headed_with_its_own_last_value(owner, rig):
    visit(owner, rig, "/node", name=NODE)
    expect(owner.locator("main")).to_contain_text("is low")  # its alert
    expect(card(owner, "earlier history")).to_contain_text("77 mV, 400 days ago")
    card(owner, "earlier history").get_by_role("link", name="Go to its last reading").click()
    expect(card(owner, "earlier history").locator("output")).to_have_text("Between 77 and 77")
    owner.get_by_role("link", name="Now").click()
    expect(card(owner, "earlier history").locator("output")).to_have_text("No readings in this range")


def test_a_state_last_read_in_2008_is_not_drawn_up_to_now(owner, rig):
    visit(owner, rig, "/node", name=NODE, span="year")
    expect(card(owner, "door")).to_contain_text(re.compile(r"on, [\d,]+ days ago"))
    assert card(owner, "door").locator(".mean").get_attribute("d") == ""


def test_two_nodes_share_a_chart_in_one_unit_and_a_drag_zooms_it(owner, rig):
    visit(owner, rig, "/node", name="cellar")
    owner.get_by_role("link", name="Compare: warmth").click()
    owner.get_by_label("Channel").select_option(label="meter warmth in °F")
    button(owner, "Add").click()
    expect(owner.locator("output")).to_contain_text(
        re.compile(r"cellar warmth: Between 12 and 12\s+meter warmth: Between 10 and 18.98")
    )
    box = owner.locator(".chart").bounding_box()
    owner.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 50)
    owner.mouse.down()
    owner.mouse.move(box["x"] + box["width"] - 1, box["y"] + 50)
    owner.mouse.up()
    expect(owner).to_have_url(re.compile("start="))
    start_ms, end_ms = map(int, re.findall(r"=(\d{13})", owner.url))
    assert end_ms - start_ms == pytest.approx(DAY_MS / 10, rel=0.1)
    owner.locator("summary").click()
    owner.get_by_label("From").fill("2024-03-01T09:00")
    owner.get_by_label("To", exact=True).fill("2024-03-01T15:00")
    button(owner, "Show").click()
    expect(owner.locator(".time").first).to_have_text("09:00")
    assert "start=1709251200000" in owner.locator(".chart").get_attribute("data-chart")


def test_routines_are_in_plain_words_with_rooms_and_one_time(owner, rig):
    visit(owner, rig, "/routines")
    text = " ".join(owner.locator("main").inner_text().split())
    assert "meter turns on in hall 5 to 20 s after Büro 2 turns on 25 of 25 times" in text
    assert re.findall(r"\w+ \d+%", text) == ["under 1%"]
    assert re.findall(r"\d\d:\d\d.*?\)", text) == ["12:00 (less than once in 10 years)"]


def test_a_search_narrows_the_cards_as_it_is_typed_and_problems_come_first(owner, rig):
    visit(owner, rig, "/")
    expect(owner.locator("h3").first).to_have_text(NODE)
    owner.get_by_label("Find a device").fill("WARMTH cel")
    expect(owner.locator("h3")).to_have_text(["cellar"])
    expect(owner.get_by_label("Find a device")).to_be_focused()
    visit(owner, rig, "/building")
    expect(owner.locator(".shade-3:has(rect)")).to_contain_text("3 <b>V")
    visit(owner, rig, "/batteries", all=1)
    expect(owner.locator("tbody")).to_contain_text("low now")
    visit(owner, rig, "/network")
    expect(owner.locator(".tree li", has_text="Link udp")).to_contain_text(NODE)


def test_a_query_is_run_whole_and_its_mistakes_are_pointed_at(owner, rig):
    visit(owner, rig, "/query")
    for query, words in (
        (
            "SELECT ?a {\n  ?a ?b ?c\n  ?a ?d ?e }",
            '"." may be missing after the last pattern\n    ?a ?d ?e }\n    ^',
        ),
        (
            EXAMPLES["Each room's mean temperature today"].replace("temperature", "warmht"),
            "Did you mean `warmth`",
        ),
        ("# padding" * 3000 + "\nSELECT (42 AS ?answer) {}", "42"),
    ):
        owner.get_by_label("SPARQL").fill(query)
        with owner.expect_response("**/query"):
            button(owner, "Run").click()
        until(lambda: words in owner.locator("#result").inner_text())  # noqa: B023
    for example in EXAMPLES.values():
        answer = Client(rig.http_port).unchecked("GET", link("/query", query=example)).body.decode()
        assert 'aria-label="Result"' in answer


def test_a_typed_name_outlasts_a_change_of_the_list_and_the_sensor_is_moved_and_renamed(owner, rig):
    visit(owner, rig, "/devices")
    rig.subscriber.client.publish("garden/z<i>", '{"soil": 31}')
    owner.get_by_label("Name").fill("Beet <i>")
    rig.subscriber.client.publish("garden/a", '{"soil": 32}')
    expect(button(owner, "Adopt")).to_have_count(2)
    expect(owner.get_by_label("Name").last).to_be_focused()
    owner.keyboard.press("Enter")
    owner.get_by_role("link", name="Beet <i>").click()
    expect(card(owner, "soil")).to_contain_text("31")  # though it has not changed since
    owner.get_by_role("link", name="Settings").click()
    for label, typed, done in (
        ("Room", "Shed", "Moved"),
        ("Name", "Chard", "Renamed"),
        ("Why", "harvest", "Snoozed"),
    ):
        owner.get_by_label(label).fill(typed)
        with owner.expect_response(re.compile("/settings")):
            owner.keyboard.press("Enter")
        expect(owner.locator("#outcome")).to_contain_text(done)
        expect(owner.locator("main")).to_be_focused()
    visit(owner, rig, "/node", name="Chard")
    expect(owner.locator(".heading").first).to_contain_text(re.compile(r"in Shed.*snoozed until", re.DOTALL))


def test_a_threshold_is_tried_saved_edited_and_removed_and_bounds_are_changed(owner, rig):
    before = rig.site.config_file.read_text()
    visit(owner, rig, "/threshold", channel="warmth")
    for label, typed in (("Name", "mild"), ("Alert below", "16"), ("Alert above", "15"), ("Unit", "°C")):
        owner.get_by_label(label).fill(typed)
    button(owner, "Save").click()
    expect(owner.locator("#outcome")).to_contain_text("must be less than `above`")
    owner.get_by_label("Alert below").fill("")
    button(owner, "Try it").click()
    expect(owner.locator("#result")).to_contain_text(
        re.compile(r"raised 1 alert in.*meter.*68 °F", re.DOTALL)
    )
    assert rig.site.config_file.read_text() == before
    button(owner, "Save").click()
    owner.get_by_role("link", name="Edit: mild").click()
    owner.get_by_label("Alert above").fill("17.5")
    button(owner, "Save").click()
    expect(owner.locator("[data-key=thresholds]")).to_contain_text("warmth of any node is above 17.5 °C")
    assert rig.site.config_file.read_text().startswith(before)
    owner.get_by_role("link", name="Edit: mild").click()
    owner.get_by_text("Remove this threshold").click()
    button(owner, "Remove").click()
    expect(owner.locator("main")).to_contain_text("There is none")

    visit(owner, rig, "/settings", name=NODE)
    owner.get_by_label("Live bound").fill("0.25")
    button(owner, "Save").click()
    until(lambda: "live = 0.25" in rig.site.config_file.read_text())
    owner.locator("#undo").click()
    until(lambda: rig.site.config_file.read_text().strip() == before.strip())


def test_a_double_click_accepts_one_suggestion_and_another_undoes_it(owner, rig):
    visit(owner, rig, "/relationships")
    button(owner, "Accept").first.dblclick(delay=150)
    expect(button(owner, "Undo:")).to_be_visible()
    assert list(stored(rig, lambda store: store.table(Decisions).all()).values()) == ["accepted"]
    button(owner, "Undo:").dblclick(delay=150)
    expect(button(owner, "Undo:")).to_have_count(0)
    assert not stored(rig, lambda store: store.table(Decisions).all())


def test_a_repaired_mistake_and_a_passing_silence_leave_the_page(owner, rig):
    before, rules = rig.site.config_file.read_text(), rig.site.folder / "relationships.toml"
    rig.site.config_file.write_text(f"{before}\n[nonsense]\n")
    rules.write_text("[near]\nwithin = 3\n")
    rig.logged("The old settings stay in force")
    visit(owner, rig, "/")
    problems = owner.locator("li", has_text=".toml")
    expect(problems).to_have_count(2)
    owner.context.set_offline(True)
    button(owner, "Acknowledge: cellar").press("Enter")
    expect(owner.locator("#outcome")).to_contain_text("did not answer")
    expect(owner.get_by_role("alert")).to_contain_text("What you see is old")
    rig.site.config_file.write_text(before)
    rules.unlink()
    owner.context.set_offline(False)
    expect(problems).to_have_count(0)
    expect(owner.locator("#outcome")).to_be_empty()
    expect(owner.get_by_role("alert")).to_have_count(0)


def test_a_bad_link_keeps_the_good_key_and_localhost_is_signed_in_too(owner, rig):
    owner.goto(f"http://localhost:{rig.http_port}/nothing#key=revoked")
    expect(owner.locator("#outcome")).to_contain_text("This link is no longer valid")
    expect(owner.locator("h1")).to_have_text("There is no such page")
    owner.goto(f"http://localhost:{rig.http_port}/")
    expect(button(owner, "Acknowledge: cellar")).to_be_visible()


def test_another_local_user_is_offered_nothing_and_can_change_nothing(reader, rig):
    reader.goto(rig.root)
    expect(reader.get_by_text("can only read")).to_be_visible()
    expect(reader.get_by_role("button")).to_have_count(0)
    client = Client(rig.http_port)
    for route in (each for each in GROUP.routes if each.path.startswith("/do/")):
        for offer in ("", "Bearer", "Bearer wrong"):
            assert client.unchecked("POST", route.path, BLOCK, FORM | {"Authorization": offer}).status == 403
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
        ("/node?name=..&start=2027-01-02&end=2027-01-01", None, 400, "must end"),
        ("/node?name=..&start=1-2-3", None, 400, "is not a time"),
        ("/download.csv?series=999", None, 404, "no series"),
        ("/chart?series=1&unit=Pa", None, 400, "cannot be converted"),
        ("/do/set_bounds", "node=..&channel=x&live=nan", 400, "not a number"),
        ("/do/acknowledge", "note=all", 400, "has the fields"),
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


def test_a_door_has_no_share_saved_and_once_silent_has_no_green_loss_but_its_last_value(owner, rig):
    channels = 'channels.door = { kind = "binary" }\nchannels.soil = { live = 1, history = 1 }'
    with rig.site.config_file.open("a") as file:
        file.write(f"[nodes.porch]\nperiod_s = 1\nheartbeat_s = 2\n{channels}\n")
    porch = rig.start_node("porch", {"door": [1] * 900, "soil": [None] * 900})
    until(lambda: sum(row.frames for row in stored(rig, lambda it: it.boards.of_node("porch"))) > 3)
    visit(owner, rig, "/node", name="porch")
    expect(card(owner, "soil").locator(".bad")).to_have_text("no reading")
    expect(owner.locator("p", has_text="It has sent")).to_have_text(re.compile(r"It has sent \d+ frames\."))
    visit(owner, rig, "/network")
    row = owner.locator("tr", has_text="porch")
    expect(row.locator("b.good").first).to_have_text("0%")
    porch.kill()
    expect(row).to_contain_text("0% until then")
    expect(row.locator(".good")).to_have_count(0)
    visit(owner, rig, "/node", name="porch")
    expect(card(owner, "door")).to_contain_text(re.compile(r"on, \d+ s ago"))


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
        assert '<div id="locked" hidden>' in locked.body.decode()  # until the key has been tried
        hushmote("dashboard", "--new-key", "--site", rig.site.folder)
        expect(owner.get_by_role("heading", name="This dashboard is locked")).to_be_visible()
    finally:
        declare(rig)
        until(lambda: rig.log.read_text().count("HTTP is at") == 3)


def test_an_empty_site_says_what_to_do_and_its_pages_fill_in_after_an_import(reader, tmp_path, hushmote):
    rows = "".join(
        f"2024-03-01T10:{minute:02}Z,{room}_t,{minute}\n" for room in "abcd" for minute in range(9)
    )
    (tmp_path / "log.csv").write_text(f"time,node,temperature\n{rows}")
    (tmp_path / "rooms.csv").write_text("room,storey,next_to\na,1,b\nb,1,c\nc,1,d\nd,1,\n")
    with Rig(tmp_path) as rig:
        rig.root = f"http://127.0.0.1:{(port := free_port())}"
        types = "".join(f'devices.{room}_t.type = "{room}"\n' for room in "abcd")
        rig.declare(f"[http]\nport = {port}\n[profiles]\nroom_m = 7\n{types}")
        rig.start_gateway()
        rig.logged("HTTP is at")
        visit(reader, rig, "/")
        expect(reader.locator("main")).to_contain_text("hushmote import FILE")
        hushmote("import", tmp_path / "log.csv", "--site", rig.site.folder)
        expect(reader.locator("article").first).to_contain_text(re.compile(r"8, [\d,]+ days ago"))
        visit(reader, rig, "/relationships")
        expect(reader.locator("main")).to_contain_text("nothing to suggest")
        hushmote("import", tmp_path / "rooms.csv", "--site", rig.site.folder)
        expect(reader.locator("[data-key=suggestions]")).to_be_visible()
