import json

import numpy as np
import pytest

from hushmote.actions.history import record
from hushmote.building.places import locate
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.series.reader import ALWAYS
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote.store.alerts import Alerts
from hushmote.store.audit_log import AuditLog
from hushmote.store.building import Decisions
from hushmote.store.schema import layouts
from hushmote.store.store import Store
from hushmote.store.terms import Terms
from tests.rigs.clinic import HOUR_MS, SETTINGS, START_MS, clinic, killed_at_each_step


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    live = clinic(folder := tmp_path_factory.mktemp("clinic") / "site")
    live.pipeline.analyse()  # or the first command would add the fault model's marks
    live.store.commit()
    live.store.close()
    return folder


def place(site, node):
    with Store.for_reading(site.store_file) as store:
        places = locate(load_config(site.config_file), store)
    return [room and room.name for room in (places.at(node, at).room for at in (START_MS, 1 << 49))]


def log(site):
    with Store.for_reading(site.store_file) as store:
        return [entry[1:] for entry in store.table(AuditLog).within(*ALWAYS)]


def test_all_that_belongs_to_a_node_follows_its_name(site, run):
    run("links", "--block", "fridge", "hall")
    run("mark", "fridge", "voltage", "fault:loose", "--from", "2026-01-01T01:00", "--to", "2026-01-01T02:00")
    history, logged = run("export", "--node", "fridge"), log(site)
    assert "Renamed fridge to Kühl 1" in run("rename", "fridge", "Ku\u0308hl 1")

    assert run("export", "--node", "Kühl 1") == history.replace("fridge", "Kühl 1")
    wanted = SETTINGS.replace('"fridge"', "fridge").replace("fridge", '"Kühl 1"')
    assert site.config_file.read_text() == wanted
    assert sorted(key.node for key in load_keys(site)) == ["Kühl 1", "hall"]
    assert place(site, "Kühl 1") == ["surgery", "surgery"]
    assert log(site) == [*logged, ("rename", {"node": "Kühl 1", "from": "fridge"})]
    with Store.for_reading(site.store_file) as store:
        (alert,) = store.table(Alerts).open()
        assert (alert.node, alert.ended_ms) == ("Kühl 1", None)
        assert "fridge" not in alert.message
        assert store.table(Decisions).all() == {("Kühl 1", "hall"): "blocked"}
        for table, layout in layouts().items():
            if "node" in layout.columns or table == "spares":
                rows = store.table(lambda db: db).execute(f"SELECT * FROM {table}").fetchall()
                assert not [row for row in rows if "fridge" in row or '"fridge"' in str(row)], table


def test_a_ucode_stays_with_its_node_when_another_takes_the_name(site, run):
    def ucodes():
        rows = run("query", "SELECT ?name ?code { ?n a hm:Node; hm:name ?name; hm:ucode ?code }").split()
        return dict(row.split(",") for row in rows[1:])

    before = ucodes()
    for old, new in (("fridge", "spare"), ("hall", "fridge")):
        run("rename", old, new)
    with site.config_file.open("a") as file:
        file.write('[nodes.hall]\ntemplate = "cold"\n')
    after = ucodes()
    assert (after["spare"], after["fridge"]) == (before["fridge"], before["hall"])
    assert after["hall"] not in before.values()


def test_a_node_stays_in_a_room_that_its_name_or_an_imported_list_gave(site, run, tmp_path):
    (rooms := tmp_path / "rooms.csv").write_text("room,storey,nodes\nward,1,logger\nHall,1,\n")
    run("import", rooms)
    assert "now lists it there" in run("rename", "hall", "ward 2")
    assert "lists" not in run("rename", "logger", "probe")
    assert (place(site, "ward 2"), place(site, "probe")) == (["Hall", "Hall"], ["ward", "ward"])
    assert place(site, "logger") == [None, None]


def test_it_completes_a_rename_that_was_begun_by_hand(site, run):
    site.config_file.write_text(SETTINGS.replace("nodes.fridge", "nodes.vaccines"))
    run("rename", "fridge", "vaccines")
    assert site.config_file.read_text() == SETTINGS.replace("fridge", "vaccines")
    assert "fridge" not in run("nodes") + run("export")


def test_an_earlier_holder_of_the_name_leaves_no_thresholds_behind(site, run):
    with Store.for_reading(site.store_file) as store:
        before = store.table(Terms).all()["fridge", "temperature", "°C"]
    for text in (f'{SETTINGS}[nodes.vaccines]\ntemplate = "cold"\n', SETTINGS):
        site.config_file.write_text(text)
        run("links", "--block", "fridge", "hall")  # any action puts the settings into effect
    run("rename", "fridge", "vaccines")
    with Store.for_reading(site.store_file) as store:
        assert store.table(Terms).all()["vaccines", "temperature", "°C"] == before


def test_routines_follow_a_rename_and_a_deletion(site, run):
    visits_ms = START_MS + np.cumsum(np.random.default_rng(1).integers(HOUR_MS, 5 * HOUR_MS, 200))
    with session(site) as call:
        for node, lag_ms in (("door", 0), ("landing", 20_000)):
            time_ms = np.column_stack([visits_ms, visits_ms + 60_000]).ravel() + lag_ms
            call(record, Points(node, "motion", Kind.BINARY, "", time_ms, np.tile([1.0, 0.0], 200)))
    before = run("routines")
    assert "landing" in before
    run("rename", "landing", "passage")
    assert run("routines") == before.replace("landing", "passage")
    run("delete", "passage", "--yes")
    assert "passage" not in run("routines")


def test_an_older_backup_is_restored_under_todays_names(run, tmp_path):
    run("backup", tmp_path / "backup.zip")
    run("rename", "fridge", "vaccines")
    history = run("export")
    run("restore", tmp_path / "backup.zip")
    assert run("export") == history


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("frige", "a", "Did you mean `fridge`"),
        ("fridge", "hall", "is taken"),
        ("fridge", "fridge", "is taken"),
        ("fridge", " ", "1 to 100 characters"),
        ("fridge", "a\nb", "control characters"),
        ("fridge", "porch", '"porch" is in "surgery" too'),
    ],
)
def test_a_mistake_changes_nothing(site, run, old, new, complaint):
    site.config_file.write_text(text := f'{SETTINGS}[building.rooms.outside]\nnodes = "porch"\n')
    files = set(site.folder.rglob("*"))
    assert complaint in run("rename", old, new, fails=True)
    assert site.config_file.read_text() == text
    assert {path.name for path in set(site.folder.rglob("*")) - files} <= {"lock"}


@pytest.mark.parametrize("in_gateway", [False, True])
def test_it_is_whole_or_not_at_all_wherever_it_is_killed(site, hushmote, in_gateway):
    def state(site):
        history = hushmote("export", "--site", site.folder)  # the first command after the kill only reads
        keys = [key.node for key in load_keys(site)]
        return json.dumps([history, site.config_file.read_text(), keys, log(site)])

    before = state(site)
    copies = killed_at_each_step(site.folder, "rename", "fridge", "vaccines", in_gateway=in_gateway)
    states = [state(Site(it)) for it in copies]
    assert set(states) == {before, states[-1]}
    assert "fridge," not in states[-1]
    assert states.count(states[-1]) > 5
