"""Reads a store for the judge, through the same reader as `hushmote export`."""

import math
from pathlib import Path

from benchmarks.faults.outcome import Ledger, Reach, Sample
from hushmote.series.chunk_formats import decode
from hushmote.series.reader import Reader
from hushmote.store.boards import BOOT_BITS
from hushmote.store.chunks import Form
from hushmote.store.store import Store

_BOOTS = 1 << BOOT_BITS


def read_reach(store_file: Path) -> Reach:
    with Store.for_reading(store_file) as store:
        return {
            (series.node, series.channel, span.boot % _BOOTS): span.last_ms
            for series in store.series.all()
            for span in store.chunks.spans(series.id)
        }


def read_ledger(store_file: Path) -> Ledger:
    ledger = Ledger()
    with Store.for_reading(store_file) as store:
        store.begin()
        reader = Reader(store)
        ledger.events = {number: event.message for number, event in store.events.after(0) if event.announce}
        for number, chunk in store.chunks.after(0, -1):
            series, dated = store.series.get(chunk.series), reader.chunks([chunk])[0]
            period_ms = 1000 * store.chunks.coding(chunk.coding).period_s if chunk.form == Form.LINE else 0
            node_times = next(decode([chunk], store.chunks.coding)).time_ms
            columns = (node_times, dated.time_ms, dated.value, dated.bound, dated.time_error_s)
            ledger.samples.setdefault((series.node, series.channel), []).extend(
                Sample(chunk.boot % _BOOTS, node_ms, period_ms, *rest)
                for node_ms, *rest in zip(*(column.tolist() for column in columns), strict=True)
            )
            ledger.chunks[number] = [None if math.isnan(each) else each for each in dated.value.tolist()]
    return ledger
