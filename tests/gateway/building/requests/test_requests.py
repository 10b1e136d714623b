"""Profiles, and the answers to requests."""

import json

import numpy as np
import pytest

from hushmote.building.relationships import profiles
from hushmote.building.relationships.rules import FILE
from hushmote.building.requests.request import fields_in, read_request
from hushmote.config.applications import APPLICATIONS, SERVICES, measure_in
from hushmote.config.settings import Kind
from hushmote.errors import UserError
from hushmote.series.recording import Points, record_points
from hushmote.store.building import Decisions, Verdict
from hushmote.store.devices import DeviceRow
from hushmote.store.marks import Mark
from tests.gateway.building.relationships.sites import NOON_MS, AskedSite

HOUR_MS = 3_600_000
HOME = """
[building]
rooms.kitchen = { storey = 1, next_to = ["hall"], nodes = ["stove", "sink"] }
rooms.hall = { storey = 1, nodes = ["porch"] }
moves = [{ node = "sink", room = "hall", from = 2027-03-02 }]
[nodes.stove]
channels.temperature = {}
[nodes.sink]
channels.temperature = {}
[nodes.porch]
radio = { kind = "xbee" }
channels.temperature = {}
channels.humidity = {}
[profiles.devices.visitor]
owner = "ben"
"""
STREET = """
[profiles.devices.phone]
owner = "ana"
channels = { x = false, y = false }
[profiles.devices.mast]
public = true
position = [0, 30]
landmark = "Old tower"
poi = "Market"
channels = { a = "no2", b = "o3", c = "co", d = "nox", e = "aqi", f = "co2", g = "pressure", h = "humidity" }
[profiles.devices.pole]
public = true
position = [0, 60]
channels = { t = "temperature", lamp = "lamp", cars = "vehicles", speed = "speed", pir = "motion" }
[profiles.devices.bay]
public = true
position = [0, 5]
applications = ["Parking"]
channels.pir = "motion"
[profiles.devices.bay2]
public = true
position = [0, 300]
channels.taken = "parked"
"""


@pytest.fixture
def home(tmp_path):
    site = AskedSite(tmp_path, HOME)
    for node, value in (("stove", 24), ("sink", 21), ("porch", 12)):
        site.says(node, unit="°C", temperature=value)
    site.says("porch", unit="%", humidity=55)
    return site


@pytest.fixture
def street(tmp_path):
    site = AskedSite(tmp_path, STREET)
    site.says("phone", x=0, y=0)
    site.says("mast", a=10, b=10, c=1, d=10, e=20, f=420, g=1013, h=50)
    site.says("pole", t=20, lamp="on", cars=2, speed=50, pir="on")
    site.says("bay", pir="on")
    site.says("bay2", taken="off")
    return site


def record(site, node, channel, samples, kind=Kind.ANALOGUE):
    times, values = zip(*samples.items(), strict=True)
    record_points(site.store, Points(node, channel, kind, "", np.array(times), np.array(values, float)))
    return site.store.series.named(node, channel)[0].id


def test_a_profile_is_filled_from_what_the_site_knows_and_the_owner_has_the_last_word(home, monkeypatch):
    hint = profiles.Hint("gas meter", "seeed", channels={"a0": "no2", "absent": "co"})
    monkeypatch.setattr(profiles, "_described", lambda *_: {"old": hint})
    home.store.devices.save(
        [DeviceRow("zigbee:00:00:00:00:00:00:00:01", "", "LUMI th2", "", "{}", 0, "", 0, 0)]
    )
    record(home, "old", "a0", {0: 1})
    record(home, "Hall_Temperature", "value", {0: 1})
    more = '[devices.th]\nid = "zigbee:00:00:00:00:00:00:00:01"\n[profiles.devices.old]\nbrand = "mine"'
    home.declare(HOME + more)
    found = {each.name: each for each in home.social_graph().profiles}
    told = {name: (it.type, it.brand, it.protocols, it.owner, it.public) for name, it in found.items()}
    assert told["porch"] == ("humidity+temperature", "hushmote", ("zigbee",), "site", False)
    assert told["th"] == ("", "LUMI", ("zigbee",), "site", False)
    assert told["old"] == ("gas meter", "mine", (), "site", False)
    assert (found["old"].services, found["Hall_Temperature"].services) == (
        {"no2"},
        {"temperature", "location"},
    )


@pytest.mark.parametrize(
    ("name", "quantity"),
    [
        *(("BME280 Temperature", "temperature"), ("temp2", "temperature"), ("CO₂", "co2"), ("co", "co")),
        *(
            ("PM2.5", "pm25"),
            ("co2_1", "co2"),
            ("cpu_temperature", ""),
            ("soil humidity", ""),
            ("wind_speed", ""),
        ),
    ],
)
def test_a_channels_name_says_what_it_measures_of_the_place(name, quantity):
    assert measure_in(name) == quantity


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("devices.a.position = [1]", r"line 2: profiles.devices.a.position: must be \[x, y\]"),
        ("devices.a.position = [1, nan]", r"must be \[x, y\]"),
        ("devices.a.latitude = 10", "`longitude` is missing"),
        ("devices.a = { latitude = 100, longitude = 0 }", "from -90 to 90"),
        ('devices.a.channels.t = "temprature"', "Did you mean `temperature`"),
        ('trusts.site = ["bne"]\ndevices.a.owner = "ben"', '"bne" owns no device'),
    ],
)
def test_a_mistake_in_a_profile_is_pointed_at(tmp_path, text, problem):
    with pytest.raises(UserError, match=problem):
        AskedSite(tmp_path, f"[profiles]\n{text}")


def test_the_nearest_device_answers_each_service(home):
    answer = home.ask("stove", "Weather", id=7)
    assert [answer[key] for key in ("id", "relationship", "service", "application")] == [
        *(7, "twin", "temperature", "weather")
    ]
    assert [(it["name"], it["basis"], it["readings"][0]["value"]) for it in answer["devices"]] == [
        ("sink", "rules", 21),
        ("porch", "rules", 55),
    ]
    assert (answer["status"]["word"], answer["status"]["basis"]) == ("mild", "thresholds")


@pytest.mark.parametrize("status", ["offline", "stale", "fault:wiring"])
def test_a_device_with_no_current_reading_is_passed_over(home, status):
    home.says("sink", status, temperature=21)
    assert home.who("stove", "temperature") == ["porch"]


def test_a_sensor_that_is_marked_faulty_is_passed_over_until_it_recovers(home):
    series = record(home, "sink", "temperature", {NOON_MS - 600_000: 21})
    home.store.marks.add(Mark(series, NOON_MS - HOUR_MS, NOON_MS - 599_999, "fault:stuck", "faults"))
    assert home.who("stove", "temperature") == ["porch"]
    record(home, "sink", "temperature", {NOON_MS - 60_000: 22})
    assert home.who("stove", "temperature") == ["sink"]


def test_a_stranger_learns_nothing_of_private_devices(home):
    there, absent = home.ask("visitor", "temperature"), home.ask("visitor", "no2")
    assert there["devices"] == []
    assert json.dumps(there).replace("temperature", "no2") == json.dumps(absent)
    with pytest.raises(UserError, match='no device "stov"') as refusal:
        home.ask("stov", "temperature")
    assert "stove" not in str(refusal.value)


def test_a_decision_an_edit_and_new_rules_count_from_the_next_request(home):
    assert home.who("visitor", "temperature") == []
    home.store.table(Decisions).set("visitor", "porch", Verdict.ACCEPTED)
    (device,) = home.ask("visitor", "temperature", count=5)["devices"]
    assert (device["name"], device["relationship"], device["basis"]) == ("porch", "accepted", "owner")
    home.declare(HOME.replace('"ben"', '"site"'))
    assert len(home.who("visitor", "temperature", count=5)) == 3
    (home.site.folder / FILE).write_text('[together]\nroom = "same"\nshares = true')
    assert [it["relationship"] for it in home.ask("stove", "temperature", count=5)["devices"]] == ["together"]
    (home.site.folder / FILE).write_text("[together")
    with pytest.raises(UserError, match="not valid TOML"):
        home.ask("stove", "temperature")


def test_relationships_follow_a_declared_move(home):
    leads = [home.social_graph(NOON_MS + hours * HOUR_MS).between("stove", "sink")[0] for hours in (0, 12, 0)]
    assert leads == ["twin", "parent", "twin"]


def test_relationships_follow_a_reported_position(street):
    assert street.who("phone", "parking") == ["bay"]
    street.says("phone", y=290)
    assert street.who("phone", "parking") == ["bay2"]
    street.says("phone", y=2000)
    assert street.who("phone", "parking") == []


@pytest.mark.parametrize("service", SERVICES)
def test_every_service_is_answered(street, service):
    answer = street.ask("phone", service)
    (device,) = answer["devices"]
    assert answer["service"] == service
    assert device["readings"] or device[service]


@pytest.mark.parametrize("application", APPLICATIONS)
def test_every_application_is_answered_by_its_own_devices_with_a_status(street, application):
    first, word = {
        "air_quality": ("mast", "good"),
        "weather": ("pole", "mild"),
        "presence": ("pole", "occupied"),
        "traffic": ("pole", "light"),
        "parking": ("bay", "full"),
        "street_lights": ("pole", "on"),
    }[application]
    answer = street.ask("phone", application)
    assert (answer["devices"][0]["name"], answer["status"]["word"]) == (first, word)


def test_the_network_names_a_relationship_that_the_rules_cannot(street):
    street.says("phone", "offline", x=None, y=None)
    assert street.social_graph().between("phone", "mast") == ()
    (device,) = street.ask("phone", "no2")["devices"]
    assert (device["name"], device["relationship"], device["basis"]) == ("mast", "passer_by", "network")
    assert (device["relationships"], device["distance_m"]) == ([], None)
    assert 0 < device["confidence"] <= 1


def test_history_answers_only_while_it_is_recent_but_a_state_holds(home):
    record(home, "cellar", "pressure", {NOON_MS - 9 * HOUR_MS: 990, NOON_MS: 1000, NOON_MS + 1: 1010})
    record(home, "cellar", "motion", {NOON_MS - 9 * HOUR_MS: 1, NOON_MS + HOUR_MS: 0}, Kind.BINARY)
    for need, value in (("pressure", 1000), ("movement", 1)):
        (reading,) = home.ask("stove", need)["devices"][0]["readings"]
        assert (reading["value"], reading["status"]) == (value, "recorded")
        assert not home.who("stove", need, NOON_MS + 4 * HOUR_MS)
        assert not home.who("stove", need, NOON_MS - 10 * HOUR_MS)
    assert not home.who("stove", "pressure", NOON_MS - HOUR_MS)


@pytest.mark.parametrize(
    ("payload", "problem"),
    [
        (b"wether", "Did you mean `weather`"),
        (b'{"need": 3}', "`need` must be given"),
        (b'{"need": "co", "count": true}', "`count` must be"),
        (b'{"need": "co", "id": NaN}', "`id` must be"),
        (b'{"need": "co", "reply_to": "elsewhere"}', 'no field "reply_to"'),
        (b'{"need": "co", "application": "parking"}', "not a service of parking"),
        (b'{"need": "\\ud800"}', "control characters"),
        (b'{"a":' + b"[" * 990, "not valid JSON"),
        (b"\xff", "not valid JSON"),
        (b" " * 1001, "limit of 1000 bytes"),
    ],
)
def test_a_bad_request_is_explained(payload, problem):
    with pytest.raises(UserError, match=problem):
        read_request({"requester": "a", **fields_in(payload)})
