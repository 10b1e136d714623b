"""Columns of samples as users see them."""

import numpy as np
import orjson
from numpy.typing import NDArray

from hushmote.config.settings import Kind

Shown = float | int | str | None

_MINUTES = np.array([b"T%02d:%02d" % divmod(minute, 60) for minute in range(1440)])
_SECONDS = np.array([b":%02d" % second for second in range(60)])
_ENDS = np.array([b".%03dZ" % ms if ms else b"Z" for ms in range(1000)])


def shown(value: float, kind: str) -> Shown:
    if value != value:
        return None
    if kind == Kind.BINARY:
        return "on" if value else "off"
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def shown_values(values: NDArray[np.float64], kind: str) -> list[Shown]:
    return [shown(value, kind) for value in values.tolist()]


def json_values(values: NDArray[np.float64], kind: str) -> list[bytes]:
    """What `shown` gives for each, as JSON."""
    listed = shown_values(values, kind) if kind == Kind.BINARY else values + 0  # which makes -0 a plain 0
    text = orjson.dumps(listed, option=orjson.OPT_SERIALIZE_NUMPY)
    return (text[1:-1] + b",").replace(b".0,", b",").split(b",")[: len(values)]


def iso_times(time_ms: NDArray[np.int64]) -> list[str]:
    return list(map(bytes.decode, iso_bytes(time_ms)))


def iso_bytes(time_ms: NDArray[np.int64]) -> list[bytes]:
    """The same text as `times.iso` gives. Looking its parts up is several times as fast as numpy's own."""
    days, rest_ms = np.divmod(time_ms, 86_400_000)
    minutes, rest_ms = np.divmod(rest_ms, 60_000)
    seconds, rest_ms = np.divmod(rest_ms, 1000)
    is_first = np.ones(len(days), bool)
    is_first[1:] = days[1:] != days[:-1]
    dates = np.datetime_as_string(days[is_first].astype("datetime64[D]")).astype("S10")
    texts = np.empty(len(days), "S10, S6, S3, S5")
    texts["f0"], texts["f1"] = dates[is_first.cumsum() - 1], _MINUTES[minutes]
    texts["f2"], texts["f3"] = _SECONDS[seconds], _ENDS[rest_ms]
    found: list[bytes] = texts.view("S24").tolist()
    return found


def shown_time_errors(errors_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rounded up to a tenth of a second, so that each is still a worst case."""
    return np.ceil(errors_s * 10) / 10


def shown_quality(quality: str) -> str:
    return "gap" if quality.startswith("gap") else quality
