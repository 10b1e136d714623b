"""hushmote routines"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import tzinfo

from hushmote import open_site
from hushmote.analyses.routines.knowledge import LIKELY, Knowledge, Routine, local
from hushmote.analyses.routines.sources import What
from hushmote.times import iso
from hushmote_models.routines.habits import LEAST_DAYS
from hushmote_models.routines.walks import FROM_LIFT, ON_FOOT, TO_LIFT
from hushmote_tools.cli.site_option import add_site_option, site_made_if_named

_SHOWN = 20
_WAYS = {TO_LIFT: "To a lift", FROM_LIFT: "From a lift", ON_FOOT: "Between rooms"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("--node", action="append", default=[], metavar="NAME", help="only this node (may be repeated)")
    option("--all", action="store_true", help=f"every line, and routines less likely than {LIKELY:.0%}%")
    option("--json", action="store_true", help="report for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site = open_site(site_made_if_named(args).folder)
    site.series(args.node)  # refuses a name that it does not know
    known = site.routines()

    def is_asked_for(*whats: What) -> bool:
        return not args.node or any(what.node in args.node for what in whats)

    routines = [
        each
        for each in known.routines
        if is_asked_for(each.first, each.then) and (args.all or each.probability >= LIKELY)
    ]
    unusual = [each for each in known.unusual if is_asked_for(each.what)]
    chosen = Knowledge(routines, known.habits, unusual, known.regressions)
    if args.json:
        print(json.dumps(_as_json(chosen), ensure_ascii=False))
    else:
        print("\n".join(_in_words(chosen, site.config().time_zone, args.all)))


def _as_json(known: Knowledge) -> dict[str, object]:
    return {
        "routines": [
            each._asdict() | {"first": each.first.fields(), "then": each.then.fields()}
            for each in known.routines
        ],
        "unusual": [
            {"time": iso(each.time_ms), **each.what.fields(), "probability": each.probability}
            for each in known.unusual
        ],
        "regressions": {kind: asdict(each) for kind, each in known.regressions.items()},
    }


def _in_words(known: Knowledge, zone: tzinfo, everything: bool) -> Iterator[str]:
    def section(heading: str, lines: Sequence[str], if_none: str) -> Iterator[str]:
        yield heading if lines else if_none
        yield from (f"  {line}" for line in lines[: None if everything else _SHOWN])
        if len(lines) > _SHOWN and not everything:
            yield f"  and {len(lines) - _SHOWN:,} more, which --all lists"

    sentences = [_sentence(each) for each in known.routines]
    yield from section("Routines, the strongest first", sentences, "No routine has been found.")
    yield ""
    lines = [
        f"{local(zone, each.time_ms):%a %Y-%m-%d %H:%M}  {each.what} (probability {each.probability:.2g})"
        for each in reversed(known.unusual)
    ]
    too_soon = f"Nothing is unusual until a state or a threshold has had events on {LEAST_DAYS} days."
    yield from section(
        f"Unusual events, the latest first ({zone})",
        lines,
        "No event was unusual." if known.habits else too_soon,
    )
    for kind, fit in known.regressions.items():
        fixed_s, hop_s, floor_s = fit.coefficients_s
        yield f"\n{_WAYS[kind]} takes {fixed_s:.0f} s, {hop_s:+.1f} s a hop and {floor_s:+.1f} s a floor."


def _sentence(routine: Routine) -> str:
    opens_s, closes_s = routine.window_s
    when = f"{opens_s} to {closes_s} s later" if opens_s else f"within {closes_s} s"
    return (
        f"After {routine.first}, {routine.then} {when}: {routine.probability:.0%} of the time "
        f"({routine.hits} of {routine.occasions}; {routine.chance:.0%} by chance)."
    )
