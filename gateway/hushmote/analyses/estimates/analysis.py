"""The steps of the estimates analysis."""

import math
from collections.abc import Sequence
from contextlib import suppress

from hushmote.analyses.base import Change, Context, Findings
from hushmote.analyses.estimates.estimator import Estimate, Estimator, Heard
from hushmote.building.relationships.loading import gather
from hushmote.building.relationships.readings import Readings
from hushmote.config.settings import Kind
from hushmote.errors import UserError
from hushmote.state.present import DerivedValue, Presence, State
from hushmote.store.series import Series
from hushmote.store.store import Store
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
        if not context.state:
            return Findings()
        now_ms = context.state.now_ms
        heard, wanting = _sort_channels(context.store, context.state)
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
        return Findings(
            values=values, due_ms=now_ms + round(self.pause_s * 1000) if wanting and heard else None
        )


def _sort_channels(store: Store, state: State) -> tuple[dict[Series, Heard], dict[Series, str]]:
    """The analogue channels that read well now, and why the others do not. Stale ones are in neither."""
    readings = Readings(store, state)
    heard: dict[Series, Heard] = {}
    wanting: dict[Series, str] = {}
    for series in {(it.node, it.channel): it for it in store.series.ever_live()}.values():
        source, live = state.source(series.node), state.value(series.node, series.channel)
        if series.kind != Kind.ANALOGUE or not live:
            continue
        if source.presence is Presence.OFFLINE:
            wanting[series] = "offline"
        elif source.presence is Presence.ONLINE and (reading := readings.of(series.node, series.channel)):
            if reading.value is None or reading.status.startswith("fault"):
                wanting[series] = "faulty"
            elif reading.is_usable:
                heard[series] = Heard(reading.value, live.bound or 0)
    return heard, wanting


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
