"""A report in words and local times, as the tables that the terminal and the PDF both show."""

import json
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from hushmote.reports.report import Channel, Report
from hushmote.reports.summary import Figures, Limit, Span, Summary, midnight_ms
from hushmote.series.reader import ALWAYS
from hushmote.store.alerts import Alert
from hushmote.store.audit_log import AuditEntry

_SHORTEST_LISTED_MS = 600_000
_MOST_NAMED = 20

Row = list[str]


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: list[Row]
    remark: str = ""  # it follows the rows, or stands in their place


def heading(report: Report) -> list[str]:
    start, end, made = (when(report, time_ms) for time_ms in (*report.period, report.made_ms))
    only = [f"Only {', '.join(report.nodes)}."] if report.nodes else []
    return [f"From {start} to {end}, in the time zone {report.zone}. Made on {made}.", *only, *report.notes]


def tables(report: Report) -> list[Table]:
    channels = report.channels

    def listing(title: str, columns: str, rows: list[Row], remark: str = "") -> Table:
        return Table(title, columns.split(","), rows, remark or ("" if rows else "None."))

    def per_channel(title: str, columns: str, rows: list[list[Row]], remark: str = "") -> Table:
        named = [[*_names(it.summary), *row] for it, own in zip(channels, rows, strict=True) for row in own]
        return listing(title, f"node,channel,{columns}", named, remark)

    excursions = [list(_excursions(report, it.summary)) for it in channels]
    calibrations = [list(_calibrations(report, it)) for it in channels]
    found = [
        per_channel(
            "Readings",
            "minimum,maximum,mean,MKT,±,unit,readings,marked,missing,out of range",
            [[_readings(it.summary)] for it in channels],
        ),
        per_channel(
            "Thresholds", "threshold,rule,in force", [list(_thresholds(report, it)) for it in channels]
        ),
        per_channel("Calibrations", "from,offset,gain,use", calibrations),
        per_channel(
            "Excursions", "threshold,from,to,for,worst,note", excursions, _verdict(report, any(excursions))
        ),
        per_channel(
            "Gaps of 10 minutes or more", "from,to,for", [_gaps(report, it.summary) for it in channels]
        ),
        listing("Alerts", "id,alert,began,over,who did what", [_alert(report, it) for it in report.alerts]),
        listing("Audit log", "time,action,details", [_entry(report, it) for it in report.audit_log]),
        listing(
            "Later changes that bear on this period",
            "time,action,details",
            [_entry(report, it) for it in report.later],
        ),
    ]
    return [each for each in found if each.rows or each.title != "Calibrations"]


def in_brief(report: Report) -> str:
    """For the message that carries the PDF."""
    excursions = [
        f"{' '.join(_names(it.summary))} ({name}): from {start}, {length}"
        + (worst and f", at worst {worst} {it.summary.series.unit}".rstrip())
        for it in report.channels
        for name, start, _, length, worst, _ in _excursions(report, it.summary)
    ]
    more = len(excursions) - _MOST_NAMED
    verdict = (
        f"Excursions: {len(excursions) or ''}{'. ' * bool(excursions)}{_verdict(report, bool(excursions))}"
    )
    gaps = sum(len(_gaps(report, it.summary)) for it in report.channels)
    counts = f"Gaps of 10 minutes or more: {gaps}. Alerts: {len(report.alerts)}."
    return "\n".join(
        [
            *heading(report),
            verdict.strip(),
            *excursions[:_MOST_NAMED],
            *[f"and {more} more"] * (more > 0),
            counts,
        ]
    )


def days_table(report: Report, summary: Summary) -> Table:
    def row(day: date, figures: Figures) -> Row:
        start_ms, end_ms = (midnight_ms(day + timedelta(days), report.zone) for days in (0, 1))
        missing_ms = sum(
            max(min(gap.end_ms, end_ms) - max(gap.start_ms, start_ms), 0) for gap in summary.gaps
        )
        return [
            f"{day:%a %Y-%m-%d}",
            *extremes(figures),
            f"{figures.readings:,}",
            *_lapses(figures, missing_ms),
        ]

    rows = [row(*each) for each in summary.days.items()]
    return Table("", ["day", "minimum", "maximum", "mean", "readings", "missing", "out of range"], rows)


def extremes(figures: Figures) -> Row:
    return [number(figures.minimum), number(figures.maximum), number(figures.mean, 5)]


def number(value: float | None, digits: int = 8) -> str:
    return "" if value is None else f"{float(f'{value:.{digits}g}') if abs(value) < 1e5 else value:.12g}"


def when(report: Report, time_ms: int) -> str:
    """An hour that a change of the clocks repeats is told apart by the zone's name."""
    moment = datetime.fromtimestamp(time_ms // 1000, report.zone)
    is_repeated = moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()
    return f"{moment:%Y-%m-%d %H:%M}" + (f" {moment:%Z}" if is_repeated else "")


def length(span_ms: int) -> str:
    """To the minute, since "8 h" could hide half an hour."""
    if span_ms < 59_500:
        return f"{span_ms / 1000:.0f} s"
    hours, minutes = divmod(round(span_ms / 60_000), 60)
    return " ".join(f"{count:,} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)


def rule(limit: Limit) -> str:
    it = limit.threshold
    words = f"{'above' if it.above else 'below'} {number(it.level, 12)} {it.unit}".strip()
    words += f" for {length(it.duration_s * 1000)}" if it.duration_s else ""
    return words + (f", hysteresis {number(it.hysteresis)}" if it.hysteresis else "")


def _names(summary: Summary) -> Row:
    return [summary.series.node, summary.series.channel]


def _readings(summary: Summary) -> Row:
    figures, unit = summary.figures, summary.series.unit
    missing_ms = sum(gap.end_ms - gap.start_ms for gap in summary.gaps)
    kinetic = number(figures.kinetic_temperature(unit), 4) if summary.limits else ""
    counts = f"{figures.readings:,}", f"{summary.marked:,}"
    return [*extremes(figures), kinetic, f"{summary.bound:g}", unit, *counts, *_lapses(figures, missing_ms)]


def _lapses(figures: Figures, missing_ms: int) -> Row:
    """The time without readings, and the time out of range. "Never" is not said across a listed gap."""
    sides = ((figures.above_ms, "above"), (figures.below_ms, "below"))
    spent = ", ".join(f"{length(span_ms)} {side}" for span_ms, side in sides if span_ms)
    if not spent and figures.watched_ms:
        spent = "never" if missing_ms < _SHORTEST_LISTED_MS else "not while read"
    return [length(missing_ms) if missing_ms else "", spent]


def _thresholds(report: Report, channel: Channel) -> Iterator[Row]:
    span = channel.summary.span
    for limit in channel.summary.limits:
        words = [f"from {when(report, limit.start_ms)}"] if limit.start_ms > span.start_ms else []
        words += [f"until {when(report, limit.end_ms)}"] if limit.end_ms < span.end_ms else []
        if limit.start_ms == ALWAYS[0] and span.start_ms < channel.recorded_from_ms - _SHORTEST_LISTED_MS:
            words.insert(0, f"applied in retrospect before {when(report, channel.recorded_from_ms)}")
        yield [limit.threshold.name, rule(limit), ", ".join(words) or "throughout"]


def _calibrations(report: Report, channel: Channel) -> Iterator[Row]:
    for (from_ms, offset, gain), is_applied, was_in_force in channel.adjustments:
        use = "in force at the time" if was_in_force else "entered later"
        use += ", and applied to the figures" if is_applied else ", but since replaced"
        yield [when(report, from_ms) if from_ms > ALWAYS[0] else "always", f"{offset:+g}", f"{gain:g}", use]


def _excursions(report: Report, summary: Summary) -> Iterator[Row]:
    for name, start_ms, end_ms, worst, note in summary.excursions:
        if end_ms is None:
            span = [when(report, start_ms), "not over", f"{length(summary.span.end_ms - start_ms)} so far"]
        else:
            span = _span(report, Span(start_ms, end_ms))
        yield [name, *span, number(worst), note]


def _verdict(report: Report, has_excursions: bool) -> str:
    """ "None" is said only of what was both watched and read."""
    watched = [it.summary for it in report.channels if it.summary.limits]
    if not watched:
        return "Not judged: no threshold was in force for any of these readings."
    doubts = {
        "Not judged, for lack of readings": [it for it in watched if it.figures.minimum is None],
        "Watched for only part of the period": [it for it in watched if not _is_covered(it)],
    }
    words = [f"{doubt}: {_some(summaries)}." for doubt, summaries in doubts.items() if summaries]
    if not has_excursions and any(it.figures.minimum is not None for it in watched):
        is_whole = not words and not any(it.gaps for it in watched)
        words.insert(
            0, f"None{'' if is_whole else ' in the readings that there are'}, for the thresholds above."
        )
    return " ".join(words)


def _is_covered(summary: Summary) -> bool:
    until_ms = summary.span.start_ms
    for limit in sorted(summary.limits, key=lambda each: each.start_ms):
        until_ms = max(until_ms, limit.end_ms) if limit.start_ms <= until_ms else until_ms
    return until_ms >= summary.span.end_ms


def _some(summaries: Sequence[Summary]) -> str:
    more = len(summaries) - _MOST_NAMED
    return ", ".join(" ".join(_names(it)) for it in summaries[:_MOST_NAMED]) + f" and {more} more" * (
        more > 0
    )


def _gaps(report: Report, summary: Summary) -> list[Row]:
    return [_span(report, gap) for gap in summary.gaps if gap.end_ms - gap.start_ms >= _SHORTEST_LISTED_MS]


def _span(report: Report, span: Span) -> Row:
    return [when(report, span.start_ms), when(report, span.end_ms), length(span.end_ms - span.start_ms)]


def _alert(report: Report, alert: Alert) -> Row:
    what = f"{alert.severity}: {alert.message}" + (alert.reading and f": {alert.reading}")
    what += f" ({alert.times} times)" if alert.times > 1 else ""
    done = [f"{when(report, it.time_ms)} {it}" for it in alert.responses]
    if not done and alert.acknowledged_ms is not None:
        done = [f"{when(report, alert.acknowledged_ms)} acknowledged"]
    done += ["not acknowledged"] if alert.acknowledged_ms is None else []
    over = "not over" if alert.ended_ms is None else when(report, alert.ended_ms)
    return [str(alert.id), what, when(report, alert.began_ms), over, "\n".join(done)]


def _entry(report: Report, entry: AuditEntry) -> Row:
    details = entry.details
    if entry.action == "edit":
        what = f"{details['setting']}: {details['from'] or 'unset'} -> {details['to'] or 'unset'}"
    else:
        what = ", ".join(filter(None, (_detail(report, *each) for each in details.items())))
    action = "import" if entry.action == "record" else entry.action.replace("_", " ")
    return [when(report, entry.time_ms), action, what]


def _detail(report: Report, name: str, value: object) -> str:
    """Nothing for one that was left out. A value of 0 is not: a fridge's deleted minimum may be that."""
    if name == "ids":
        return f"alerts {', '.join(map(str, value))}" if isinstance(value, list) else "all alerts"
    if name == "seconds" and isinstance(value, int):
        return f"for {length(value * 1000)}" if value else "off"
    if value is False or value in (None, "", [], {}, *ALWAYS):
        return ""
    if name.endswith("_ms") and isinstance(value, int):
        return f"{name.removesuffix('_ms')} {when(report, value)}"
    return f"{name} {json.dumps(value, ensure_ascii=False)}"
