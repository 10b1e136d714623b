"""The same readings as each gateway's nodes would send them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from hushmote.site.folder import Site
from hushmote.state.present import LiveValue, StateChange
from hushmote_tools.simulator.node_replay import LossyAir
from tests.rigs.live_site import LiveSite, Signal

PERIOD_MS = 30_000
_HEARTBEAT_MS = 3_600_000


class Reading(NamedTuple):
    node: str
    channel: str
    value: float


class Datagram(NamedTuple):
    at_s: float  # since the first
    data: bytes
    readings: Sequence[Reading]  # that a subscriber is to get because of it


class Recorder:
    """Runs the real node core against a gateway in virtual time, and keeps the frames that it sends."""

    def __init__(self, site: Site, start_ms: int, signal: Signal) -> None:
        self._told: list[Reading] = []
        self.live = LiveSite(site, start_ms, signal, self._tell)
        self.live.air = self._air = _TappedAir(self.live, self._told)

    def frames(self, periods: int) -> list[Datagram]:
        """The next ones, at the times of a real site."""
        period_s = min(node.period_s for node in self.live.config.nodes.values())
        self.live.run_until(self.live.now_ms + periods * period_s * 1000)
        frames, self._air.frames = self._air.frames, []
        return spread(frames, period_s)

    def _tell(self, news: StateChange) -> None:
        if isinstance(news, LiveValue) and isinstance(news.value, int | float):
            self._told.append(Reading(news.node, news.channel, news.value))


class _TappedAir(LossyAir):
    def __init__(self, live: LiveSite, told: list[Reading]) -> None:
        super().__init__(live.pipeline, 0, Random(0))
        self._start_ms, self._told = live.now_ms, told
        self.frames: list[Datagram] = []

    def send(self, frame: bytes) -> None:
        self._told.clear()
        super().send(frame)
        self.frames.append(Datagram((self.now_ms - self._start_ms) / 1000, frame, tuple(self._told)))


def as_json(at_s: float, readings: Sequence[Reading]) -> Datagram:
    fields = {"node": readings[0].node, "values": {each.channel: each.value for each in readings}}
    return Datagram(at_s, json.dumps(fields, separators=(",", ":")).encode(), readings)


def send_on_delta(
    nodes: Iterable[str], signal: Signal, bounds: Mapping[str, float], periods: int
) -> Iterator[Datagram]:
    """A node wakes when a channel has moved past its bound, or hourly, and sends those channels together."""
    sent = {(node, channel): (0.0, -_HEARTBEAT_MS) for node in nodes for channel in bounds}
    for at_ms in range(0, periods * PERIOD_MS, PERIOD_MS):
        for node in nodes:
            due = []
            for (channel, bound), value in zip(sorted(bounds.items()), signal(node, at_ms), strict=True):
                before, before_ms = sent[node, channel]
                if value == value and (
                    abs(value - before) > bound + 1e-9 or at_ms - before_ms >= _HEARTBEAT_MS
                ):
                    sent[node, channel] = value, at_ms
                    due.append(Reading(node, channel, value))
            if due:
                yield as_json(at_ms / 1000, due)


def spread(datagrams: Iterable[Datagram], period_s: int = PERIOD_MS // 1000) -> list[Datagram]:
    """Simulated nodes sample at the same moment. Real ones each have their own, within the period."""
    phases_s: dict[str | bytes, float] = {}
    chance, moved = Random(1), []
    for each in datagrams:
        sender = each.readings[0].node if each.data.startswith(b"{") else each.data[:3]
        phase_s = phases_s.setdefault(sender, chance.uniform(0, period_s))
        moved.append(each._replace(at_s=each.at_s + phase_s))
    return sorted(moved, key=lambda each: each.at_s)


def at_rate(datagrams: Sequence[Datagram], per_s: float) -> list[Datagram]:
    return [each._replace(at_s=at / per_s) for at, each in enumerate(datagrams)]


def hastened(datagrams: Sequence[Datagram], times: float) -> list[Datagram]:
    return [each._replace(at_s=each.at_s / times) for each in datagrams]
