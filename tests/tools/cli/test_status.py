import csv
import io
import json

import numpy as np
import pytest

from hushmote.building.relationships.readings import Reading
from hushmote.building.requests.status import Statuses
from hushmote.config.applications import measure_in
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.times import iso

START_MS = 1_700_000_040_000


def live(application, *readings, config=None, statuses=None):
    given = [
        Reading("a", name, measure_in(name), value, "".join(unit), 0, "live")
        for name, value, *unit in readings
    ]
    return (statuses or Statuses()).of(application, given, config or SiteConfig({}))


@pytest.mark.parametrize(
    ("application", "readings", "word"),
    [
        ("air_quality", [("co2", 600), ("pm2_5", 4)], "good"),
        ("air_quality", [("co2", 1000), ("pm2_5", 4)], "moderate"),
        ("air_quality", [("co2", 600), ("pm2_5", 40, "µg/m³")], "bad"),
        ("air_quality", [("no2", 60, "ppb")], "moderate"),
        ("air_quality", [("no2", 60, "μg/m3")], "good"),
        ("air_quality", [("voc", 5000, "ohm")], None),
        ("weather", [("temperature", 31, "°F"), ("humidity", 95)], "freezing"),
        ("weather", [("temperature", 32, "°F")], "cold"),
        ("weather", [("temperature", 31, "°C")], "hot"),
        ("weather", [("temperature", 15), ("humidity", 95, "%RH")], "damp"),
        ("weather", [("temperature", 15), ("temperature", 40)], "mild"),
        ("weather", [("pressure", 850)], None),
        ("presence", [("motion", 0), ("light", 900)], "vacant"),
        ("presence", [("co2", 450), ("light", 500)], "occupied"),
        ("traffic", [("vehicles", 20)], "heavy"),
        ("traffic", [("speed", 10, "m/s")], "light"),
        ("parking", [("parked", 1), ("parked", 0)], "free"),
        ("parking", [("free_spaces", 0)], "full"),
        ("street_lights", [("lamp", 0), ("light", 2)], "off"),
        ("street_lights", [("light", 2)], "dark"),
        ("presence", [], None),
    ],
)
def test_thresholds_give_every_application_a_status(application, readings, word):
    status = live(application, *readings)
    assert (status.word, status.basis) == (word, "thresholds" if word else "none")


def site_with(tmp_path, text):
    (tmp_path / "site.toml").write_text(text)
    return tmp_path


def test_the_owner_can_move_a_threshold_or_turn_it_off(tmp_path):
    text = "[applications]\npresence = { co2 = 600, light = false }\nweather.pressure = 900\n"
    config = load_config(site_with(tmp_path, text) / "site.toml")
    assert live("presence", ("co2", 650), config=config) == (
        "occupied",
        "thresholds",
        "co2 is at least 600 ppm",
    )
    assert live("presence", ("co2", 500), ("light", 900), config=config).word == "vacant"
    assert live("weather", ("pressure", 85_000, "Pa"), config=config).word == "unsettled"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("air_quality.co2 = [1500, 1000]", "2 rising numbers"),
        ('presence.co2 = "800"', "must be a number"),
        ("presense.co2 = 800", "Did you mean `presence`"),
    ],
)
def test_a_wrong_threshold_is_pointed_at(hushmote, tmp_path, line, complaint):
    site = site_with(tmp_path, f"[applications]\n{line}\n")
    error = hushmote("status", "any.csv", "--application", "presence", "--site", site, fails=True)
    assert complaint in error
    assert "line 2" in error


def save(path, separator=",", **columns):
    count = len(next(iter(columns.values())))
    times = [iso(START_MS + 60_000 * minute) for minute in range(count)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [["time", *columns], *zip(times, *columns.values(), strict=True)]
        )
    return path


def office(seed, count=900):
    """Temperature follows the label in this recording, but only by drifting."""
    random = np.random.default_rng(seed)
    busy = np.arange(count) // 50 % 3 == 0
    light = np.where(busy, 200, 20) + random.normal(0, 20, count)
    co2 = np.where(busy, 700, 500) + random.normal(0, 70, count)
    columns = {"temperature": np.linspace(18, 24, count), "light": light.round(), "co2": co2.round()}
    return columns, np.where(busy, "In use", "free").tolist()


@pytest.fixture
def train(hushmote, tmp_path):
    def run(trace, application="presence", fails=False):
        options = "--application", application, "--label", "state", "--site", tmp_path / "site"
        return hushmote("train", "status", trace, *options, fails=fails)

    return run


@pytest.fixture
def status(hushmote, tmp_path):
    def run(trace, application="presence"):
        printed = hushmote("status", trace, "--application", application, "--site", tmp_path / "site")
        return list(csv.DictReader(io.StringIO(printed)))

    return run


def test_a_learnt_status_is_in_the_labels_words_and_ignores_what_drifts(train, status, tmp_path):
    columns, labels = office(1)
    labels[3], labels[4], labels[5] = " in\u00a0ＵSE", "", "n/a"
    assert "from light in 898 rows" in train(save(tmp_path / "a.csv", ";", **columns, State=labels))
    columns, labels = office(2)
    columns["temperature"] += 10
    said = status(save(tmp_path / "b.csv", **columns, state=["unread"] * len(labels)))
    assert [row["status"] for row in said] == labels
    assert {row["basis"] for row in said} == {"learnt"}


def test_a_running_gateway_takes_up_the_model_and_falls_back_by_steps(hushmote, train, tmp_path):
    hushmote("init", "--site", tmp_path / "site")
    held = {"config": load_config(tmp_path / "site/site.toml"), "statuses": Statuses()}
    assert live("presence", ("illuminance", 200, "lx"), **held)[:2] == ("vacant", "thresholds")
    columns, labels = office(1)
    train(save(tmp_path / "a.csv", **columns, state=labels))
    assert live("presence", ("illuminance", 200, "lx"), **held)[:2] == ("In use", "learnt")
    assert live("presence", ("co2", 750), **held)[:2] == ("In use", "learnt")
    assert live("presence", ("motion", 1), **held)[:2] == ("occupied", "thresholds")

    model = tmp_path / "site/models/status/presence.json"
    model.write_text(json.dumps(json.loads(model.read_text()) | {"inputs": []}))
    damaged = live("presence", ("light", 200), **held)
    assert damaged[:2] == ("vacant", "thresholds")
    assert "unusable" in damaged.reason


def test_a_band_and_several_statuses_can_be_learnt_across_units(train, status, tmp_path):
    random = np.random.default_rng(0)
    celsius, humidity = random.uniform(0, 40, 1500).round(1), random.uniform(20, 100, 1500).round()
    labels = np.where(humidity > 85, "=wet", np.where(abs(celsius - 20) < 7, "fine", "-1"))
    train(save(tmp_path / "a.csv", temperature=celsius, humidity=humidity, state=labels), "weather")
    later = save(tmp_path / "b.csv", **{"Temp (°F)": [41, 68, 95, 68], "humidity": [50, 50, 50, 95]})
    assert [row["status"] for row in status(later, "weather")] == ["-1", "fine", "-1", "'=wet"]


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        (["free"] * 900, "has 1 different label."),
        (["\x1b[32mfree", "busy"] * 450, "control characters"),
        (list(range(900)), "has 900 different labels"),
        ([*office(1)[1][1:], "fre"], '"fre" labels only 1'),
        (np.random.default_rng(0).choice(["a", "b"], 900), "no channel tells state better"),
    ],
)
def test_labels_that_teach_nothing_leave_the_old_model(train, tmp_path, labels, complaint):
    columns, good = office(1)
    train(save(tmp_path / "a.csv", **columns, state=good))
    before = (model := tmp_path / "site/models/status/presence.json").read_bytes()
    assert complaint in train(save(tmp_path / "b.csv", **columns, state=labels), fails=True)
    assert model.read_bytes() == before


def test_a_missing_label_column_is_named(train, tmp_path):
    assert "no column 'state' of labels" in train(save(tmp_path / "a.csv", **office(1)[0]), fails=True)


def test_each_row_is_answered_in_the_files_order_from_its_own_nodes_recent_readings(status, tmp_path):
    rows = ["10:01,b,,", "10:00,a,900,", "10:00,b,40,", "10:05,a,,5", "10:00,a,40,", "11:00,b,,", "10:00,c,,"]
    text = "".join(f"2024-05-01T{row[:5]}:00Z{row[5:]}\n" for row in rows)
    (trace := tmp_path / "a.csv").write_text("time,node,light,co2\n" + text)
    said = [(row["node"], row["status"]) for row in status(trace)]
    assert said == [
        *(("b", "vacant"), ("a", "occupied"), ("b", "vacant"), ("a", "vacant")),
        *(("a", "vacant"), ("b", ""), ("c", "")),
    ]


def test_the_rows_of_one_moment_in_a_long_file_agree(status, tmp_path):
    rows = "2024-05-01T10:00:00Z,a,co2,400\n2024-05-01T10:00:00Z,a,light,900\n"
    (trace := tmp_path / "a.csv").write_text("time,node,channel,value\n" + rows)
    assert [row["status"] for row in status(trace)] == ["occupied", "occupied"]
