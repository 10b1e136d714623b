"""Lets a simulated node sleep while a model of its ULP samples, under the firmware's own schedule."""

from typing import Any

from hushmote_node.core.channel import Channel
from hushmote_node.core.reporter import Reporter
from hushmote_node.sampler.schedule import Sampler
from hushmote_tools.simulator.equipment import Build
from hushmote_tools.simulator.network.mote import Mote
from hushmote_tools.simulator.network.profiles import SLEEPING, WAKING
from hushmote_tools.simulator.ulp_model import UlpModel


class SampledSleep:
    """It is also the sampler's `Inputs`."""

    def __init__(self, mote: Mote, reporter: Reporter, build: Build) -> None:
        assert build.plan
        self._mote, self._hardware = mote, build.hardware
        self._ulp = UlpModel(mote.board, build.plan)
        board: Any = mote.board
        inputs: Any = self
        self._sampler = Sampler(board, self._ulp, inputs, reporter, build.hardware.deep_from_ms, print)

    def sleep(self) -> None:
        """Returns at once if the CPU must take the next sample."""
        board, ulp = self._mote.board, self._ulp
        if not (self._mote.running() and self._sampler.start()):
            return
        while ulp.next_ms <= ulp.until_ms:
            self._sleep_until(ulp.next_ms)
            ulp.take(self._mote.measure())
        self._sleep_until(ulp.until_ms)
        board.charge(WAKING, self._hardware.wake_mc)
        self._sampler.collect()

    def read(self, channels: list[Channel]) -> list[int]:
        row = self._mote.present_row()
        return [row[channel.index] for channel in channels]

    def _sleep_until(self, time_ms: int) -> None:
        board = self._mote.board
        true_ms = board.true_duration_ms(max(time_ms - board.now_ms(), 0))
        board.spend(SLEEPING, true_ms, self._hardware.ulp_ua / 1000)
        board.wander()
