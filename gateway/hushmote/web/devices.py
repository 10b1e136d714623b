"""The unified API: a device's `ucode`, `name` and `data`, whatever its radio."""

import math
import re
from bisect import bisect_left
from collections.abc import AsyncIterator, Callable, Iterator

from aiohttp import web

from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.series.reader import ALWAYS
from hushmote.series.samples import Samples
from hushmote.series.text import iso_times, shown_quality, shown_time_errors, shown_values
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import parse_duration_s, parse_iso
from hushmote.web.backend import Result
from hushmote.web.catalogue import Catalogue, Fields
from hushmote.web.device_schemas import SCHEMAS
from hushmote.web.history import CSV, Position, bucket_rows, buckets_csv, read_page, stream_csv
from hushmote.web.last_readings import LastReadings
from hushmote.web.route import (
    BACKEND,
    JSON,
    TEXT,
    Group,
    Parameter,
    Refusal,
    Route,
    answer,
    encoded,
    encoded_page,
    named,
    time_text,
)

_LAST = web.AppKey("last_readings", LastReadings)
_USUAL_DEVICES, _MOST_DEVICES = 100, 1000
_USUAL_SAMPLES, _MOST_SAMPLES = 1000, 10_000
_LONGEST_BUCKET_MS = 366 * 86_400_000
_CURSOR = re.compile(r"([0-9]{1,15})_(-?[0-9]{1,16})_([0-9]{1,15})")


async def list_devices(request: web.Request) -> web.Response:
    limit = _limit(request, _USUAL_DEVICES, _MOST_DEVICES)

    def build(catalogue: Catalogue, store: Store) -> bytes:
        wanted = set(map(composed, request.query.getall("name", ())))
        names = [name for name in catalogue.names if not wanted or name in wanted]
        names = names[bisect_left(names, request.query.get("cursor", "")) :]
        devices = [
            catalogue.describe(name) | {"data": catalogue.latest(name, catalogue.channels(name))}
            for name in names[:limit]
        ]
        following = _link(request, names[limit]) if len(names) > limit else None
        return encoded_page({"next": following}, "devices", devices)

    return await _answer(request, build)


async def get_latest(request: web.Request) -> web.Response:
    def build(catalogue: Catalogue, store: Store) -> bytes:
        name, heading, channels = _subject(request, catalogue)
        return encoded(heading | {"data": catalogue.latest(name, channels)})

    return await _answer(request, build)


async def get_history(request: web.Request) -> web.StreamResponse:
    limit, (start_ms, end_ms) = _limit(request, _USUAL_SAMPLES, _MOST_SAMPLES), _range_ms(request, ALWAYS[1])
    if _wants_csv(request):
        if "limit" in request.query or "cursor" in request.query:
            raise UserError("CSV comes whole, with no `limit` or `cursor`. Narrow it with `from` and `to`.")
        series = await _read(request, lambda it, _: it.series(*_subject(request, it)[::2]))
        return await stream_csv(request, series, start_ms, end_ms)

    def build(catalogue: Catalogue, store: Store) -> bytes:
        name, heading, channels = _subject(request, catalogue)
        chosen = catalogue.series(name, channels)
        page = read_page(store, chosen, start_ms, end_ms, limit, _position(request, chosen))
        following = page.next and _link(request, "_".join(map(str, page.next)))
        rows = [row for series, samples in page.parts for row in _rows(series, samples)]
        return encoded_page(heading | {"next": following}, "data", rows)

    return await _answer(request, build)


async def get_buckets(request: web.Request) -> web.Response:
    now_ms, every_ms = request.app[BACKEND].state().now_ms, parse_duration_s(request.query["every"]) * 1000
    (start_ms, end_ms), as_csv = _range_ms(request, now_ms + 1), _wants_csv(request)
    if not 0 < every_ms <= _LONGEST_BUCKET_MS:
        raise UserError("`every` must be from 1s to 366d")
    if (end_ms - start_ms) / every_ms > _MOST_SAMPLES:
        raise UserError(f"that is over {_MOST_SAMPLES} buckets. Give a longer `every` or a shorter range.")

    def build(catalogue: Catalogue, store: Store) -> bytes:
        name, heading, channels = _subject(request, catalogue)
        chosen = catalogue.series(name, channels)
        rows = [row for it in chosen for row in bucket_rows(store, it, (start_ms, end_ms), every_ms, now_ms)]
        return buckets_csv(name, rows) if as_csv else encoded_page(heading, "data", rows)

    body = await _read(request, build)
    return web.Response(body=body, content_type=CSV, charset="utf-8") if as_csv else answer(body)


async def _answer(request: web.Request, build: Callable[[Catalogue, Store], bytes]) -> web.Response:
    return answer(await _read(request, build))


async def _read(request: web.Request, build: Callable[[Catalogue, Store], Result]) -> Result:
    backend = request.app[BACKEND]
    present = backend.config(), backend.state(), request.app[_LAST]
    return await backend.read(lambda store: build(Catalogue(*present, store), store))


def _subject(request: web.Request, catalogue: Catalogue) -> tuple[str, Fields, list[str]]:
    """The device's name and description, and the channels that are asked for."""
    code = request.match_info["ucode"]
    if not (found := catalogue.find(code)):
        raise Refusal(404, f'nothing has the name or the ucode "{code}". /api/devices lists them.')
    name, channel = found
    known = [channel] if channel else catalogue.channels(name)
    wanted = set(map(composed, request.query.getall("channel", known)))
    for unknown in wanted.difference(known):
        raise Refusal(404, f'there is no channel "{unknown}". {suggestion(unknown, known)}')
    return name, catalogue.describe(name, channel), sorted(wanted)


def _rows(series: Series, samples: Samples) -> Iterator[Fields]:
    for instance, time, quality, bound, error_s in zip(
        shown_values(samples.value, series.kind),
        iso_times(samples.time_ms),
        samples.quality.tolist(),
        samples.bound.tolist(),
        shown_time_errors(samples.time_error_s).tolist(),
        strict=True,
    ):
        yield {
            "channel": series.channel,
            "instance": instance,
            "time": time,
            "unit": series.unit,
            "quality": shown_quality(quality),
            "bound": None if instance is None else bound,
            "time_error_s": error_s if math.isfinite(error_s) else None,
        }


def _limit(request: web.Request, usual: int, most: int) -> int:
    text = request.query.get("limit", str(usual))
    if not re.fullmatch("[0-9]{1,9}", text) or not 1 <= int(text) <= most:
        raise UserError(f"`limit` must be a whole number from 1 to {most}. Follow `next` for more.")
    return int(text)


def _wants_csv(request: web.Request) -> bool:
    if (form := request.query.get("format", "json").lower()) not in ("json", "csv"):
        raise UserError("`format` must be json or csv")
    return form == "csv"


def _range_ms(request: web.Request, usual_end_ms: int) -> tuple[int, int]:
    start_ms, end_ms = _time_ms(request, "from", ALWAYS[0]), _time_ms(request, "to", usual_end_ms)
    if end_ms <= start_ms:
        raise UserError("`to` must be later than `from`")
    return start_ms, end_ms


def _time_ms(request: web.Request, name: str, default: int) -> int:
    if name not in request.query:
        return default
    try:
        return parse_iso(time_text(request.query[name]))
    except UserError as problem:
        raise UserError(f"`{name}`: {problem}") from None


def _position(request: web.Request, chosen: list[Series]) -> Position | None:
    if "cursor" not in request.query:
        return None
    if found := _CURSOR.fullmatch(request.query["cursor"]):
        position = Position(*map(int, found.groups()))
        if any(series.id == position.series for series in chosen):
            return position
    raise UserError("`cursor` is not from this device and these channels. Follow `next` as it is given.")


def _link(request: web.Request, cursor: str) -> str:
    return str(request.rel_url.update_query(cursor=cursor))


async def _remember(app: web.Application) -> AsyncIterator[None]:
    app[_LAST] = LastReadings()
    yield


def _paging(what: str, usual: int, most: int) -> list[Parameter]:
    size = {"type": "integer", "minimum": 1, "maximum": most, "default": usual}
    return [
        Parameter("limit", f"The most {what} on a page.", size),
        Parameter("cursor", "Where a page starts. It comes as part of `next`."),
    ]


_TEXTS = {"type": "array", "items": TEXT}
_SUBJECT = [
    Parameter("ucode", "A device's name or ucode, or one channel's ucode.", required=True),
    Parameter("channel", "Only these channels.", _TEXTS),
]
_FROM = "An ISO 8601 date or time; UTC if it has no zone."
_TO = Parameter("to", "The same. It is not included.")
_FORMAT = Parameter(
    "format", "CSV comes whole, and not in pages.", {"type": "string", "enum": ["json", "csv"]}
)

GROUP = Group(
    [
        Route(
            "GET",
            "/api/devices",
            list_devices,
            "Every device, by name, with its latest values",
            {JSON: named("Devices")},
            [
                Parameter("name", "Only these devices.", _TEXTS),
                *_paging("devices", _USUAL_DEVICES, _MOST_DEVICES),
            ],
        ),
        Route(
            "GET",
            "/api/devices/{ucode}",
            get_latest,
            "A device's latest values",
            {JSON: named("Device")},
            _SUBJECT,
            hint="For a range of time, add /history to the path.",
        ),
        Route(
            "GET",
            "/api/devices/{ucode}/history",
            get_history,
            "A device's samples in a range of time, one channel after another",
            {JSON: named("History"), CSV: TEXT},
            [
                *_SUBJECT,
                *(Parameter("from", _FROM), _TO, _FORMAT),
                *_paging("samples", _USUAL_SAMPLES, _MOST_SAMPLES),
            ],
        ),
        Route(
            "GET",
            "/api/devices/{ucode}/buckets",
            get_buckets,
            "A device's history, summed up in buckets of equal length",
            {JSON: named("Buckets"), CSV: TEXT},
            [
                *_SUBJECT,
                Parameter("every", "A bucket's length, such as 5min, 1h or 1d.", required=True),
                *(Parameter("from", _FROM, required=True), _TO, _FORMAT),
            ],
        ),
    ],
    SCHEMAS,
    _remember,
)
