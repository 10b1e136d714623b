"""Series as the API gives them: arrays of one length, with times in UTC."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hushmote.errors import UserError
from hushmote.series.samples import Samples
from hushmote.series.text import shown_quality
from hushmote.store.series import Series
from hushmote.times import parse_iso
from hushmote.units import SAME, conversion, symbol

Time = str | datetime | np.datetime64 | int  # the last is in milliseconds since 1970


def time_ms(time: Time | None, default_ms: int) -> int:
    """A time with no zone is in UTC, as on the command line."""
    if time is None or isinstance(time, int):
        return default_ms if time is None else time
    if isinstance(time, datetime):
        return round((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() * 1000)
    return parse_iso(time) if isinstance(time, str) else int(time.astype("datetime64[ms]").astype(np.int64))


@dataclass(frozen=True, eq=False)
class _Arrays:
    node: str
    channel: str
    unit: str
    time: NDArray[np.datetime64]
    value: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.time)

    def to_pandas(self) -> Any:
        """A DataFrame of the arrays, indexed by time."""
        import pandas

        columns = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        index = pandas.DatetimeIndex(columns.pop("time"), tz="UTC", name="time")
        return pandas.DataFrame(columns, index)


@dataclass(frozen=True, eq=False)
class History(_Arrays):
    """`value` is NaN where `quality` is "gap"."""

    bound: NDArray[np.float64]  # how far each value may be from the reading
    quality: NDArray[np.str_]  # "good", "gap" or "fault:KIND"

    @classmethod
    def joined(cls, newest: Series, unit: str | None, pages: Iterable[tuple[Series, Samples]]) -> Self:
        """Of one channel, which may have been stored in several units."""
        unit, parts = newest.unit if unit is None else symbol(unit), []
        for series, page in pages:
            if not (way := SAME if series.unit == unit else conversion(series.unit, unit)):
                raise UserError(
                    f'{series.node} {series.channel} has readings in "{series.unit}", '
                    f'which do not convert to "{unit}". Choose another range or unit.'
                )
            parts.append(replace(page, value=way.value(page.value), bound=abs(way.difference(page.bound))))
        samples = Samples.merged(parts)
        words, which = np.unique(samples.quality.astype(np.str_), return_inverse=True)
        quality = np.array([shown_quality(each) for each in words.tolist()], np.str_)[which]
        time = samples.time_ms.astype("datetime64[ms]")
        return cls(newest.node, newest.channel, unit, time, samples.value, samples.bound, quality)


@dataclass(frozen=True, eq=False)
class Forecast(_Arrays):
    """The next hour, in steps of 6 minutes."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    is_live: bool  # or else it is the hour after the last stored reading
