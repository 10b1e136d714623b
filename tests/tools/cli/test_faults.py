import csv
import json

import numpy as np

from hushmote.site.folder import Site
from hushmote.times import iso, parse_iso
from hushmote_models.faults import LAYOUT
from hushmote_models.model import read_model
from hushmote_tools.training import model_promotion
from hushmote_tools.training.faults import fitting
from tests.gateway.analyses.faults.building import HOUR_MS, START_MS, during, hours, room


def recording(folder, at, **nodes):
    times = [iso(START_MS + round(hour * HOUR_MS)) for hour in at]
    rows = (
        f"{t},{node},{v:.2f}\n" for node, values in nodes.items() for t, v in zip(times, values, strict=True)
    )
    (path := folder / "trace.csv").write_text("time,node,temperature\n" + "".join(rows))
    return path


def test_through_a_node_a_stuck_sensor_is_told_from_a_calm_one(hushmote, tmp_path):
    at = hours(3)
    spell, values = during(at, 55, 62), room(at)
    stuck = np.where(spell, values[spell][0], values)
    calm = stuck + spell * np.random.default_rng(1).normal(0, 0.02, len(at))
    calm[at >= 62] += stuck[spell][0] - values[at >= 62][0]
    hushmote("replay", recording(tmp_path, at, stuck=stuck, calm=calm), "--site", tmp_path / "site")
    rows = list(csv.DictReader(hushmote("export", "--site", tmp_path / "site").splitlines()))
    quality = {
        node: np.array([r["quality"] for r in rows if r["node"] == node]) for node in ("stuck", "calm")
    }
    assert (quality["stuck"][spell] == "fault:stuck").mean() > 0.9
    assert set(quality["calm"]) == {"good"}


def test_episodes_are_listed_until_the_owner_overrules_them(hushmote, tmp_path):
    at, site = hours(4, 300), tmp_path / "site"
    broken = np.where(during(at, 60, 65), 85, room(at))
    hushmote("import", recording(tmp_path, at, hall=broken, shed=room(at, 1)), "--site", site)
    (found,) = json.loads(hushmote("faults", "--site", site, "--json"))["faults"]
    assert (found["node"], found["kinds"], found["marked_by"]) == ("hall", ["stuck"], ["model"])
    assert [round((parse_iso(found[end]) - START_MS) / HOUR_MS) for end in ("from", "to")] == [60, 65]
    assert found["to"] in hushmote("faults", "--site", site, "--to", iso(START_MS + 61 * HOUR_MS))
    assert "No readings" in hushmote("faults", "--site", site, "--from", found["to"])
    assert "No readings" in hushmote("faults", "--site", site, "--node", "shed")

    hushmote(
        "mark", "hall", "temperature", "good", "--from", found["from"], "--to", found["to"], "--site", site
    )
    assert "No readings" in hushmote("faults", "--site", site)


def test_one_of_two_twins_is_redundant_and_a_loner_is_not(hushmote, tmp_path, monkeypatch):
    at, site = hours(4, 300), tmp_path / "site"
    loner = room(at) + 0.9 * np.sin(at / 1.3)
    hushmote("import", recording(tmp_path, at, a=room(at), b=room(at, 1), loner=loner), "--site", site)
    hushmote("import", recording(tmp_path, [650_000], a=[20]), "--site", site)  # in 2098
    (found,) = json.loads(hushmote("redundant", "--site", site, "--json"))["redundant"]
    assert {found["node"], *(each["node"] for each in found["predicted_from"])} == {"a", "b"}
    assert found["error"] < found["bound"] == 0.5
    assert "predicted from" in (alone := hushmote("redundant", "--site", site))
    monkeypatch.setattr("hushmote.series.shares._HEAD_START", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    assert hushmote("redundant", "--site", site) == alone

    (site / "site.toml").write_text('[models]\nindependent = ["a"]\n')
    assert "No sensor" in hushmote("redundant", "--site", site)


def test_training_takes_a_week_of_data_and_must_beat_the_model_in_use(hushmote, tmp_path, monkeypatch):
    for name, size in {"_SITE_UNITS": 32, "_SITE_SCENES": 15, "_SIMULATED_ROUNDS": 0}.items():
        monkeypatch.setattr(fitting, name, size)
    at, site = hours(12, 600), Site(tmp_path / "site")
    hushmote("import", recording(tmp_path, at[:300], a=room(at)[:300]), "--site", site.folder)
    assert "7 days" in model_promotion.train("faults", site, lambda done: None)

    hushmote(
        "import", recording(tmp_path, at, a=room(at), b=room(at, 1), c=room(at, 2)), "--site", site.folder
    )
    stray_hours = np.array([-200_000, -199_999, -1500, 1500, 650_000])  # from 2001 to 2098
    hushmote("import", recording(tmp_path, stray_hours, a=[20] * 5), "--site", site.folder)
    with monkeypatch.context() as patch:
        patch.setattr(model_promotion.ModelLoader, "take", lambda loader, folder: (None, []))
        assert model_promotion.train("faults", site, lambda done: None).startswith("Replaced")
    assert read_model(site.folder / "models/faults", LAYOUT).card.scores["F1"] > 0.5
    assert model_promotion.train("faults", site, lambda done: None).startswith(
        "Kept the faults model: 1 - F1"
    )
