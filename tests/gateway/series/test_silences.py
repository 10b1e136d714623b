import numpy as np
import pytest

from hushmote.config.settings import Kind
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.series.samples import Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.store.store import Store

MINUTE_MS = 60_000


@pytest.fixture
def store():
    with Store.in_memory() as store:
        yield store


def record(store, minutes, kind=Kind.ANALOGUE):
    time_ms = (np.array(minutes) * MINUTE_MS).astype(np.int64)
    record_points(store, Points("attic", "t", kind, "", time_ms, np.ones(len(time_ms))))


def read(store, *span_ms):
    return Samples.merged(list(pages_with_gaps(Reader(store), store.series.get(1), *span_ms)))


def gaps(store):
    samples = read(store)
    return (samples.time_ms[np.isnan(samples.value)] / MINUTE_MS).tolist()


@pytest.mark.parametrize(
    ("minutes", "wanted"),
    [
        ([*range(20), *range(40, 60)], [20]),
        ([*range(20), *range(23, 60)], []),  # a few rows are missing
        ([*np.arange(0, 2, 1 / 60), *np.arange(5, 6, 1 / 60)], [2]),
        ([*range(20), *range(30, 900, 30), *range(900, 920)], []),  # the period changes, and changes back
        ([*range(20), 100, 200, *range(300, 320)], [20, 101, 201]),
        ([0, *range(500, 520)], [1]),
        ([0, 500], []),
        ([0], []),
    ],
)
def test_a_silence_is_a_gap_from_when_the_next_row_was_due(store, minutes, wanted):
    record(store, minutes)
    assert gaps(store) == pytest.approx(wanted, abs=1e-3)


def test_a_state_holds_through_any_silence(store):
    record(store, [*range(20), *range(4000, 4020)], Kind.BINARY)
    assert gaps(store) == []


def test_a_later_file_closes_the_gap(store):
    record(store, [*range(20), *range(40, 60)])
    record(store, range(20, 40))
    assert gaps(store) == []


def test_a_file_that_has_a_row_only_for_each_change_has_hardly_any_gaps(store):
    record(store, np.random.default_rng(1).exponential(15, 3000).cumsum())
    assert len(gaps(store)) < 20


@pytest.mark.parametrize("seed", range(3))
def test_any_range_has_the_rows_that_the_whole_has_there(store, seed):
    chance = np.random.default_rng(seed)
    spacings = chance.choice([0.5, 1, 60], 40).repeat(1500) * chance.choice(
        [1, 300], 60_000, p=[0.998, 0.002]
    )
    record(store, spacings.cumsum())
    whole = read(store)
    assert len(whole) > 60_100
    for due_ms in chance.choice(whole.time_ms[np.isnan(whole.value)], 20).tolist():
        start_ms = due_ms + int(chance.integers(-1, 2) * chance.choice([1, 1e5, 1e8]))
        end_ms = start_ms + int(chance.choice([1, 2, 1e6, 1e10]))
        wanted = whole[(whole.time_ms >= start_ms) & (whole.time_ms < end_ms)]
        assert read(store, start_ms, end_ms).time_ms.tolist() == wanted.time_ms.tolist()
