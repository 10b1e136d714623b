"""A radio that loses frames and receipts at random and in outages, straight into the gateway's pipeline."""

from collections.abc import Sequence
from random import Random

from hushmote.ingest.pipeline import Pipeline


class LossyAir:
    def __init__(
        self, pipeline: Pipeline, loss: float, chance: Random, outages: Sequence[tuple[int, int]] = ()
    ) -> None:
        self._outages = outages
        self._pipeline = pipeline
        self._loss = loss
        self._chance = chance
        self._receipt: bytes | None = None
        self.now_ms = 0

    def send(self, frame: bytes) -> None:
        if not any(start <= self.now_ms < end for start, end in self._outages) and self._arrives():
            receipt = self._pipeline.receive(frame, self.now_ms)
            self._receipt = receipt if self._arrives() else None

    def receive(self) -> bytes | None:
        receipt, self._receipt = self._receipt, None
        return receipt

    def _arrives(self) -> bool:
        return self._chance.random() >= self._loss
