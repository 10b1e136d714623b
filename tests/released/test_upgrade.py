"""A site, a backup, frames and flash of release 0.1.0 all go on working."""

import csv
import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from hushmote.daemon.config_loader import read_declared
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote_node.core.contact import exchange
from hushmote_node.core.receipt import decode_receipt
from hushmote_node.core.sealing import fingerprint, read_header
from hushmote_node.error_log import ErrorLog
from hushmote_tools.simulator.hardware import MemoryFlash, power_on, seal_from
from tests.conftest import provided
from tests.released.interface import interface
from tests.released.kept import RECONNECTED_MS, STOPPED_MS, flash_files, unpack

NODES = ("Büro", "fridge")
COLUMNS = ("time", "node", "channel", "value", "quality", "bound", "time_error_s", "unit")


@pytest.fixture
def kept(tmp_path):
    return unpack(tmp_path)


@contextmanager
def gateway(kept, now_ms):
    site = Site(kept / "site")
    declared = read_declared(site)
    with Store.for_writing(site.store_file) as store:
        pipeline = Pipeline(store, lambda news: None)
        pipeline.configure(declared.config, declared.keys, now_ms, in_doubt=False)
        pipeline.clock_is_right()
        yield pipeline
        pipeline.analyse()
        store.commit()


def upgrade(site):
    Store.for_writing(site / "store.sqlite").close()
    return site


def rows(export):
    return [tuple(row[column] for column in COLUMNS) for row in csv.DictReader(export.splitlines())]


def readings(export):
    """The nodes' rows, without the quality: a later model may judge new history differently."""
    return [row[:4] + row[5:] for row in rows(export) if row[1] in NODES]


def holds(new, old):
    """Is all of the old JSON in the new? Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def play_frames(kept):
    """Gives each frame with its receipt."""
    with gateway(kept, STOPPED_MS) as pipeline:
        frames = [(at_ms, bytes.fromhex(it)) for at_ms, it in json.loads((kept / "frames.json").read_text())]
        return [(frame, pipeline.receive(frame, at_ms)) for at_ms, frame in frames]


class Radio:
    def __init__(self, pipeline):
        self.pipeline, self.frames, self.inbox = pipeline, [], []

    def send(self, frame):
        self.frames.append(frame)
        self.inbox.append(self.pipeline.receive(frame, RECONNECTED_MS))
        self.pipeline.durable_offsets.synced(self.pipeline.durable_offsets.pending())

    def receive(self):
        return self.inbox.pop() if self.inbox else None


def test_the_store_exports_the_same(kept, hushmote):
    exported = hushmote("export", "--site", upgrade(kept / "site"))
    assert rows(exported) == rows((kept / "export.csv").read_text())


def test_a_migration_keeps_a_copy_that_the_earlier_release_can_open(kept):
    def dump(path):
        with closing(sqlite3.connect(path)) as db:
            return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())

    before = dump(kept / "site/store.sqlite")
    assert before in map(dump, upgrade(kept / "site").glob("store*.sqlite"))


def test_alerts_excursions_and_the_audit_log_are_kept(kept, hushmote):
    old = json.loads((kept / "report.json").read_text())
    period = "--from", old["from"], "--to", old["to"]
    new = json.loads(hushmote("report", *period, "--json", "--site", upgrade(kept / "site")))
    # That release began a gap at the reading before it, and counted the time before installation as one.
    exported = list(csv.DictReader((kept / "export.csv").read_text().splitlines()))
    for was, now in zip(old["series"], new["series"], strict=True):
        own = [row for row in exported if (row["node"], row["channel"]) == (now["node"], now["channel"])]
        gaps = [gap for gap in was.pop("gaps") if gap["to"] != own[0]["time"]]
        assert [gap["to"] for gap in now["gaps"]] == [gap["to"] for gap in gaps]
        starts = {row["time"] for row in own if row["quality"] == "gap"} | {own[-1]["time"]}
        assert {gap["from"] for gap in now["gaps"]} <= starts
        assert now["mean"] == pytest.approx(
            was.pop("mean"), abs=0.1
        )  # that reading now holds a little longer
    for part in ("alerts", "log", "series"):
        assert holds(new[part], old[part]), part
    still_open = json.loads(hushmote("alerts", "--json", "--site", kept / "site"))
    assert [alert["id"] for alert in still_open] == [5, 4, 3, 2]


def test_the_backup_restores(kept, hushmote):
    hushmote("restore", kept / "backup.zip", "--site", site := kept / "restored")
    assert rows(hushmote("export", "--site", site)) == rows((kept / "export.csv").read_text())
    assert read_declared(Site(site)).keys == read_declared(Site(kept / "site")).keys


def test_a_site_can_be_backed_up_before_it_is_upgraded(kept, hushmote):
    hushmote("backup", kept / "again.zip", "--site", kept / "site")
    hushmote("restore", kept / "again.zip", "--site", site := kept / "restored")
    assert rows(hushmote("export", "--site", site)) == rows((kept / "export.csv").read_text())


def test_frames_of_the_released_firmware_are_answered_and_stored(kept, hushmote):
    seals = {it.address: it for it in (seal_from(MemoryFlash(flash_files(kept, name))) for name in NODES)}
    for frame, receipt in play_frames(kept):
        assert decode_receipt(seals[read_header(frame)[0]].open_receipt(fingerprint(frame), receipt))
    exported = hushmote("export", "--site", kept / "site")
    assert readings(exported) == readings((kept / "export_after_frames.csv").read_text())


def test_new_firmware_delivers_the_released_pages_and_repeats_no_nonce(kept, hushmote):
    used = [read_header(frame) for frame, _ in play_frames(kept)]
    with gateway(kept, RECONNECTED_MS) as pipeline:
        radio = Radio(pipeline)
        for name in NODES:
            reporter = power_on(MemoryFlash(flash_files(kept, name)))
            reporter.hand_over(0)
            while not reporter.drained():
                assert exchange(reporter, radio, 0)
    used += map(read_header, radio.frames)
    assert len(set(used)) == len(used)
    exported = hushmote("export", "--site", kept / "site")
    assert readings(exported) == readings((kept / "export_after_pages.csv").read_text())


def test_new_firmware_tells_the_errors_that_the_released_one_had_logged(kept):
    assert b"OSError: 5 at udp.py:31" in ErrorLog(MemoryFlash(flash_files(kept, "fridge"))).piece(None, 200)


def test_every_flag_field_route_topic_and_metric_is_still_there(kept):
    released = Path(__file__).with_name("interface_0_1_0.txt").read_text(encoding="utf-8").splitlines()
    with Store.for_writing(kept / "site/store.sqlite") as store:
        store.last_run.clock_was_right.set(0)  # or history would wait for this machine's clock to be set
        store.commit()
    topics = {line.partition(":")[0] for line in released if line.startswith(("hushmote/", "homeassistant/"))}
    assert sorted(set(released) - interface(kept / "site", provided("mosquitto"), topics)) == []
