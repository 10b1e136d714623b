"""Logistic regression on a few columns that may bend at knots, chosen by cross-validation over time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushmote_models import logistic
from hushmote_models.logistic import Floats

STRETCHES = 6
_MOST_ROWS = 6000  # taken evenly through the recording
_MOST_TERMS = 6
_MOST_TRIED = 12  # terms in each round but the first
_GAIN = 0.15  # the share of the mistakes that a new term must mend
_BENDS = 6


@dataclass(frozen=True)
class Term:
    column: int
    knots: tuple[float, ...]  # rising, from the least value seen to the greatest. It is flat beyond them
    spread: float

    def expand(self, table: Floats) -> Floats:
        """How far the value has come along each stretch between two knots."""
        knots = np.array(self.knots)
        along = np.clip(table[:, self.column, None], knots[:-1], knots[1:]) - knots[:-1]
        return np.asarray(along / self.spread)


Terms = tuple[Term, ...]


@dataclass(frozen=True)
class Classifier:
    terms: tuple[Term, ...]
    weights: Floats
    accuracy: float  # on stretches of time that were left out

    @property
    def columns(self) -> list[int]:
        return [term.column for term in self.terms]

    def classify(self, table: Floats) -> NDArray[np.intp]:
        return np.asarray(logistic.logits(self.weights, expanded(self.terms, table)).argmax(axis=1))


def expanded(terms: tuple[Term, ...], table: Floats) -> Floats:
    return np.hstack([np.empty((len(table), 0)), *(term.expand(table) for term in terms)])


@dataclass(frozen=True)
class Selection:
    classifiers: list[
        Classifier
    ]  # the best, then those for when a column is missing. Empty if none is of use
    baseline: float  # the accuracy of always giving the commonest label


def select(table: Floats, labels: NDArray[np.intp], report: Callable[[float], None]) -> Selection:
    """Rows are in order of time, and NaN stands where a column has no value."""
    trials = _Trials(table, labels)
    terms = [term for column in range(table.shape[1]) for term in _terms(column, trials.table[:, column])]
    singles = [(term,) for term in terms if trials.improves((term,), ())]
    terms = sorted(terms, key=lambda term: trials.cost((term,)))[:_MOST_TRIED]
    path: list[Terms] = [()]
    for round_number in range(_MOST_TERMS):
        report((round_number + 1) / (_MOST_TERMS + 1))
        grown = [(*(it for it in path[-1] if it.column != term.column), term) for term in terms]
        if not (better := [each for each in grown if trials.improves(each, path[-1])]):
            break
        path.append(min(better, key=trials.cost))
    spares = [each for each in sorted(singles, key=trials.cost) if each not in path]
    chosen = path[:0:-1] + spares
    return Selection([trials.fitted(each) for each in chosen], np.bincount(labels).max() / len(labels))


def _terms(column: int, values: Floats) -> list[Term]:
    """A straight one, and one that bends."""
    values = values[~np.isnan(values)]
    if len(np.unique(values)) < 2:
        return []
    # Distinct values, since a light that is mostly off would put every knot at zero.
    knots = np.quantile(np.unique(values), np.linspace(0, 1, _BENDS + 1)).tolist()
    # A glitch of 65535 must not set the scale.
    spread = float(np.clip(values, *np.quantile(values, [0.005, 0.995])).std() or values.std())
    straight = Term(column, (knots[0], knots[-1]), spread)
    return [straight, Term(column, tuple(knots), spread)] if len(np.unique(values)) > 2 else [straight]


class _Trials:
    def __init__(self, table: Floats, labels: NDArray[np.intp]) -> None:
        rows = np.linspace(0, len(labels) - 1, min(len(labels), _MOST_ROWS)).astype(np.intp)
        self.table, self._labels, self._classes = table[rows], labels[rows], int(labels.max()) + 1
        # Each label's rows are cut up apart, so that one seen on a single day is in every fit.
        self._stretch = np.zeros(len(rows), np.intp)
        for label in range(self._classes):
            own = np.flatnonzero(self._labels == label)
            self._stretch[own] = np.arange(len(own)) * STRETCHES // max(len(own), 1)
        self._wrong: dict[Terms, NDArray[np.bool_]] = {}

    def cost(self, terms: Terms) -> float:
        """Mistakes, where a bend must pay for itself as a new term does."""
        bent = sum(len(term.knots) > 2 for term in terms)
        return float(self.wrong(terms).sum() + 1) / (1 - _GAIN) ** bent

    def improves(self, terms: Terms, on: Terms) -> bool:
        """By enough, by more than chance, and in more stretches than it harms."""
        mended = self.wrong(on).astype(int) - self.wrong(terms)
        enough = mended.sum() > max(_GAIN * self.wrong(on).sum(), 2 * np.sqrt(np.abs(mended).sum()))
        return bool(enough and np.sign(np.bincount(self._stretch, mended)).sum() > 0)

    def wrong(self, terms: Terms) -> NDArray[np.bool_]:
        """By row. One that lacks a column is left to the terms before, as it would be in use."""
        if terms not in self._wrong:
            inputs, whole = self._inputs(terms)
            wrong = np.ones(len(whole), bool) if whole.all() else self.wrong(terms[:-1]).copy()
            for stretch in range(STRETCHES):
                seen, unseen = whole & (self._stretch != stretch), whole & (self._stretch == stretch)
                if seen.any():
                    weights = logistic.fit(inputs[seen], self._labels[seen], self._classes)
                    said = logistic.logits(weights, inputs[unseen]).argmax(axis=1)
                    wrong[unseen] = said != self._labels[unseen]
            self._wrong[terms] = wrong
        return self._wrong[terms]

    def fitted(self, terms: Terms) -> Classifier:
        inputs, whole = self._inputs(terms)
        weights = logistic.fit(inputs[whole], self._labels[whole], self._classes)
        return Classifier(terms, weights, float(1 - self.wrong(terms)[whole].mean()))

    def _inputs(self, terms: Terms) -> tuple[Floats, NDArray[np.bool_]]:
        inputs = expanded(terms, self.table)
        return inputs, np.asarray(~np.isnan(inputs).any(axis=1))
