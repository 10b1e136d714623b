"""The extreme learning machine. Its hidden units are drawn at random and never trained.

Each is a radial basis function, exp(-d²), of the Mahalanobis distance d from a training sample.
The paper's plain form measures d over all features and solves one least-squares problem. Ours measures
each unit's d over a few features, keeps the most useful of many random units, and reweights the
least squares until the output is the log of the odds of a fault.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from hushmote_models.faults.classifier import KINDS, Kinds
from hushmote_models.faults.features import LIMIT
from hushmote_models.faults.trace import Floats
from hushmote_models.runner import Runner
from hushmote_tools.training.model_promotion import Report
from hushmote_tools.training.tflite import Graph

_AXES = 4  # of a unit
_KEPT, _DRAWN = 16, 800  # units in each round
_TRIAL_ROWS = 12_000
_RIDGE = 1.5  # keeps the output weights small enough for int8
_FAR = 2.55  # a unit gives under half a step of int8 from here on
_SUREST = 8.0
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Rows:
    features: Floats
    truth: Kinds
    weight: Floats

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def thinned(self, rough: "Elm", chance: Generator) -> Self:
        """Keeps few of the rows that a rough model gets right, which leaves room for more scenes."""
        error = np.abs((self.truth > 0) - _chance(rough(self.features)[:, 0]))
        share = (2 * error * self.weight).clip(_LEAST_SHARE, 1)
        kept = chance.random(len(share)) < share
        return type(self)(self.features[kept], self.truth[kept], (self.weight / share / 2)[kept])


@dataclass(frozen=True)
class Units:
    whitening: Floats  # [axis, feature, unit]
    centre: Floats  # [axis, unit], whitened

    def __call__(self, features: Floats) -> Floats:
        squares = np.zeros((len(features), self.centre.shape[1]), np.float32)
        for whitening, centre in zip(self.whitening, self.centre, strict=True):
            along = features @ whitening
            along -= centre
            squares -= np.square(along, out=along)
        return np.exp(np.maximum(squares, -20, out=squares), out=squares)


@dataclass(frozen=True)
class Elm:
    units: Units
    output: Floats  # [unit, score]
    bias: Floats
    rounding: float = 0  # what int8 adds to the first score, on average

    def __call__(self, features: Floats) -> Floats:
        return self.units(features) @ self.output + self.bias

    def with_threshold(self, log_odds: float) -> "Elm":
        return replace(self, bias=self.bias - log_odds * (np.arange(len(self.bias)) == 0))

    def tflite(self) -> bytes:
        graph, examples = Graph(), np.zeros((1, self.units.whitening.shape[1]))  # every range is given
        features, reach = graph.input(examples, (-LIMIT, LIMIT)), (0.0, _FAR**2)
        total = None
        for whitening, centre in zip(self.units.whitening, self.units.centre, strict=True):
            along = graph.dense(features, whitening, -centre, (-_FAR, _FAR))
            square = graph.multiply(along, along, reach)
            total = graph.add(total, square, reach) if total else square
        assert total
        bias = self.with_threshold(self.rounding).bias
        minus = graph.dense(features, np.zeros_like(whitening), -1, (-1, 0))
        hidden = graph.exp(graph.multiply(total, minus, (-(_FAR**2), 0)), (0, 1))
        graph.output(graph.dense(hidden, self.output, bias, (-_SUREST, _SUREST)))
        return graph.tflite()


def fit_elm(rows: Rows, count: int, chance: Generator, report: Report) -> Elm:
    features, faulty, weight = rows.features, (rows.truth > 0).astype(np.float32), rows.weight
    covariance = np.cov(features.T) + 0.02 * np.eye(features.shape[1])
    hidden = np.ones((len(features), count + 1), np.float32, order="F")  # the first column is the bias
    output, chosen = np.zeros(count + 1, np.float32), []
    likely = np.full(len(features), 0.5, np.float32)
    for have in range(1, count + 1, _KEPT):
        error, curvature = weight * (faulty - likely), weight * likely * (1 - likely)
        drawn = _draw(features[_sample(np.abs(error), _DRAWN, chance)[0]], covariance, chance)
        trial, scale = _sample(np.abs(error) + curvature, _TRIAL_ROWS, chance)
        best = _most_useful(
            drawn(features[trial]), hidden[trial, :have], error[trial] * scale, curvature[trial] * scale
        )
        chosen.append(Units(drawn.whitening[:, :, best], drawn.centre[:, best]))
        hidden[:, have : have + _KEPT] = chosen[-1](features)
        for _ in range(2):
            likely = _reweigh(hidden[:, : have + _KEPT], output[: have + _KEPT], faulty, weight)
        report((have + _KEPT - 1) / count)

    units = Units(
        *(np.concatenate(part, axis=-1) for part in zip(*(vars(u).values() for u in chosen), strict=True))
    )
    faults = rows.truth > 0
    kinds = 6 * _least_squares(hidden[faults], np.eye(len(KINDS))[rows.truth[faults], 1:])
    outputs = np.column_stack([output, kinds]).astype(np.float32)
    elm, close = Elm(units, outputs[1:], outputs[0]), features[np.argsort(np.abs(likely - 0.5))[:4096]]
    return replace(elm, rounding=float(np.mean(Runner(elm.tflite())(close)[:, 0] - elm(close)[:, 0])))


def fit_plain_elm(rows: Rows, count: int, chance: Generator) -> Elm:
    """The paper's form, to compare with."""
    features = rows.features
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(features.T) + 0.02 * np.eye(features.shape[1])))
    whitening = (whitening / np.sqrt(2 * features.shape[1])).astype(np.float32)
    centres = features[chance.choice(len(features), count)]
    units = Units(np.repeat(whitening[:, :, None], count, axis=2), whitening @ centres.T)
    hidden = np.column_stack([np.ones(len(features), np.float32), units(features)])
    wanted = np.column_stack([np.where(rows.truth > 0, 1, -1), np.eye(len(KINDS))[rows.truth, 1:]])
    outputs = _least_squares(hidden, wanted, 1e-3)
    return Elm(units, outputs[1:], outputs[0])


def _least_squares(hidden: Floats, wanted: Floats, ridge: float = _RIDGE) -> Floats:
    hidden = hidden.astype(np.float64)
    return np.linalg.solve(hidden.T @ hidden + ridge * np.eye(hidden.shape[1]), hidden.T @ wanted)


def _sample(importance: Floats, count: int, chance: Generator) -> tuple[np.ndarray, Floats]:
    """Rows, and what each then stands for."""
    shares = importance.astype(np.float64) + 1e-9
    shares /= shares.sum()
    rows = chance.choice(len(shares), count, p=shares)
    return rows, (1 / (shares[rows] * count)).astype(np.float32)


def _draw(centres: Floats, covariance: Floats, chance: Generator) -> Units:
    whitening = np.zeros((_AXES, centres.shape[1], len(centres)), np.float32)
    for unit in range(len(centres)):
        some = chance.choice(centres.shape[1], chance.integers(2, _AXES + 1), replace=False)
        inverse = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(some, some)]))
        whitening[: len(some), some, unit] = inverse / chance.uniform(1, 3)
    return Units(whitening, np.einsum("afu,uf->au", whitening, centres))


def _most_useful(drawn: Floats, held: Floats, error: Floats, curvature: Floats) -> list[int]:
    """Orthogonal least squares: each pick most lowers the error that the others leave."""
    root = np.sqrt(curvature)[:, None]
    both = np.hstack([held, drawn])
    slope = (error @ both).astype(np.float64)
    both *= root
    gram, old = (both.T @ both).astype(np.float64) + _RIDGE * np.eye(both.shape[1]), held.shape[1]
    explained = np.linalg.solve(gram[:old, :old], gram[:old, old:])
    slope, gram = slope[old:] - slope[:old] @ explained, gram[old:, old:] - gram[old:, :old] @ explained
    picks: list[int] = []
    for _ in range(_KEPT):
        picks.append(best := int(np.argmax(slope**2 / np.maximum(gram.diagonal(), _RIDGE))))
        share = gram[best] / gram[best, best]
        slope, gram = slope - slope[best] * share, gram - np.outer(gram[best], share)
    return picks


def _reweigh(hidden: Floats, output: Floats, faulty: Floats, weight: Floats) -> Floats:
    """One step of reweighted least squares on `output`. Returns each row's chance of being faulty."""

    def loss(log_odds: Floats, weights: Floats) -> float:
        return float(
            weight @ (np.logaddexp(0, log_odds) - faulty * log_odds) + _RIDGE / 2 * weights @ weights
        )

    log_odds = hidden @ output
    likely = _chance(log_odds)
    curvature = weight * likely * (1 - likely)
    telling = np.flatnonzero(curvature > 2e-3)
    scaled = hidden[telling] * np.sqrt(curvature[telling])[:, None]
    slope = (weight * (faulty - likely)) @ hidden - _RIDGE * output
    step = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(output)), slope).astype(np.float32)
    change = hidden @ step
    size = min((1, 0.5, 0.2, 0.05), key=lambda size: loss(log_odds + size * change, output + size * step))
    output += size * step
    return _chance(log_odds + size * change)


def _chance(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
