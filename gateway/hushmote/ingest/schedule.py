"""Which node next has something to publish."""

import heapq
from collections.abc import Iterator


class Schedule:
    """Keeps a name's earliest time only. Waking a node early is harmless, and then it asks again."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, str]] = []
        self._due: dict[str, int] = {}

    def add(self, name: str, due_ms: int) -> None:
        if name not in self._due or due_ms < self._due[name]:
            self._due[name] = due_ms
            heapq.heappush(self._heap, (due_ms, name))

    def next_due(self) -> int | None:
        return self._heap[0][0] if self._heap else None

    def take_due(self, now_ms: int) -> Iterator[str]:
        while self._heap and self._heap[0][0] <= now_ms:
            due_ms, name = heapq.heappop(self._heap)
            if self._due.get(name) == due_ms:
                del self._due[name]
                yield name
