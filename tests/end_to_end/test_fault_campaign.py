"""The short form of `make bench-faults`."""

import pytest

from benchmarks.faults.campaign import KINDS, run_campaign
from benchmarks.faults.judge import judge
from benchmarks.faults.stage import Programs
from tests.conftest import provided


@pytest.mark.timeout(600)
def test_the_promises_hold_through_every_kind_of_fault(tmp_path):
    outcome = run_campaign(
        tmp_path, Programs(*map(provided, Programs._fields)), seed=1, udp_nodes=2, rounds=1
    )
    verdict = judge(outcome)
    assert {check: breaches[:3] for check, breaches in verdict.breaches.items()} == {}
    assert sorted(+outcome.faults) == sorted(KINDS)
    assert verdict.judged["samples stored"] > 50_000
    for kind in (
        "events",
        "excursions",
        "threshold alerts",
        "samples with answered frames",
        "messages that called something live",
    ):
        assert verdict.judged[kind], kind
