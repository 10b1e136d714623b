"""One simulated node: its board, its sensors, the real core, and notes on what truly happened."""

import json
from array import array
from collections import deque
from collections.abc import Sequence
from typing import Any

from hushmote_node.core.channel import DUE
from hushmote_node.core.flash import IDENTITY
from hushmote_node.core.reporter import Reporter
from hushmote_tools.simulator.hardware import MemoryFlash, seal_from
from hushmote_tools.simulator.network.board import VirtualBoard
from hushmote_tools.simulator.network.profiles import SENDING, SENSING, WAKING
from hushmote_tools.simulator.network.readings import Counts
from hushmote_tools.simulator.network.scenario import NodePlace


class Mote:
    """It is also the firmware's `Inputs`."""

    def __init__(
        self, place: NodePlace, board: VirtualBoard, counts: Counts, period_s: int, end_ms: float
    ) -> None:
        self.place = place
        self.board = board
        self.counts = counts
        self._period_ms = period_s * 1000
        self._end_ms = end_ms
        self.sampled_ms = array("d")  # the true time of each sample up to the end
        self.frames = self.packets = 0
        self.calls_ms: deque[float] = deque()  # samples that called for a frame, and still wait
        self.sealed_ms: dict[bytes, float] = {}  # of the latest frames
        self.delays_s = array("f")
        self.head_ms = 0.0
        self.via = ""  # the head that it last used
        self.handed_over = self.finished = False

    def read(self, channels: object) -> list[int]:
        board, profile = self.board, self.board.profile
        row = self.measure()
        board.charge(WAKING, profile.sample_ms * profile.cpu_ma / 1000)
        board.wait(profile.sense_ms)
        return row

    def measure(self) -> list[int]:
        """The sensors' part of a sample."""
        board = self.board
        if board.true_ms < self._end_ms:
            while len(self.sampled_ms) <= board.now_ms() // self._period_ms:
                self.sampled_ms.append(board.true_ms)
        board.charge(SENSING, board.profile.sense_mc)
        return self.present_row()

    def present_row(self) -> list[int]:
        row: list[int] = self.counts[
            min(self.board.now_ms() // self._period_ms, len(self.counts) - 1)
        ].tolist()
        return row

    def running(self) -> bool:
        return self.board.true_ms < self._end_ms

    def wind_up(self, reporter: Reporter) -> None:
        """After the end, the node hands over all that it holds."""
        if not self.handed_over:
            self.handed_over = True
            reporter.hand_over(self.board.now_ms())
        self.finished = self.finished or reporter.drained()

    def arrived(self, frame: bytes, true_ms: float) -> None:
        """The gateway has a frame. It settles the calls that came before it was sealed."""
        sealed_ms = self.sealed_ms.get(frame, -1)
        while self.calls_ms and self.calls_ms[0] <= sealed_ms:
            self.delays_s.append((true_ms - self.calls_ms.popleft()) / 1000)


class WatchedReporter(Reporter):
    """The real core, with its calls and frames noted. For a baseline, every sample calls for a frame."""

    def __init__(self, mote: Mote, files: dict[str, bytes], every_sample: bool) -> None:
        flash = MemoryFlash(files)
        super().__init__(seal_from(flash), flash, json.loads(files[IDENTITY])["frame_size"])
        self._mote = mote
        self._every_sample = every_sample

    def sample(self, now_ms: int, values: Sequence[Any]) -> None:
        mote = self._mote
        if now_ms + self._period_ms <= mote.board.now_ms():  # from the ULP's buffer, with the battery held
            mote.counts[min(now_ms // self._period_ms, len(mote.counts) - 1)] = values
        super().sample(now_ms, values)
        if self._every_sample and mote.running():
            for channel in self.channels.all:
                channel.standing = DUE
            if not self._unanswered:
                self.due_ms = now_ms
        elif not (self._unanswered or self.due_ms <= now_ms):
            return
        if mote.running() and any(channel.standing == DUE for channel in self.channels.all):
            mote.calls_ms.append(mote.board.true_ms)

    def frame(self, now_ms: int, waits: bool = False) -> bytes:
        mote, board = self._mote, self._mote.board
        frame = super().frame(now_ms, waits)
        board.charge(SENDING, board.profile.frame_ms * board.profile.cpu_ma / 1000)
        mote.frames += mote.running()
        if len(mote.sealed_ms) > 8:
            del mote.sealed_ms[next(iter(mote.sealed_ms))]
        mote.sealed_ms[frame] = board.true_ms
        return frame
