"""What came of one protocol in one scenario."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushmote_tools.simulator.network.scenario import NodePlace

BINS = 48  # into which a run's throughput is cut


@dataclass(frozen=True)
class Delivery:
    samples: int
    outside_bound: int = 0  # values, like the next
    misdated: int = 0  # by more than their stated error
    outages: int = 0  # times that the gateway called the node offline
    presence: str = ""  # at the very end


@dataclass(frozen=True)
class NodeOutcome:
    place: NodePlace
    connected: bool  # has it any way to a bridge?
    samples: int
    delivery: Delivery
    frames: int
    packets: int
    delays_s: NDArray[np.float32]  # from each sample that called for a frame to the gateway's having one
    head_share: float
    via: str
    current_ua: tuple[float, ...]  # the mean, for each of the states
    life_days: float  # infinite on mains


@dataclass(frozen=True)
class Outcome:
    protocol: str
    nodes: list[NodeOutcome]
    bytes_per_s: list[float]
    collisions: int = 0
    heads_killed: int = 0
    most_peers: int = 0  # that any one bridge has sent to

    def connected(self) -> list[NodeOutcome]:
        return [node for node in self.nodes if node.connected]

    def on_battery(self) -> list[NodeOutcome]:
        """Those that have a way to a bridge. A node that has none only measures the cost of searching."""
        return [node for node in self.connected() if not node.place.mains]

    def delivered(self) -> float:
        nodes = self.connected()
        return sum(node.delivery.samples for node in nodes) / max(sum(node.samples for node in nodes), 1)

    def whole(self) -> int:
        """Nodes of which every sample is stored, within its bound and as well dated as it claims."""
        return sum(
            each.delivery.samples == each.samples and not each.delivery.outside_bound + each.delivery.misdated
            for each in self.nodes
        )

    def life_days(self, quantile: float) -> float:
        lives = [node.life_days for node in self.on_battery()]
        return float(np.quantile(lives, quantile)) if lives else math.nan

    def delays_s(self) -> NDArray[np.float32]:
        return np.concatenate([node.delays_s for node in self.nodes])

    def delay_s(self, quantile: float) -> float:
        delays_s = self.delays_s()
        return float(np.quantile(delays_s, quantile)) if len(delays_s) else math.nan
