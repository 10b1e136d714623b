"""The analyses that every site runs, in order."""

from collections.abc import Callable, Sequence
from threading import Lock

from hushmote.analyses import estimates, faults, forecasts, routines
from hushmote.analyses.base import Analysis, Change, Context, Findings, chosen_by
from hushmote.analyses.conditions import Conditions
from hushmote.analyses.gaps import Gaps
from hushmote.analyses.rollups import RollingUp
from hushmote.store.chunks import Span

_ANALYSES: dict[str, Callable[[], Analysis]] = {
    "gaps": Gaps,
    "faults": faults.create,
    "forecasts": forecasts.create,
    "routines": routines.create,
    "stand_ins": estimates.create,
    "conditions": Conditions,
    "rollups": RollingUp,
}
# A step of these goes through the whole site. Side by side they would be no quicker, and need more memory.
HEAVY = ("faults", "forecasts", "stand_ins", "rollups")
_OFF_PAUSE_S = 5.0
_LOADING = Lock()  # threads that import the same modules at once may be given half-made ones


def all_analyses() -> list[Analysis]:
    return [_Switched(name) for name in _ANALYSES]


class _Switched:
    """Loads an analysis at its first step, and so off the event loop, and never if [models] turns it off."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.pause_s = _OFF_PAUSE_S
        self._analysis: Analysis | None = None

    def choose(self, context: Context, spans: list[Span]) -> list[Span]:
        analysis = self._if_on(context)
        return chosen_by(analysis, context, spans) if analysis else []

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        analysis = self._if_on(context)
        findings = analysis.run(context, changes) if analysis else Findings()
        self.pause_s = analysis.pause_s if analysis else _OFF_PAUSE_S
        return findings

    def _if_on(self, context: Context) -> Analysis | None:
        if self.name in context.config.models.off:
            self._analysis = None
        elif not self._analysis:
            with _LOADING:
                self._analysis = _ANALYSES[self.name]()
        return self._analysis
