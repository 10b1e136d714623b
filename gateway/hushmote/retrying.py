"""For loops that try again after a failure: the waits between tries, and a try that can be stopped."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Backoff:
    """Each wait is twice the last, up to the longest."""

    def __init__(self, first_s: float, longest_s: float) -> None:
        self._first_s = self._next_s = first_s
        self._longest_s = longest_s

    async def wait(self) -> None:
        await asyncio.sleep(self._next_s)
        self._next_s = min(self._next_s * 2, self._longest_s)

    def reset(self) -> None:
        self._next_s = self._first_s


async def run_together(*work: Coroutine[Any, Any, object]) -> None:
    """Runs each in a task until all are done or one fails, and then stops the others.

    Use this, and not a task group, in a loop that catches the failure and tries again. A task group that is
    ending on an error drops a cancellation, so that loop would outlive whoever stopped it and waits for it.
    """
    tasks = [asyncio.create_task(each) for each in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
    finally:
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
    if errors := [each for each in results if isinstance(each, Exception)]:
        raise ExceptionGroup("a task failed", errors)
