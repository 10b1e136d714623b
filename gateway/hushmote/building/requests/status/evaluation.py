"""Gives each row its status: by what was learnt where its inputs are there, and else by thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.requests.status.columns import Column, has_usual_unit
from hushmote.building.requests.status.learnt import Learnt
from hushmote.config.applications import Thresholds

LEARNT, THRESHOLDS, NONE = "learnt", "thresholds", "none"


class Status(NamedTuple):
    word: str | None
    basis: str
    reason: str


@dataclass
class Judged:
    """Many rows share a status, so each row holds only its number. Number 0 is that there is none."""

    statuses: list[Status]
    numbers: NDArray[np.intp]

    def settle(self, rows: NDArray[np.bool_], status: Status) -> None:
        """Leaves alone the rows that have one."""
        if (rows := rows & (self.numbers == 0)).any():
            self.numbers[rows] = len(self.statuses)
            self.statuses.append(status)


def judge(columns: Sequence[Column], rows: int, thresholds: Thresholds, learnt: Learnt | None) -> Judged:
    """The columns of the best device come first."""
    columns = [column.in_usual_unit() for column in columns]
    wanted = [each.channel for each in learnt.inputs] if learnt else []
    wanted += [scale.quantity for scale in thresholds.scales if scale.limits]
    lack = f"no reading in a known unit of any of: {', '.join(dict.fromkeys(wanted))}"
    judged = Judged([Status(None, NONE, lack)], np.zeros(rows, np.intp))
    if learnt:
        _by_learning(judged, learnt, learnt.table(columns, rows))
    _by_thresholds(judged, thresholds, list(filter(has_usual_unit, columns)))
    return judged


def _by_learning(judged: Judged, learnt: Learnt, table: NDArray[np.float64]) -> None:
    for classifier in learnt.classifiers:
        whole = (judged.numbers == 0) & ~np.isnan(table[:, classifier.columns]).any(axis=1)
        if whole.any():
            reason = f"from {learnt.channels(classifier)}; {classifier.accuracy:.1%} right in validation"
            said = classifier.classify(table)
            for number, word in enumerate(learnt.words):
                judged.settle(whole & (said == number), Status(word, LEARNT, reason))


def _by_thresholds(judged: Judged, thresholds: Thresholds, columns: Sequence[Column]) -> None:
    claims = []
    for scale in thresholds.scales if not judged.numbers.all() else ():
        own = [column for column in columns if column.quantity == scale.quantity and scale.limits]
        for column in own if thresholds.pooled else own[:1]:
            band = np.where(np.isnan(column.values), -1, np.digitize(column.values, scale.limits))
            for at, word in enumerate(scale.words):
                status = Status(
                    word, THRESHOLDS, f"{column.channel} is {_band(scale.limits, at, column.unit)}"
                )
                claims.append(((scale.rank, thresholds.precedence.index(word)), band == at, status))
    for _, rows, status in sorted(claims, key=lambda claim: claim[0]):
        judged.settle(rows, status)


def _band(limits: tuple[float, ...], at: int, unit: str) -> str:
    if limits == (0.5,) and not unit:
        return "on, or above zero" if at else "off, or zero"
    sides = [f"at least {limits[at - 1]:g}"] if at else []
    sides += [f"under {limits[at]:g}"] if at < len(limits) else []
    return f"{' and '.join(sides)} {unit}".strip()
