"""Files that an owner writes, or that a failing disk damages. Recordings have tests of their own."""

import json
import shutil
from dataclasses import asdict
from importlib.resources import files
from random import Random

import pytest

from hushmote.building.datasheets.reader.annotator import Annotator
from hushmote.building.files import load_plan
from hushmote.building.plan_reader import read_plan
from hushmote.daemon.config_loader import read_declared
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.mqtt.messages import change_message
from hushmote.site.backup import back_up
from hushmote.site.folder import Site
from hushmote.site.keys import new_key, save_key
from hushmote.site.restore import restore
from hushmote.store.store import Store
from hushmote_models.datasheets.model import WordModel
from hushmote_models.model import CARD, UnusableModel, read_model, shipped_folder
from hushmote_tools.flashing.wiring import check_wiring
from hushmote_tools.simulator.network.scenario import load_scenario
from tests.fuzz.mutator import fuzz, spoil_bytes, spoil_text
from tests.gateway.building.datasheets.samples import MARKDOWN, pdf
from tests.gateway.building.sites import FLAT
from tests.world import START_MS, THERMOMETER

NODE = "[nodes.desk]\nchannels.temperature = {}\n"
SITES = [
    """[templates.room]
period_s = 30
heartbeat_s = 600
frames_per_day = 100
channels.temperature = { live = 0.5, history = 0.1, decimals = 2, unit = "°C" }
[nodes.desk]
template = "room"
channels.water = { kind = "counter", live = 10 }
channels.pack = { live = 0.2, low = 11.5, calibration = [{ from = 2027-01-01, offset = -0.4, gain = 2 }] }
[thresholds.warm]
node = "desk"
channel = "temperature"
above = 8
hysteresis = 0.5
duration_s = 600
""",
    f"""mqtt = {{}}
building.rooms.12.nodes = "desk"
templates.room.period_s = 30
{NODE}template = "room"
[thresholds.fridge]
room = [12]
template = "room"
nodes = "d*"
channel = "temperature"
below = 2
above = 8
severity = "critical"
publish = {{ topic = "plugs/{{room}}", begin = {{ state = "ON" }}, end = 0, retain = true }}
[alerts]
notify = "json://a"
routes.night = {{ threshold = "fridge", hours = ["18:00-08:00"], days = "mon-fri", notify = [] }}
routes.cells = {{ kind = "battery", room = 12, notify = "json://b", escalate = "json://c", escalate_s = 60 }}
""",
    """mqtt = { host = "broker", port = 1883, prefix = "a/b", topics = ["garden/#"], ca_file = "site.toml" }
http = { listen = ["::1"], port = 8470, token = "0123456789012345678901", hosts = "pi.example" }
home_assistant = { prefix = "homeassistant" }
devices.well = { id = "mqtt:pump/+", timeout_s = 900, channels.t = { from = "x", kind = "state" } }
devices.hall = { id = "bthome:54:48:E6:8F:80:A5", key = "231d39c1d7cc1ab1aee224cd096db932", restarts = 1 }
alerts.notify = ["ntfys://ntfy.example.org/my-topic"]
""",
    """links.udp = { listen = "127.0.0.1", port = 47800 }
links.ble = { adapter = "hci0" }
links.zigbee = { serial = "/dev/ttyUSB0", channel = 15, baud = 9600 }
links.bridge = { serial = "/dev/ttyACM0", channel = 6 }
links.attic = { kind = "bridge", port = 47802, wifi = { ssid = "home" } }
local.time_zone = "Europe/Rome"
retention.history_days = 730
models = { independent = ["freezer", "lab/probe"], faults = true }
""",
    f"""{FLAT}types.desk = "Light"
moves = [{{ node = "desk", room = "hall", from = 2027-03-01T09:30:00+01:00 }}]
{NODE}""",
    f"""{NODE}[applications]
air_quality.co2 = [800, 1200]
presence.light = false
weather.pressure = 985
[profiles]
owner = "ana"
room_m = 5
trusts.ana = ["ben"]
devices.phone = {{ owner = "ben", position = [12, 3], public = true, channels.a0 = "no2" }}
""",
]
WIRINGS = [
    f'links.udp = {{}}\nlinks.ble = {{}}\nlinks.bridge.serial = "/dev/x"\n{NODE}{board}\n{radio}\n{sensor}\n'
    for board, radio, sensor in [
        (
            'board = { kind = "esp32c3", sleep = "light", wake_mc = 3.3 }',
            'radio = { kind = "wifi", ssid = "home", password = "swordfish", gateway = "192.0.2.1" }',
            'sensors.air = { driver = "bme280", sda = 4, scl = 5, address = 0x76 }',
        ),
        (
            'board = "esp32c3"',
            'radio = { kind = "espnow", channel = 1, tx_power_dbm = 8.5, cluster = { mains = true } }',
            'sensors.air = { driver = "ds18b20", pin = 4, rom = "28ff7c5a611604ee", bits = 10 }',
        ),
        (
            'board = "esp32s3"',
            'radio = { kind = "ble", listen_ms = 2000 }',
            'sensors.air = { driver = "adc", pin = 1, scale = 100, offset = -50, quantity = "temperature" }',
        ),
    ]
]
TURTLE = """@prefix bot: <https://w3id.org/bot#> . @prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
:house a bot:Building ; bot:hasStorey :first, :second .
:first a bot:Storey ; rdfs:label "Level 1" ; bot:hasSpace :hall, :den .
:second a bot:Storey ; rdfs:label "2" ; bot:containsZone [ a bot:Space ; rdfs:label "Loft"@en ] .
:hall a bot:Space ; rdfs:label "Hall" ; bot:adjacentZone :den ; bot:adjacentElement :wall .
:den a :Room ; bot:adjacentElement :wall ; bot:containsElement :lamp ; owl:sameAs :study .
:Room rdfs:subClassOf bot:Space . :lamp rdfs:label "lamp" .
"""
HTML = """<!doctype html><title>AX210 sensor</title><h1>AX210 Temperature Sensor</h1><p>It measures heat.
<h2>Specifications</h2><table><tr><th colspan="2">Parameter<th>Min<th>Max<th>Unit
<tr><td rowspan="2">Supply voltage<td>DC<td>2.2<td>5.5<td>V<tr><td>AC<td>1<td>2<td>V</table>
<ul><li>Temperature range: -20 to 60 °C<li>Accuracy: ±0.5 °C</ul><a href="http://example.org/a">Acme</a>"""
PDF = pdf(
    [
        (50, 50, 20, "AX210 Temperature Sensor"),
        (50, 90, 14, "Specifications"),
        *((50 + 120 * at, 120, 10, text) for at, text in enumerate(["Supply voltage", "2.2", "5.5", "V"])),
    ]
)


def encoded(*texts):
    return [text.encode() for text in texts]


def written(path, data):
    path.write_bytes(data)
    return path


@pytest.fixture
def site(tmp_path):
    (site := Site(tmp_path / "site").ensure()).config_file.write_text(NODE.replace("desk", "room"))
    return site


@pytest.fixture
def start(site):
    """Puts the site's files into effect, as the daemon does. Only reading them may fail."""
    with Store.in_memory() as store:

        def start():
            declared = read_declared(site)
            keys = [new_key(node, 250, [], Random(1)) for node in declared.config.nodes.values()]
            pipeline = Pipeline(store, lambda news: change_message("hushmote", news).payload.encode())
            pipeline.configure(declared.config, declared.keys or keys, START_MS)
            pipeline.advance(START_MS)
            store.rollback()
            return load_plan(declared.config) or True

        yield start


def test_site_toml(site, start):
    fuzz(
        lambda data: written(site.config_file, data) and start(), encoded(*SITES), spoil_text, 800, UserError
    )


def test_wiring_in_site_toml(site):
    def take(data):
        written(site.config_file, data)
        config = read_declared(site).config
        wirings = (check_wiring(site, config, node) for node in config.nodes.values())
        return json.dumps([each.for_the_node() for each in wirings], allow_nan=False)

    assert all(map(take, encoded(*WIRINGS)))
    fuzz(take, encoded(*WIRINGS), spoil_text, 400, UserError)


def test_keys(site, start):
    save_key(site, key := new_key(THERMOMETER, 250, [], Random(1)))
    (path,) = site.keys_folder.iterdir()
    fuzz(
        lambda data: written(path, data) and start(),
        encoded(json.dumps(asdict(key))),
        spoil_text,
        300,
        UserError,
    )


def test_turtle(tmp_path):
    def take(data):
        return read_plan([written(tmp_path / "house.ttl", data)]).zones

    fuzz(take, encoded(TURTLE), spoil_text, 500, UserError)


def test_scenarios(tmp_path):
    seeds = [each.read_bytes() for each in (files("hushmote_tools.simulator.network") / "examples").iterdir()]
    fuzz(lambda data: load_scenario(written(tmp_path / "a.toml", data)), seeds, spoil_text, 300, UserError)


@pytest.mark.parametrize("name", ["a.md", "a.html", "a.pdf"])
def test_datasheets(tmp_path, name):
    annotator, seed = (
        Annotator(WordModel.shipped()),
        {"a.md": MARKDOWN.encode(), "a.html": HTML.encode(), "a.pdf": PDF},
    )

    def take(data):
        description = annotator.annotate(written(tmp_path / name, data))
        json.dumps(description.as_dict(), allow_nan=False, ensure_ascii=False).encode()
        return description.facts == sound

    sound = annotator.annotate(written(tmp_path / name, seed[name])).facts
    fuzz(take, [seed[name]], spoil_text, 60, UserError)


def test_model_cards(tmp_path):
    folder = shutil.copytree(shipped_folder("rann"), tmp_path / "rann")
    card = (folder / CARD).read_bytes()

    def take(data):
        written(folder / CARD, data)
        return read_model(folder, json.loads(card)["layout"])

    fuzz(take, [card], spoil_text, 300, UnusableModel)


def test_backups(site, tmp_path):
    save_key(site, new_key(THERMOMETER, 250, [], Random(1)))
    back_up(site, backup := tmp_path / "backup.zip")
    target = Site(tmp_path / "restored")

    def take(data):
        shutil.rmtree(target.folder, ignore_errors=True)
        try:
            restore(written(backup, data), target)
        except UserError:
            assert {path.name for path in target.folder.glob("*")} <= {"lock"}
            raise
        assert read_declared(target).keys == read_declared(site).keys
        return True

    sound = backup.read_bytes()
    at = sound.index(b"PK\x01\x02") + 33  # the length of the first file's comment
    with pytest.raises(UserError, match="list of files"):
        take(sound[:at] + b"\x90" + sound[at + 1 :])
    fuzz(take, [sound], spoil_bytes, 150, UserError)
