"""Draws a channel's chart on a page of the PDF, with its limits and gaps."""

import math
from datetime import datetime, timedelta, tzinfo

import numpy as np
from fpdf import FPDF

from hushmote.config.settings import Kind
from hushmote.reports.summary import Span, Summary, lead_ms, midnight_ms
from hushmote.reports.tables import number
from hushmote.series.bins import Bins, binned, one_each
from hushmote.series.reader import Reader
from hushmote.times import DAY_MS, HOUR_MS

CHART_HEIGHT_MM = 82  # with its labels and its key
_COLUMNS = 700
_PLOT_MM, _AXIS_MM = 68, 14
_MOST_TICKS = 9
_HOLDING = Kind.STATE, Kind.BINARY
_LINE, _BAND, _LIMIT, _GAP, _EXCURSION = (
    (20, 70, 150),
    (150, 180, 225),
    (200, 30, 30),
    (215,) * 3,
    (255, 222, 215),
)
_KEY = {
    "readings": _LINE,
    "lowest to highest": _BAND,
    "threshold": _LIMIT,
    "excursion": _EXCURSION,
    "gap": _GAP,
}


def chart_bins(reader: Reader, summary: Summary) -> Bins:
    """A state starts with the value that it had before the period."""
    series, span = summary.series, summary.span
    bins = binned(reader, series, *span, max((span.end_ms - span.start_ms) // _COLUMNS, 1))
    if series.kind not in _HOLDING:
        return bins
    before = reader.read(series.id, lead_ms(reader, series, span, ()), span.start_ms)
    return np.concatenate([one_each(before[-1:]), bins])


def draw_chart(pdf: FPDF, top: float, summary: Summary, bins: Bins, zone: tzinfo) -> None:
    left, width, span = pdf.l_margin + _AXIS_MM, pdf.epw - _AXIS_MM, summary.span
    levels = [each.threshold.level for each in summary.limits]
    ticks = _value_ticks([*levels, *bins["low"].tolist(), *bins["high"].tolist(), summary.figures.mean])

    def x(time_ms: float) -> float:
        return left + width * min(max((time_ms - span.start_ms) / (span.end_ms - span.start_ms), 0), 1)

    def y(value: float) -> float:
        return top + _PLOT_MM * (ticks[-1] - value) / (ticks[-1] - ticks[0])

    def shade(start_ms: int, end_ms: int) -> None:
        pdf.rect(x(start_ms), top, max(x(end_ms) - x(start_ms), 0.2), _PLOT_MM, "F")

    pdf.set_font(style="", size=7)
    with pdf.local_context(fill_color=_EXCURSION):
        for each in summary.excursions:
            shade(each.start_ms, each.end_ms or span.end_ms)
    with pdf.local_context(fill_color=_GAP):
        for gap in summary.gaps:
            if x(gap.end_ms) - x(gap.start_ms) > 0.01:  # one failed read in a month would look like an hour
                shade(*gap)
    with pdf.local_context(draw_color=(225,) * 3, line_width=0.1):
        for value in ticks:
            pdf.line(left, y(value), left + width, y(value))
            pdf.text(left - 1.5 - pdf.get_string_width(number(value)), y(value) + 0.9, number(value))
        for time_ms, label in _time_ticks(span, zone):
            pdf.line(x(time_ms), top, x(time_ms), top + _PLOT_MM + 1)
            pdf.text(x(time_ms) - pdf.get_string_width(label) / 2, top + _PLOT_MM + 4, label)
    holds = summary.series.kind in _HOLDING
    for run in _runs(bins):
        xs = list(map(x, run["time_ms"].tolist()))
        lows, highs, means, lasts = (
            [y(it) for it in run[key].tolist()] for key in ("low", "high", "mean", "last")
        )
        if holds:  # in steps, until the next gap
            last_ms = int(run["time_ms"][-1])
            end = x(
                min((gap.start_ms for gap in summary.gaps if gap.start_ms >= last_ms), default=span.end_ms)
            )
            steps = zip(xs, [*xs[1:], end], lows, highs, np.where(np.isnan(lasts), means, lasts), strict=True)
            line = [it for at, to, *ys in steps for it in (*((at, each) for each in ys), (to, ys[-1]))]
        else:
            line = list(zip(xs, means, strict=True))
            with pdf.local_context(
                fill_color=_BAND, draw_color=_BAND, line_width=0.25, stroke_join_style="round"
            ):
                pdf.polygon(
                    [*zip(xs, highs, strict=True), *zip(xs[::-1], lows[::-1], strict=True)], style="DF"
                )
        with pdf.local_context(
            draw_color=_LINE, line_width=0.25, stroke_join_style="round", stroke_cap_style="round"
        ):
            pdf.polyline([line[0], *line])  # a lone reading shows as a dot
    with pdf.local_context(draw_color=_LIMIT, line_width=0.3, dash_pattern={"dash": 1.5, "gap": 1}):
        for threshold, start_ms, end_ms in summary.limits:
            pdf.line(x(start_ms), y(threshold.level), x(end_ms), y(threshold.level))
    for label, colour in _KEY.items():
        with pdf.local_context(fill_color=colour):
            pdf.rect(left, top + _PLOT_MM + 7, 4, 2, "F")
        pdf.text(left + 5, top + _PLOT_MM + 8.9, label)
        left += 10 + pdf.get_string_width(label)


def _runs(bins: Bins) -> list[Bins]:
    """No line is drawn across a gap."""
    runs = np.split(bins, np.flatnonzero(np.isnan(bins["last"])) + 1)
    return [read for run in runs if len(read := run[run["readings"] > 0])]


def _value_ticks(values: list[float | None]) -> list[float]:
    """Round numbers, with all the values between the first and the last."""
    finite = [each for each in values if each is not None and math.isfinite(each)] or [0]
    margin = (max(finite) - min(finite)) / 50 or max(abs(finite[0]) / 10, 1)
    low, high = min(finite) - margin, max(finite) + margin
    least = (high - low) / (_MOST_TICKS - 2)
    step = next(it for each in (1, 2, 5, 10) if (it := each * 10.0 ** math.floor(math.log10(least))) >= least)
    return [step * at for at in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _time_ticks(span: Span, zone: tzinfo) -> list[tuple[int, str]]:
    first, length_ms = datetime.fromtimestamp(span.start_ms // 1000, zone).date(), span.end_ms - span.start_ms
    if length_ms > 2 * DAY_MS:
        days, form = math.ceil(length_ms / DAY_MS / _MOST_TICKS), "%-d %b"
        times_ms = [midnight_ms(first + timedelta(days * at), zone) for at in range(_MOST_TICKS + 2)]
    else:
        hours = next(each for each in (1, 2, 3, 6) if each * HOUR_MS * _MOST_TICKS >= length_ms)
        times_ms, form = list(range(midnight_ms(first, zone), span.end_ms + 1, hours * HOUR_MS)), "%a %H:%M"
    shown = (each for each in times_ms if span.start_ms <= each <= span.end_ms)
    return [(each, f"{datetime.fromtimestamp(each // 1000, zone):{form}}") for each in shown]
