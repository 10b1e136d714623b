"""Holds an outcome against the promises."""

from benchmarks.faults.judge_alerts import judge_alerts
from benchmarks.faults.judge_history import judge_history
from benchmarks.faults.judge_outbox import judge_outbox
from benchmarks.faults.judge_present import judge_present
from benchmarks.faults.outcome import Outcome
from benchmarks.faults.verdict import HANDS, Verdict


def judge(outcome: Outcome) -> Verdict:
    verdict = Verdict()
    for mishap in outcome.mishaps:
        verdict.breaches[HANDS].append(mishap)
    if outcome.ledger.samples:  # else it got stuck before the end, which is among the mishaps
        for check in (judge_history, judge_outbox, judge_present, judge_alerts):
            check(outcome, verdict)
    return verdict
