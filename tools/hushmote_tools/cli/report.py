"""hushmote report"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from hushmote.alerts.coverage import with_threshold_units
from hushmote.alerts.report import Gap, Summary, sum_up
from hushmote.building.places import with_rooms
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.ingest.summary import summarise
from hushmote.series.calibrating import current
from hushmote.series.reader import Reader
from hushmote.store.alerts import Alerts
from hushmote.store.audit_log import AuditEntry, AuditLog
from hushmote.store.events import EventKind
from hushmote.store.store import Store
from hushmote.times import duration, iso, parse_iso
from hushmote_tools.cli.alerts import alert_fields, alert_table
from hushmote_tools.cli.site_option import add_site_option, site_of

_WEEK_MS = 7 * 86_400_000
_SHORTEST_LISTED_MS = 600_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("--from", dest="start", type=parse_iso, metavar="TIME", help="default: a week before the end")
    option("--to", dest="end", type=parse_iso, metavar="TIME", help="not included (default: now)")
    option("--node", action="append", default=[], metavar="NAME", help="only this node (may be repeated)")
    option("--json", action="store_true", help="for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site, now_ms = site_of(args).require(), time.time_ns() // 1_000_000
    end_ms = now_ms + 1 if args.end is None else args.end
    period = end_ms - _WEEK_MS if args.start is None else args.start, end_ms
    if period[1] <= period[0]:
        raise UserError("--from must be earlier than --to, which is now by default")
    config = load_config(site.config_file)
    with Store.for_reading(site.store_file) as store:
        store.begin()
        summaries = _summaries(store, config, args.node, period, now_ms)
        alerts = [it for it in store.table(Alerts).within(*period) if not args.node or it.node in args.node]
        deeds = store.table(AuditLog).within(*period)
    fields: dict[str, Any] = {
        "from": iso(period[0]),
        "to": iso(period[1]),
        "series": [_fields(summary) for summary in summaries],
        "alerts": [alert_fields(alert) for alert in alerts],
        "log": [{"time": iso(it.time_ms), "action": it.action, "details": it.details} for it in deeds],
    }
    if args.json:
        print(json.dumps(fields))
        return
    sections = _tables(summaries) | {
        "Alerts": alert_table(alerts) if alerts else "None.",
        "The owner's log": _table([_deed(deed) for deed in deeds], "time", "action", "details"),
    }
    print(f"From {_when(period[0])} to {_when(period[1])}")
    for heading, table in sections.items():
        print(f"\n{heading}\n\n{table}")


def _summaries(
    store: Store, config: SiteConfig, nodes: list[str], period: tuple[int, int], now_ms: int
) -> list[Summary]:
    known = summarise(store, config, [], now_ms)
    heard_ms = {each.node: each.heard_ms for each in known}
    for name in nodes:
        if name not in heard_ms:
            raise UserError(f'there is no node "{name}". {suggestion(name, heard_ms)[:300]}')
    silences = defaultdict(list)
    for event in store.events.overlapping(EventKind.GAP, *period):
        silences[event.node, event.channel].append(Gap(event.time_ms, event.end_ms or event.time_ms))
    thresholds = with_rooms(with_threshold_units(store, config), store, period[1] - 1).thresholds
    reader, summaries = Reader(store, current(store, config)), []
    for series in store.series.all():
        if not nodes or series.node in nodes:
            names = series.node, series.channel
            watching = thresholds.watching(*names, series.unit)
            summaries.append(sum_up(reader, series, period, watching, silences[names], heard_ms[series.node]))
    return summaries


def _fields(summary: Summary) -> dict[str, object]:
    series = summary.series
    return {
        "node": series.node,
        "channel": series.channel,
        "unit": series.unit,
        **{name: value for name, value in vars(summary).items() if name != "series"},
        "gaps": [{"from": iso(gap.start_ms), "to": iso(gap.end_ms)} for gap in summary.gaps],
        "excursions": [
            {"threshold": name, "from": iso(start_ms), "to": end_ms and iso(end_ms), "worst": worst}
            for name, start_ms, end_ms, worst in summary.excursions
        ],
    }


def _tables(summaries: Sequence[Summary]) -> dict[str, str]:
    readings, excursions, gaps = [], [], []
    for it in summaries:
        names = [it.series.node, it.series.channel]
        figures = ["" if figure is None else f"{figure:.8g}" for figure in (it.minimum, it.maximum)]
        figures += ["" if it.mean is None else f"{it.mean:.5g}", f"{it.bound:g}", it.series.unit]
        missing_ms = sum(gap.end_ms - gap.start_ms for gap in it.gaps)
        missing = duration(missing_ms / 1000) if missing_ms else ""
        readings.append([*names, *figures, f"{it.readings:,}", f"{it.marked:,}", missing])
        excursions += [
            [*names, name, *_span(start_ms, end_ms), f"{worst:.8g}"]
            for name, start_ms, end_ms, worst in it.excursions
        ]
        gaps += [
            [*names, *_span(*gap)] for gap in it.gaps if gap.end_ms - gap.start_ms >= _SHORTEST_LISTED_MS
        ]
    columns = "minimum", "maximum", "mean", "±", "unit", "readings", "marked", "missing"
    return {
        "Readings": _table(readings, "node", "channel", *columns),
        "Excursions": _table(excursions, "node", "channel", "threshold", "from", "to", "for", "worst"),
        "Gaps of 10 minutes or more": _table(gaps, "node", "channel", "from", "to", "for"),
    }


def _deed(deed: AuditEntry) -> list[str]:
    details = deed.details
    if deed.action == "edit":
        what = f"{details['setting']}: {details['from'] or 'unset'} -> {details['to'] or 'unset'}"
    else:
        what = ", ".join(
            f"{name.removesuffix('_ms')} {iso(value)}"
            if name.endswith("_ms") and isinstance(value, int)
            else f"{name} {'all' if value is None else json.dumps(value, ensure_ascii=False)}"
            for name, value in details.items()
            if value or name == "ids"
        )
    return [_when(deed.time_ms), deed.action, what]


def _span(start_ms: int, end_ms: int | None) -> list[str]:
    if end_ms is None:
        return [_when(start_ms), "not over", ""]
    return [_when(start_ms), _when(end_ms), duration((end_ms - start_ms) / 1000)]


def _when(time_ms: int) -> str:
    return iso(time_ms // 1000 * 1000)


def _table(rows: list[list[str]], *headers: str) -> str:
    return tabulate(rows, headers, disable_numparse=True) if rows else "None."
