"""hushmote trail"""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo

from hushmote.analyses.routines.knowledge import local
from hushmote.analyses.routines.learning import present_knowledge
from hushmote.analyses.routines.sources import sources_of
from hushmote.analyses.routines.trail import Step, Trails
from hushmote.building.places import Places, locate
from hushmote.config.parsing import load_config
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.series.calibrating import current
from hushmote.series.reader import Reader
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named

_ENTRANCE = re.compile(r"entrance|(front|main).?door", re.IGNORECASE)
_PAST_MIDNIGHT_MS = 3_600_000  # a path that starts on one day may end on the next
_DAYS_AGO = {"today": 0, "yesterday": 1}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("--day", default="yesterday", help="yesterday (the default), today, or a date such as 2027-03-01")
    option("--after", default="00:00", metavar="HH:MM", help="start at this time on the site's clocks")
    option(
        "--from",
        dest="starts",
        action="append",
        default=[],
        metavar="NODE",
        help="where people come in (may be repeated; default: any named like an entrance or a front door)",
    )
    option("--json", action="store_true", help="report for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = site_made_if_named(args)
    config = load_config(site.config_file)
    zone = config.time_zone
    day = _day(args.day, zone)
    start_ms, end_ms = _moment_ms(day, _time(args.after), zone), _moment_ms(day + timedelta(1), time(), zone)
    with Store.for_reading(site.store_file) as store:
        store.begin()
        sources, places = sources_of(store.series.all(), config), locate(config, store)
        nodes = sorted({source.series.node for source in sources})
        for name in args.starts:
            if name not in nodes:
                raise UserError(f'"{name}" is no node with a state or a threshold. {suggestion(name, nodes)}')
        reader, routines = Reader(store, current(store, config)), present_knowledge(store, config).routines
        trails = Trails(reader, sources, routines, start_ms, end_ms + _PAST_MIDNIGHT_MS)

    entrances = args.starts or [
        node for node in nodes if _ENTRANCE.search(f"{node} {_place(places, node, start_ms).get('room', '')}")
    ]
    starts = (step for step in trails.starts() if step.time_ms < end_ms)
    if entrances:
        paths = (trails.follow(step) for step in starts if step.what.node in entrances)
    else:
        paths = (path for step in starts if len(path := trails.follow(step)) > 1)
    path = next(paths, [])
    if args.json:
        print(
            json.dumps(
                {"day": str(day), "steps": [_fields(each, places) for each in path]}, ensure_ascii=False
            )
        )
    elif path:
        print(f"The first trail on {day:%A %Y-%m-%d} ({zone})", *_lines(path, places, zone), sep="\n")
    else:
        lack = f"Nothing happened at {', '.join(entrances)}" if entrances else "No event set off a routine"
        print(f"{lack} on {day:%A %Y-%m-%d} from {args.after} ({zone}).")


def _day(text: str, zone: tzinfo) -> date:
    if (days_ago := _DAYS_AGO.get(text.strip().lower())) is not None:
        return datetime.now(zone).date() - timedelta(days_ago)
    try:
        if date(1900, 1, 1) <= (day := date.fromisoformat(text.strip())) < date(9000, 1, 1):
            return day
    except ValueError:
        pass
    raise UserError(f'--day: "{text}" is not a day. Write yesterday, today, or a date like 2027-03-01.')


def _time(text: str) -> time:
    if not (found := re.fullmatch(r"([01]?\d|2[0-3])(?::([0-5]\d))?(?::([0-5]\d))?", text.strip())):
        raise UserError(f'--after: "{text}" is not a time of day. Write it like 06:30 or 18:00.')
    hour, minute, second = map(int, found.groups("0"))
    return time(hour, minute, second)


def _moment_ms(day: date, clock: time, zone: tzinfo) -> int:
    return round(datetime.combine(day, clock, zone).timestamp() * 1000)


def _place(places: Places, node: str, time_ms: int) -> dict[str, str]:
    place = places.at(node, time_ms)
    return {key: zone.name for key, zone in (("room", place.room), ("storey", place.storey)) if zone}


def _fields(step: Step, places: Places) -> dict[str, object]:
    fields = {"time": iso(step.time_ms), **step.what.fields(), **_place(places, step.what.node, step.time_ms)}
    return fields | {"confidence": round(step.confidence, 2)}


def _lines(path: Sequence[Step], places: Places, zone: tzinfo) -> Iterator[str]:
    for step in path:
        place = ", ".join(" ".join(each) for each in _place(places, step.what.node, step.time_ms).items())
        notes = [place, f"{step.confidence:.0%} sure that it follows" if step.routine else ""]
        note = "; ".join(filter(None, notes))
        yield f"  {local(zone, step.time_ms):%H:%M:%S}  {step.what}" + (f" ({note})" if note else "")
    if len(path) == 1:
        yield "No known routine leads on from there."
