import sqlite3
from contextlib import closing

import numpy as np
import pytest

from hushmote.analyses import base
from hushmote.analyses.base import Findings
from hushmote.config.settings import Kind
from hushmote.errors import UserError
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.bins import hourly
from hushmote.series.reader import Reader
from hushmote.series.recording import Points
from hushmote.store.marks import OWNER, Mark
from hushmote.store.store import Store


def points(minutes, unit=""):
    time_ms = np.array(minutes) * 60_000
    return Points("attic", "temperature", Kind.ANALOGUE, unit, time_ms, np.full(len(time_ms), 20.0))


@pytest.mark.parametrize(
    ("change", "cause"),
    [("user_version = 99", "later release"), ("application_id = 1", "not a Hushmote store")],
)
def test_a_store_that_is_not_ours_to_read_is_left_alone(tmp_path, change, cause):
    Store.for_writing(path := tmp_path / "store").close()
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    for opening in (Store.for_writing, Store.for_reading):
        with pytest.raises(UserError, match=cause):
            opening(path)
    assert path.read_bytes() == before


def test_a_damaged_store_gets_a_message(tmp_path):
    (path := tmp_path / "store").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="cannot be read"):
        Store.for_writing(path)


def test_another_unit_starts_another_series():
    pipeline = Pipeline(Store.in_memory())
    for minute, unit in enumerate(["", "°C", "", "°F"]):
        pipeline.record(points([minute], unit))
    reader = Reader(pipeline.store)
    assert [(each.unit, len(reader.read(each.id))) for each in pipeline.store.series.all()] == [
        ("", 2),
        ("°C", 1),
        ("°F", 1),
    ]


def test_an_analysis_sees_each_change_once_and_the_owner_overrules_its_marks():
    class Suspicious:
        name, pause_s = "suspicious", 1.0

        def run(self, scene, changes):
            seen.extend((change.start_ms, change.end_ms) for change in changes)
            return Findings(
                [Mark(c.series.id, c.start_ms, c.end_ms, "fault:stuck", self.name) for c in changes]
            )

    pipeline, seen = Pipeline(Store.in_memory()), []
    pipeline.analyses = [Suspicious()]
    pipeline.record(points([0, 1, 2]))
    pipeline.store.marks.add(Mark(1, 60_000, 120_000, "good", OWNER))
    pipeline.analyse()
    pipeline.analyse()
    assert seen == [(0, 120_001)]
    samples = Reader(pipeline.store).read(1)
    assert (list(samples.quality), list(samples.value)) == (["fault:stuck", "good", "fault:stuck"], [20] * 3)


def test_late_history_does_not_repeat_a_gap_event_and_old_files_announce_none():
    pipeline = Pipeline(Store.in_memory())
    for minutes in ([*range(20), *range(200, 220)], [*range(-20, 0), *range(220, 240)]):
        pipeline.record(points(minutes))
        pipeline.analyse()
    ((_, gap),) = pipeline.store.events.after(0)
    assert (gap.kind, gap.time_ms, gap.end_ms, gap.announce) == ("gap", 19 * 60_000, 200 * 60_000, False)


@pytest.mark.parametrize("filled", [[3], [3, 4], [2, 3]])
def test_the_last_reading_may_be_one_that_filled_the_empty_end_of_another_file(filled):
    store, first = Store.in_memory(), points([0, 1, 2, 3, 4])
    first.values[2:] = np.nan
    pipeline = Pipeline(store)
    pipeline.record(first)
    pipeline.record(points(filled))
    pipeline.record(
        Points("attic", "temperature", Kind.ANALOGUE, "", np.array([90_000, 270_000]), first.values[1:3])
    )
    (series,) = store.series.all()
    assert Reader(store).last_reading_ms(series.id, 10**9) == filled[-1] * 60_000


def test_years_of_sparse_rows_are_paged_rolled_up_and_searched_for_gaps_whole(monkeypatch):
    monkeypatch.setitem(base._IMPORTED_IN_A_STEP, "rollups", 3)
    store, dense = Store.in_memory(), np.arange(1008 * 60)
    sparse = np.delete(np.arange(1008, 41_000), slice(30_000, 30_010)) * 60
    pipeline = Pipeline(store)
    pipeline.record(whole := points(np.concatenate([dense, sparse])))
    pipeline.analyse()
    (series,) = store.series.all()
    pages = list(Reader(store).pages(series.id))
    assert np.array_equal(np.concatenate([page.time_ms for page in pages]), whole.time_ms)
    assert max(map(len, pages)) <= 8 * 4096
    assert len(pages) < 10
    assert hourly(store, Reader(store), series, 0, 10**12, 10**13)["readings"].sum() == len(whole.time_ms)
    gaps = store.events.overlapping("gap", 0, 10**12)
    assert [(gap.time_ms, gap.end_ms) for gap in gaps] == [(31_007 * 3_600_000, 31_018 * 3_600_000)]
