"""The range of time that a page's charts show."""

from datetime import datetime, tzinfo
from typing import NamedTuple, Self

from aiohttp import web

from hushmote.errors import UserError
from hushmote.times import DAY_MS, HOUR_MS
from hushmote.web.dashboard.forms import whole
from hushmote.web.route import BACKEND, Parameter

SPANS_MS = {"hour": HOUR_MS, "day": DAY_MS, "week": 7 * DAY_MS, "month": 31 * DAY_MS, "year": 366 * DAY_MS}
_SHORTEST_MS, _LONGEST_MS = 10_000, 50 * SPANS_MS["year"]
_TIME = "In ms since 1970, or as the site's clocks show it, such as 2027-03-01T09:30."
PARAMETERS = [
    Parameter("span", ", ".join(SPANS_MS)),
    Parameter("start", f"In place of `span`. {_TIME}"),
    Parameter("end", f"{_TIME} The default is now."),
]


class Window(NamedTuple):
    length_ms: int
    end_ms: int | None = None  # None follows the present

    @classmethod
    def of(cls, request: web.Request) -> Self:
        query, zone = request.query, request.app[BACKEND].config().time_zone
        if (span := query.get("span", "day")) not in SPANS_MS:
            raise UserError(f"`span` must be one of {', '.join(SPANS_MS)}")
        end_ms = _time_ms(query["end"], zone) if query.get("end") else None
        if not query.get("start"):
            return cls(SPANS_MS[span], end_ms)
        end_ms = request.app[BACKEND].state().now_ms if end_ms is None else end_ms
        if not _SHORTEST_MS <= (length_ms := end_ms - _time_ms(query["start"], zone)) <= _LONGEST_MS:
            raise UserError("the range must end from 10 seconds to 50 years after it starts")
        return cls(length_ms, end_ms)

    @property
    def span(self) -> str | None:
        return next((name for name, length_ms in SPANS_MS.items() if length_ms == self.length_ms), None)

    @property
    def query(self) -> dict[str, object]:
        """The parameters that ask for it."""
        if self.span or self.end_ms is None:
            return {"span": self.span, "end": self.end_ms}
        return {"start": self.end_ms - self.length_ms, "end": self.end_ms}

    def range_ms(self, now_ms: int) -> tuple[int, int]:
        end_ms = now_ms if self.end_ms is None else self.end_ms
        return end_ms - self.length_ms, end_ms

    def spans(self) -> dict[str, "Window"]:
        return {name: Window(length_ms, self.end_ms) for name, length_ms in SPANS_MS.items()}

    def moved(self, lengths: int, now_ms: int) -> "Window":
        end_ms = self.range_ms(now_ms)[1] + lengths * self.length_ms
        return self.latest() if end_ms >= now_ms and self.span else Window(self.length_ms, end_ms)

    def scaled(self, factor: float, now_ms: int) -> "Window":
        """About its middle, but no further into the future than it is."""
        end_ms = self.range_ms(now_ms)[1]
        length_ms = min(max(int(self.length_ms * factor), _SHORTEST_MS), _LONGEST_MS)
        return Window(length_ms, min(end_ms + (length_ms - self.length_ms) // 2, max(end_ms, now_ms)))

    def latest(self) -> "Window":
        """The shortest span that is as long, up to now."""
        return Window(next((each for each in SPANS_MS.values() if each >= self.length_ms), SPANS_MS["year"]))


def _time_ms(text: str, zone: tzinfo) -> int:
    if "-" not in text[1:]:
        return whole(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UserError(f'"{text[:30]}" is not a time. Write it like 2027-03-01T09:30.') from None
    if not 1700 <= moment.year <= 5000:
        raise UserError(f"the year {moment.year} is too far from now")
    return round((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() * 1000)
