import json
import math
import re
import time
from pathlib import Path

import pyoxigraph
import pytest

from hushmote.building.namespaces import PREFIXES
from hushmote.building.naming import ucode
from hushmote.building.sparql.protocol import JSON, TURTLE, XML, Refused, Why
from hushmote.store.marks import Mark
from hushmote.times import parse_iso
from tests.gateway.building.sites import FLAT

DAY_MS = 86_400_000
MANUAL = Path(__file__).parents[3] / "docs/guide/building.md"


def test_containment_and_symmetry_need_no_reasoner(home):
    home.record("desk", {0: 20})
    assert home.column("SELECT ?n { room:kitchen bot:adjacentZone/rdfs:label ?n }") == ["hall"]
    assert home.column("SELECT ?n { storey:2 bot:intersectsZone/rdfs:label ?n }") == ["lift"]
    assert home.column(
        "SELECT ?z { ?z a bot:Zone ; bot:containsElement node:desk ; bot:hasElement node:desk }"
    ) == [f"urn:hushmote:{each}" for each in ("building:building", "room:study", "site", "storey:2")]
    assert home.rows(
        "SELECT ?q ?u { ?c sosa:isHostedBy node:desk ; sosa:observes/rdfs:label ?q ; hm:unit ?u }"
    ) == [["temperature", "°C"]]


def test_nodes_devices_and_imported_series_are_all_in_the_graph(home):
    home.edit('[nodes.a]\nchannels.co2 = {}\n[devices.b]\nid = "bthome:A4:C1:38:01:02:03"')
    home.record("c", {0: 1})
    assert home.column("SELECT ?u { ?n a hm:Node ; hm:ucode ?u }") == sorted(map(ucode, "abc"))
    assert home.column("SELECT ?q { ?c a hm:Channel ; hm:quantity ?q }") == ["co2", "temperature"]


def test_the_manuals_queries_and_the_papers_listing_work(home):
    settings = re.search(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    home.edit(f'[local]\ntime_zone = "UTC"\n{settings}')
    today_ms = time.time_ns() // 10**6 // DAY_MS * DAY_MS
    # Today's too, in case midnight passes during the test.
    home.record("desk", {today_ms - DAY_MS - 1: 30, today_ms - 1: 24.5, today_ms: 24.5})
    home.record("fridge", {today_ms - 1: 40})
    queries = re.findall(r"```sparql\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    highest, by_room, listing, by_datasheet = map(home.rows, queries)
    assert by_datasheet == []  # none is attached
    assert highest == [["24.5"]]
    assert [row[:2] for row in by_room] == [["kitchen", "40"], ["study", "30"]]
    assert listing == [
        ["urn:hushmote:storey:1", "urn:hushmote:room:hall", "urn:hushmote:node:lamp", ucode("lamp")]
    ]


def test_readings_stay_in_the_room_where_they_were_taken(home):
    home.record("probe", {1000: 30, 2000: math.nan, 4999: 10, 5000: 21, 6000: 22})
    home.edit(FLAT.replace(', nodes = ["probe"]', "").replace('["desk"]', '["probe"]'), 5000)
    highest = {"room:kitchen": "30", '"Study"': "22", "storey:2": "22", "node:probe": "30", "room:hall": ""}
    assert {place: home.value(f'hm:max({place}, "temperature")') for place in highest} == highest
    kitchen = {"count": "2", "mean": "20", "min": "10", "last": "10", "timeOfMax": "1970-01-01T00:00:01Z"}
    assert {name: home.value(f'hm:{name}(storey:1, "temperature")') for name in kitchen} == kitchen
    assert home.column("SELECT ?r { ?r a bot:Space ; bot:containsElement node:probe }") == [
        "urn:hushmote:room:study"
    ]
    assert home.rows("SELECT ?z ?t { node:probe hm:stay [ hm:zone ?z ; hm:until ?t ] }") == [
        ["urn:hushmote:room:kitchen", "1970-01-01T00:00:05Z"]
    ]


def test_a_day_is_the_sites_own_also_when_the_clocks_change(home):
    home.edit(f'[local]\ntime_zone = "Europe/Rome"\n{FLAT}')
    start_ms, end_ms = parse_iso("2027-03-27T23:00"), parse_iso("2027-03-28T22:00")
    home.record("desk", {start_ms - 1: 1, start_ms: 2, end_ms - 1: 4, end_ms: 8})
    assert home.value('hm:mean(storey:2, "temperature", hm:day("2027-03-28"), hm:day("2027-03-29"))') == "3"


def test_a_marked_reading_counts_unless_the_query_says_not(home):
    home.record("desk", {1000: 20, 2000: 85})
    home.store.marks.add(Mark(home.store.series.all()[0].id, 2000, 2001, "fault:spike", "owner"))
    home.store.commit()
    assert [home.value(f'hm:max(room:study, "temperature"{more})') for more in ("", ', "good"')] == [
        "85",
        "20",
    ]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ('hm:max(<urn:hushmote:site>, "temperature")', "counts and °C"),
        ('hm:max("studdy", "temperature")', "Did you mean `study`"),
        ('hm:max(room:study, "temperature", "yesterday")', "is not a time"),
        ("hm:max(room:study)", "takes a place"),
        ("hm:day(99999999999)", "number of days"),
        ("hm:median(1)", "median"),
        ("1 +", "line 1"),
    ],
)
def test_a_question_without_a_right_answer_is_refused(home, expression, cause):
    home.record("desk", {0: 20})
    home.record("probe", {0: 70}, unit="counts")
    with pytest.raises(Refused, match=cause) as refusal:
        home.value(expression)
    assert refusal.value.why is Why.MALFORMED


def test_a_quantity_is_found_under_any_name_and_given_in_one_unit_for_the_whole_site(home):
    home.record("desk", {0: 20})
    home.record("desk", {0: 71.6}, channel="bme280_temperature", unit="°F")
    home.record("desk", {0: 60}, channel="flow_temperature")
    home.record("desk", {0: 50}, channel="esp32_temperature")
    home.record("probe", {0: 50}, unit="°F")
    home.record("probe", {0: 700}, channel="scd40_carbon_dioxide", unit="ppm")
    answers = {
        'hm:mean(room:study, "temperature")': "21",
        'hm:max(room:study, "temperature")': "22",
        'hm:max(room:study, "flow_temperature")': "60",
        'hm:min(room:kitchen, "temperature")': "10",
        'hm:min(<urn:hushmote:channel:probe:temperature>, "temperature")': "50",
        'hm:last(room:kitchen, "co2")': "700",
    }
    assert {expression: home.value(expression) for expression in answers} == answers
    assert len(home.column('SELECT ?c { ?c hm:quantity "temperature" }')) == 3


def test_names_stay_text(home):
    name = '=cmd|"x", <a> } SERVICE ü\\'
    home.edit(f"[building]\nrooms.{json.dumps(name)} = {{ storey = -1, nodes = [{json.dumps(name)}] }}")
    query = "SELECT ?name ?level { ?s hm:level ?level ; bot:hasSpace/bot:containsElement/rdfs:label ?name }"
    assert home.rows(query) == [["'" + name, "-1"]]
    assert json.loads(home.ask(query).body)["results"]["bindings"][0]["name"]["value"] == name
    assert json.loads(home.ask(f"ASK {{ ?room hm:name {json.dumps(name)} }} # LOAD").body)["boolean"]
    whole = home.ask("CONSTRUCT WHERE { ?s ?p ?o }").body
    assert name in {quad.object.value for quad in pyoxigraph.parse(whole, pyoxigraph.RdfFormat.TURTLE)}


def test_the_format_suits_the_query_and_the_client(home):
    assert home.ask("ASK {}", [TURTLE, XML, JSON]).media_type == XML
    assert home.ask("ASK {}", ["application/json"]).media_type == JSON
    assert home.ask("DESCRIBE room:hall", [JSON, "*/*"]).media_type == TURTLE
    with pytest.raises(Refused) as refusal:
        home.ask("ASK {}", [TURTLE])
    assert refusal.value.why is Why.NOT_ACCEPTABLE


def test_each_borrowed_term_is_in_its_vocabulary(home, shared):
    home.record("desk", {0: 20})
    used = set(home.column("SELECT DISTINCT ?t { { ?s ?t ?o } UNION { ?s a ?t } }"))
    borrowed = {
        term for term in used if term.startswith(tuple(PREFIXES[each] for each in ("bot", "sosa", "ssn")))
    }
    files = (shared / "data/buildings/vocabularies").glob("*.ttl")
    defined = {quad.subject.value for path in files for quad in pyoxigraph.parse(path=path, lenient=True)}
    assert len(borrowed) > 20
    assert borrowed <= defined
