import csv
import json
import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hushmote.ingest.files.batch import Batch
from hushmote.ingest.files.file_names import undated_parts
from hushmote.ingest.files.spool import Spool
from hushmote.store.store import Store
from tests.gateway.ingest.files.files import ms

DAY_1, DAY_2 = "2024-01-15T10:00:00Z", "2024-01-16T10:00:00Z"


@pytest.fixture
def importing(tmp_path, hushmote):
    """Writes files, imports their folder, and gives the export's rows, or the error."""

    def run(files, *options, fails=False):
        for name, text in files.items():
            (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        site = "--site", tmp_path / "data/site"
        said = hushmote("import", tmp_path / "data", *site, *options, fails=fails)
        rows = [] if fails else csv.DictReader(hushmote("export", *site).splitlines())
        return said if fails else [(r["node"], r["channel"], r["time"], r["value"], r["unit"]) for r in rows]

    return run


def test_a_file_for_each_day_makes_one_node(importing):
    files = {
        "hall/2024/01/15.csv": f"time,t,note_no\n{DAY_1},20,1\n",
        "hall/2024/01/16.csv": f"time,t\n{DAY_2},\n",
        "hall/2024/01/17.csv": "time,t\n",
        "hall/2024/01/18.csv": "",
        "attic_15.01.2024.TXT": f"time;t\n{DAY_1};1,5\n",
        **dict.fromkeys(["README.txt", "plan.png", "._a.csv", "~$a.xlsx", ".old/a.csv"], "no table"),
    }
    expected = [
        ("attic", "t", DAY_1, "1.5", ""),
        ("hall", "t", DAY_1, "20", ""),
        ("hall", "t", DAY_2, "", ""),
    ]
    assert importing(files, "--ignore", "note_no") == expected
    assert importing({"site/building/a.txt": "no table"}, "--ignore", "note_no") == expected


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("hall_2024-01-15.csv.gz", "hall"),
        ("20240116 hall.csv", "hall"),
        ("hall/240115.csv", "hall"),
        ("hall/2024/2024-01.csv", "hall"),
        ("hall-Jan-2024.xlsx", "hall"),
        ("hall/2024/January.csv", "hall"),
        ("hall_2024-01-15T10-00-00.csv", "hall"),
        ("hall_2024_west.csv", "hall_west"),
        ("2024-01-15_1001.csv", "1001"),
        ("sensor_01_2024.csv", "sensor_01"),
        ("room_2001.csv", "room_2001"),
        ("serial_120245.csv", "serial_120245"),
    ],
)
def test_only_the_readings_own_date_is_taken_out_of_a_name(path, name):
    assert undated_parts(Path("/data", path), ms(DAY_1), ms(DAY_1))[-1] == name


def test_files_of_one_name_in_two_folders_are_not_mixed_unasked(importing):
    files = {"hall/feeds.csv": f"time,t\n{DAY_1},20\n", "shed/feeds.csv": f"time,t\n{DAY_2},5\n"}
    assert "--name-by folder" in importing(files, fails=True)
    assert [row[0] for row in importing(files, "--name-by", "folder")] == ["hall.feeds", "shed.feeds"]
    assert [row[0] for row in importing(files, "--name-by", "file")][:2] == ["feeds", "feeds"]


def test_what_no_file_has_is_refused(importing):
    assert "no file that ends in" in importing({"plan.png": ""}, fails=True)
    assert "no rows" in importing({"a.csv": "", "b.csv": "time,t\n"}, fails=True)
    assert "names 'tt'" in importing({"c.csv": f"time,t\n{DAY_1},1\n"}, "--ignore", "tt", fails=True)


def test_degrees_with_no_unit_do_not_join_fahrenheit(importing):
    stated, bare = f"time,node,t (degF)\n{DAY_1},a,40\n", f"time,node,t\n{DAY_2},a,4\n"
    assert "--unit 't=°F'" in importing({"1.csv": stated, "2.csv": bare}, fails=True)
    assert "is in °F, but --unit says °C" in importing({}, "--unit", "t=C", fails=True)
    assert importing({"2.csv": ""}) == [("a", "t", DAY_1, "40", "°F")]
    assert "--unit 't=°F'" in importing({"1.csv": "", "2.csv": bare}, fails=True)
    assert importing({}, "--unit", "t=C") == [("a", "t", DAY_1, "40", "°F"), ("a", "t", DAY_2, "4", "°C")]


def test_degrees_join_a_series_that_spells_them_in_another_way(importing, hushmote, tmp_path):
    hushmote("init", tmp_path / "data/site")
    with Store.for_writing(tmp_path / "data/site/store.sqlite") as store:
        store.series.ensure("a", "t", "analogue", "degF")
        store.commit()
    assert importing({"1.csv": f"time,node,t (°F)\n{DAY_1},a,40\n"}) == [("a", "t", DAY_1, "40", "degF")]


@pytest.mark.parametrize("seed", range(3))
def test_the_spool_gives_each_files_samples_in_order_and_apart_from_those_they_repeat(seed):
    chance, written = np.random.default_rng(seed), []
    with Spool() as spool:
        for file in range(4):
            time_ms = chance.integers(0, 60_000, 30_000) + chance.integers(0, 3) * 40_000
            time_ms = np.sort(time_ms) if file % 2 else time_ms
            numbers = np.arange(len(time_ms), dtype=float) + file * 10**6
            parts = zip(np.array_split(time_ms, 5), np.array_split(numbers, 5), strict=True)
            spool.add_file(Batch("a", times, {"t": values}, frozenset(), {}) for times, values in parts)
            written += zip(time_ms.tolist(), numbers.tolist(), strict=True)
        given, calls = [], {}
        for call, points in enumerate(spool.points()):
            assert (np.diff(points.time_ms) >= 0).all()
            assert len(points.time_ms) < 17_000
            for time, value in zip(points.time_ms.tolist(), points.values.tolist(), strict=True):
                given.append((time, value))
                assert calls.setdefault((time, value // 10**6), call) == call
    assert sorted(given, key=lambda sample: sample[0]) == sorted(written)
    assert len({(time, call) for (time, _), call in calls.items()}) == len(calls)


# The real command, killed at its Nth commit, before the commit is made.
KILLED = """
import os, sys
from hushmote.store.store import Store
from hushmote_tools.cli import main
left, commit = [int(sys.argv[1])], Store.commit
def counted(store):
    left[0] -= 1
    commit(store) if left[0] else os.kill(os.getpid(), 9)
Store.commit = counted
main(sys.argv[2:])
"""


def test_an_import_that_was_killed_ends_as_if_it_never_had_been(tmp_path, hushmote):
    chance = random.Random(1)
    (folder := tmp_path / "data").mkdir()
    for part in range(3):  # each repeats the end of the last, with other values
        minutes = [at for at in range(part * 6000, part * 6000 + 6100) if not 500 < at < 600]
        cells = (chance.choices([f"{chance.gauss(20, 0.05):.2f}", "", "45"], [500, 5, 1])[0] for _ in minutes)
        rows = (
            f"{1_700_000_000 + at * 60},a,{cell},{at % 7}\n" for at, cell in zip(minutes, cells, strict=True)
        )
        (folder / f"{part}.csv").write_text("time,node,temperature,level\n" + "".join(rows))

    def outcome(site):
        report = json.loads(hushmote("import", folder, "--site", site, "--json"))
        with closing(sqlite3.connect(site / "store.sqlite")) as db:
            tables = [db.execute(f"SELECT * FROM {table}").fetchall() for table in ("events", "rollups")]
        return report, hushmote("export", "--site", site), *tables

    whole, *expected = outcome(tmp_path / "whole")
    assert "fault:spike" in expected[0]
    for commit in (4, 5, 9):  # twice among the samples, and then among the analyses
        command = [sys.executable, "-c", KILLED, str(commit), "import", folder, "--site", tmp_path / "killed"]
        assert subprocess.run(command, capture_output=True, check=False).returncode == -signal.SIGKILL
    resumed, *found = outcome(tmp_path / "killed")
    assert found == expected
    assert resumed == {"stored": 0, "known": whole["stored"] + whole["known"], "conflicting": 0}
