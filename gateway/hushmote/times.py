"""Time as users see it. Inside, it is whole milliseconds since 1970, UTC."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo

from hushmote.errors import UserError

HOUR_MS, DAY_MS = 3_600_000, 86_400_000
# People write years 1 and 9999 for "always". Held to these, they can be shown in any zone, or a month before.
_EARLIEST_MS, _LATEST_MS = -62_104_060_800_000, 253_402_214_400_000  # 0002-01-01 and 9999-12-31
_UNITS_S = {"s|sec|second": 1, "m|min|minute": 60, "h|hr|hour": 3600, "d|day": 86_400}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC).replace(tzinfo=None)


def wall_clock_ms() -> int:
    """The machine's time now. The pipeline and the analyses never ask for it: they are told the time."""
    return time.time_ns() // 1_000_000


def iso(time_ms: int) -> str:
    moment = _EPOCH + timedelta(milliseconds=int(time_ms))
    return moment.isoformat(timespec="milliseconds" if time_ms % 1000 else "seconds") + "Z"


def parse_iso(text: str, zone: tzinfo = UTC) -> int:
    """A time that names no zone is in `zone`."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise UserError(
            f'"{text}" is not a time. Write it like 2027-03-01 or 2027-03-01T09:30+01:00.'
        ) from None
    time_ms = round((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() * 1000)
    return min(max(time_ms, _EARLIEST_MS), _LATEST_MS)


def parse_duration_s(text: str) -> int:
    rest, seconds = text.lower(), 0.0
    for names, size_s in _UNITS_S.items():
        part = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?(?:{names})s?(?![a-z])")
        seconds += sum(map(float, part.findall(rest))) * size_s
        rest = part.sub("", rest)
    if rest.strip():
        raise UserError(f'"{text[:40]}" is not a length of time. Write it with its unit, like 45min or 2h.')
    return round(seconds)


def duration(seconds: float) -> str:
    for limit, size, unit in ((120, 1, "s"), (7200, 60, "min"), (172_800, 3600, "h")):
        if seconds < limit:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds / 86_400:.0f} days"
