"""What needs attention: alerts, what is wrong but has raised none, and what the models doubt."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from hushmote.alerts.engine import BROKER, SETTINGS
from hushmote.analyses.routines.sources import What
from hushmote.building.relationships.rules import load_rules
from hushmote.config.thresholds import Severity
from hushmote.errors import UserError
from hushmote.state.present import Presence
from hushmote.store.alerts import DOWN, FAULT, OFFLINE, Alert, Alerts
from hushmote.store.events import Event, EventKind
from hushmote.store.marks import OWNER, Mark, faults_among
from hushmote.store.recent_activity import RecentActivity
from hushmote.times import DAY_MS, HOUR_MS
from hushmote.web.dashboard.rendering import View, status_in_words

_NOTABLE = {
    EventKind.UNUSUAL: "unusual",
    EventKind.THRESHOLD_AHEAD: "forecast",
    EventKind.IMPLAUSIBLE: "implausible",
    EventKind.WORKING_CONDITIONS: "conditions",
    EventKind.STORE_DAMAGED: "store",
}
_MOST_OF_A_KIND = 200


class Concern(NamedTuple):
    label: str
    node: str
    message: str
    time_ms: int | None
    is_urgent: bool = False
    alert: Alert | None = None

    @property
    def key(self) -> str:
        """The same from one refresh to the next."""
        return f"alert {self.alert.id}" if self.alert else f"{self.label} {self.message} {self.time_ms}"

    @classmethod
    def of(cls, alert: Alert) -> "Concern":
        is_urgent = alert.ended_ms is None and alert.severity != Severity.INFO
        return cls(alert.kind, alert.node, alert.message, alert.began_ms, is_urgent, alert)


def concerns(view: View) -> list[Concern]:
    """The most pressing first."""
    alerts = view.store.table(Alerts).open()
    in_force = [each for each in alerts if each.ended_ms is None]
    found = [
        *map(Concern.of, alerts),
        *_of_sources(view, in_force),
        *_of_parts(view, in_force),
        *_doubts(view),
    ]
    return sorted(found, key=rank)


def unusual_in_words(view: View, event: Event) -> str:
    """Not the stored message, whose time of day is in the zone that the site had then."""
    details = event.details
    what = What(event.node, event.channel, details["state"], str(details.get("threshold", "")))  # type: ignore[arg-type]
    days = 1 / max(float(str(details["probability"])), 1e-9)
    rarity = (
        "less than once in 10 years" if days > 3650 else f"about once in {float(f'{days:.1g}'):,.0f} days"
    )
    return f"{what} at an unusual time: {view.clock(event.time_ms, '%A %H:%M')} ({rarity})"


def rank(concern: Concern) -> tuple[bool, bool]:
    return not concern.is_urgent, not (concern.alert and concern.alert.severity == Severity.CRITICAL)


def _of_sources(view: View, in_force: list[Alert]) -> Iterator[Concern]:
    alerted = {(each.kind, each.node, each.channel) for each in in_force}
    for name, source in view.state.sources.items():
        if source.presence == Presence.OFFLINE and (OFFLINE, name, "") not in alerted:
            yield Concern(OFFLINE, name, f"{name} is offline", None, is_urgent=True)
        for channel, live in source.values.items():
            if live.status.startswith(FAULT) and (FAULT, name, channel) not in alerted:
                yield Concern(FAULT, name, f"{name} {channel}: {status_in_words(live.status)}", None, True)


def _of_parts(view: View, in_force: list[Alert]) -> Iterator[Concern]:
    """Each is judged afresh, so it goes as soon as it is put right."""
    unstored, alerted = view.unstored, {each.name for each in in_force if each.kind == DOWN}
    down = {name: state or name for name, state in unstored.links.items() if state not in ("up", "starting")}
    problems = {f"link {name}": problem for name, problem in down.items()}
    problems |= {BROKER: unstored.broker, SETTINGS: unstored.settings, "building": view.places.problem}
    try:
        load_rules(view.config.folder)
    except (UserError, OSError) as problem:
        problems["relationships"] = str(problem)
    for part, words in problems.items():
        if words and part not in alerted:
            yield Concern(part.partition(" ")[0], "", words, None, is_urgent=True)


def _doubts(view: View) -> Iterator[Concern]:
    """What the models have made of the last day."""
    since_ms, marks = view.now_ms - DAY_MS, defaultdict[int, list[Mark]](list)
    for mark in view.store.marks.of_all(since_ms, view.now_ms + HOUR_MS):
        marks[mark.series].append(mark)
    for series in (each for each in view.series if each.id in marks):
        faults = [it for it in faults_among(marks[series.id]) if it.author != OWNER and it.end_ms > since_ms]
        if faults:
            kinds = ", ".join(dict.fromkeys(status_in_words(each.quality) for each in faults))
            message = f"{series.node} {series.channel} looks faulty ({kinds})"
            yield Concern("suspect", series.node, message, faults[-1].start_ms)
    for event in view.store.table(RecentActivity).events(_NOTABLE, since_ms, _MOST_OF_A_KIND):
        message = unusual_in_words(view, event) if event.kind == EventKind.UNUSUAL else event.message
        yield Concern(_NOTABLE[event.kind], event.node, message, event.time_ms)
