"""The Bi-LSTM. It is written once, against operations that both JAX and the int8 writer provide."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hushmote_models.forecast import HOUR
from hushmote_models.forecast.features import LIMIT, MOMENTS, TRACKS
from hushmote_models.forecast.past import Floats
from hushmote_models.model import Card, Model
from hushmote_tools.training.model_promotion import Report
from hushmote_tools.training.tflite import Graph, Range

Weights = dict[str, Any]

_MEMORY, _HIDDEN = 12, 48
_BATCH = 256
_TAIL = 0.05  # on each side of the interval


class Examples(NamedTuple):
    rows: Floats  # [examples, inputs]
    changes: Floats  # [examples, HOUR], in the row's scale; NaN where unknown


class Jax:
    """The operations of `Graph`, in floats."""

    def dense(self, x: Any, weights: Any, bias: Any = 0, within: Range | None = None) -> Any:
        return self._clipped(x @ weights + bias, within)

    def add(self, a: Any, b: Any, within: Range | None = None) -> Any:
        return self._clipped(a + b, within)

    def columns(self, x: Any, start: int, stop: int) -> Any:
        return x[:, start:stop]

    def _clipped(self, x: Any, within: Range | None) -> Any:
        return jnp.clip(x, *within) if within else x

    multiply = staticmethod(jnp.multiply)
    tanh = staticmethod(jnp.tanh)
    logistic = staticmethod(jax.nn.sigmoid)
    join = staticmethod(jnp.hstack)


def _forward(do: Any, weights: Weights, x: Any) -> tuple[Any, Any]:
    """The change in each bin of the next hour, and the logarithms of the interval's two sides."""
    memory = both_ways(do, weights, x)
    hidden = do.add(
        do.dense(memory, weights["memory"]), do.dense(x, weights["direct"], weights["hidden bias"]), (0, 6)
    )
    change = do.add(do.dense(hidden, weights["change"]), do.dense(x, weights["linear"]), (-6, 6))
    return change, do.dense(hidden, weights["sides"], weights["sides bias"], (-5, 3))


def both_ways(do: Any, weights: Weights, x: Any) -> Any:
    moments = [do.columns(x, at * TRACKS, (at + 1) * TRACKS) for at in range(MOMENTS)]
    return do.join([_lstm(do, weights, "forward", moments), _lstm(do, weights, "backward", moments[::-1])])


def _lstm(do: Any, weights: Weights, way: str, moments: Sequence[Any]) -> Any:
    output = cell = None
    for x in moments:
        gates = do.dense(x, weights[f"{way} input"], weights[f"{way} bias"])
        if output is not None:
            gates = do.add(gates, do.dense(output, weights[f"{way} loop"]))
        opened = do.logistic(do.columns(gates, 0, 3 * _MEMORY))
        let_in, keep, let_out = (do.columns(opened, at * _MEMORY, (at + 1) * _MEMORY) for at in range(3))
        news = do.multiply(let_in, do.tanh(do.columns(gates, 3 * _MEMORY, 4 * _MEMORY)))
        cell = news if cell is None else do.add(do.multiply(keep, cell), news)
        output = do.multiply(let_out, do.tanh(cell))
    return output


def fresh_weights(inputs: int, random: np.random.Generator) -> Weights:
    shapes = {"memory": (2 * _MEMORY, _HIDDEN), "direct": (inputs, _HIDDEN)}
    weights = {"hidden bias": np.zeros(_HIDDEN), "sides bias": np.zeros(2 * HOUR)}
    weights |= {"change": np.zeros((_HIDDEN, HOUR)), "linear": np.zeros((inputs, HOUR))}
    weights["sides"] = np.zeros((_HIDDEN, 2 * HOUR))
    for way in ("forward", "backward"):
        shapes |= {f"{way} input": (TRACKS, 4 * _MEMORY), f"{way} loop": (_MEMORY, 4 * _MEMORY)}
        weights[f"{way} bias"] = np.repeat([0.0, 1, 0, 0], _MEMORY)  # it starts by remembering
    weights |= {name: random.normal(0, 0.7 / shape[0] ** 0.5, shape) for name, shape in shapes.items()}
    return {name: array.astype(np.float32) for name, array in weights.items()}


def quantile_loss(weights: Weights, rows: Any, truth: Any) -> Any:
    """Absolute error, which a spike cannot rule, and the pinball loss of the interval."""
    change, sides = _forward(Jax(), weights, rows)
    error = truth - change
    below, above = jnp.split(jnp.exp(sides), 2, axis=1)
    outside = jax.lax.stop_gradient(error)
    interval = _TAIL * (below + above) + jax.nn.relu(-outside - below) + jax.nn.relu(outside - above)
    return (jnp.abs(error) + interval) * np.linspace(0.5, 1.5, HOUR) ** 2


def learn(
    weights: Weights,
    examples: Examples,
    steps: int,
    rate: float,
    report: Report,
    loss: Callable[[Weights, Any, Any], Any] = quantile_loss,
) -> Weights:
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.adamw(optax.warmup_cosine_decay_schedule(0, rate, steps // 20, steps), weight_decay=0.1),
    )

    def mean_loss(weights: Weights, rows: Any, changes: Any) -> Any:
        each = loss(weights, rows, jnp.nan_to_num(changes))
        return jnp.where(jnp.isnan(changes), 0, each).mean()

    @jax.jit
    def step(weights: Weights, state: Any, rows: Any, changes: Any) -> Any:
        updates, state = optimiser.update(jax.grad(mean_loss)(weights, rows, changes), state, weights)
        return optax.apply_updates(weights, updates), state

    random, state = np.random.default_rng(0), optimiser.init(weights)
    for done in range(steps):
        batch = random.integers(len(examples.rows), size=_BATCH)
        weights, state = step(weights, state, examples.rows[batch], examples.changes[batch])
        if done % 100 == 0:
            report(done / steps)
    return {name: np.asarray(array) for name, array in weights.items()}


def in_float(weights: Weights) -> Callable[[Floats], Floats]:
    forward = jax.jit(partial(_forward, Jax(), weights))

    def run(rows: Floats) -> Floats:
        padded = np.pad(rows, ((0, -len(rows) % 4096), (0, 0)))  # each new shape is compiled again
        return np.hstack(forward(padded))[: len(rows)]

    return run


def in_int8(weights: Weights, examples: Floats) -> bytes:
    graph = Graph()
    for output in _forward(graph, weights, graph.input(examples, (-LIMIT, LIMIT))):
        graph.output(output)
    return graph.tflite()


def model_of(weights: Weights, examples: Examples, card: Card) -> Model:
    np.savez(floats := io.BytesIO(), **weights)
    sample = examples.rows[:: max(len(examples.rows) // 3000, 1)]
    return Model(in_int8(weights, sample), card, floats.getvalue())


def unpacked(data: bytes) -> Weights:
    return dict(np.load(io.BytesIO(data)))
