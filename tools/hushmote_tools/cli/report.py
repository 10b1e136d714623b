"""hushmote report"""

import argparse
import json
from pathlib import Path

from tabulate import tabulate

from hushmote.alerts.wording import zone_of
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote.reports.report import Channel, Report, chosen_period, gather
from hushmote.reports.summary import Figures
from hushmote.reports.tables import heading, tables
from hushmote.series.reader import ALWAYS
from hushmote.store.audit_log import AuditEntry
from hushmote.store.store import Store
from hushmote.times import iso, wall_clock_ms
from hushmote_tools.cli.alerts import alert_fields
from hushmote_tools.cli.site_option import add_site_option, site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("--month", metavar="YYYY-MM", help="this month, in place of --from and --to")
    option("--from", dest="start", metavar="TIME", help="in the site's zone (default: a week before the end)")
    option("--to", dest="end", metavar="TIME", help="not included (default: now)")
    option("--node", action="append", default=[], metavar="NAME", help="only this node (may be repeated)")
    option("--current-thresholds", action="store_true", help="try today's thresholds on the period")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--output", type=Path, metavar="FILE.pdf", help="write a PDF, with charts and each day's figures")
    form("--json", action="store_true", help="for programs")
    add_site_option(parser)


def run(args: argparse.Namespace) -> None:
    site, now_ms = site_of(args).require(), wall_clock_ms()
    config = load_config(site.config_file)
    period = chosen_period(zone_of(config), now_ms, args.month, args.start, args.end)
    if args.output and args.output.suffix.lower() != ".pdf":
        raise UserError("--output writes a PDF, so give a name that ends in .pdf")
    with Store.for_reading(site.store_file) as store:
        store.begin()
        if args.output:
            from hushmote.reports.pdf import make_pdf

            args.output.write_bytes(
                make_pdf(store, config, period, now_ms, args.node, args.current_thresholds, site.store_file)
            )
            print(f"Wrote {args.output}")
            return
        report = gather(
            store, config, period, now_ms, args.node, args.json, args.current_thresholds, site.store_file
        )
    print(json.dumps(_fields(report)) if args.json else _text(report))


def _text(report: Report) -> str:
    parts = ["\n".join(heading(report))]
    for title, columns, rows, remark in tables(report):
        parts += [title, tabulate(rows, columns, disable_numparse=True) if rows else "", remark]
    return "\n\n".join(filter(None, parts))


def _fields(report: Report) -> dict[str, object]:
    def entries(log: list[AuditEntry]) -> list[object]:
        return [{"time": iso(it.time_ms), "action": it.action, "details": it.details} for it in log]

    return {
        **_span(*report.period),
        "time_zone": str(report.zone),
        "notes": report.notes,
        "series": list(map(_channel, report.channels)),
        "alerts": list(map(alert_fields, report.alerts)),
        "log": entries(report.audit_log),
        "later": entries(report.later),
    }


def _channel(channel: Channel) -> dict[str, object]:
    summary, series = channel.summary, channel.summary.series
    rule = "name", "level", "above", "hysteresis", "duration_s"
    return {
        "node": series.node,
        "channel": series.channel,
        "unit": series.unit,
        **_figures(summary.figures),
        "mean_kinetic_temperature": summary.figures.kinetic_temperature(series.unit),
        "marked": summary.marked,
        "bound": summary.bound,
        "thresholds": [
            {key: getattr(it, key) for key in rule} | _span(*span) for it, *span in summary.limits
        ],
        "thresholds_recorded_from": iso(channel.recorded_from_ms),
        "calibrations": [
            {
                "from": _time(it.from_ms),
                "offset": it.offset,
                "gain": it.gain,
                "applied": now,
                "in_force": then,
            }
            for it, now, then in channel.adjustments
        ],
        "gaps": [_span(*gap) for gap in summary.gaps],
        "excursions": [
            {"threshold": name, **_span(start_ms, end_ms), "worst": worst} | ({"note": note} if note else {})
            for name, start_ms, end_ms, worst, note in summary.excursions
        ],
        "days": [{"day": day.isoformat(), **_figures(figures)} for day, figures in summary.days.items()],
    }


def _figures(figures: Figures) -> dict[str, object]:
    fields = {name: getattr(figures, name) for name in ("readings", "minimum", "maximum", "mean")}
    return fields | {"above_s": figures.above_ms / 1000, "below_s": figures.below_ms / 1000}


def _span(start_ms: int, end_ms: int | None) -> dict[str, str | None]:
    return {"from": _time(start_ms), "to": _time(end_ms)}


def _time(time_ms: int | None) -> str | None:
    return None if time_ms is None or time_ms in ALWAYS else iso(time_ms)
