from random import Random

import numpy as np
import pytest

from hushmote.series.chunk_formats import decode
from hushmote.store.chunks import DAMAGED, Chunk, Coding, Form
from hushmote_node.core.history import LineCoder
from hushmote_node.core.rebuilding import Line
from hushmote_node.core.record import MAX_RECORD_SIZE


def records_of(chance, bound):
    """Calm and wild stretches, repeats and gaps, at several levels."""
    records, first, value = [], chance.randrange(10**6), 0
    for _ in range(40):
        coder = LineCoder(3, bound, first, MAX_RECORD_SIZE, records.append, chance.choice([0, 0, 2]))
        for _ in range(chance.randrange(1, 6)):
            spread = chance.choice([None, 0, 2, 40, 9000])
            steps = [round(chance.gauss(0, spread or 0)) for _ in range(chance.choice([1, 4, 8, 70]))]
            coder.add([None if spread is None else (value := value + step) for step in steps])
        coder.cut()
        first = coder.first + chance.randrange(3)
    return records


def decoded(records, bound):
    chunks = [Chunk(1, 1, 0, 0, Form.LINE, 1, 0, record) for record in records]
    return next(decode(chunks, lambda _: Coding(1, 0, bound, 0)))


@pytest.mark.parametrize("seed", range(30))
def test_many_records_read_together_are_what_a_node_reads_in_each(seed):
    chance = Random(seed)
    records = records_of(chance, bound := chance.choice([0, 1, 10, 500]))
    together, lines = decoded(records, bound), [Line(record, bound) for record in records]
    assert sum(map(len, records)) > 300
    np.testing.assert_array_equal(
        together.value, np.array([sample for line in lines for sample in line.samples()], float)
    )
    assert together.time_ms.tolist() == [(it.first + at) * 1000 for it in lines for at in range(it.count)]
    for column in ("value", "bound", "steady"):
        singly = np.concatenate([getattr(decoded([record], bound), column) for record in records])
        np.testing.assert_array_equal(getattr(together, column), singly)


def test_records_with_no_reading_at_all_are_gaps():
    records = []
    for first in range(0, 1000, 10):
        (coder := LineCoder(0, 1, first, MAX_RECORD_SIZE, records.append)).add([None] * 10)
        coder.cut()
    assert np.isnan(decoded(records, 1).value).tolist() == [True] * 1000


@pytest.mark.parametrize("damage", [lambda data: data[:2], lambda data: data[:-1], lambda data: data + b"\7"])
def test_a_senseless_record_among_many_is_a_gap_and_the_others_are_read(damage):
    records = [record for record in records_of(Random(1), 1) if Line(record, 1).knots[1:]]
    others = decoded(records[:3] + records[4:], 1)
    records[3] = damage(records[3])
    chunks = [Chunk(1, 1, 0, 0, Form.LINE, 1, 0, record) for record in records]
    parts = list(decode(chunks, lambda _: Coding(1, 0, 1, 0)))
    assert list(parts.pop(3).quality) == [DAMAGED]
    np.testing.assert_array_equal(np.concatenate([part.value for part in parts]), others.value)
