"""Writes down what an MQTT subscriber holds at the moment of each sample."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TextIO

from hushmote.series.export import csv_cells
from hushmote.state.present import LiveValue, StateChange
from hushmote.times import iso

HEADER = "time,node,channel,value\n"


class Subscriber:
    def __init__(self, output: TextIO) -> None:
        self._output = output
        self._held: dict[tuple[str, str], str] = {}
        self._iso, self._cells = lru_cache(1)(iso), cache(csv_cells)

    def tell(self, news: StateChange) -> None:
        if isinstance(news, LiveValue):
            self._held[news.node, news.channel] = "" if news.value is None else str(news.value)

    def note(self, now_ms: int, node: str, channels: Sequence[str], samples: Sequence[float | None]) -> None:
        time = self._iso(now_ms)
        for channel, sample in zip(channels, samples, strict=True):
            if sample is not None:
                self._output.write(
                    f"{time},{self._cells(node, channel)},{self._held.get((node, channel), '')}\n"
                )
