"""History summed up in buckets of equal length, for tools that chart long ranges."""

import math
from collections.abc import Iterator, Sequence

from hushmote.series.bins import binned, hourly, merged
from hushmote.series.export import csv_cells
from hushmote.series.reader import Reader
from hushmote.series.text import iso_times
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import HOUR_MS
from hushmote.web.catalogue import Fields

_VALUES = "mean", "low", "high", "last"


def bucket_rows(
    store: Store, series: Series, range_ms: tuple[int, int], every_ms: int, now_ms: int
) -> Iterator[Fields]:
    """Only those that hold a sample. Whole hours come from the roll-ups, whose values have 7 digits."""
    if every_ms % HOUR_MS:
        bins, digits = binned(Reader(store), series, *range_ms, every_ms), 12
    else:
        bins, digits = merged(hourly(store, Reader(store), series, *range_ms, now_ms), every_ms), 7
    times = iso_times(bins["time_ms"] // every_ms * every_ms)
    for time, (readings, missing, *values) in zip(
        times, bins[["readings", "missing", *_VALUES]].tolist(), strict=True
    ):
        shown = (float(f"{each:.{digits}g}") if math.isfinite(each) else None for each in values)
        yield {
            "channel": series.channel,
            "time": time,
            "readings": readings,
            **dict(zip(_VALUES, shown, strict=True)),
            "gap": missing,
            "unit": series.unit,
        }


def buckets_csv(node: str, rows: Sequence[Fields]) -> bytes:
    lines = ["time,node,channel,readings,mean,low,high,last,gap,unit"]
    for row in rows:
        numbers = ("" if row[key] is None else str(row[key]).lower() for key in ("readings", *_VALUES, "gap"))
        names, unit = csv_cells(node, str(row["channel"])), csv_cells(str(row["unit"]))
        lines.append(",".join([str(row["time"]), names, *numbers, unit]))
    return "\n".join([*lines, ""]).encode()
