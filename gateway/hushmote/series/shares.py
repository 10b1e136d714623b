"""Shares the reading of a large site's history among the machine's cores, for a command that reads it all."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np

from hushmote.store.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Store, Sequence[Item]], Result]

_MOST_PROCESSES = 4
_HEAD_START = 200  # series, which take as long to read as another process takes to start


def in_shares(
    work: Work[Item, Result], store: Store, series: Sequence[Item], file: Path | None
) -> list[Result]:
    """A result for each share, in order. Given the store's `file`, other processes take all but the first."""
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(series) // _HEAD_START)
    if not file or processes < 2:
        return [work(store, series)]
    _keep_freed_memory()
    size = math.ceil((len(series) - _HEAD_START) / processes)
    own = len(series) - size * (processes - 1)
    others = [series[at : at + size] for at in range(own, len(series), size)]
    with ProcessPoolExecutor(len(others), get_context("spawn")) as pool:
        coming = pool.map(partial(_apart, work, file), others)
        return [work(store, series[:own]), *coming]


def _apart(work: Work[Item, Result], file: Path, series: Sequence[Item]) -> Result:
    _keep_freed_memory()
    with Store.for_reading(file) as store:
        store.begin()
        return work(store, series)


def _keep_freed_memory() -> None:
    """Once it has freed a block, glibc keeps twice that much. Else each series' arrays are paged in anew."""
    np.empty(16 << 20, np.uint8)
