"""A figure is the median of three rounds. Those that mostly wait run at the same time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

ROUNDS = 3

Result = TypeVar("Result")


def side_by_side(jobs: Sequence[Callable[[], Result]]) -> list[list[Result]]:
    """Each job's results. Every round has a new process, and so a broker and ports of its own."""
    with ProcessPoolExecutor(ROUNDS * len(jobs), max_tasks_per_child=1) as pool:
        running = [[pool.submit(job) for _ in range(ROUNDS)] for job in jobs]
        return [[each.result() for each in rounds] for rounds in running]
