"""Columns of samples as users see them."""

import numpy as np
from numpy.typing import NDArray

from hushmote.site.config import Kind

Shown = float | int | str | None


def shown(value: float, kind: str) -> Shown:
    if value != value:
        return None
    if kind == Kind.BINARY:
        return "on" if value else "off"
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def shown_values(values: NDArray[np.float64], kind: str) -> list[Shown]:
    """What `shown` gives for each, several times as fast."""
    if kind == Kind.BINARY:
        return [shown(value, kind) for value in values.tolist()]
    found: list[Shown] = values.tolist()
    for at in (~(values > np.floor(values))).nonzero()[0].tolist():  # whole numbers and gaps
        found[at] = shown(values.item(at), kind)
    return found


def iso_times(time_ms: NDArray[np.int64]) -> list[str]:
    """The same text as `times.iso` gives, many times as fast."""
    moments = time_ms.astype("datetime64[ms]")
    if not (time_ms % 1000).any():
        return list(np.datetime_as_string(moments, "s", "UTC").tolist())
    return [text.replace(".000Z", "Z") for text in np.datetime_as_string(moments, "ms", "UTC").tolist()]


def shown_quality(quality: str) -> str:
    return "gap" if quality.startswith("gap") else quality
