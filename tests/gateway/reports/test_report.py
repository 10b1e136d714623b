import csv
import io
import json
import math
from random import Random

import numpy as np
import pypdfium2
import pytest

from hushmote.actions.alerts import acknowledge
from hushmote.actions.history import record
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.reports.report import gather, snapshot
from hushmote.reports.summary import Span
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.times import parse_iso

DAY = "--from", "2026-03-01", "--to", "2026-03-02"
UTC = 'local.time_zone = "UTC"\n'
WARM = UTC + '[thresholds.warm]\nchannel = "temperature"\nabove = 8\nhysteresis = 1\nduration_s = 300\n'


def site_with(folder, minutes, values, kind=Kind.ANALOGUE, settings=WARM, node="=1+1"):
    site = Site(folder).ensure()
    site.config_file.write_text(settings)
    time_ms = parse_iso("2026-03-01") + np.array(minutes) * 60_000
    points = Points(node, "temperature", kind, "°C", time_ms, np.array(values, float))
    with session(site) as call:
        call(record, points)
    return site


def reported(hushmote, folder, *options):
    return json.loads(hushmote("report", *options, "--json", "--site", folder))


def edit(site, settings):
    site.config_file.write_text(settings)
    with session(site) as call:
        call(acknowledge, ids=None)


def pages_of(path):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(path)]


def test_a_day_has_its_range_excursions_and_gaps_and_a_mark_hides_none(tmp_path, hushmote):
    readings = dict.fromkeys([*range(-10, 600), *range(660, 1450)], 4)
    readings |= {-1: 99, 100: 9, 200: 9, **dict.fromkeys(range(201, 210), 10), 210: 7.5}
    site_with(tmp_path, list(readings), list(readings.values()))
    hushmote("mark", "=1+1", "temperature", "fault:stuck", *DAY, "--site", tmp_path)
    (series,) = json.loads(hushmote("report", *DAY, "--json", "--site", tmp_path))["series"]
    assert [series[key] for key in ("minimum", "maximum", "readings", "marked")] == [4, 10, 1380, 1380]
    assert abs(series["mean"] - (4 + (5 + 5 + 54 + 3.5) / 1380)) < 1e-9
    assert series["gaps"] == [{"from": "2026-03-01T10:00:00Z", "to": "2026-03-01T11:00:00Z"}]
    assert series["excursions"] == [
        {"threshold": "warm", "from": "2026-03-01T03:20:00Z", "to": "2026-03-01T03:31:00Z", "worst": 10}
    ]
    assert "2026-03-01 03:31  11 min  10" in hushmote("report", *DAY, "--site", tmp_path)


def test_a_state_from_before_the_period_counts_for_as_long_as_it_holds(tmp_path, hushmote):
    site_with(tmp_path, [-60, 360, 1439], [12, 0, 0], Kind.STATE)
    (series,) = json.loads(hushmote("report", *DAY, "--json", "--site", tmp_path))["series"]
    assert (series["maximum"], round(series["mean"], 1), series["gaps"]) == (12, 3, [])
    assert [(it["from"], it["to"]) for it in series["excursions"]] == [
        ("2026-02-28T23:00:00Z", "2026-03-01T06:00:00Z")
    ]


def test_a_period_without_readings_is_one_gap(tmp_path, hushmote):
    site_with(tmp_path, range(-30, -20), [20] * 10)
    (series,) = json.loads(hushmote("report", *DAY, "--json", "--site", tmp_path))["series"]
    assert (series["mean"], series["excursions"]) == (None, [])
    assert series["gaps"] == [{"from": "2026-03-01T00:00:00Z", "to": "2026-03-02T00:00:00Z"}]
    assert "there is no node" in hushmote("report", "--node", "x", "--site", tmp_path, fails=True)


def test_the_log_has_each_edit_and_action_that_took_effect_and_no_secret(tmp_path, hushmote):
    site = site_with(tmp_path, [0], [1])
    for above, password in (("8", "hunter1"), ("9", "hunter2")):
        secrets = f'[alerts]\nnotify = "json://127.0.0.1/{password}"\n'
        site.config_file.write_text(WARM.replace("8", above) + secrets)
        with session(site) as call:
            call(acknowledge, ids=None)
    hushmote("alerts", "--acknowledge", "7", "--site", tmp_path, fails=True)
    printed = hushmote("report", "--site", tmp_path)
    log = [
        line.split(maxsplit=3)[2:]
        for line in printed.split("Audit log\n")[1].split("\n\n")[0].splitlines()[3:]
    ]
    assert [action for action, _ in log] == ["import", "edit", "acknowledge", "edit", "edit", "acknowledge"]
    assert [what for _, what in log[3:5]] == [
        "alerts.notify: (hidden) -> (hidden)",
        "thresholds.warm.above: 8 -> 9",
    ]
    assert b"hunter" not in site.store_file.read_bytes()


def test_raising_a_threshold_hides_no_excursion_and_the_edit_is_shown(tmp_path, hushmote):
    site = site_with(tmp_path, range(1441), [12 if 60 <= at < 540 else 4 for at in range(1441)])
    edit(site, WARM.replace("8", "18"))
    hushmote("mark", "=1+1", "temperature", "fault:stuck", *DAY, "--site", tmp_path)
    hushmote(
        "mark",
        "=1+1",
        "temperature",
        "good",
        "--from",
        "2026-04-01",
        "--to",
        "2026-04-02",
        "--site",
        tmp_path,
    )
    hushmote("rename", "=1+1", "fridge", "--site", tmp_path)
    report = reported(hushmote, tmp_path, *DAY, "--node", "fridge")
    (series,) = report["series"]
    assert [it["level"] for it in series["thresholds"]] == [8]
    assert (len(series["excursions"]), series["above_s"]) == (1, 8 * 3600)
    assert [it["action"] for it in report["later"]] == ["record", "edit", "mark", "rename"]
    printed = hushmote("report", *DAY, "--site", tmp_path)
    assert "above 8 °C for 5 min, hysteresis 1" in printed
    assert "thresholds.warm.above: 8 -> 18" in printed
    trial = reported(hushmote, tmp_path, *DAY, "--current-thresholds")
    assert trial["series"][0]["excursions"] == []
    assert "not the record" in trial["notes"][0]


def test_nothing_is_called_clear_that_was_not_watched_and_read(tmp_path, hushmote):
    def verdict():
        return hushmote("report", *DAY, "--site", tmp_path).split("Excursions\n\n")[1].split("\n")[0]

    site = site_with(tmp_path, range(-30, -20), [4] * 10, settings=UTC)
    assert verdict().startswith("Not judged: no threshold")
    edit(site, WARM)
    assert verdict() == "Not judged, for lack of readings: =1+1 temperature."
    site_with(tmp_path, range(-20, 1441), [4] * 1461)
    assert verdict() == "None, for the thresholds above."


def test_days_and_months_are_the_sites_and_time_before_installation_is_no_gap(tmp_path, hushmote):
    rome = WARM.replace("UTC", "Europe/Rome")
    site_with(tmp_path, minutes := range(27 * 1440 - 60, 32 * 1440, 60), [4] * len(minutes), settings=rome)
    report = reported(hushmote, tmp_path, "--month", "2026-03")
    assert (report["from"], report["to"]) == ("2026-02-28T23:00:00Z", "2026-03-31T22:00:00Z")
    assert report["series"][0]["gaps"] == []
    days = {it["day"]: it["readings"] for it in report["series"][0]["days"]}
    assert days == {"2026-03-28": 24, "2026-03-29": 23, "2026-03-30": 24, "2026-03-31": 24}
    assert reported(hushmote, tmp_path, *DAY)["from"] == "2026-02-28T23:00:00Z"
    assert reported(hushmote, tmp_path, *DAY)["series"] == []
    assert "not a month" in hushmote("report", "--month", "2026-13", "--site", tmp_path, fails=True)


def test_one_nodes_report_leaves_out_the_others_log(tmp_path, hushmote):
    other = '[thresholds.other]\nnode = "b"\nchannel = "temperature"\nabove = 20\n'
    for node in "ab":
        site = site_with(tmp_path, [0], [1], settings=WARM + other, node=node)
    edit(site, WARM.replace("300", "60") + other.replace("20", "21"))
    log = reported(hushmote, tmp_path, "--node", "a")["log"]
    assert [it["details"].get("node") or it["details"].get("setting") for it in log] == [
        *("a", "thresholds.warm.duration_s", None)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_the_export(tmp_path, hushmote, seed):
    chance = Random(seed)
    holes = {start + at for start in chance.sample(range(4000), 5) for at in range(20)}
    minutes = [at * 10 for at in range(-50, 4600) if at not in holes]
    values = [round(chance.gauss(5, 2), 1) if chance.random() > 0.01 else math.nan for _ in minutes]
    site_with(tmp_path, minutes, values, settings=WARM.replace("above", "below = 2\nabove"))
    month = "--from", "2026-03-01", "--to", "2026-04-01"
    rows = list(csv.DictReader(io.StringIO(hushmote("export", *month, "--site", tmp_path))))
    times_s = [parse_iso(it) / 1000 for it in (*(row["time"] for row in rows), "2026-04-01")]
    read = [
        (row, float(row["value"]), s) for row, s in zip(rows, np.diff(times_s), strict=True) if row["value"]
    ]
    (series,) = reported(hushmote, tmp_path, *month)["series"]
    assert len(series["days"]) == 31
    for figures in (series, *series["days"]):
        own = [each[1:] for each in read if each[0]["time"].startswith(figures.get("day", ""))]
        value, held_s = np.array(own).T
        assert [figures[key] for key in ("readings", "minimum", "maximum")] == [
            len(own),
            min(value),
            max(value),
        ]
        assert figures["mean"] == pytest.approx(np.average(value, weights=held_s))
        assert (figures["above_s"], figures["below_s"]) == (held_s[value > 8].sum(), held_s[value < 2].sum())
    value, held_s = np.array([each[1:] for each in read]).T
    kinetic = -10_000 / np.log(np.average(np.exp(-10_000 / (value + 273.15)), weights=held_s)) - 273.15
    assert series["mean_kinetic_temperature"] == pytest.approx(kinetic)
    missing_s = sum(parse_iso(gap["to"]) - parse_iso(gap["from"]) for gap in series["gaps"]) / 1000
    assert missing_s + held_s.sum() == 31 * 86_400


def test_the_pdf_has_the_figures_and_keeps_every_name_distinct(tmp_path, hushmote):
    name = "Ψυγείο **холод** {nb} \U00013000"
    site_with(tmp_path, range(1441), [10 if at >= 1080 else 4 for at in range(1441)], node=name)
    hushmote("report", *DAY, "--output", tmp_path / "day.pdf", "--site", tmp_path)
    first, chart = pages_of(tmp_path / "day.pdf")
    assert "2026-03-01 18:00 not over 6 h so far 10" in first
    assert "Ψυγείο **холод** {nb} " in chart
    assert "[U+13000]" in chart or "\U00013000" in chart  # as this machine's fonts allow
    assert (
        "Minimum 4, maximum 10, mean 5.5. Mean kinetic temperature 5.952 °C. Out of range for 6 h." in chart
    )
    assert "Sun 2026-03-01 4 10 5.5 1,440 6 h above" in chart
    for options, problem in ((["x.csv"], ".pdf"), (["x.pdf", "--from", "2020-01-01"], "400 days")):
        assert problem in hushmote("report", "--output", *options, "--site", tmp_path, fails=True)


def test_a_report_that_is_shared_among_processes_is_the_same(tmp_path, monkeypatch):
    for node, value in (("a", 4), ("b", 12), ("c", 5)):
        site = site_with(tmp_path, range(60), [value] * 60, node=node)
    monkeypatch.setattr("hushmote.series.shares._HEAD_START", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    config, (start_ms, end_ms) = load_config(site.config_file), map(parse_iso, DAY[1::2])
    with snapshot(config) as store:
        alone, shared = (
            gather(store, config, Span(start_ms, end_ms), end_ms, store_file=it)
            for it in (None, site.store_file)
        )
    assert alone == shared
    assert [len(it.summary.excursions) for it in shared.channels] == [0, 1, 0]


def test_a_deleted_excursion_leaves_a_gap_and_its_reason(tmp_path, hushmote):
    site_with(tmp_path, range(1441), [12 if 60 <= at < 120 else 4 for at in range(1441)])
    hour = "--from", "2026-03-01T01:00Z", "--to", "2026-03-01T02:00Z"
    hushmote("delete", "=1+1", *hour, "--reason", "probe was out", "--yes", "--site", tmp_path)
    printed = hushmote("report", *DAY, "--site", tmp_path)
    assert "None in the readings that there are" in printed
    assert "2026-03-01 01:00  2026-03-01 02:00  1 h" in printed
    assert 'reason "probe was out"' in printed.split("Later changes")[1]


def test_a_deleted_reading_of_zero_is_shown_and_its_gap_is_not_vouched_for(tmp_path, hushmote):
    site_with(tmp_path, range(1441), [0 if 60 <= at < 120 else 4 for at in range(1441)])
    hour = "--from", "2026-03-01T01:00Z", "--to", "2026-03-01T02:00Z"
    hushmote("delete", "=1+1", *hour, "--yes", "--site", tmp_path)
    printed = hushmote("report", *DAY, "--site", tmp_path)
    assert "min 0.0, max 0.0" in printed
    assert "not while read" in printed
