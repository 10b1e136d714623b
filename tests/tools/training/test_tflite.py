import subprocess
import sys

import numpy as np
import pytest

from hushmote_models.runner import Runner
from hushmote_tools.training.tflite import Graph

random = np.random.default_rng(1)
EXAMPLES = random.uniform(-1, 1, (300, 6))
WEIGHTS = random.normal(0, 0.5, (6, 4))

OPERATIONS = {
    "dense": lambda graph, x: graph.dense(x, WEIGHTS, [1, 0, -1, 2]),
    "relu": lambda graph, x: graph.dense(x, WEIGHTS, within=(0, 2)),
    "dead unit": lambda graph, x: graph.dense(x, WEIGHTS * [1, 0, 1, 1], 1),
    "add": lambda graph, x: graph.add(x, graph.tanh(x)),
    "square": lambda graph, x: graph.multiply(x, x),
    "exp": lambda graph, x: graph.exp(x),
    "logistic": lambda graph, x: graph.logistic(x),
    "columns": lambda graph, x: graph.columns(x, 2, 5),
    "join": lambda graph, x: graph.join([graph.logistic(x), graph.dense(x, WEIGHTS)]),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_litert_gives_what_floats_give_within_a_few_steps(operation):
    graph = Graph()
    graph.output(result := OPERATIONS[operation](graph, graph.input(EXAMPLES)))
    assert np.abs(Runner(graph.tflite())(EXAMPLES) - result.values).max() < 3 * result.scale


def test_a_model_takes_several_inputs_and_any_number_of_rows():
    graph = Graph()
    a, b = graph.input(EXAMPLES), graph.input(EXAMPLES[:, :2])
    graph.output(graph.tanh(b))
    graph.output(graph.tanh(a))
    run = Runner(graph.tflite())
    for count in (0, 1, 257):
        rows = EXAMPLES[:count]
        assert run(rows, -rows[:, :2]) == pytest.approx(np.tanh(np.hstack([-rows[:, :2], rows])), abs=0.02)


def test_loading_a_model_prints_nothing_and_hides_nobody_elses_output():
    graph = Graph()
    graph.output(graph.dense(graph.input(EXAMPLES), WEIGHTS))
    program = """
import os, sys
from ai_edge_litert.interpreter import Interpreter
from hushmote_models.runner import Runner
allocate = Interpreter.allocate_tensors
Interpreter.allocate_tensors = lambda self: (os.write(2, b"meanwhile\\n"), allocate(self))
Runner(sys.stdin.buffer.read())([[0] * 6])
os.write(2, b"afterwards\\n")
"""
    done = subprocess.run([sys.executable, "-c", program], input=graph.tflite(), capture_output=True)
    assert (done.returncode, set(done.stderr.splitlines())) == (0, {b"meanwhile", b"afterwards"})
