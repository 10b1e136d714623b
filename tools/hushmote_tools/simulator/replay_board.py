"""The board of a replayed node: it sleeps and samples as the real one would, and counts what costs charge."""

from collections.abc import Sequence
from typing import Any

from hushmote.config.charge import Activity
from hushmote_node.boards import REACHABLE_MS
from hushmote_node.core.channel import Channel
from hushmote_node.core.reporter import Reporter
from hushmote_node.node import SHORTEST_SLEEP_MS
from hushmote_node.sampler.schedule import Sampler
from hushmote_tools.flashing.ulp.plan import SamplerPlan
from hushmote_tools.simulator.ulp_model import UlpModel


class ReplayBoard:
    """It is also the `Board` and the `Inputs` of the firmware's own sampler. Being awake takes no time."""

    def __init__(
        self, reporter: Reporter, deep_from_ms: int, plan: SamplerPlan | None, did: Activity
    ) -> None:
        self._reporter = reporter
        self._deep_from_ms = deep_from_ms
        self._did = did
        self._now_ms = 0
        self._is_awake = True
        self._frames = 0  # in this wake
        self._readings: list[int | None] = [None] * len(reporter.channels.all)
        self._ulp = plan and UlpModel(self, plan)
        own: Any = self
        self._sampler = self._ulp and Sampler(own, self._ulp, own, reporter, deep_from_ms, print)
        did.boots += 1

    def due_ms(self) -> int:
        """When it next wakes, unless a sample or a pin wakes it sooner."""
        return self._ulp.until_ms if self._ulp and self._ulp.is_running else self._reporter.due_ms

    def sample(self, now_ms: int, values: Sequence[int | None]) -> None:
        self._did.samples += 1
        for channel, value in zip(self._reporter.channels.sampled, values, strict=True):
            self._readings[channel.index] = value
        if self._ulp and self._ulp.is_running and self._ulp.next_ms == now_ms:
            self._ulp.take(self._readings)
        else:
            self.wake(now_ms)
            self._reporter.sample(now_ms, values)

    def wake(self, now_ms: int) -> None:
        did, slept_ms = self._did, now_ms - self._now_ms
        self._now_ms, did.seconds = now_ms, did.seconds + slept_ms / 1000
        if self._is_awake:
            return
        self._is_awake = True
        if self._sampler and self._ulp and self._ulp.is_running:
            did.boots, did.sampler_s = did.boots + 1, did.sampler_s + slept_ms / 1000
            self._sampler.collect()
        elif slept_ms >= self._deep_from_ms:
            did.boots += 1
        else:
            did.light_wakes, did.light_s = did.light_wakes + 1, did.light_s + slept_ms / 1000

    def sent(self) -> None:
        self._frames += 1
        self._did.frames += 1
        self._did.unanswered += bool(self._reporter.unanswered())

    def rest(self) -> None:
        """Goes to sleep, unless a frame is about to be due."""
        if not self._is_awake or self._reporter.due_ms < self._now_ms + SHORTEST_SLEEP_MS:
            return
        if self._frames:
            self._did.joins += 1
            self._did.searches += bool(self._reporter.unanswered())
        self._is_awake, self._frames = False, 0
        if self._sampler and self._now_ms >= REACHABLE_MS:
            self._sampler.start()
            self._is_awake = self._reporter.due_ms <= self._now_ms

    def now_ms(self) -> int:
        return self._now_ms

    def wait(self, duration_ms: int) -> None:
        """The model of the ULP is never early, so there is nothing to wait for."""

    def kept(self, name: str) -> list[int]:
        return []

    def read(self, channels: list[Channel]) -> list[int | None]:
        return [self._readings[channel.index] for channel in channels]
