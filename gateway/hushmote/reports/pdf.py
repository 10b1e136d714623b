"""The report as a PDF: its tables, and for each watched channel a chart and each day's figures."""

import logging
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import pymupdf_fonts
from fpdf import FPDF, FontFace

from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.reports.chart import CHART_HEIGHT_MM, chart_bins, draw_chart
from hushmote.reports.report import Channel, Report, gather
from hushmote.reports.summary import Span
from hushmote.reports.tables import Table, days_table, extremes, heading, length, number, rule, tables, when
from hushmote.series.bins import Bins
from hushmote.series.calibrating import current
from hushmote.series.reader import Reader
from hushmote.store.store import Store
from hushmote.times import DAY_MS

LONGEST_DAYS, MOST_CHARTS, MOST_ROWS = 400, 200, 5000
_LONGEST_CELL = 1000  # characters, so that a row fits on a page
_MOST_FALLBACK_FONTS = 4
_FONT = "FiraGO"  # it has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Georgian and Thai
_METHOD = (
    "A reading counts for as long as it held, in the mean, in the mean kinetic temperature (MKT, with an "
    "activation energy of 83.144 kJ/mol) and in the time out of range. No stored value is further than ± "
    "from what the sensor read. Readings that are marked as faulty are included. The figures have today's "
    "calibration, as an export has."
)

logging.getLogger("fontTools").setLevel(logging.ERROR)  # it warns of each table that it leaves out


def make_pdf(
    store: Store,
    config: SiteConfig,
    period: Span,
    now_ms: int,
    nodes: Sequence[str] = (),
    current_thresholds: bool = False,
    store_file: Path | None = None,
) -> bytes:
    """Only reads. It takes seconds, so a gateway calls it off the event loop."""
    check_length(period)
    report = gather(store, config, period, now_ms, nodes, True, current_thresholds, store_file)
    return as_pdf(store, config, report)


def check_length(period: Span) -> None:
    if period.end_ms - period.start_ms > LONGEST_DAYS * DAY_MS:
        raise UserError(f"a PDF covers at most {LONGEST_DAYS} days. Make one for each year.")


def as_pdf(store: Store, config: SiteConfig, report: Report) -> bytes:
    """The report must have been gathered by day."""
    watched = [each for each in report.channels if each.summary.limits]
    charted = report.channels if report.nodes or not watched else watched
    reader, listed = Reader(store, current(store, config)), tables(report)
    texts = [report.site, *heading(report), *(each.room for each in charted)]
    texts += (cell for table in listed for row in (*table.rows, [table.remark]) for cell in row)
    with tempfile.TemporaryDirectory() as folder:
        document = _Document(report, Path(folder), "".join(texts))
        document.add_page()
        document.words(f"Monitoring report: {report.site}", 17, "B")
        for line in heading(report):
            document.words(line, 9)
        for table in listed:
            document.listing(table)
        document.ln(3)
        document.words(_METHOD, 7.5)
        if len(charted) > MOST_CHARTS:
            document.words(f"Only the first {MOST_CHARTS} of {len(charted)} channels have a chart.", 7.5)
        document.ln(8)
        document.words(f"Reviewed by {'_' * 45}   Date {'_' * 25}", 9)
        for channel in charted[:MOST_CHARTS]:
            document.channel(channel, chart_bins(reader, channel.summary))
        return bytes(document.output())


class _Document(FPDF):
    def __init__(self, report: Report, folder: Path, text: str) -> None:
        """`text` is all that users have written, from which it chooses the fonts."""
        super().__init__(format="A4")
        self._report = report
        self.set_margins(14, 14)
        self.set_title(f"Monitoring report: {report.site}")
        self.set_creator("Hushmote")
        self.set_creation_date(datetime.fromtimestamp(report.made_ms / 1000, UTC))
        self.alias_nb_pages(None)  # type: ignore[arg-type]  # or "{nb}" in a name would be replaced
        for style, name in (("", "figo"), ("B", "figbo")):
            (path := folder / f"{name}.ttf").write_bytes(pymupdf_fonts.myfont(name))
            self.add_font(_FONT, style, path)
        self.set_font(_FONT)
        self._glyphs = self._glyphs_of(_FONT) | {ord("\n")}
        self._add_fallbacks(sorted(set(map(ord, filter(str.isprintable, text))) - self._glyphs))
        # Scripts from Hebrew to Khmer join their letters or run leftwards. Shaping is too slow for always.
        self.set_text_shaping(any("\u0590" <= each < "\u1800" for each in text), direction="ltr")

    def footer(self) -> None:
        report = self._report
        period = " to ".join(when(report, time_ms) for time_ms in report.period)
        self.set_y(-12)
        self.set_font(_FONT, size=7)
        self.cell(0, text=self.safe(f"Page {self.page_no()} · {period} · {report.site}"), align="C")

    def safe(self, text: str) -> str:
        """A character that no font has, or that is invisible, is given by its number. Names stay distinct."""
        text = unicodedata.normalize("NFC", text[:_LONGEST_CELL]) + "…" * (len(text) > _LONGEST_CELL)
        return "".join(
            it if ord(it) in self._glyphs and (it.isprintable() or it == "\n") else f"[U+{ord(it):04X}]"
            for it in text
        )

    def words(self, text: str, size: float, style: str = "") -> None:
        self.set_font(_FONT, style, size)
        self.multi_cell(0, size * 0.5, self.safe(text), align="L", new_x="LMARGIN", new_y="NEXT")

    def listing(self, table: Table) -> None:
        if table.title:
            self.ln(4)
            if self.will_page_break(22):
                self.add_page()
            self.words(table.title, 11, "B")
        if table.rows:
            self._grid([table.columns, *table.rows[:MOST_ROWS]])
        if (more := len(table.rows) - MOST_ROWS) > 0:
            self.words(f"{more:,} more rows do not fit. Make a report for fewer nodes or days.", 9, "B")
        if table.remark:
            self.words(table.remark, 9)

    def channel(self, channel: Channel, bins: Bins) -> None:
        summary, series = channel.summary, channel.summary.series
        figures, (low, high, mean) = summary.figures, extremes(summary.figures)
        self.add_page()
        self.words(f"{series.node}: {series.channel}" + (series.unit and f" in {series.unit}"), 14, "B")
        limits = "; ".join(dict.fromkeys(map(rule, summary.limits)))
        self.words((channel.room and f"Room: {channel.room}. ") + f"Thresholds: {limits or 'none'}.", 9)
        facts = [f"Minimum {low}, maximum {high}, mean {mean}" if low else "No readings"]
        if (kinetic := figures.kinetic_temperature(series.unit)) is not None:
            facts.append(f"Mean kinetic temperature {number(kinetic, 4)} {series.unit}")
        if summary.limits and low:
            facts.append(f"Out of range for {length(figures.above_ms + figures.below_ms)}")
        self.words(". ".join(facts) + ".", 9)
        if summary.gaps and low:
            self.words(f"No readings for {length(sum(end - start for start, end in summary.gaps))}.", 9)
        top = self.y + 3
        draw_chart(self, top, summary, bins, self._report.zone)
        self.set_y(top + CHART_HEIGHT_MM)
        self.listing(days_table(self._report, summary))

    def _grid(self, rows: Sequence[Sequence[str]]) -> None:
        """Leaves out the columns that are empty."""
        columns = [
            [self.safe(cell) for cell in column] for column in zip(*rows, strict=True) if any(column[1:])
        ]
        self.set_font(_FONT, "B", 7.5)
        widths = [self._widest(column) for column in columns]
        while sum(widths) > self.epw:  # the widest give way, so that times and numbers stay on one line
            widths = [min(each, max(widths) * 0.97) for each in widths]
        self.set_font(_FONT, size=7.5)
        self.set_draw_color(200)
        self.set_line_width(0.1)
        with self.table(
            list(zip(*columns, strict=True)),
            col_widths=widths,
            text_align="LEFT",
            v_align="TOP",
            line_height=3.6,
            padding=(0.5, 1),
            borders_layout="HORIZONTAL_LINES",
            headings_style=FontFace(emphasis="BOLD", fill_color=235),
        ):
            pass

    def _widest(self, cells: Iterable[str]) -> float:
        lines = sorted({line for cell in cells for line in cell.splitlines()}, key=len)
        return 2.5 + max(map(self.get_string_width, lines[-5:]))

    def _add_fallbacks(self, lacking: list[int]) -> None:
        """For other scripts, such as Chinese, fontconfig names a font of this machine's if it has one."""
        families: list[str] = []
        for _ in range(_MOST_FALLBACK_FONTS if shutil.which("fc-list") else 0):
            while lacking and not (path := _font_with(lacking[0])):
                lacking = [each for each in lacking if each >> 8 != lacking[0] >> 8]  # nor its neighbours
            if not lacking:
                break
            families.append(f"fallback{len(families)}")
            self.add_font(families[-1], fname=path)
            self._glyphs |= self._glyphs_of(families[-1])
            lacking = [each for each in lacking[1:] if each not in self._glyphs]
        self.set_fallback_fonts(families, exact_match=False)

    def _glyphs_of(self, family: str) -> set[int]:
        return set(self.fonts[family.lower()].cmap)  # type: ignore[union-attr]


def _font_with(character: int) -> str:
    command = ["fc-list", "--format", "%{file}\n", f":charset={character:x}:weight=80:slant=0:color=false"]
    paths = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    return min((each for each in paths if each.endswith((".ttf", ".otf", ".ttc"))), default="")
