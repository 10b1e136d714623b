import json
import time

import pyoxigraph
import pytest

from hushmote.analyses.base import Change, Context
from hushmote.analyses.conditions import Conditions
from hushmote.building.relationships.graph import gather
from hushmote.config.parsing import load_config
from hushmote.series.reader import Reader
from hushmote.site.folder import Site
from hushmote.state.present import Origin, State
from hushmote.store.descriptions import Descriptions
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_tools.cli import main
from tests.gateway.building.datasheets.samples import MARKDOWN

SITE = """\
[templates.room]  # mine
channels.temperature = { live = 0.5, history = 0.1 }
channels.humidity = { live = 5, history = 0.5 }

[nodes.cellar]
template = "room"

[nodes.attic]
template = "room"

[nodes.porch]
channels.temperature.unit = "°F"  # a remark
channels.temperature.live = 0.2

[building]
rooms.shed = { storey = 0, nodes = ["probe", "pump"] }
"""
RELAY = "# RL100 relay\n\nIt switches a pump.\n\n## Specification\n\n- Operating temperature: 0 to 40 °C\n"
START_MS = (time.time_ns() // 10**9 + 86_400) * 1000  # after anything here is attached


@pytest.fixture
def site(tmp_path):
    (site := Site(tmp_path / "site").ensure()).config_file.write_text(SITE)
    return site


@pytest.fixture
def annotate(hushmote, site, tmp_path):
    def run(*options, text=MARKDOWN, fails=False):
        (path := tmp_path / "sheet.md").write_text(text)
        return hushmote("annotate", path, "--site", site.folder, *options, fails=fails)

    return run


@pytest.fixture
def record(hushmote, site, tmp_path):
    def run(node, channel, values, first=0):
        rows = [
            f"{iso(START_MS + 1_200_000 * at)},{node},{value}\n" for at, value in enumerate(values, first)
        ]
        (path := tmp_path / "trace.csv").write_text(f"time,node,{channel}\n{''.join(rows)}")
        unit = ("--unit", "temperature=°C") if channel == "temperature" else ()  # 60 could also be °F
        hushmote("import", path, "--site", site.folder, *unit)

    return run


def events(site, kind="working_conditions"):
    with Store.for_reading(site.store_file) as store:
        return [event for _, event in store.events.after(0) if event.kind == kind]


def bounds(site, node):
    return {
        each.name: (each.unit, each.live, each.history)
        for each in load_config(site.config_file).nodes[node].channels
    }


def test_proposals_change_nothing_until_they_are_accepted(annotate, site):
    annotate("--attach", "cellar")
    assert site.config_file.read_text() == SITE
    annotate("--attach", "cellar", "--attach", "porch", "--accept")
    assert bounds(site, "cellar") == {"temperature": ("°C", 0.8, 0.25), "humidity": ("%", 5, 0.5)}
    assert bounds(site, "porch") == {"temperature": ("°F", 1.44, 0.45)}
    assert bounds(site, "attic")["temperature"] == ("°C", 0.5, 0.1)
    assert "# mine" in site.config_file.read_text()
    assert "# a remark" in site.config_file.read_text()


@pytest.mark.parametrize(
    ("accuracy", "resolution", "taken", "said"),
    [
        ("±2", "0.4", (2, 0.4), 'live bound 0.5 -> 2 °C, from "Temperature accuracy | ±2 | °C" (page 1)'),
        ("±40", "0.25", (0.5, 0.25), 'live bound stays 0.5, not 40 °C from "Temperature accuracy | ±40'),
        ("±0.2", "12", (0.5, 0.1), "history bound stays 0.1, not 12 °C"),
    ],
)
def test_a_datasheet_loosens_a_bound_only_so_far_and_each_change_is_shown_with_its_words(
    site, tmp_path, capsys, accuracy, resolution, taken, said
):
    (path := tmp_path / "sheet.md").write_text(MARKDOWN.replace("±0.8", accuracy).replace("0.25", resolution))
    assert main(["annotate", str(path), "--site", str(site.folder), "--attach", "cellar", "--accept"]) == 0
    assert bounds(site, "cellar")["temperature"] == ("°C", *taken)
    assert said in capsys.readouterr().err


def test_a_bound_stays_where_its_quantity_has_no_default_to_judge_by(annotate, site):
    site.config_file.write_text('[nodes.tank]\nchannels.distance = { live = 0.01, unit = "m" }\n')
    annotate("--attach", "tank", "--accept", text="# Distance sensor\n\n- Accuracy: ±4 m\n")
    assert bounds(site, "tank")["distance"][1] == 0.01


def test_two_sensors_for_one_channel_give_it_the_wider_bound(hushmote, site, tmp_path):
    (coarse := tmp_path / "coarse.md").write_text(MARKDOWN)
    (fine := tmp_path / "fine.md").write_text(MARKDOWN.replace("AX210", "AX99").replace("0.25", "0.2"))
    hushmote("annotate", coarse, fine, "--attach", "cellar", "--accept", "--site", site.folder)
    assert bounds(site, "cellar")["temperature"] == ("°C", 0.8, 0.25)


@pytest.mark.parametrize(
    ("wish", "nodes"),
    [
        ("an I²C humidity sensor that works at −20 °C", ["cellar"]),
        ("a humidity sensor that works at -21 C", []),
        ("an SPI sensor", []),
        ("Acme thermometer accurate to 1 °C, from 3.3 V to 5 V", ["cellar"]),
        ("temperature ±0.5 °C", []),
        ("an actuator that works at 100 °F", ["attic"]),
        ("a sensor that works at 140 °C", []),
    ],
)
def test_find_answers_from_what_datasheets_say(annotate, hushmote, site, wish, nodes):
    annotate("--attach", "cellar")
    annotate("--attach", "attic", text=RELAY)
    assert [
        json.loads(line)["node"]
        for line in hushmote("find", wish, "--json", "--site", site.folder).splitlines()
    ] == nodes


@pytest.mark.parametrize("wish", ["a sensor that is not I2C", "I2C or SPI", "works at -20", "waterproof"])
def test_find_refuses_what_it_would_otherwise_ignore(hushmote, site, wish):
    assert "not understood" in hushmote("find", wish, "--site", site.folder, fails=True)


def test_a_description_stands_in_the_graph_beside_the_readings_until_it_is_detached(
    annotate, record, hushmote, site
):
    record("probe", "humidity", [40, 41])
    annotate("--attach", "probe")
    query = """SELECT ?name ?words (hm:last(?node, "humidity") AS ?now) {
        ?node hm:name ?name ; hm:describedBy ?sheet .
        ?sheet hm:interface "i2c" ; hm:operatingTemperature ?range .
        ?range schema:minValue ?low ; qudt:hasUnit unit:DEG_C ; hm:words ?words FILTER (?low <= -20) }"""
    assert hushmote("query", query, "--site", site.folder).splitlines()[1:] == [
        "probe,Operating temperature | -20 | 60 | °C,41"
    ]
    assert "humidity 41" in hushmote("find", "humidity", "--site", site.folder)
    hushmote("annotate", "--detach", "probe", "--site", site.folder)
    assert not hushmote("query", query, "--site", site.folder).splitlines()[1:]


def test_a_description_fills_the_profile(annotate, site):
    annotate("--attach", "cellar")
    with Store.for_reading(site.store_file) as store:
        profiles = {
            each.name: each for each in gather(load_config(site.config_file), store, START_MS).profiles
        }
    assert (profiles["cellar"].type, profiles["cellar"].brand) == ("AX210", "Acme")
    assert profiles["attic"].brand == "hushmote"


def test_an_excursion_is_one_event_however_it_wavers_or_arrives(annotate, record, site):
    record("probe", "temperature", [20])
    annotate("--attach", "probe")
    record("probe", "temperature", [60, 61, 59, 62], first=1)
    record("probe", "temperature", [63, 64], first=5)
    record("probe", "temperature", [65, 20, 20, 20, 20, -25], first=7)
    assert [(event.details["value"], event.announce) for event in events(site)] == [(61, False), (-25, False)]
    assert not events(site, "implausible")


def test_a_live_excursion_is_announced_and_an_accepted_range_is_watched(annotate, record, site):
    record("probe", "humidity", [50, 140])
    annotate("--attach", "probe", "--accept")
    with Store.for_reading(site.store_file) as store:
        scene = Context(store, Reader(store), load_config(site.config_file), State(START_MS))
        change = Change(store.series.all()[0], START_MS, START_MS + 10**7, Origin.DEVICE)
        (event,) = Conditions().run(scene, [change]).events
    assert (event.kind, event.announce, event.details["high"]) == ("implausible", True, 100)


def test_a_device_without_a_thermometer_is_judged_by_its_room(annotate, record, site):
    record("pump", "running", ["on"])
    annotate("--attach", "pump", text=RELAY)
    record("elsewhere", "temperature", [-9])
    record("probe", "temperature", [5, -3])
    assert [(event.node, event.details["read_by"]) for event in events(site)] == [("pump", "probe")]


def test_a_probe_in_an_oven_is_not_too_hot_itself(annotate, record, site):
    record("probe", "temperature", [20])
    annotate("--attach", "probe", "--set", "temperature.measuring_range=0 to 400")
    record("probe", "temperature", [250], first=1)
    assert not events(site)


def test_a_correction_is_kept_and_reaches_the_nodes(annotate, hushmote, site):
    annotate("--attach", "cellar")
    annotate("--set", "supply_voltage=3 to 3.6", "--set", "interface=spi", "--set", "model=AX211")
    found = json.loads(annotate("--json"))
    assert (found["supply_voltage"], found["interfaces"]) == ([3, 3.6], ["spi"])
    assert json.loads(hushmote("find", "spi", "--json", "--site", site.folder))["model"] == "AX211"


def test_a_corrected_kind_teaches_the_classifier(annotate):
    annotate("--set", "kind=actuator", text="# Zorblax sensor\n\n- Supply voltage: 5 V")
    assert (
        json.loads(annotate("--json", text="# Zorblax mini\n\n- Supply voltage: 3 V"))["kind"] == "actuator"
    )


def test_a_taught_label_is_known_in_other_datasheets(annotate):
    other = RELAY + "- Juice: 9 V\n"
    assert json.loads(annotate("--json", text=other))["supply_voltage"] is None
    annotate("--teach", "juice=supply_voltage", "--teach", "Operating temperature=none")
    found = json.loads(annotate("--json", text=other))
    assert (found["supply_voltage"], found["operating_temperature"]) == ([9, 9], None)


def test_unmatched_labels_grow_the_ontology_and_the_dictionary(annotate, site):
    rows = "- Cabinet altitude: 2000 m\n\n"
    text = f"{RELAY}{rows}### Torque\n\n- Breakaway: 3\n\n## Parameters\n\n- Zorb: 4\n"
    annotate("--learn", text=text)
    with Store.for_reading(site.store_file) as store:
        lessons = {
            each.concept: (each.parent, each.companion) for each in store.table(Descriptions).lessons()
        }
    assert lessons == {
        "cabinet_altitude": ("working_condition", "operating_temperature"),
        "breakaway": ("torque", ""),
        "zorb": ("", ""),
    }
    facts = json.loads(
        annotate("--json", text=f"{RELAY}- Cabinet altitude (max): 1 km\n- Cabinet lining: felt")
    )["facts"]
    assert [(it["concept"], it["part"]) for it in facts if "Cabinet" in it["label"]] == [
        ("cabinet_altitude", "working_condition"),
        ("", "working_condition"),
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--attach", "celar"), "Did you mean `cellar`"),
        (("--accept",), "needs --attach"),
        (("--detach", "attic"), "has no description"),
        (("--set", "colour=red"), "cannot be set"),
        (("--set", "supply_voltage=3 A"), "Write it like"),
        (("--set", "kind=senser"), "Did you mean `sensor`"),
        (("--teach", "juice=nectar"), "no concept"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_kept(annotate, site, options, complaint):
    assert complaint in annotate(*options, "--learn", fails=True)
    with Store.for_reading(site.store_file) as store:
        assert store.table(Descriptions).revision() == 0


@pytest.mark.parametrize(
    ("syntax", "format_"), [("turtle", pyoxigraph.RdfFormat.TURTLE), ("n3", pyoxigraph.RdfFormat.N3)]
)
def test_rdf_uses_ssn_and_keeps_survival_apart_from_operation(annotate, syntax, format_):
    graph = pyoxigraph.Store()
    graph.load(annotate("--format", syntax, text=MARKDOWN.replace("Acme", 'A"> . <x')), format_)
    query = """PREFIX s: <http://www.w3.org/ns/ssn/systems/> SELECT ?high {
        ?device a <http://www.w3.org/ns/sosa/Sensor> ; s:%s/s:%s ?fact .
        ?fact <http://schema.org/maxValue> ?high ; ?has <http://qudt.org/vocab/unit/V> }"""
    for path, volts in (
        (("hasOperatingRange", "hasOperatingProperty"), 5.5),
        (("hasSurvivalRange", "hasSurvivalProperty"), 7),
    ):
        assert [float(row["high"].value) for row in graph.query(query % path)] == [volts]


def test_a_thing_description_leads_to_the_nodes_live_topics(annotate):
    thing = json.loads(annotate("--attach", "porch", "--format", "td"))
    assert thing["security"] in thing["securityDefinitions"]
    temperature = thing["properties"]["temperature"]
    assert temperature["forms"][0]["mqv:filter"] == "hushmote/live/porch/temperature"
    assert temperature["properties"]["value"]["oneOf"][0] == {
        "type": "number",
        "unit": "°F",
        "hm:low": -4,
        "hm:high": 140,
    }
