"""Dated calibration, from site.toml to live values, MQTT history and export."""

import csv
import json
import math

import pytest

from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.mqtt.outbox import next_history
from hushmote.times import iso, parse_iso
from tests.world import HOUR, MINUTE, START_MS, World

CHANGE_MS = START_MS + 2 * HOUR + 17_000


def node_with(folder, calibration, more=""):
    text = f"[nodes.room]\n\nchannels.temperature = {{ calibration = {calibration}{more} }}\n"
    (folder / "site.toml").write_text(text)
    return load_config(folder / "site.toml").nodes["room"]


def exported(hushmote, folder, *options):
    return list(csv.DictReader(hushmote("export", "--site", folder, *options).splitlines()))


@pytest.mark.parametrize("gain", [0.5, 1.0, 1.03, 7.0])
def test_stated_bounds_are_true_and_within_the_owners_under_any_gain(tmp_path, gain):
    rows = (
        f"[{{ from = {iso(CHANGE_MS)}, offset = -0.4, gain = {gain} }}, {{ from = 2020-01-01, offset = 3 }}]"
    )
    world, checked = World(tmp_path, config=node_with(tmp_path, rows)), []

    def true(raw, utc_ms):
        return raw * gain - 0.4 if utc_ms >= CHANGE_MS else raw + 3

    def check_live(readings):
        live = world.live["temperature"]
        if live.status == "live" and not math.isnan(readings.get("temperature", math.nan)):
            assert abs(live.value - true(readings["temperature"], world.now_ms)) <= live.bound <= 0.5
            checked.append(live)

    world.after_sample = check_live
    world.run(6 * HOUR)
    world.finish()
    stored = world.stored()
    assert len(checked) > 400
    assert stored.keys() == world.truth.keys()
    for key, (utc_ms, value, bound, _) in stored.items():
        if not math.isnan(raw := world.truth[key].value):
            assert abs(value - true(raw, utc_ms)) <= bound <= 0.1


def test_a_silent_nodes_live_value_changes_when_its_calibration_does(tmp_path):
    config = node_with(
        tmp_path, f"[{{ from = {iso(START_MS + 10 * MINUTE)}, offset = -0.4 }}]", ", decimals = 2"
    )
    world = World(tmp_path, config=config, signal=lambda *_: 21.0)
    world.run(9 * MINUTE)
    frames, before = len(world.frames), world.live["temperature"].value
    world.run(2 * MINUTE)
    assert (len(world.frames), world.live["temperature"].value) == (frames, round(before - 0.4, 2))


@pytest.fixture
def recorded(tmp_path):
    config = node_with(tmp_path, "[{ from = 2027-01-01, offset = -0.4 }]", ", decimals = 2, history = 0")
    world = World(tmp_path, config=config, signal=lambda *_: 21.37)
    world.run(10 * MINUTE)
    world.finish()
    world.store.commit()
    return world


def test_an_edit_reaches_the_past_and_the_raw_values_stay(recorded, tmp_path, hushmote):
    def values(*options):
        return {row["value"] for row in exported(hushmote, tmp_path, *options)}

    history = next_history(recorded.store, "h").messages
    assert {sample["value"] for each in history for sample in json.loads(each.payload)["samples"]} == {20.97}
    assert (values(), values("--raw")) == ({"20.97"}, {"21.37"})
    node_with(tmp_path, "[{ from = 2027-01-01, offset = 1 }]")
    assert (values(), values("--raw")) == ({"22.37"}, {"21.37"})
    node_with(tmp_path, "[]")
    assert values() == {"21.37"}


def test_history_keeps_its_calibration_when_the_node_leaves_or_changes_unit(recorded, tmp_path, hushmote):
    node_with(tmp_path, "[{ offset = 9 }]", ', unit = "°F", live = 1')
    assert {row["value"] for row in exported(hushmote, tmp_path)} == {"20.97"}
    (tmp_path / "site.toml").write_text("")
    assert {row["value"] for row in exported(hushmote, tmp_path)} == {"20.97"}


def test_imported_samples_are_never_calibrated_and_an_export_is_known_again(recorded, tmp_path, hushmote):
    file = tmp_path / "file.csv"
    for options in ([], ["--raw"]):
        file.write_text(hushmote("export", "--site", tmp_path, *options))
        assert json.loads(hushmote("import", file, "--json", "--site", tmp_path))["stored"] == 0
    file.write_text("time,node,channel,value,unit\n2027-02-01T00:00:00Z,room,temperature,18,°C\n")
    hushmote("import", file, "--yes", "--site", tmp_path)
    assert exported(hushmote, tmp_path)[-1]["value"] == "18"


@pytest.mark.parametrize(
    "written",
    ["[{ from = 2027-03-01 }]", '[{ from = "2027-03-01" }]', "{ from = 2027-03-01T01:00:00+01:00 }"],
)
def test_a_date_may_be_written_in_any_usual_way(tmp_path, written):
    assert node_with(tmp_path, written).channels[0].calibration == ((parse_iso("2027-03-01"), 0, 1),)


@pytest.mark.parametrize(
    ("written", "more", "complaint"),
    [
        ("-0.4", "", "must be a list of tables"),
        ("[{ ofset = 1 }]", "", "Did you mean `offset`?"),
        ("[{ gain = 0 }]", "", "must be from 0.1 to 10"),
        ("[{ offset = nan }]", "", "finite number"),
        ('[{ from = "1/3/27" }]', "", "is not a time"),
        ("[{ from = 2027 }]", "", "is not a time"),
        ("[{ from = 2027-01-01 }, { from = 2027-01-01 }]", "", "same time"),
        ("[{}, {}]", "", "same time"),
        ("[]", ', kind = "counter"', "no such setting"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, written, more, complaint):
    with pytest.raises(UserError, match="line 3") as raised:
        node_with(tmp_path, written, more)
    assert complaint in str(raised.value)
