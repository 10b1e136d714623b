"""Writes a file, and reads it back in a form that is easy to compare."""

import math
from datetime import datetime

from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording


def ms(iso):
    return round(datetime.fromisoformat(iso).timestamp() * 1000)


def batches(folder, content, name="site.csv", **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_recording(path, ReadOptions(**options)))


def read(folder, content, **options):
    """{(node, channel): [(time_ms, value or None), ...]}"""
    series = {}
    for batch in batches(folder, content, **options):
        for channel, values in batch.values.items():
            cells = [None if math.isnan(value) else value for value in values.tolist()]
            series.setdefault((batch.node, channel), []).extend(
                zip(batch.time_ms.tolist(), cells, strict=True)
            )
    return series
