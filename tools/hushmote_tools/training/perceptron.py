"""Fits a network of dense ReLU layers with Adam, and writes it in int8.  The R-ANN has two."""

import io
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from hushmote_tools.training.model_promotion import Report
from hushmote_tools.training.tflite import Graph, Range

Layers = list[tuple[Any, Any]]  # weights and bias

_BATCH = 256  # the paper's batch of 30 takes several times as long


def fresh_layers(widths: Sequence[int], generator: np.random.Generator) -> Layers:
    return [
        (generator.normal(0, (2 / wide) ** 0.5, (wide, units)).astype("f4"), np.zeros(units, "f4"))
        for wide, units in pairwise(widths)
    ]


def trained(
    layers: Layers,
    columns: Sequence[Any],
    loss: Callable[..., Any],
    generator: np.random.Generator,
    report: Report,
    *,
    epochs: int,
    rate: float,
    decay: float = 0,
) -> Layers:
    """`columns` are the inputs and then the labels. `loss` takes a batch's outputs and labels."""
    import jax
    import optax

    size = min(_BATCH, len(columns[0]))
    batches = len(columns[0]) // size
    optimiser = optax.adamw(optax.cosine_decay_schedule(rate, epochs * batches), weight_decay=decay)

    def batch_loss(layers: Layers, x: Any, *labels: Any) -> Any:
        for weights, bias in layers[:-1]:
            x = jax.nn.relu(x @ weights + bias)
        return loss(x @ layers[-1][0] + layers[-1][1], *labels)

    @jax.jit
    def step(layers: Layers, state: Any, *batch: Any) -> Any:
        updates, state = optimiser.update(jax.grad(batch_loss)(layers, *batch), state, layers)
        return optax.apply_updates(layers, updates), state

    state = optimiser.init(layers)
    for epoch in range(epochs):
        for batch in generator.permutation(len(columns[0]))[: batches * size].reshape(batches, size):
            layers, state = step(layers, state, *(column[batch] for column in columns))
        report((epoch + 1) / epochs)
    return [(np.asarray(weights), np.asarray(bias)) for weights, bias in layers]


def in_int8(layers: Layers, examples: Any, inputs: Range, outputs: Range | None = None) -> bytes:
    graph = Graph()
    x = graph.input(examples, inputs)
    for weights, bias in layers[:-1]:
        x = graph.dense(x, weights, bias, within=(0, float(np.quantile(x.values @ weights + bias, 0.99999))))
    graph.output(graph.dense(x, *layers[-1], outputs))
    return graph.tflite()


def packed(layers: Layers) -> bytes:
    np.savez(file := io.BytesIO(), *(array for layer in layers for array in layer))
    return file.getvalue()


def unpacked(data: bytes) -> Layers:
    arrays = list(np.load(io.BytesIO(data)).values())
    return list(zip(arrays[::2], arrays[1::2], strict=True))
