"""Flipped bits, and worse, in the store. No changed value is ever given as good, and all else goes on."""

import csv
import json
import math
import sqlite3
import struct
import zipfile
from contextlib import closing
from random import Random
from zlib import crc32

import numpy as np
import pytest

from hushmote.config.settings import Kind
from hushmote.ingest.pipeline import Pipeline
from hushmote.mqtt.outbox import next_history
from hushmote.series.damage import check_file
from hushmote.series.reader import Reader
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.store.chunks import DAMAGED, Form
from hushmote.store.database import open_empty
from hushmote.store.devices import Recent
from hushmote.store.repair import rebuild, repair_in_place
from hushmote.store.rows import Rows
from hushmote.store.schema import layouts
from hushmote.store.store import Store
from hushmote_tools.cli import main
from tests.released.kept import unpack
from tests.world import HOUR, World

pytestmark = pytest.mark.usefixtures("damage_on_purpose")


class Harmed:
    """The released site, upgraded: nodes, a device, an import, marks, a calibration and roll-ups."""

    def __init__(self, folder, hushmote):
        self.site, self.hushmote = Site(unpack(folder) / "site"), hushmote
        self.file = self.site.store_file
        # With nothing declared, only the store knows the calibration.
        self.site.config_file.write_text("[models]\n")
        with Store.for_writing(self.file) as store:
            (shed,) = store.series.named("shed", "ds18b20_temperature")
            store.devices.add_recent([Recent(shed.id, 1_772_344_800_000, 7.25)])
            store.commit()
        self.sql("VACUUM")
        self.sound, self.before = self.file.read_bytes(), self.export()

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.file)) as db, db:
            return db.execute(statement, values).fetchall()

    def heal(self):
        for path in self.site.folder.glob("store.*"):
            path.unlink()
        self.file.write_bytes(self.sound)

    def flip(self, at, bit):
        self.file.write_bytes(self.sound[:at] + bytes([self.sound[at] ^ 1 << bit]) + self.sound[at + 1 :])

    def export(self, *options):
        return list(
            csv.DictReader(self.hushmote("export", "--site", self.site.folder, *options).splitlines())
        )

    def repair(self):
        """As the gateway does. Says whether that was in place."""
        damage = check_file(self.file).damage
        with Store.for_writing(self.file) as store:
            in_place = store.table(lambda db: repair_in_place(db, damage))
            store.commit()
        if not in_place:
            rebuild(self.file)
        assert not check_file(self.file).damage
        return in_place


@pytest.fixture
def harmed(tmp_path, hushmote):
    return Harmed(tmp_path, hushmote)


def values(rows):
    return {(it["time"], it["node"], it["channel"], it["value"], it["unit"]) for it in rows if it["value"]}


def gaps(rows):
    return sum(row["quality"] == "gap" for row in rows)


def one_bit_off(cell):
    if isinstance(cell, str):
        return one_bit_off(cell.encode()).decode()
    if isinstance(cell, float):
        return struct.unpack(">d", one_bit_off(struct.pack(">d", cell)))[0]
    return cell[:-1] + bytes([cell[-1] ^ 1]) if isinstance(cell, bytes) else cell + (1 << 20)


CELLS = [
    (table, column)
    for table in (
        "boards",
        "boots",
        "calibrations",
        "chunks",
        "codings",
        "contacts",
        "marks",
        "recent",
        "series",
    )
    for column in (*layouts()[table].columns, "checksum")
    if column != "id"
]


def test_a_flipped_bit_in_any_cell_that_a_value_depends_on_changes_no_export(harmed):
    for table, column in CELLS:
        harmed.heal()
        ((cell, checksum),) = harmed.sql(f"SELECT {column}, checksum FROM {table} LIMIT 1")
        if cell in ("", None):
            continue
        harmed.sql(f"UPDATE {table} SET {column} = ? WHERE checksum = ?", one_bit_off(cell), checksum)
        assert f"1 row of {table} had a flipped bit" in check_file(harmed.file).words, (table, column)
        # SQL has moved the row in its index too, which no flipped bit does. Only a check then finds it.
        assert values(harmed.export()) <= values(harmed.before), (table, column)
        harmed.repair()
        assert harmed.export() == harmed.before, (table, column)


@pytest.mark.parametrize("seed", range(2))
def test_a_flipped_bit_anywhere_in_the_rows_or_their_indexes_costs_at_most_one_chunk(harmed, seed):
    chance, outcomes = Random(seed), set()
    schema = {
        at // 4096 for at in range(0, len(harmed.sound), 4096) if b"CREATE " in harmed.sound[at : at + 4096]
    }
    used = [
        at
        for at, byte in enumerate(harmed.sound)
        if byte and at % 4096 >= 12 and at // 4096 not in {0, *schema}
    ]
    for at in chance.sample(used, 60):
        harmed.heal()
        harmed.flip(at, bit := chance.randrange(8))
        if not (damage := check_file(harmed.file).damage).can_be_repaired or not damage:
            continue
        exports = [harmed.export()]
        outcomes.add(harmed.repair())
        for rows in (*exports, harmed.export()):
            lost = values(harmed.before) - values(rows)
            assert values(rows) <= values(harmed.before), (at, bit)
            assert len({row[1:3] for row in lost}) <= 1, (at, bit)
            assert len(lost) <= 120, (at, bit)
            # The lost chunk may have held gaps of its own, so look for a new one and do not count them.
            before = {tuple(row.values()) for row in harmed.before}
            assert not lost or gaps(row for row in rows if tuple(row.values()) not in before), (at, bit)
    assert outcomes == {True, False}


def test_a_check_ends_whichever_page_is_overwritten(harmed):
    for (page,) in harmed.sql("SELECT rootpage FROM sqlite_schema WHERE rootpage"):
        at = (page - 1) * 4096
        harmed.file.write_bytes(harmed.sound[:at] + Random(page).randbytes(4096) + harmed.sound[at + 4096 :])
        assert check_file(harmed.file).damage.structure, page


def ruin_a_chunk(harmed):
    """The second of the fridge's temperature."""
    (series,) = harmed.sql("SELECT id FROM series WHERE node = 'fridge' AND channel = 'temperature'")[0]
    ((number, readings),) = harmed.sql("SELECT id, readings FROM chunks WHERE series = ? LIMIT 1, 1", series)
    harmed.sql("UPDATE chunks SET data = CAST(upper(hex(data)) AS BLOB) WHERE id = ?", number)
    return series, number, readings


def test_a_chunk_that_cannot_be_corrected_is_a_gap_to_every_reader(harmed):
    series, number, readings = ruin_a_chunk(harmed)
    for _ in ("as it is", "repaired"):
        rows = harmed.export("--node", "fridge")
        assert len(values(harmed.export()) ^ values(harmed.before)) == readings
        assert gaps(rows) == gaps(row for row in harmed.before if row["node"] == "fridge") + 1
        with Store.for_reading(harmed.file) as store:
            assert DAMAGED in Reader(store).read(series).quality
            sent = [json.loads(it.payload) for it in next_history(store, "p").messages]
        assert [[it["value"] for it in each["samples"]] for each in sent if each["id"] == number] == [[None]]
        assert len(sent) > 100
        harmed.hushmote("report", "--from", "2026-03-01", "--to", "2026-03-02", "--site", harmed.site.folder)
        assert harmed.repair()


def test_a_backup_says_what_is_damaged_and_holds_the_rest(harmed, tmp_path):
    ruin_a_chunk(harmed)
    harmed.sql("UPDATE contacts SET utc_ms = utc_ms + 4096 WHERE counter = 3")
    exported, site = harmed.export(), ("--site", harmed.site.folder)
    said = harmed.hushmote("backup", backup := tmp_path / "new.zip", *site, fails=True)
    assert "the samples of fridge temperature from 2026-03-01T0" in said
    assert "of contacts had a flipped bit" in said
    assert zipfile.is_zipfile(backup)
    harmed.hushmote("restore", backup, *site)
    assert not check_file(harmed.file).damage
    assert harmed.export() == exported
    assert harmed.sql("SELECT count(*) FROM events WHERE kind = 'store_damaged'") == [(1,)]


def test_doctor_names_the_samples_that_are_lost(harmed, capsys):
    ruin_a_chunk(harmed)
    assert main(["doctor", "--site", str(harmed.site.folder)]) == 1
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("FIX  store"))
    assert "the samples of fridge temperature from 2026-03-01T0" in line
    assert "restart the gateway" in line


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE series SET unit = 'furlongs', kind = 'other'",
        "DELETE FROM series WHERE node = 'fridge'",
        "UPDATE codings SET decimals = decimals + 7, bound = bound + 77",
        "UPDATE calibrations SET corrections = '[[0, 100, 1]]'",
        "UPDATE calibrations SET node = 'another'",
        "UPDATE boards SET drift = 0.5, node = 'another'",
    ],
)
def test_rows_that_a_whole_history_depends_on_come_back_from_their_spares(harmed, harm):
    harmed.sql(harm)
    if not harm.startswith("DELETE"):
        assert harmed.export() == harmed.before
    rebuild(harmed.file)
    assert harmed.export() == harmed.before
    assert harmed.file.with_name("store.damaged.sqlite").exists()
    with Store.for_reading(harmed.file) as store:  # a spare has an old counter, so frames must be proved new
        assert (store.last_run.kernel_boot.get() == "") == ("boards" in harm)


def test_samples_whose_contacts_are_lost_state_how_unsure_their_times_are(harmed):
    harmed.sql("UPDATE contacts SET utc_ms = 7, counter = -5")
    fridge = [row for row in harmed.export() if row["node"] == "fridge" and row["value"]]
    assert {row["time_error_s"] for row in fridge} == {"inf"}
    assert len(fridge) == sum(row["node"] == "fridge" and row["value"] != "" for row in harmed.before)


def test_lost_roll_ups_are_made_again_and_a_lost_recent_sample_is_a_gap(harmed):
    rollups = harmed.sql("SELECT * FROM rollups WHERE series = 1")
    harmed.sql("UPDATE rollups SET hours = zeroblob(25) WHERE series = 1")
    harmed.sql("UPDATE recent SET value = 3303")
    assert not harmed.repair()
    assert harmed.export()[-1]["quality"] == "gap"
    with Store.for_writing(harmed.file) as store:
        Pipeline(store).analyse()
        store.commit()
    assert harmed.sql("SELECT * FROM rollups WHERE series = 1") == rollups != []


def test_the_id_of_a_lost_event_is_given_to_no_other(harmed):
    harmed.sql("UPDATE events SET message = 'ruined' WHERE id = (SELECT max(id) FROM events)")
    ((lost,),) = harmed.sql("SELECT max(id) FROM events")
    assert not harmed.repair()
    with Store.for_reading(harmed.file) as store:
        assert store.cursors.id_base.get() >= lost


def test_importing_a_file_again_fills_the_gap_of_its_damaged_chunk():
    store, time_ms = Store.in_memory(), np.arange(10_000) * 1000
    points = Points("attic", "t", Kind.ANALOGUE, "", time_ms, np.sin(time_ms))
    Pipeline(store).record(points)
    store.table(lambda db: db.execute("UPDATE chunks SET data = substr(data, 2) WHERE id = 2"))
    samples = Reader(store).read(1)
    assert (len(samples), samples.quality[4096]) == (10_000 - 4095, DAMAGED)
    assert Pipeline(store).record(points).stored == 4096
    assert np.array_equal(Reader(store).read(1).value, points.values)


def test_a_node_goes_on_though_its_newest_chunks_are_lost(tmp_path):
    world = World(tmp_path)
    world.run(2 * HOUR)
    world.finish()
    world.db.execute(
        "UPDATE chunks SET data = x'00' WHERE id IN (SELECT max(id) FROM chunks GROUP BY series)"
    )
    world.store.commit()
    world.kill_gateway()
    world.run(2 * HOUR)
    world.finish()
    assert max(node_ms for _, _, node_ms in world.check_history()) < 2 * HOUR
    assert "damaged" in {event.details["cause"] for event in world.events("gap")}


def test_a_checksum_is_that_of_the_row_as_sqlite_gives_it_back(suspects):
    def put_and_read(db):
        Rows(db, "recent").put_many(
            [(Form.GAP, True, value) for value in (math.nan, -0.0, 3, np.float64(0.1))]
        )
        Rows(db, "bookmarks").put_many([(Kind.STATE, True), ("ü\0", "7")])
        return Rows(db, "recent").select(), Rows(db, "bookmarks").select()

    recent, bookmarks = Store.in_memory().table(put_and_read)
    assert [row[2] for row in recent] == [None, 0, 3, 0.1]
    assert bookmarks == [("state", 1), ("ü\0", "7")]
    assert not suspects


def test_every_table_has_a_column_for_its_checksums():
    query = "SELECT name FROM pragma_table_info(?)"
    with closing(open_empty(":memory:")) as db:
        assert [table for table in layouts() if ("checksum",) not in db.execute(query, (table,))] == []


def test_the_checksum_never_changes_since_stores_hold_it():
    row = 1, 2, 3, -4, 5, 0, None, 6, b"\0\xff,"
    assert layouts()["chunks"].checksum(row) == crc32(b"1,2,3,-4,5,0,None,6,\0\xff,") - 2**31
    assert (
        layouts()["calibrations"].checksum(("Büro", "t", "°C", "[]"))
        == crc32(rb"'B\xfcro','t','\xb0C','[]'") - 2**31
    )
    assert layouts()["boots"].checksum((1, 2, 3, 1.05)) == crc32(b"1,2,3,1.05") - 2**31


def test_damage_from_before_the_upgrade_does_not_stop_it(tmp_path, hushmote):
    site = Site(unpack(tmp_path) / "site")
    with closing(sqlite3.connect(site.store_file)) as db, db:
        db.execute("UPDATE events SET message = CAST(x'ff' AS TEXT) WHERE id = 1")
        db.execute("UPDATE chunks SET data = substr(data, 1, 2) WHERE id IN (1, 20)")
    Store.for_writing(site.store_file).close()
    assert check_file(site.store_file).words == "1 row of events cannot be recovered"
    rows = list(csv.DictReader(hushmote("export", "--site", site.folder).splitlines()))
    assert values(rows) < values(csv.DictReader((tmp_path / "export.csv").read_text().splitlines()))
