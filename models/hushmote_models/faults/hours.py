"""A trace summed up by the hour. These few numbers are all that the model keeps of a sensor's past."""

import numpy as np

from hushmote_models.faults.trace import HOUR_MS, Floats, Trace

COLUMNS = 7
LEVEL, STEP, PEAK, FINEST, REPEATS, LONGEST_RUN, COUNT = range(COLUMNS)


def summarise(trace: Trace, first_hour: int, count: int) -> Floats:
    """A row for each hour, NaN if it has no readings. Give the trace from `LONGEST_STEP_MS` earlier."""
    rows = np.full((count, COLUMNS), np.nan, np.float32)
    edges = trace.time_ms.searchsorted(np.arange(first_hour, first_hour + count + 1) * HOUR_MS)
    counts = edges[1:] - edges[:-1]
    filled = counts.nonzero()[0]
    if not len(filled):
        return rows
    part, starts, counts = slice(edges[0], edges[-1]), edges[filled] - edges[0], counts[filled]
    size, repeats = trace.size[part], trace.repeats[part]
    run = np.arange(part.start, part.stop) - np.maximum(trace.run_start[part], edges[filled].repeat(counts))
    moves = np.where(size > 0, np.maximum(size, trace.bound[part]), np.nan)

    found = np.empty((COLUMNS, len(filled)))
    found[LEVEL] = np.clip(np.add.reduceat(trace.value[part], starts) / counts, -1e30, 1e30)
    found[PEAK] = np.maximum.reduceat(size, starts)
    found[REPEATS] = np.add.reduceat(repeats, starts) / counts
    # A mean of roots, so that a spike or two hardly count. A stuck hour says nothing of a sensor's noise.
    found[STEP] = np.where(found[REPEATS] < 1, (np.add.reduceat(np.sqrt(size), starts) / counts) ** 2, np.nan)
    found[FINEST] = np.fmin.reduceat(moves, starts)
    found[LONGEST_RUN] = np.maximum.reduceat(run, starts) + 1
    found[COUNT] = counts
    rows[filled] = found.T
    return rows


def quantiles(values: Floats, *shares: float) -> list[Floats]:
    """Along the last axis, leaving NaN out. Far quicker than `np.nanquantile`, which goes row by row."""
    ordered = np.sort(values, axis=-1).reshape(-1, values.shape[-1])
    last = np.full(len(ordered), ordered.shape[1] - 1)
    if len(short := np.flatnonzero(np.isnan(ordered[:, -1]))):  # NaN sorts last
        last[short] = np.maximum(np.isnan(ordered).argmax(axis=1)[short] - 1, 0)
    rows = np.arange(len(ordered))
    return [
        ordered[rows, (last * share + 0.49).astype(np.intp)].reshape(values.shape[:-1]) for share in shares
    ]
