import json

import numpy as np

from hushmote.actions.alerts import acknowledge
from hushmote.actions.history import record
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.times import parse_iso

DAY = "--from", "2026-03-01", "--to", "2026-03-02"
WARM = '[thresholds.warm]\nchannel = "temperature"\nabove = 8\nhysteresis = 1\nduration_s = 300\n'


def site_with(folder, minutes, values, kind=Kind.ANALOGUE):
    site = Site(folder).ensure()
    site.config_file.write_text(WARM)
    time_ms = parse_iso("2026-03-01") + np.array(minutes) * 60_000
    points = Points("=1+1", "temperature", kind, "°C", time_ms, np.array(values, float))
    with session(site) as call:
        call(record, points)
    return site


def test_a_day_has_its_range_excursions_and_gaps_and_a_mark_hides_none(tmp_path, hushmote):
    readings = dict.fromkeys([*range(-10, 600), *range(660, 1450)], 4)
    readings |= {-1: 99, 100: 9, 200: 9, **dict.fromkeys(range(201, 210), 10), 210: 7.5}
    site_with(tmp_path, list(readings), list(readings.values()))
    hushmote("mark", "=1+1", "temperature", "fault:stuck", *DAY, "--site", tmp_path)
    (series,) = json.loads(hushmote("report", *DAY, "--json", "--site", tmp_path))["series"]
    assert [series[key] for key in ("minimum", "maximum", "readings", "marked")] == [4, 10, 1380, 1380]
    assert abs(series["mean"] - (4 + (5 + 5 + 54 + 3.5) / 1378)) < 1e-9
    assert series["gaps"] == [{"from": "2026-03-01T09:59:00Z", "to": "2026-03-01T11:00:00Z"}]
    assert series["excursions"] == [
        {"threshold": "warm", "from": "2026-03-01T03:20:00Z", "to": "2026-03-01T03:31:00Z", "worst": 10}
    ]
    assert "2026-03-01T03:31:00Z  11 min  10" in hushmote("report", *DAY, "--site", tmp_path)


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
    log = [line.split(maxsplit=2)[1:] for line in printed.split("log\n")[1].splitlines()[3:]]
    assert [action for action, _ in log] == ["record", "edit", "acknowledge", "edit", "edit", "acknowledge"]
    assert [what for _, what in log[3:5]] == [
        "alerts.notify: (hidden) -> (hidden)",
        "thresholds.warm.above: 8 -> 9",
    ]
    assert b"hunter" not in site.store_file.read_bytes()
