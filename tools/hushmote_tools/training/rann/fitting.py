"""The paper's network, fitted with Adam and cross-entropy, and written in int8."""

from dataclasses import replace
from typing import Any

import numpy as np

from hushmote_models.model import Card, Model
from hushmote_models.rann.network import BAND_EDGES_M, LAYOUT, MOST_DEVIATIONS, predict, z_scored
from hushmote_tools.training import perceptron
from hushmote_tools.training.model_promotion import Report
from hushmote_tools.training.rann.examples import Examples

_HIDDEN = (200, 200, 200)
_EPOCHS = 10
_SMOOTHING = 0.003  # keeps the logits in a range that 255 steps can cover
_ONE_IN = 20  # pairs are kept back for the card

_DATA = (
    "Pairs labelled by the default rules, from the social IoT data set of Marche et al. (2020), "
    "without 30% of its private owners, and from simulated small sites."
)
_SPLIT = f"One training pair in {_ONE_IN}. `make bench-social` scores requests from the owners left out."


def fit_network(examples: Examples, report: Report) -> Model:
    kept_back = np.arange(len(examples.rows)) % _ONE_IN == 0
    rows, kinds, bands = (each[~kept_back] for each in examples[1:])
    mean, deviation = rows.mean(0).round(4), np.maximum(rows.std(0), 0.2).round(4)
    inputs = z_scored(rows, mean, deviation)
    layers = _trained(inputs, kinds, bands, len(examples.classes), report)

    tflite = perceptron.in_int8(layers, inputs[::10], (-MOST_DEVIATIONS, MOST_DEVIATIONS))

    settings = {"classes": examples.classes, "mean": mean.tolist(), "deviation": deviation.tolist()}
    model = Model(tflite, Card(LAYOUT, _DATA, _SPLIT, {}, settings))
    right = predict(model, examples.rows[kept_back]).chances.argmax(1) == examples.kinds[kept_back]
    scores = {"share of pairs named right, many with fields missing": round(float(right.mean()), 4)}
    return Model(model.tflite, replace(model.card, scores=scores))


def _trained(inputs: Any, kinds: Any, bands: Any, classes: int, report: Report) -> perceptron.Layers:
    import jax
    import optax

    def loss(outputs: Any, *labels: Any) -> Any:
        heads = jax.numpy.split(outputs, [classes], axis=1)
        return sum(
            optax.softmax_cross_entropy(
                logits, optax.smooth_labels(jax.nn.one_hot(label, logits.shape[1]), _SMOOTHING)
            ).mean()
            for logits, label in zip(heads, labels, strict=True)
        )

    generator = np.random.default_rng(1)
    layers = perceptron.fresh_layers((inputs.shape[1], *_HIDDEN, classes + len(BAND_EDGES_M) + 1), generator)
    return perceptron.trained(
        layers, (inputs, kinds, bands), loss, generator, report, epochs=_EPOCHS, rate=3e-3
    )
