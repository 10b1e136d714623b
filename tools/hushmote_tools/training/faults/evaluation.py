"""Scores a fault model on held-out examples."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hushmote_models.faults.classifier import Kinds, Model, classify
from hushmote_models.faults.trace import HOUR_MS, Trace
from hushmote_tools.training.faults.dataset import Example


@dataclass
class Tally:
    """Samples are counted on sensors with faults, and false alarms on those with none."""

    hits: int = 0
    misses: int = 0
    wrong: int = 0
    rightly_passed: int = 0
    alarms: int = 0
    clean_weeks: float = 0

    def add(self, trace: Trace, truth: Kinds, verdicts: Kinds) -> None:
        marked = verdicts > 0
        if truth.any():
            self.hits += int((marked & (truth > 0)).sum())
            self.misses += int((~marked & (truth > 0)).sum())
            self.wrong += int((marked & (truth == 0)).sum())
            self.rightly_passed += int((~marked & (truth == 0)).sum())
        else:
            self.alarms += int((np.diff(trace.time_ms[marked], prepend=-np.inf) > HOUR_MS).sum())
            self.clean_weeks += float(np.ptp(trace.time_ms)) / (7 * 24 * HOUR_MS)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.misses + self.wrong, 1)

    @property
    def alarm_rate(self) -> float:
        return self.alarms / max(self.clean_weeks, 1e-9)

    def scores(self) -> dict[str, float]:
        right = self.hits + self.rightly_passed
        return {
            "F1": self.f1,
            "accuracy": right / max(right + self.misses + self.wrong, 1),
            "precision": self.hits / max(self.hits + self.wrong, 1),
            "sensitivity": self.hits / max(self.hits + self.misses, 1),
            "specificity": self.rightly_passed / max(self.rightly_passed + self.wrong, 1),
            "false alarms a sensor-week": self.alarm_rate,
        }


class TestSet:
    """Examples that any model can be scored on."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._examples = list(examples)

    def tally(self, model: Model) -> Tally:
        tally = Tally()
        for example in self._examples:
            tally.add(example.case.trace, example.truth, classify(example.case, model))
        return tally
