"""What the reader hands over."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Batch:
    """Some rows of one node, in file order: not necessarily sorted, and with repeats kept."""

    node: str
    time_ms: NDArray[np.int64]  # UTC
    values: dict[str, NDArray[np.float64]]  # by channel, as long as time_ms; NaN where there is no value
    binary: frozenset[str]  # channels whose cells were words such as on and off, given as 1.0 and 0.0
    units: dict[str, str]  # by channel, where an option or the file states one; nothing is converted
