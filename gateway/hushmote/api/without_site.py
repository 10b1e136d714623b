"""The shipped models on arrays, and the datasheet reader on a file. None of them needs a site."""

import os
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushmote.api.results import Forecast, History
from hushmote.config.settings import Kind, SiteConfig
from hushmote.errors import UserError
from hushmote.quantities import default_unit
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.state.present import State
from hushmote.store.store import Store

if TYPE_CHECKING:
    from hushmote.building.datasheets.description import Description


def find_faults(time: ArrayLike, value: ArrayLike, channel: str, unit: str | None = None) -> NDArray[np.str_]:
    """The quality of each reading: "good", "gap" for NaN, or "fault:KIND"."""
    from hushmote.analyses import faults
    from hushmote.analyses.base import take_step
    from hushmote.ingest.pipeline import Pipeline

    points = _points(time, value, channel, unit)
    with Store.in_memory() as store:
        record_points(store, points)
        Pipeline(store).accept(take_step(faults.create(), SiteConfig({}), None, store))
        (series,) = store.series.all()
        marked = History.joined(series, None, [(series, Reader(store).read(series.id))])
    at = marked.time.searchsorted(points.time_ms.astype("datetime64[ms]")).clip(max=len(marked) - 1)
    return np.where(np.isnan(points.values), "gap", marked.quality[at])


def forecast(time: ArrayLike, value: ArrayLike, channel: str, unit: str | None = None) -> Forecast:
    """The hour after the last reading."""
    from hushmote.api.forecasting import next_hour

    with Store.in_memory() as store:
        record_points(store, _points(time, value, channel, unit))
        found = next_hour(store, SiteConfig({}), State(0), store.series.all())
    if not found:
        raise UserError("the last readings are too few to forecast from")
    return found[0]


def read_datasheet(path: str | os.PathLike[str]) -> "Description":
    """Reads a PDF, HTML, Markdown or text file."""
    from hushmote.building.datasheets.reader import annotator

    return annotator.read_datasheet(path)


def _points(time: ArrayLike, value: ArrayLike, channel: str, unit: str | None) -> Points:
    given = getattr(time, "values", time)  # pandas gives those of times with a zone in UTC
    if np.asarray(given).dtype.kind in "iuf":
        raise UserError("`time` must hold dates. For seconds since 1970, give time.astype('datetime64[s]')")
    try:
        times, values = np.asarray(given, "datetime64[ms]"), np.asarray(value, np.float64)
    except (ValueError, TypeError) as error:
        raise UserError(f"`time` must hold dates, and `value` numbers ({error})") from None
    if times.ndim != 1 or times.shape != values.shape or not np.isfinite(values).any():
        raise UserError("`time` and `value` must be flat arrays of one length, with at least one reading")
    if np.isnat(times).any() or (times[1:] <= times[:-1]).any():
        raise UserError("`time` must rise from each reading to the next")
    values = np.where(np.isfinite(values), values, np.nan)
    unit = default_unit(channel) if unit is None else unit
    return Points("", channel, Kind.ANALOGUE, unit, times.astype(np.int64), values)
