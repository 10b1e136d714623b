"""Stores exact samples, as from a file."""

from base64 import b64decode, b64encode
from dataclasses import asdict

import numpy as np

from hushmote.actions.context import Context
from hushmote.config.settings import Kind
from hushmote.series.recording import Points


def record(
    context: Context, node: str, channel: str, kind: str, unit: str, time_ms: str, values: str
) -> dict[str, int]:
    columns = np.frombuffer(b64decode(time_ms), "<i8"), np.frombuffer(b64decode(values), "<f8")
    return asdict(context.pipeline.record(Points(node, channel, Kind(kind), unit, *columns)))


def record_arguments(points: Points) -> dict[str, str]:
    return vars(points) | {
        "time_ms": b64encode(points.time_ms.astype("<i8").tobytes()).decode(),
        "values": b64encode(points.values.astype("<f8").tobytes()).decode(),
    }
