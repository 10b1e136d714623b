import json
from collections import defaultdict
from itertools import permutations

import pyoxigraph
import pytest

from hushmote.building.files import load_plan
from hushmote.building.namespaces import BOT
from hushmote.building.plan import Form
from hushmote.config.settings import SiteConfig

HEAD = """@prefix : <http://example.org/#> . @prefix bot: <https://w3id.org/bot#> .
@prefix brick: <https://brickschema.org/schema/Brick#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
LIST = """floor,room,next to,device,type
1,Hall,"Küche, Toilet",lamp,Light
1,Küche,,fridge,
1,Toilet,,,
2,Toilet,Lift,,
1,Lift,Hall,,
2,Lift,,,
"""
CONTENTS = "SELECT ?room ?thing { [] a bot:Space ; rdfs:label ?room ; bot:containsElement ?thing }"


@pytest.fixture
def take(home, hushmote, tmp_path):
    """Imports paths, or texts by name, into an empty site."""
    home.edit("")

    def run(*arguments, fails=False, **texts):
        paths = [tmp_path / name.replace("_", ".") for name in texts]
        for path, text in zip(paths, texts.values(), strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return hushmote("import", *arguments, *paths, "--site", home.folder, fails=fails)

    return run


def plan_of(home):
    return load_plan(SiteConfig({}, folder=home.folder))


def test_the_duplexs_rooms_adjoin_where_they_share_a_wall(home, take, shared):
    path = shared / "data/buildings/duplex.ttl"
    take(path, path.with_stem("duplex_props"))
    sides = defaultdict(set)
    for quad in pyoxigraph.parse(path=path):
        if quad.predicate == BOT.adjacentElement:
            sides[quad.object].add(quad.subject.value)
    expected = {pair for rooms in sides.values() for pair in permutations(rooms, 2)}
    assert set(map(tuple, home.rows("SELECT ?a ?b { ?a bot:adjacentZone ?b }"))) == expected
    rooms = home.column("SELECT ?name { [] hm:level 2 ; bot:hasSpace/rdfs:label ?name }")
    assert (len(rooms), rooms[0]) == (10, "Bathroom 2 A204")


def test_soda_halls_points_are_in_the_rooms_that_their_units_feed(home, take, shared):
    found = json.loads(take(shared / "data/buildings/soda_hall_brick.ttl", "--json"))
    assert (found["storeys"], found["rooms"], found["neighbours"]) == (7, 243, 0)
    points = [row for row in home.rows(CONTENTS) if "temp_sensor_hvac_zone_" in row[1]]
    assert len(points) == 232
    assert all(point.endswith(room.removeprefix("room")) for room, point in points)
    take(temp_csv="time,node,value\n2027-01-01T00:00Z,temp_sensor_hvac_zone_R310,21.5\n")
    assert home.value('hm:max("floor 3", "temperature")') == "21.5"


def test_open_smart_homes_files_join_with_no_options(home, take, shared):
    folder = shared / "data/buildings/open_smart_home"
    take(*folder.glob("*.ttl"), *folder.glob("Toilet_[TV]*.csv"))
    assert len(home.rows("SELECT ?room { ?room a bot:Space }")) == 9
    assert home.column("SELECT ?n { [] hm:name 'Room1' ; bot:adjacentZone/rdfs:label ?n }") == [
        *("Bathroom", "Lobby in flat with no sensors", "Room2", "Staircase")
    ]
    for quantity, name in (
        ("temperature", "Temperature"),
        ("thermostat temperature", "ThermostatTemperature"),
    ):
        values = [float(line.split()[1]) for line in (folder / f"Toilet_{name}.csv").read_text().splitlines()]
        assert float(home.value(f'hm:min("Toilet", "{quantity}")')) == min(values)
        assert int(home.value(f'hm:count("Level1", "{quantity}")')) == len(values)


def test_bot_as_people_write_it(home, take):
    take(
        a_ttl="\ufeff"
        + HEAD
        + """:house bot:hasStorey :Level1, :Level2 .
        :Level1 bot:containsZone :flat . :flat bot:hasSpace :a, :b .
        :Level2 bot:hasSpace [ bot:hasElement :lamp ] . :door a bot:Interface ; bot:interfaceOf :a, :b .
        :Elevator a bot:Zone ; bot:intersectsZone :Level1, :Level2 ; bot:adjacentZone :a .
        :a skos:related :b . :flat bot:containsZone :flat ."""
    )
    plan = plan_of(home)
    (lift,), (room,) = plan.of_form(Form.LIFT), plan.named("b", Form.ROOM)
    assert (len(plan.of_form(Form.ROOM)), len(lift.serves), plan.hops(lift.iri, room.iri)) == (3, 2, 2)
    assert plan.floors(room.iri, plan.fittings["lamp"].zone) == 1


def test_a_point_that_serves_several_rooms_is_in_none_of_them(home, take):
    take(
        a_ttl=HEAD
        + """:f a brick:Floor ; brick:hasPart :a, :b . :a a brick:Open_Office . :b a brick:Library .
        :zone a brick:HVAC_Zone ; brick:hasPart :a, :b ; brick:isFedBy :vav . :t brick:isPointOf :vav ."""
    )
    plan = plan_of(home)
    assert ([room.name for room in plan.of_form(Form.ROOM)], plan.fittings["t"].zone[-1]) == (["a", "b"], "f")


def test_site_toml_adds_to_an_imported_room(home, take):
    take(a_ttl=HEAD + ":Level1 a bot:Storey ; bot:hasSpace :Living_Room .")
    home.edit('[building]\nrooms."living room".nodes = ["probe"]')
    assert home.rows(CONTENTS) == [["Living_Room", "urn:hushmote:node:probe"]]


@pytest.mark.parametrize(
    "text",
    [
        LIST,
        "\ufeffRooms;;\r\n\r\n"
        + LIST.replace(",", ";").replace("\n", ";\r\n").replace("floor;room", "Storey; Room name"),
        LIST.replace(",", "\t").replace('\tToilet"', '\nToilet"').replace("\t Toilet", "\nToilet"),
        LIST.replace("\n1,", "\n1.0,").replace(
            "\n2,Toilet", "\n,,,,\nfloor,room,next to,device,type\n2, toilet "
        ),
        LIST.replace("type", "type,installed").replace("Light", "Light,2026-03-01"),
        f"```csv\n{LIST}```\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(home, take, text):
    take(rooms_csv=text)
    plan = plan_of(home)
    room = {zone.name.lower(): zone.iri for zone in plan.of_form(Form.ROOM, Form.LIFT)}
    assert set(room) == {"hall", "küche", "toilet (1)", "toilet (2)", "lift"}
    assert (
        plan.hops(room["toilet (1)"], room["toilet (2)"]),
        plan.floors(room["hall"], room["toilet (2)"]),
    ) == (3, 1)
    assert (plan.listed, plan.types) == ({"lamp": room["hall"], "fridge": room["küche"]}, {"lamp": "Light"})


def test_a_total_is_no_room_and_a_minus_may_follow_its_storey(home, take):
    take(rooms_csv="room,floor\nHall,1\nCellar,1-\nTotal,0\n")
    plan = plan_of(home)
    assert sorted(zone.name for zone in plan.of_form(Form.ROOM, Form.STOREY)) == ["-1", "1", "Cellar", "Hall"]


def test_buildings_in_one_list_stay_apart(home, take):
    take(rooms_csv="building,floor,room,devices\nA,1,Hall,a;b\nB,1,Hall,c\nb,1,hall,\n")
    query = "SELECT ?b ?n { [] a bot:Building ; rdfs:label ?b ; bot:containsElement/rdfs:label ?n }"
    assert sorted(home.rows(query)) == [["A", "a"], ["A", "b"], ["B", "c"]]


def test_a_recording_with_a_column_of_rooms_is_still_a_recording(take):
    assert take(a_csv="Zeit,room,temperature\n2027-01-01T00:00Z,hall,20\n") == "Stored 1 samples.\n"


def test_a_new_list_replaces_the_old_and_moves_devices_from_now(home, take):
    take(rooms_csv="room,device\nhall,meter\nstudy,\n", a_csv="time,node,co2\n2020-01-01T00:00Z,meter,400\n")
    assert "rooms.toml.old" in take(rooms_csv="room,device\nhall,\nstudy,meter\n")
    assert home.rows(CONTENTS)[0][0] == "study"
    assert [home.value(f'hm:count(room:{room}, "co2")') for room in ("hall", "study")] == ["1", "0"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a_ttl", HEAD + ":a a bot:Space\n:b", "a.ttl, line 5: this is not valid Turtle"),
        ("a_ttl", HEAD + ":a :b :c .", "has no building"),
        ("a_ttl", b"\xff\xfe", "not UTF-8"),
        ("a_ttl", " " * 8_000_001, "limit of 8 MB"),
        ("a_ttl", HEAD + ":a :b " + "<<( :a :b " * 1001 + ":c" + " )>>" * 1001 + ".", "quoted triples"),
        ("a_ifc", "", "read as Turtle"),
        ("a_csv", LIST + "1,Store,Hal,,\n", "line 8: 'Hal' is next to a room, but has no row"),
        ("a_csv", LIST + "1,Store,,lamp,\n", "line 8: 'lamp' is in 'Hall' too"),
        ("a_csv", LIST + "#REF!,Store,,,\n", "spreadsheet's error"),
        ("a_csv", LIST + ",,,probe,\n", "line 8: this row has no room"),
        ("a_csv", LIST + ",Toilet,,probe,\n", "line 8: 'Toilet' is on several storeys"),
        ("a_csv", LIST + "1,Store,Hall,Küche,probe,Light\n", "6 cells where 5"),
        ("a_csv", LIST.encode("cp1252"), "--encoding cp1252"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_explained_and_nothing_is_kept(home, take, name, text, cause):
    assert cause in take(fails=True, **{name: text})
    assert not (home.folder / "building").exists()


def test_an_import_notes_where_its_readings_were_taken(home, take):
    rooms = "[building]\nrooms.hall.nodes = {}\nrooms.study.nodes = {}"
    (home.folder / "site.toml").write_text(rooms.format(["meter"], []))
    take(a_csv="time,node,co2\n2020-01-01T00:00Z,meter,400\n")
    (home.folder / "site.toml").write_text(rooms.format([], ["meter"]))
    assert [home.value(f'hm:count(room:{room}, "co2")') for room in ("hall", "study")] == ["1", "0"]


def test_the_command_prints_csv(home, hushmote):
    query = "SELECT ?name { storey:2 bot:hasSpace/rdfs:label ?name } ORDER BY ?name"
    assert hushmote("query", query, "--site", home.folder) == "name\nlanding\nstudy\n"
