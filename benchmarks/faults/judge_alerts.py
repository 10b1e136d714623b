"""Every excursion that the history shows has raised an alert, and no threshold alert came without one."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from benchmarks.faults.outcome import HISTORY_BOUNDS, WARM, Outcome, Span
from benchmarks.faults.verdict import ALERTS, Verdict
from hushmote.times import parse_iso
from tests.gateway.alerts.rule import excursions

_NEVER = 1 << 62
_SLACK_MS = 3000  # for an alert's times, on a busy computer

Alert = list[Span]  # when it held. There are several readings of that if the gateway's clock was wrong


def judge_alerts(outcome: Outcome, verdict: Verdict) -> None:
    for node in sorted({boot.node for boot in outcome.boots}):
        claimed, in_force = _alerts(outcome, node)
        for span in _certain(outcome, node):
            verdict.judged["excursions"] += 1
            if not any(_overlap(span, each) for alert in in_force for each in alert):
                verdict.breaches[ALERTS].append(f"{node} had no alert for its excursion at {span}")
        possible = _possible(outcome, node)
        for alert in claimed:
            verdict.judged["threshold alerts"] += 1
            if not any(_overlap(span, each) for span in possible for each in alert):
                verdict.breaches[ALERTS].append(f"{node} had no excursion for its alert at {alert}")


def _certain(outcome: Outcome, node: str) -> list[Span]:
    """Those that the stored history leaves in no doubt, whatever its gaps hide, while faults struck."""
    began_ms = {boot.number: boot.began_ms for boot in outcome.boots if boot.node == node}
    samples = [
        (began_ms[it.boot] + it.node_ms, -math.inf if math.isnan(it.value) else it.value - it.bound)
        for it in outcome.ledger.samples.get((node, WARM.channel), ())
        if it.boot in began_ms
    ]
    return [span for span in _spans(excursions(WARM, samples)) if span[0] < outcome.quick[1]]


def _possible(outcome: Outcome, node: str) -> list[Span]:
    """Those of the raw readings. The history's bound may hide that one of them was just back."""
    samples: list[tuple[int, float]] = []
    for boot in (each for each in outcome.boots if each.node == node):
        # A sample is dated by its period, though the sensor is read some milliseconds into that.
        readings = boot.readings.get(WARM.channel, ())
        samples += ((boot.began_ms + at // 1000 * 1000, value) for at, value in readings)
        samples.append((boot.killed_ms or _NEVER, math.nan))
    lenient = replace(WARM, hysteresis=WARM.hysteresis + 2 * HISTORY_BOUNDS[WARM.channel])
    return list(_spans(excursions(lenient, samples)))


def _alerts(outcome: Outcome, node: str) -> tuple[list[Alert], list[Alert]]:
    """For each that the broker acknowledged: the time that it tells of, and the time until it was over."""
    events = {
        each.payload: json.loads(each.payload) | {"topic": each.topic}
        for each in outcome.published
        if each.topic in ("event/threshold", "event/threshold_over") and each.acknowledged
    }
    claimed, in_force, over_ms = [], [], _NEVER
    for event in reversed([each for each in events.values() if each["node"] == node]):
        raised_ms = parse_iso(event["time"])
        errors_ms = _clock_errors_ms(outcome, raised_ms)
        if event["topic"] == "event/threshold_over":
            over_ms = raised_ms - min(errors_ms, default=0)
            continue
        began_ms, ended_ms = parse_iso(event["began"]), parse_iso(event.get("ended", event["time"]))
        claimed.append([(began_ms - each, ended_ms - each) for each in {0, *errors_ms}])
        in_force.append(claimed[-1] if "ended" in event else [(it, over_ms) for it, _ in claimed[-1]])
    return claimed, in_force


def _clock_errors_ms(outcome: Outcome, shown_ms: int) -> list[int]:
    """Each error that the gateway's clock had at a moment when it showed this time."""
    settings = pairwise([(outcome.boots[0].began_ms, 0), *outcome.clock_errors, (outcome.end_ms, 0)])
    return [
        error_ms
        for (start_ms, error_ms), (end_ms, _) in settings
        if start_ms - _SLACK_MS <= shown_ms - error_ms <= end_ms + _SLACK_MS
    ]


def _spans(found: Iterable[tuple[int, int, int | None]]) -> Iterator[Span]:
    return ((began_ms, back_ms or _NEVER) for began_ms, _, back_ms in found)


def _overlap(one: Span, other: Span) -> bool:
    return one[0] - _SLACK_MS <= other[1] and other[0] <= one[1] + _SLACK_MS
