"""The shipped routing network, on a small site: who answers, and with what expected error."""

import json
from dataclasses import replace

import numpy as np
import pytest

from hushmote.config.settings import Kind
from hushmote.series.recording import Points, record_points
from hushmote.site.model_loader import own_folder
from hushmote.store.building import Decisions, Verdict
from hushmote.store.marks import OWNER, Mark
from hushmote.times import iso
from hushmote_models.model import read_model, shipped_folder
from hushmote_models.routing import LAYOUT
from hushmote_tools.training import model_promotion
from hushmote_tools.training.routing import fitting
from tests.gateway.building.relationships.sites import NOON_MS, AskedSite

HOUR_MS = 3_600_000
HOURS = np.arange(-7 * 24, 0, 0.2) + 12  # from the last midnight
DAILY = 21 + 1.5 * np.sin(HOURS / 12 * np.pi)
NOW = 21.0


def row_of(*names, extra=""):
    """Three metres apart, in this order."""
    table = '[profiles.devices.{}]\nposition = [{}, 0]\nchannels.temperature = "temperature"\n'
    return "".join(table.format(name, 3 * at) for at, name in enumerate(names)) + extra


def record(site, node, values, unit="°C", days_ago=0):
    time_ms = NOON_MS + np.rint((HOURS - 12 - 24 * days_ago) * HOUR_MS).astype(np.int64)
    noise = np.random.default_rng(list(node.encode())).normal(0, 0.05, len(HOURS))
    record_points(site.store, Points(node, "temperature", Kind.ANALOGUE, unit, time_ms, values + noise))


def office(folder, days_ago=0, extra=""):
    site = AskedSite(folder, row_of("desk", "radiator", "window", "shelf", extra=extra))
    for node, bias in {"desk": 0, "radiator": 3, "window": -2, "shelf": 0.2}.items():
        record(site, node, DAILY + bias, days_ago=days_ago)
        site.says(node, unit="°C", temperature=NOW + bias)
    return site


def expected_errors(site, **more):
    return {
        it["name"]: it["readings"][0]["expected_error"]
        for it in site.ask("desk", "temperature", **more)["devices"]
    }


@pytest.mark.parametrize("days_ago", [0, 20])
def test_the_device_that_agreed_answers_before_a_nearer_one_and_each_states_its_error(tmp_path, days_ago):
    errors = expected_errors(office(tmp_path, days_ago), count=3)
    assert list(errors) == ["shelf", "window", "radiator"]
    assert errors["shelf"] < 0.8
    assert [errors["window"], errors["radiator"]] == pytest.approx([2, 3], rel=0.35)


def test_the_choice_follows_the_time_of_day(tmp_path):
    site, sun = AskedSite(tmp_path, row_of("desk", "shelf", "sill")), 5 * (np.abs(HOURS % 24 - 12) < 3)
    for node, values in {"desk": DAILY + sun, "shelf": DAILY, "sill": DAILY + 1.2 * sun - 1.5}.items():
        record(site, node, values)
    for hours_later, shelf, sill, best in ((0, NOW, NOW + 4.5, "sill"), (12, NOW, NOW - 1.5, "shelf")):
        site.says("shelf", unit="°C", temperature=shelf)
        site.says("sill", unit="°C", temperature=sill)
        assert site.who("desk", "temperature", NOON_MS + hours_later * HOUR_MS) == [best]


def test_with_no_past_and_no_place_the_most_typical_of_many_answers(tmp_path):
    values = {f"shelf{at:02}": NOW + at / 50 + 4 * (at < 8) for at in range(24)}
    table = '[profiles.devices.{}]\nchannels.temperature = "temperature"\n'
    site = AskedSite(tmp_path, "".join(map(table.format, ["desk", *values])))
    for node, value in values.items():
        site.says(node, unit="°C", temperature=value)
    assert site.who("desk", "temperature")[0] >= "shelf08"


def test_the_error_is_in_the_readings_own_unit(tmp_path):
    site = AskedSite(tmp_path, row_of("desk", "radiator"))
    record(site, "desk", DAILY)
    record(site, "radiator", (DAILY + 3) * 1.8 + 32, "°F")
    site.says("radiator", unit="°F", temperature=(NOW + 3) * 1.8 + 32)
    assert expected_errors(site)["radiator"] == pytest.approx(5.4, rel=0.35)


def test_a_requesters_faulty_readings_are_no_evidence(tmp_path):
    site = AskedSite(tmp_path, row_of("desk", "shelf", "radiator"))
    for node, bias in {"desk": 3 * (HOURS > -100), "shelf": 0, "radiator": 3}.items():
        record(site, node, DAILY + bias)
    site.says("shelf", unit="°C", temperature=NOW)
    site.says("radiator", unit="°C", temperature=NOW + 3)
    assert site.who("desk", "temperature") == ["radiator"]
    site.store.marks.add(Mark(1, NOON_MS - 113 * HOUR_MS, NOON_MS, "fault:offset", OWNER))
    assert site.who("desk", "temperature", NOON_MS + HOUR_MS) == ["shelf"]


def test_a_rejected_device_answers_last_and_a_strangers_never(tmp_path):
    site = office(tmp_path)
    site.store.table(Decisions).set("desk", "shelf", Verdict.REJECTED)
    assert site.who("desk", "temperature", count=3) == ["window", "radiator", "shelf"]
    assert "shelf" not in office(tmp_path, extra='owner = "ben"\n').who("desk", "temperature", count=3)


def test_with_no_past_the_owners_word_changes_the_error_expected_of_a_device(tmp_path):
    site = AskedSite(tmp_path, row_of("desk", "a", "b", "c"))
    for node, value in {"a": 21, "b": 22, "c": 23}.items():
        site.says(node, unit="°C", temperature=value)
    errors = []
    for verdict in (Verdict.ACCEPTED, None, Verdict.REJECTED):
        site.store.table(Decisions).set("desk", "b", verdict)
        errors.append(expected_errors(site, count=3)["b"])
    assert errors[0] < errors[1] < errors[2]


@pytest.mark.parametrize("others", [(21.4, 20.5), (23, 19), (21, 21), (21.2, 25)])
def test_with_no_past_the_nearest_answers_unless_its_reading_is_odd(tmp_path, others):
    site = AskedSite(tmp_path, row_of("desk", "a", "b", "c"))
    for node, value in zip("abc", (21, *others), strict=True):
        site.says(node, unit="°C", temperature=value)
    assert site.who("desk", "temperature") == ["a"]


def test_with_no_past_the_sensor_in_the_room_answers_however_odd_its_reading(tmp_path):
    rooms = '[building.rooms]\nbath = { next_to = ["hall"], nodes = ["fan", "mirror"] }\n'
    rooms += 'hall.nodes = ["a", "b", "c"]\n'
    nodes = "".join(f"[nodes.{name}]\nchannels.humidity = {{}}\n" for name in ("mirror", "a", "b", "c"))
    site = AskedSite(tmp_path, rooms + nodes + "[profiles.devices.fan]\n")
    for node, value in {"mirror": 92, "a": 45, "b": 46, "c": 44}.items():
        site.says(node, unit="%", humidity=value)
    assert site.who("fan", "humidity") == ["mirror"]


def test_a_damaged_model_of_the_sites_gives_way_to_the_shipped_one(tmp_path, caplog):
    model, folder = read_model(shipped_folder("routing"), LAYOUT), own_folder(tmp_path, "routing")
    model_promotion.install(model, folder)
    (folder / model.file_name).write_bytes(b"")
    assert office(tmp_path).who("desk", "temperature") == ["shelf"]
    assert "hushmote train routing" in caplog.text


def test_a_site_trains_on_its_earlier_days_and_the_model_must_be_better_on_the_later(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_SITE_REQUESTS", 400)
    monkeypatch.setattr(fitting, "_SITE_SIMULATED_SITES", 1)
    site, old = office(tmp_path), read_model(shipped_folder("routing"), LAYOUT)
    candidate = fitting.fit(site.store, site.config, old, lambda done: None)
    assert candidate.model.card.until_ms == pytest.approx(NOON_MS - 0.3 * 7 * 24 * HOUR_MS, abs=HOUR_MS)
    assert candidate.error(candidate.model) <= candidate.error(old) < 1
    with pytest.raises(model_promotion.TooLittleData):
        fitting.fit(site.store, site.config, replace(old, card=replace(old.card, until_ms=NOON_MS)), print)


def test_a_small_site_is_told_which_devices_agree_even_with_no_positions(tmp_path, hushmote):
    times = [iso(NOON_MS - 400 * 24 * HOUR_MS + round(hour * HOUR_MS)) for hour in HOURS]
    nodes = {"desk": DAILY, "shelf": DAILY + 0.2, "cellar": DAILY / 2}
    rows = (
        f"{at},{node},{it:.3f}\n"
        for node, values in nodes.items()
        for at, it in zip(times, values, strict=True)
    )
    (trace := tmp_path / "trace.csv").write_text("time,node,temperature\n" + "".join(rows))
    hushmote("import", trace, "--site", tmp_path / "site")
    (found,) = json.loads(hushmote("links", "--site", tmp_path / "site", "--json"))
    assert (found["a"], found["b"], found["probability"]) == ("desk", "shelf", 1)
    assert found["reason"] == "on average they differed in temperature by 0.2 °C over 168 hours"
    assert "it takes 4 days" in hushmote("train", "routing", "--site", tmp_path / "empty")
