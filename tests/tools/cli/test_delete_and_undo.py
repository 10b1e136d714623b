import csv
import io
import json
from random import Random

import numpy as np
import pytest

from hushmote import UserError, open_site
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.bins import hourly
from hushmote.series.deleting import delete_range
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote.store.audit_log import AuditLog
from hushmote.store.chunks import DELETED
from hushmote.store.rows import Rows
from hushmote.store.store import Store
from hushmote.times import iso
from tests.rigs.clinic import HOUR_MS, SETTINGS, START_MS, clinic, killed_at_each_step
from tests.world import HOUR, World

THIRD_HOUR = "--from", "2026-01-01T02:10Z", "--to", "2026-01-01T03:10Z"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    live = clinic(folder := tmp_path_factory.mktemp("clinic") / "site", hours=6)
    live.pipeline.analyse()
    live.store.commit()
    live.store.close()
    return folder


@pytest.fixture
def answer(monkeypatch):
    def at_a_terminal(text):
        monkeypatch.setattr("sys.stdin", terminal := type("Terminal", (io.StringIO,), {})(text))
        terminal.isatty = lambda: True

    return at_a_terminal


def logger(folder, name="logger.csv", start_ms=START_MS + HOUR_MS + 7000, count=120):
    rows = (f"{iso(start_ms + at * 60_000)},{21 + at % 7}\n" for at in range(count))
    (path := folder / name).write_text("time,temperature (°C)\n" + "".join(rows), encoding="utf-8")
    return path


def rows_of(text):
    """Without the fault model's opinions, which change with the samples around them."""
    rows = csv.DictReader(text.splitlines())
    return [row | {"quality": "gap" if row["quality"] == "gap" else ""} for row in rows]


def log(site, action):
    with Store.for_reading(site.store_file) as store:
        return [it.details for it in store.table(AuditLog).within(*ALWAYS) if it.action == action]


def derived(site):
    """What the analyses have made of the history."""
    with Store.for_reading(site.store_file) as store:
        marks = sorted(row[1:] for row in store.table(lambda db: Rows(db, "marks")).select())
        events = [event for _, event in store.events.after(0)]
        day = START_MS, START_MS + 24 * HOUR_MS, START_MS + 999 * HOUR_MS
        hours = [
            hourly(store, Reader(store), it, *day)["high"].round(3).tolist() for it in store.series.all()
        ]
    return marks, events, hours


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_samples_in_a_range_go_and_the_rest_keep_their_values_and_bounds(tmp_path, seed):
    world, chance = World(tmp_path, seed), Random(seed)
    for world.rate in (1.02, 0.99):
        world.run(3 * HOUR)
        world.finish()
        world.reboot_node()
    store = world.store
    time_ms = np.arange(world.now_ms - 7 * HOUR, world.now_ms, 77_777)
    world.pipeline.record(Points("room", "temperature", Kind.ANALOGUE, "°C", time_ms, np.sin(time_ms)))
    for series in store.series.all():
        for _ in range(4):
            before = Reader(store).read(series.id)
            before = before[before.quality != DELETED]
            start_ms = int(chance.choice(before.time_ms)) + chance.choice((0, 1))
            end_ms = int(chance.choice(before.time_ms[before.time_ms.searchsorted(start_ms - 1) :][:90])) + 1
            goes = (before.time_ms >= start_ms) & (before.time_ms < end_ms)
            list(delete_range(store, series, start_ms, end_ms))
            after = Reader(store).read(series.id)
            kept = after[after.quality != DELETED]
            for column in ("time_ms", "value", "bound", "time_error_s", "steady"):
                np.testing.assert_array_equal(getattr(kept, column), getattr(before[~goes], column))
            gaps_ms = after.time_ms[after.quality == DELETED]
            assert not goes.any() or ((gaps_ms >= start_ms) & (gaps_ms <= before.time_ms[goes][0])).any()


def test_a_node_goes_on_after_its_newest_history_is_deleted_and_none_is_said_to_be_lost(tmp_path):
    world = World(tmp_path)
    world.run(3 * HOUR)
    world.finish()
    deleted_ms = world.now_ms - HOUR, world.now_ms
    for series in world.store.series.all():
        list(delete_range(world.store, series, deleted_ms[0], deleted_ms[1] + 1))
    world.store.commit()
    world.kill_gateway()
    world.run(2 * HOUR)
    world.finish()
    assert {event.details["cause"] for event in world.events("gap")} - {"no_reading"} == {"deleted"}
    for channel in ("temperature", "door"):
        samples = world.read(channel)
        assert set(samples.quality[np.isnan(samples.value)]) - {"gap:no_reading"} == {DELETED}
        read_ms = samples.time_ms[~np.isnan(samples.value)]
        assert (read_ms > deleted_ms[1]).any()
        assert not ((read_ms >= deleted_ms[0]) & (read_ms < deleted_ms[1] - 1000)).any()


def test_a_range_is_shown_asked_about_and_logged_with_its_extremes(site, run, answer):
    before = rows_of(run("export"))
    inside = [it for it in before if it["node"] == "fridge" and it["channel"] == "temperature"]
    inside = [it for it in inside if "02:10" <= it["time"][11:16] < "03:10"]
    command = "delete", "fridge", "temperature", *THIRD_HOUR, "--reason", "probe was out"
    assert "add --yes" in run(*command, fails=True)
    assert "Nothing was deleted" in run(*command, "--yes", "--dry-run")
    answer("\n")
    assert "nothing was changed" in run(*command, fails=True)
    assert rows_of(run("export")) == before

    answer("y\n")
    assert "Deleted 60 samples" in run(*command)
    after = rows_of(run("export"))
    assert [it for it in after if it["value"]] == [it for it in before if it not in inside]
    assert [(it["time"], it["quality"]) for it in after if not it["value"]] == [(inside[0]["time"], "gap")]
    (entry,) = log(site, "delete")
    assert entry["max"] == max(float(it["value"]) for it in inside) > 8
    assert (entry["node"], entry["samples"], entry["reason"]) == ("fridge", 60, "probe was out")
    assert "probe was out" in run("report")


def test_a_range_may_be_open_at_its_end(run):
    run("delete", "hall", "--from", "2026-01-01T01:00Z", "--yes")
    assert max(it["time"] for it in rows_of(run("export", "--node", "hall")) if it["value"]) < "2026-01-01T01"


def test_a_deleted_node_leaves_only_its_alerts_and_the_log(site, run):
    run("links", "--block", "fridge", "hall")
    hall = run("export", "--node", "hall")
    shown = run("delete", "fridge", "--yes")
    assert "nodes.fridge, thresholds.warm, building.rooms.surgery.nodes" in shown
    text = site.config_file.read_text()
    assert ("fridge" in text, "# Ward 2.\n[nodes.hall]" in text) == (False, True)
    assert run("export") == hall
    assert "fridge" not in run("nodes") + run("query", "SELECT * { ?s ?p ?o }")
    assert [json.loads(it.read_text())["node"] for it in site.keys_folder.glob("*.json")] == ["hall"]
    assert "fridge" in run("alerts")
    assert {it["whole"] for it in log(site, "delete")} == {"node"}
    run("rename", "hall", "fridge")


def test_the_last_node_can_be_deleted(hushmote, tmp_path):
    (tmp_path / "site.toml").write_text("[nodes.hall]\nchannels.temperature = {}\n")
    assert "no samples" in hushmote("delete", "hall", "--yes", "--site", tmp_path)
    assert load_config(tmp_path / "site.toml").nodes == {}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["delete", "frige"], "Did you mean `fridge`"),
        (["delete", "fridge", "temp"], "Did you mean `temperature`|Known here"),
        (["delete", "fridge", ""], "is empty"),
        (["delete", "fridge", "--to", "2020-01-01"], "no samples in that range"),
        (["delete", "fridge", "--from", "2026-01-02T00Z", "--to", "2026-01-01T00Z"], "must end after"),
        (["delete", "fridge", "--reason", "a\x1b[2J"], "one line"),
        (["import", "--undo"], "no import to undo"),
        (["import", "--undo", ""], "is empty"),
        (["import"], "give either files"),
    ],
)
def test_a_mistake_deletes_nothing(site, run, arguments, complaint):
    error = run(*arguments, "--yes", fails=True)
    assert any(each in error for each in complaint.split("|"))
    assert (site.config_file.read_text(), log(site, "delete")) == (SETTINGS, [])


def test_a_time_that_could_be_the_reports_or_the_exports_deletes_nothing(site, run):
    before, command = run("export"), ("delete", "fridge", "--to", "2026-01-01T02:00", "--yes")
    site.config_file.write_text(f'{SETTINGS}[local]\ntime_zone = "Europe/Rome"\n')
    assert "2026-01-01T02:00:00+01:00 or 2026-01-01T02:00:00Z" in run(*command, fails=True)
    assert run("export") == before
    site.config_file.write_text(f'{SETTINGS}[local]\ntime_zone = "Europe/London"\n')
    assert "Deleted 240 samples" in run(*command)


def test_a_dry_run_writes_nothing_and_counts_as_the_import_does(site, run, hushmote, tmp_path):
    run("import", logger(tmp_path, count=30), "--node", "shed")
    files = logger(tmp_path, "a.csv", count=100), logger(tmp_path, "b.csv", START_MS + 2 * HOUR_MS + 7000)
    before = site.store_file.read_bytes()
    planned = json.loads(run("import", *files, "--node", "shed", "--dry-run", "--json"))
    assert "fridge (live)  temperature  °C" in run("import", *files, "--node", "fridge", "--dry-run")
    assert site.store_file.read_bytes() == before
    (series,) = planned.pop("series")
    assert (series["start"], series["overlap"], series["unit"]) == ("2026-01-01T01:00:07Z", 30, "°C")
    assert planned == json.loads(run("import", *files, "--node", "shed", "--json"))
    assert planned == {"stored": 190, "known": 30, "conflicting": 40}
    assert "would store 100" in hushmote("import", files[0], "--dry-run", "--site", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_an_import_into_a_live_node_asks_and_a_script_may_only_add_older_readings(
    site, run, answer, tmp_path
):
    before, command = run("export"), ("import", logger(tmp_path), "--node", "fridge")
    assert "120 samples would be mixed" in run(*command, fails=True)
    with pytest.raises(UserError, match="would be mixed"):
        open_site(site.folder).import_files(command[1], node="fridge")
    (own := tmp_path / "own.csv").write_text(before, encoding="utf-8")
    assert "Stored 0 samples" in run("import", own)
    assert run("export") == before
    old = logger(tmp_path, "old.csv", START_MS - 3 * HOUR_MS)
    assert "Stored 120" in run("import", old, "--node", "fridge")

    answer("no\nno\nyes\n")
    assert "nothing was changed" in run("import", old, "--node", "hall", fails=True)
    assert "Add these to the live history of fridge?" in run(*command, fails=True)
    assert "Stored 120" in run(*command)


def test_an_undone_import_leaves_the_history_and_the_findings_as_they_were(site, run, tmp_path):
    before = run("export"), derived(site)
    for _ in range(2):  # the second adds nothing
        run("import", logger(tmp_path), "--node", "fridge", "--yes")
    run("import", logger(tmp_path, "shed.csv"))
    assert derived(site)[2] != before[1][2]
    run("rename", "fridge", "vaccines")
    assert "It would take back import 1" in run("import", "--undo", "logger.csv", "--dry-run")
    assert "vaccines  temperature  °C      120" in run("import", "--undo", "logger.csv")
    assert "Took back import 3" in run("import", "--undo")
    run("rename", "vaccines", "fridge")
    assert (run("export"), derived(site)) == before
    assert "shed" not in run("nodes")
    assert [it["state"] for it in json.loads(run("import", "--list", "--json"))] == [
        "undone",
        "stored",
        "undone",
    ]
    assert "undone already" in run("import", "--undo", "1", fails=True)
    assert [(it["import"], it["samples"]) for it in log(site, "undo_import")] == [(1, 120), (3, 120)]


def test_no_id_is_used_again_after_the_newest_rows_have_gone(site, run, tmp_path):
    def newest():
        with Store.for_reading(site.store_file) as store:
            query = "SELECT (SELECT max(id) FROM chunks), (SELECT max(id) FROM series)"
            return store.table(lambda db: db).execute(query).fetchone()

    run("import", logger(tmp_path))
    first = newest()
    run("import", "--undo")
    run("import", logger(tmp_path))
    assert all(new > old for old, new in zip(first, newest(), strict=True))


def test_undo_takes_all_of_a_resumed_import_and_names_a_later_one_that_relied_on_it(
    site, run, tmp_path, monkeypatch
):
    path, record, calls = logger(tmp_path, count=40_000), Pipeline.record, iter([True, False])
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "record", lambda *it: record(*it) if next(calls) else signal_ctrl_c())
        run("import", path, fails=True)
    assert "were there already" in run("import", path)
    run("import", logger(tmp_path, "later.csv"), "--node", "logger")
    undone = open_site(site.folder).undo_import("logger.csv")
    assert ([it.samples for it in undone.extents], undone.shared_with) == ([40_000], [2])
    assert "logger" not in run("export")


def signal_ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize("in_gateway", [False, True])
@pytest.mark.parametrize(
    "command", [("delete", "fridge"), ("delete", "fridge", "voltage", *THIRD_HOUR), ("import", "--undo")]
)
def test_it_is_whole_or_not_at_all_wherever_it_is_killed(site, run, hushmote, tmp_path, command, in_gateway):
    def state(site):
        history = hushmote("export", "--site", site.folder)  # the first command after the kill only reads
        keys, entries = [key.node for key in load_keys(site)], log(site, "delete") + log(site, "undo_import")
        return json.dumps([rows_of(history), site.config_file.read_text(), keys, entries])

    run("import", logger(tmp_path), "--node", "fridge", "--yes")
    before = state(site)
    copies = list(killed_at_each_step(site.folder, *command, "--yes", in_gateway=in_gateway))
    states = [state(Site(it)) for it in copies]
    assert before != states[-1]
    assert set(states) == {before, states[-1]}
    assert states.count(states[-1]) > 3
    # The analyses catch up when the site is next written, with the same findings.
    first_whole = copies[states.index(states[-1])]
    for copy in (first_whole, copies[-1]):
        with session(Site(copy)):
            pass
    kept = slice(None, None, 2 if in_gateway else 1)  # a gateway's events bear the time at which it ran
    assert derived(Site(first_whole))[kept] == derived(Site(copies[-1]))[kept]
