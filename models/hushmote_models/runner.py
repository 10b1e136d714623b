"""Runs a .tflite model through LiteRT, which is imported only when a model is first needed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike, NDArray

# An interpreter keeps to one size of batch, since resizing plans the whole graph again.
_FEW, _MANY = 16, 256
_NOTICE = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
_STDERR = 2
_diverting = threading.Lock()


class Runner:
    """For one thread at a time. LiteRT lets other threads run while it works."""

    def __init__(self, tflite: bytes) -> None:
        self._few, self._many = _Batcher(tflite, _FEW), _Batcher(tflite, _MANY)

    def __call__(self, *inputs: ArrayLike) -> NDArray[np.float32]:
        """Each input is [rows, width]. The model's outputs come back side by side."""
        arrays = [np.asarray(each, np.float32) for each in inputs]
        return (self._few if len(arrays[0]) <= _MANY // 2 else self._many)(arrays)


class _Batcher:
    def __init__(self, tflite: bytes, size: int) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter, self._size = Interpreter(model_content=tflite, num_threads=1), size
        self._inputs = [(each["index"], each["shape"][1]) for each in self._interpreter.get_input_details()]
        for index, width in self._inputs:
            self._interpreter.resize_tensor_input(index, [size, width])
        with _without_notice():
            self._interpreter.allocate_tensors()
        self._outputs = [(each["index"], each["shape"][1]) for each in self._interpreter.get_output_details()]

    def __call__(self, arrays: list[NDArray[np.float32]]) -> NDArray[np.float32]:
        result = np.empty((len(arrays[0]), sum(width for _, width in self._outputs)), np.float32)
        for start in range(0, len(result), self._size):
            rows = result[start : start + self._size]
            for (index, width), array in zip(self._inputs, arrays, strict=True):
                batch = np.zeros((self._size, width), np.float32)
                batch[: len(rows)] = array[start : start + self._size]
                self._interpreter.set_tensor(index, batch)
            self._interpreter.invoke()
            rows[:] = np.hstack([self._interpreter.get_tensor(at) for at, _ in self._outputs])[: len(rows)]
        return result


@contextmanager
def _without_notice() -> Iterator[None]:
    """LiteRT has no setting for it, and is far slower without XNNPACK. All other output is passed on."""
    with _diverting:
        stderr, (heard, diverted) = os.dup(_STDERR), os.pipe()
        os.set_blocking(heard, False)
        os.dup2(diverted, _STDERR)
        try:
            yield
        finally:
            os.dup2(stderr, _STDERR)
            os.close(diverted)
            with os.fdopen(heard, "rb") as pipe, os.fdopen(stderr, "wb") as original:
                original.write((pipe.read() or b"").replace(_NOTICE, b""))
