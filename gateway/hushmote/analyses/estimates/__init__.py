"""Publishes an estimate for each sensor that is offline or faulty. It stores nothing."""

import math
from collections.abc import Sequence
from contextlib import suppress

from hushmote.analyses.base import Change, Context, DerivedValue, Findings
from hushmote.analyses.estimates.estimator import Estimate, Estimator
from hushmote.analyses.estimates.hearing import listen
from hushmote.building.relationships.loading import gather
from hushmote.errors import UserError
from hushmote.store.series import Series
from hushmote.times import iso
from hushmote_models.stand_in import COVERAGE

KIND = "estimate"


class StandIns:
    name = "stand_ins"
    pause_s = 60.0

    def __init__(self) -> None:
        self._estimator = Estimator()
        self._published: set[Series] = set()

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        if (now_ms := context.now_ms) is None:
            return Findings()
        heard, wanting = listen(context, now_ms)
        self._estimator.keep_only(list(wanting))
        estimates: dict[Series, Estimate] = {}
        if wanting and heard:
            with suppress(UserError):  # with broken rules nobody is known to be allowed, and `ask` says why
                social_graph = gather(context.config, context.store, now_ms)
                found = self._estimator.estimates(
                    list(wanting), heard, social_graph, context.config, context.reader, now_ms
                )
                estimates = dict(found)
        values = [_message(series, each, wanting[series], now_ms) for series, each in estimates.items()]
        ended = {"value": None, "status": "ended", "time": iso(now_ms)}
        values += [
            DerivedValue(KIND, it.node, it.channel, ended) for it in self._published - estimates.keys()
        ]
        self._published = set(estimates)
        return Findings(values=values)


def _message(series: Series, estimate: Estimate, cause: str, now_ms: int) -> DerivedValue:
    decimals = 2 - math.floor(math.log10(max(estimate.high - estimate.low, 1e-6)))
    fields = {
        "value": round(estimate.value, decimals),
        "status": "estimate",
        "low": round(estimate.low, decimals),
        "high": round(estimate.high, decimals),
        "coverage": COVERAGE,
        "unit": series.unit,
        "time": iso(now_ms),
        "cause": cause,
        "since": iso(estimate.since_ms),
        "sources": list(estimate.sources),
    }
    return DerivedValue(KIND, series.node, series.channel, fields)


def create() -> StandIns:
    return StandIns()
