"""A channel's dated corrections, as site.toml declares them."""

from bisect import bisect_right
from typing import NamedTuple

from hushmote.config.table import Table
from hushmote.units import Conversion

SINCE_EVER_MS = -(1 << 50)
DECIMALS = 9  # a corrected value is rounded to these, or 21.37 - 0.4 would show as 20.970000000000002
_LEAST_GAIN, _MOST_GAIN = 0.1, 10


class Correction(NamedTuple):
    """From this time until the next correction, a value is the raw one times `gain`, plus `offset`."""

    from_ms: int = SINCE_EVER_MS
    offset: float = 0.0
    gain: float = 1.0

    def value(self, raw: float) -> float:
        return round(raw * self.gain + self.offset, DECIMALS)

    def bound(self, raw: float) -> float:
        return round(raw * self.gain, DECIMALS)


Calibration = tuple[Correction, ...]  # in order of time


def correction_at(calibration: Calibration, time_ms: int) -> tuple[Correction, int | None]:
    """With the time at which the next takes over."""
    passed = bisect_right(calibration, time_ms, key=lambda correction: correction.from_ms)
    next_ms = calibration[passed].from_ms if passed < len(calibration) else None
    return calibration[passed - 1] if passed else Correction(), next_ms


def after_conversion(calibration: Calibration, way: Conversion) -> Calibration:
    """One calibration that converts a raw value to the channel's unit, and then corrects it."""
    if not calibration or calibration[0].from_ms != SINCE_EVER_MS:
        calibration = (Correction(), *calibration)
    return tuple(
        Correction(each.from_ms, each.offset + each.gain * way.value(0), each.gain * way.factor)
        for each in calibration
    )


def read_calibration(channel: Table) -> Calibration:
    corrections: dict[int, Correction] = {}
    for row in channel.rows("calibration"):
        row.allow("from", "offset", "gain")
        from_ms = row.time_ms("from") if "from" in row else SINCE_EVER_MS
        if from_ms in corrections:
            row.fail("from", "two entries start at the same time. Give each its own `from`")
        gain = row.number("gain", default=1)
        if not _LEAST_GAIN <= gain <= _MOST_GAIN:
            row.fail("gain", f"must be from {_LEAST_GAIN} to {_MOST_GAIN}, not {gain:g}. 1 changes nothing")
        corrections[from_ms] = Correction(from_ms, row.number("offset", default=0), gain)
    return tuple(sorted(corrections.values()))
