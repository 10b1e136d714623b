"""Gathers a report. Each channel is judged by the thresholds and the calibration that it had at the time."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta, tzinfo
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hushmote.alerts.coverage import with_threshold_units
from hushmote.alerts.wording import zone_of
from hushmote.building.places import locate, with_rooms
from hushmote.config.calibration import Calibration, Correction, correction_at
from hushmote.config.settings import SiteConfig
from hushmote.config.table import suggestion
from hushmote.config.thresholds import Threshold
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.reports.audit import audit_entries
from hushmote.reports.summary import Excursion, Limit, Span, Summary, lead_ms, midnight_ms, sum_up
from hushmote.series.calibrating import current
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.samples import Samples
from hushmote.series.shares import in_shares
from hushmote.series.silences import pages_with_gaps
from hushmote.site.folder import Site
from hushmote.site.terms import declared_term, keep_terms
from hushmote.store.alerts import THRESHOLD, Alert, Alerts
from hushmote.store.audit_log import AuditEntry
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.store.terms import Term, Terms
from hushmote.times import DAY_MS, parse_iso

_SLACK_MS = 600_000  # between an alert's times and those of the same excursion in history


class Adjustment(NamedTuple):
    """A calibration that bears on the period."""

    correction: Correction
    is_applied: bool  # to the figures, as site.toml has it now
    was_in_force: bool  # while the readings were taken


class Channel(NamedTuple):
    summary: Summary
    room: str
    recorded_from_ms: int  # before this, its first thresholds are applied in retrospect
    adjustments: list[Adjustment]


@dataclass(frozen=True)
class Report:
    site: str
    zone: tzinfo
    period: Span
    made_ms: int
    nodes: Sequence[str]  # that it was narrowed to
    channels: list[Channel]
    alerts: list[Alert]
    audit_log: list[AuditEntry]
    later: list[AuditEntry]  # those since the period that bear on it
    notes: list[str] = field(default_factory=list)


class _Question(NamedTuple):
    config: SiteConfig
    period: Span
    now_ms: int
    zone: tzinfo | None  # given if each day is wanted
    alerts: Sequence[Alert]
    rooms: Mapping[str, str]
    current_thresholds: bool


def month(text: str, zone: tzinfo) -> Span:
    with suppress(ValueError, OverflowError):
        if found := re.fullmatch(r"([1-9]\d{3})-(\d\d?)", text.strip()):
            first = date(int(found[1]), int(found[2]), 1)
            return Span(midnight_ms(first, zone), midnight_ms((first + timedelta(31)).replace(day=1), zone))
    raise UserError(f'"{text}" is not a month. Write it like 2027-03.')


def chosen_period(zone: tzinfo, now_ms: int, its_month: str = "", start: str = "", end: str = "") -> Span:
    """From what a user has typed. By default it is the week up to now."""
    if its_month:
        if start or end:
            raise UserError("give either a month, or the times from and to")
        return month(its_month, zone)
    end_ms = parse_iso(end, zone) if end else now_ms + 1
    start_ms = parse_iso(start, zone) if start else end_ms - 7 * DAY_MS
    if end_ms <= start_ms:
        raise UserError("`from` must be earlier than `to`, which is now by default")
    return Span(start_ms, end_ms)


def gather(
    store: Store,
    config: SiteConfig,
    period: Span,
    now_ms: int,
    nodes: Sequence[str] = (),
    by_day: bool = False,
    current_thresholds: bool = False,
    store_file: Path | None = None,
) -> Report:
    """With `current_thresholds`, it shows what today's thresholds make of the period, and says so.

    With `store_file`, a large site's channels are shared among processes.
    """
    if period.end_ms <= period.start_ms:
        raise UserError("the period must end after it starts")
    nodes, stored, zone = [composed(each) for each in nodes], store.series.all(), zone_of(config)
    known = config.names | {it.node for it in stored}
    for name in nodes:
        if name not in known:
            raise UserError(f'there is no node "{name}". {suggestion(name, sorted(known))}')
    places = locate(config, store)
    config = with_rooms(with_threshold_units(store, config), places, min(period.end_ms - 1, now_ms))
    rooms = {node: room.name for node, room in places.rooms(min(period.end_ms - 1, now_ms)).items()}
    alerts = store.table(Alerts).within(*period)
    alerts = [it for it in alerts if not nodes or not it.node or it.node in nodes]

    question = _Question(config, period, now_ms, zone if by_day else None, alerts, rooms, current_thresholds)
    chosen = [each for each in stored if not nodes or each.node in nodes]
    shares = in_shares(partial(_judge, question), store, chosen, store_file)
    channels = [each for judged, _ in shares for each in judged]
    threshold_names = {each for _, names in shares for each in names}
    during, later = audit_entries(store, config, period, nodes, threshold_names, alerts)
    site = config.folder.resolve().name if config.folder else ""
    silent = set(nodes or known) - {each.node for each in stored}
    notes = list(_notes(config, period, now_ms, silent, current_thresholds))
    return Report(site, zone, period, now_ms, nodes, channels, alerts, during, later, notes)


def _judge(question: _Question, store: Store, chosen: Sequence[Series]) -> tuple[list[Channel], set[str]]:
    """With the names of all thresholds that have ever watched them."""
    judge = _Judge(store, question)
    return list(filter(None, map(judge.channel, chosen))), judge.threshold_names


def snapshot(config: SiteConfig) -> Store:
    """The site's store, for another process than the one that has it open."""
    assert config.folder
    store = Store.for_reading(Site(config.folder).store_file)
    store.begin()
    return store


def keep_declared_terms(store: Store, config: SiteConfig, now_ms: int) -> None:
    """For a command that changes a site while no gateway runs."""
    keep_terms(store, with_rooms(with_threshold_units(store, config), store, now_ms), now_ms)


def _notes(
    config: SiteConfig, period: Span, now_ms: int, silent: Collection[str], current_thresholds: bool
) -> Iterator[str]:
    if current_thresholds:
        yield "This is not the record: it applies today's thresholds, not those in force at the time."
    if period.end_ms > now_ms + 1:
        yield "The period is not over yet."
    if config.history_days and period.start_ms < now_ms - config.history_days * DAY_MS:
        yield f"This site deletes history after {config.history_days} days, so some may be gone."
    if silent:
        yield f"Nothing has ever been stored for {', '.join(sorted(silent))}."


class _Judge:
    def __init__(self, store: Store, question: _Question) -> None:
        config, self._period, self._now_ms, self._zone, alerts, self._rooms, current_thresholds = question
        self._store, self._config = store, config
        self._calibrations = current(store, config)
        self._reader = Reader(store, self._calibrations)
        self._terms = {} if current_thresholds else store.table(Terms).all()
        self._in_use = {each.id for each in store.series.current()}
        self._heard_ms = _heard_ms(store, config)
        self._alerts = defaultdict(list)
        for alert in alerts:
            if alert.kind == THRESHOLD:
                self._alerts[alert.node, alert.channel].append(alert)
        self.threshold_names: set[str] = set()

    def channel(self, series: Series) -> Channel | None:
        key = series.node, series.channel, series.unit
        today = declared_term(self._config, self._calibrations, key, self._now_ms)
        recorded = self._terms.get(key, [today])
        self.threshold_names.update(level.name for term in (*recorded, today) for level in term.levels)
        first_levels = next((term.levels for term in (*recorded, today) if term.levels), ())
        terms = [Term(ALWAYS[0], first_levels, recorded[0].calibration), *recorded]
        spans = [Span(it.from_ms, then.from_ms) for it, then in pairwise(terms)]
        spans.append(Span(terms[-1].from_ms, ALWAYS[1]))

        # What has yet to happen is no gap, unless a file holds it already.
        last_ms = max((last_ms for _, _, last_ms in self._reader.reach(series.id)), default=0)
        period = Span(self._period.start_ms, min(self._period.end_ms, max(self._now_ms, last_ms) + 1))
        if period.end_ms <= period.start_ms:
            return None
        limits = [it for it in _limits(series, terms, spans) if _overlap(Span(*it[1:]), period)]
        heard_ms = self._heard_ms.get(series.node)
        if not (summary := sum_up(self._reader, series, period, limits, heard_ms, self._zone)):
            return None
        if series.id not in self._in_use and summary.figures.minimum is None:  # it went on in another unit
            return None
        summary.limits = [it for it in limits if _overlap(Span(*it[1:]), summary.span)]

        dated = [(span, _calibration(term)) for span, term in zip(spans, terms, strict=True)]
        adjustments = _adjustments(dated, _calibration(today), summary.span)
        if limits and any(each != _calibration(today) for span, each in dated if _overlap(span, period)):
            pages = self._as_read(series, dated, lead_ms(self._reader, series, period, limits), period.end_ms)
            if as_read := sum_up(self._reader, series, period, limits, heard_ms, pages=pages):
                summary.excursions = _both(as_read.excursions, summary.excursions)
        if series.id in self._in_use:
            summary.excursions += self._only_alerted(summary)
        summary.excursions.sort(key=lambda each: each.start_ms)
        return Channel(summary, self._rooms.get(series.node, ""), recorded[0].from_ms, adjustments)

    def _as_read(
        self, series: Series, dated: Sequence[tuple[Span, Calibration]], start_ms: int, end_ms: int
    ) -> Iterator[Samples]:
        """Each sample under the calibration that the gateway had when it was taken."""
        for span, calibration in dated:
            if _overlap(span, Span(start_ms, end_ms)):
                reader = Reader(self._store, {(series.node, series.channel, series.unit): calibration})
                yield from pages_with_gaps(reader, series, max(span[0], start_ms), min(span[1], end_ms))

    def _only_alerted(self, summary: Summary) -> list[Excursion]:
        """A node alerts at once, but its history comes up to a heartbeat later, and may have been deleted."""
        found = []
        for alert in self._alerts[summary.series.node, summary.series.channel]:
            end_ms = alert.ended_ms if (alert.ended_ms or ALWAYS[1]) < self._period.end_ms else None
            number = re.match(r"-?\d+(\.\d+)?(?= |$)", alert.reading)
            worst = float(number[0]) if number else None
            excursion = Excursion(
                alert.name, alert.began_ms, end_ms, worst, f"known only from alert {alert.id}"
            )
            if alert.began_ms < self._period.end_ms and not _is_among(excursion, summary.excursions):
                found.append(excursion)
        return found


def _heard_ms(store: Store, config: SiteConfig) -> dict[str, int]:
    heard = [(row.node, row.heard_ms) for row in store.boards.all()]
    heard += [(it.name, row.heard_ms) for row in store.devices.all() if (it := config.devices.get(row.id))]
    return dict(sorted((node, time_ms) for node, time_ms in heard if time_ms is not None))


def _limits(series: Series, terms: Sequence[Term], spans: Sequence[Span]) -> list[Limit]:
    """A threshold that an edit leaves alone stays one limit, so its count goes on."""
    limits: list[Limit] = []
    for term, span in zip(terms, spans, strict=True):
        for level in term.levels:
            threshold = Threshold(
                node=series.node, channel=series.channel, unit=series.unit, **level._asdict()
            )
            same = next((it for it in limits if it[::2] == (threshold, span.start_ms)), None)
            if same:
                limits[limits.index(same)] = same._replace(end_ms=span.end_ms)
            else:
                limits.append(Limit(threshold, *span))
    return limits


def _calibration(term: Term) -> Calibration:
    return tuple(Correction(*each) for each in term.calibration)


def _adjustments(
    dated: Sequence[tuple[Span, Calibration]], today: Calibration, span: Span
) -> list[Adjustment]:
    def used(calibration: Calibration, start_ms: int, end_ms: int) -> set[Correction]:
        later = {each for each in calibration if start_ms < each.from_ms < end_ms}
        return {correction_at(calibration, start_ms)[0], *later} - {Correction()}

    applied, in_force = used(today, *span), set[Correction]()
    for term, calibration in dated:
        if _overlap(term, span):
            in_force |= used(calibration, max(term.start_ms, span.start_ms), min(term.end_ms, span.end_ms))
    return [Adjustment(each, each in applied, each in in_force) for each in sorted(applied | in_force)]


def _both(as_read: Sequence[Excursion], corrected: Sequence[Excursion]) -> list[Excursion]:
    """A later calibration can add an excursion to the record, but cannot take one away or shorten it."""
    kept = [
        it if it in corrected else it._replace(note=it.note or "as read, before a later calibration")
        for it in as_read
    ]
    added = (it for it in corrected if it not in as_read)
    return kept + [it._replace(note=it.note or "under a later calibration") for it in added]


def _is_among(one: Excursion, others: Sequence[Excursion]) -> bool:
    near = Span(one.start_ms - _SLACK_MS, (one.end_ms or ALWAYS[1]) + _SLACK_MS)
    return any(
        it.threshold == one.threshold and _overlap(near, Span(it.start_ms, it.end_ms or ALWAYS[1]))
        for it in others
        if it.end_ms is None or it.end_ms > one.start_ms
    )


def _overlap(one: Span, other: Span) -> bool:
    return one.start_ms < other.end_ms and other.start_ms < one.end_ms
