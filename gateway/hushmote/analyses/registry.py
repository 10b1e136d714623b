"""The analyses that every site runs, in order. Each is a module here with `create()`."""

from collections.abc import Sequence
from importlib import import_module
from threading import Lock

from hushmote.analyses.seam import Analysis, Change, Findings, Scene, chosen_by
from hushmote.site.models import models_of
from hushmote.store.chunks import Span

NAMES = ("gaps", "faults", "forecasts", "routines", "stand_ins", "conditions", "rollups")
# A step of these goes through the whole site. Side by side they would be no quicker, and need more memory.
HEAVY = ("faults", "forecasts", "stand_ins", "rollups")
_OFF_PAUSE_S = 5.0
_LOADING = Lock()  # threads that import the same modules at once may be given half-made ones


def all_analyses() -> list[Analysis]:
    return [_Switched(name) for name in NAMES]


class _Switched:
    """Loads an analysis at its first step, and so off the event loop, and never if [models] turns it off."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.pause_s = _OFF_PAUSE_S
        self._analysis: Analysis | None = None

    def choose(self, scene: Scene, spans: list[Span]) -> list[Span]:
        analysis = self._if_on(scene)
        return chosen_by(analysis, scene, spans) if analysis else []

    def run(self, scene: Scene, changes: Sequence[Change]) -> Findings:
        analysis = self._if_on(scene)
        findings = analysis.run(scene, changes) if analysis else Findings()
        self.pause_s = analysis.pause_s if analysis else _OFF_PAUSE_S
        return findings

    def _if_on(self, scene: Scene) -> Analysis | None:
        if models_of(scene.config).is_off(self.name):
            self._analysis = None
        elif not self._analysis:
            with _LOADING:
                self._analysis = import_module(f"hushmote.analyses.{self.name}").create()
        return self._analysis
