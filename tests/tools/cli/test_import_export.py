import csv
import json
import re

import pytest

from hushmote_tools.cli import main

TRACE = """time,node,temperature,door
2024-05-01T10:00:00Z,hall,20.5,off
2024-05-01T10:00:30.250Z,hall,,on
2024-05-01T10:01:00Z,hall,-0.123456789,off
2024-05-01T10:00:00Z,"=1+1, Büro",18,on
"""
CELSIUS = "--unit", "temperature=°C"


@pytest.fixture
def site(tmp_path, hushmote):
    (tmp_path / "trace.csv").write_text(TRACE, encoding="utf-8")
    hushmote("import", tmp_path / "trace.csv", "--site", tmp_path / "site", "--unit", "temperature=°C")
    return "--site", tmp_path / "site"


def cells(text, *columns):
    return [tuple(row[column] for column in columns) for row in csv.DictReader(text.splitlines())]


def test_local_times_take_the_sites_zone_and_the_command_says_so(site, hushmote, tmp_path, capsys):
    (tmp_path / "shed.csv").write_text("time,t\n2024-05-01 12:00,1\n2024-05-01 12:01,2\n")
    assert "no time zone" in hushmote("import", tmp_path / "shed.csv", *site, fails=True)
    with (site[1] / "site.toml").open("a") as settings:
        settings.write('\n[local]\ntime_zone = "Europe/Rome"\n')
    assert not main(["import", str(tmp_path / "shed.csv"), "--site", str(site[1])])
    assert capsys.readouterr().err.count("in Europe/Rome, the site's time zone") == 1
    assert cells(hushmote("export", *site, "--node", "shed"), "time")[0] == ("2024-05-01T10:00:00Z",)


def test_a_file_is_stored_as_it_is(site, hushmote):
    assert cells(
        hushmote("export", *site, "--node", "hall"), "time", "value", "quality", "bound", "unit"
    ) == [
        ("2024-05-01T10:00:00Z", "off", "good", "0", ""),
        ("2024-05-01T10:00:30.250Z", "on", "good", "0", ""),
        ("2024-05-01T10:01:00Z", "off", "good", "0", ""),
        ("2024-05-01T10:00:00Z", "20.5", "good", "0", "°C"),
        ("2024-05-01T10:00:30.250Z", "", "gap", "", "°C"),
        ("2024-05-01T10:01:00Z", "-0.123456789", "good", "0", "°C"),
    ]


def test_importing_a_file_twice_or_its_export_stores_it_once(site, hushmote, tmp_path):
    (tmp_path / "export.csv").write_text(before := hushmote("export", *site), encoding="utf-8")
    report = hushmote("import", tmp_path / "trace.csv", tmp_path / "export.csv", *site, "--json", *CELSIUS)
    assert json.loads(report) == {"stored": 0, "known": 16, "conflicting": 0}
    assert hushmote("export", *site) == before


def test_a_later_file_fills_a_gap_and_replaces_no_value(site, hushmote, tmp_path):
    (more := tmp_path / "more.csv").write_text(
        "time,node,temperature\n2024-05-01T10:00:00Z,hall,99\n2024-05-01T10:00:30.250Z,hall,21\n"
    )
    assert "1 differ" in hushmote("import", more, *site, *CELSIUS)
    exported = hushmote("export", *site, "--node", "hall", "--channel", "temperature")
    assert cells(exported, "value") == [("20.5",), ("99",), ("21",), ("-0.123456789",)]


def test_changes_within_one_second_keep_their_order(tmp_path, hushmote):
    states = ["on", "off", "on"]
    (trace := tmp_path / "t.csv").write_text(
        "time,node,state\n" + "".join(f"2024-05-01T10:00:00Z,a,{s}\n" for s in states)
    )
    for _ in range(2):
        hushmote("import", trace, "--site", tmp_path / "site")
    assert cells(hushmote("export", "--site", tmp_path / "site"), "value") == [(state,) for state in states]


@pytest.mark.parametrize("command", ["import", "replay"])
def test_a_bad_line_is_named_and_leaves_the_site_as_it_was(site, hushmote, tmp_path, command):
    rows = "".join(f"{1_700_000_000 + second},attic,20\n" for second in range(30_000))
    (bad := tmp_path / "bad.csv").write_text(f"time,node,temperature\n{rows}1800000000,attic,2o\n")
    before = hushmote("export", *site)
    assert re.search(r"line 30,?002.*2o", hushmote(command, bad, *site, fails=True))
    assert hushmote("export", *site) == before
    hushmote(command, bad, "--site", tmp_path / "new", fails=True)
    assert not (tmp_path / "new").exists()


def test_a_range_includes_its_start_and_not_its_end(site, hushmote):
    window = ("--from", "2024-05-01T12:00:30.250+02:00", "--to", "2024-05-01 10:01")
    assert cells(hushmote("export", *site, *window), "time") == [("2024-05-01T10:00:30.250Z",)] * 2


def test_a_name_stays_text_in_a_spreadsheet(site, hushmote):
    assert cells(hushmote("export", *site, "--node", "=1+1, Büro"), "node") == [("'=1+1, Büro",)] * 2


def test_senml_has_legal_names_registered_units_and_gaps(site, hushmote):
    records = json.loads(hushmote("export", *site, "--format", "senml"))
    assert all(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9:./_-]*", record["n"]) for record in records)
    assert records[0]["vb"] is True
    assert {"n": "hushmote/hall/temperature", "t": 1714557600, "v": 20.5, "u": "Cel"}.items() <= records[
        -3
    ].items()
    assert records[-2] == {"n": "hushmote/hall/temperature/quality", "t": 1714557630.25, "vs": "gap"}
    assert json.loads(hushmote("export", *site, "--format", "senml", "--to", "2000-01-01")) == []


def test_mistakes_get_a_message(site, hushmote, tmp_path):
    assert "Did you mean `hall`?" in hushmote("export", *site, "--node", "Hall", fails=True)
    assert "is not a time" in hushmote("export", *site, "--from", "01/02/2024", fails=True)
    assert "is not a site" in hushmote("nodes", "--site", tmp_path / "absent", fails=True)
    assert "absent.csv" in hushmote("import", tmp_path / "absent.csv", *site, fails=True)


def test_a_name_saved_on_a_mac_is_the_same_name(site, hushmote, tmp_path):
    (mac := tmp_path / "Bu\u0308ro.csv").write_text("time,Wa\u0308rme\n2024-05-01T10:00:00Z,1\n", "utf-8")
    (other := tmp_path / "b.csv").write_text("time,node,W\xe4rme\n2024-05-01T10:01:00Z,B\xfcro,2\n", "utf-8")
    hushmote("import", mac, other, *site, "--unit", "Wa\u0308rme=W")
    exported = hushmote("export", *site, "--node", "Bu\u0308ro", "--channel", "W\xe4rme")
    assert cells(exported, "node", "channel", "value", "unit") == [
        ("B\xfcro", "W\xe4rme", v, "W") for v in "12"
    ]


def test_no_value_is_relabelled_or_stored_under_a_unit_that_it_may_not_have(tmp_path, hushmote):
    def imported(header, *rows, options=(), **more):
        (tmp_path / "t.csv").write_text("\n".join([f"time,node,{header}", *rows]), encoding="utf-8")
        return hushmote("import", tmp_path / "t.csv", "--site", tmp_path / "site", *options, **more)

    imported("temperature", "2024-05-01T10:00:00Z,a,21.0")
    imported("temperature (°F)", "2024-05-02T10:00:00Z,a,70")
    imported("temperature (°C),pressure (Pa)", "2024-05-01T10:00:00Z,b,4,99000")
    assert "--unit" in imported("temperature", "2024-05-02T10:00:00Z,b,38", fails=True)
    rows = "2024-05-01T10:00:00Z,c,t,21,", "2024-05-02T10:00:00Z,c,t,70,°F"
    assert "line 2" in imported("channel,value,unit", *rows, fails=True)
    relabel = "--unit", "pressure=hPa"
    assert "is in Pa" in imported(
        "pressure (Pa)", "2024-05-03T10:00:00Z,b,99000", options=relabel, fails=True
    )
    exported = cells(hushmote("export", "--site", tmp_path / "site"), "node", "value", "unit")
    assert exported == [("a", "21", ""), ("a", "70", "°F"), ("b", "99000", "Pa"), ("b", "4", "°C")]
