"""Runs the firmware's own main loop on every node, on one shared medium."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

from hushmote_node.clustered import ClusteredNode
from hushmote_node.core.bridging import OFFER, PROBE
from hushmote_node.core.channel import Channel
from hushmote_node.core.reporter import Reporter
from hushmote_node.node import Node
from hushmote_node.sampler.schedule import Sampler
from hushmote_tools.simulator.equipment import Build
from hushmote_tools.simulator.network.board import VirtualBoard
from hushmote_tools.simulator.network.gateway import Gateway
from hushmote_tools.simulator.network.links import Links
from hushmote_tools.simulator.network.medium import Medium, Station
from hushmote_tools.simulator.network.mote import Mote, WatchedReporter
from hushmote_tools.simulator.network.profiles import GATEWAY_MS, SLEEPING, WAKING
from hushmote_tools.simulator.network.radios import EspNowChip, PacketRadio, espnow_driver
from hushmote_tools.simulator.network.scenario import DRAIN_H, Scenario
from hushmote_tools.simulator.network.timeline import Timeline
from hushmote_tools.simulator.ulp_model import UlpModel

_TICK_MS = 60_000

_IDLE_MS = 3_600_000


class _MeteredNode(ClusteredNode):
    """Reads its charge off the simulator's meter, where a real node has a battery channel."""

    _board: Any
    _inputs: Any

    def wake(self) -> int:
        mote: Mote = self._inputs
        began_ms, running = mote.board.true_ms, mote.running()
        due_ms = super().wake()
        if self.head and running:
            mote.head_ms += mote.board.true_ms - began_ms
        return due_ms

    def charge_percent(self) -> int:
        board: VirtualBoard = self._board
        return max(round(100 - sum(board.charge_mc) / (36 * board.profile.battery_mah)), 1)


@dataclass
class _Device:
    mote: Mote
    reporter: WatchedReporter
    station: Station
    node: Any = None
    restart: bool = True


class Network:
    def __init__(
        self, scenario: Scenario, links: Links, gateway: Gateway, every_sample: bool, clustered: bool
    ) -> None:
        self._scenario = scenario
        self._gateway = gateway
        self._clustered = clustered
        self._build_sampled = None if clustered or every_sample else scenario.sampled_build
        self.timeline = Timeline()
        self.medium = Medium(self.timeline, links, Random(f"{scenario.seed} air"))
        self.heads_killed = 0
        self.bridge_chips: list[EspNowChip] = []
        for bridge in scenario.bridges:
            board = VirtualBoard(replace(scenario.profile, drift=0), Random(0), 0, (0, 0))
            self.bridge_chips.append(chip := EspNowChip(Station(self.medium, board)))
            self.timeline.start(partial(run_bridge, chip.station, bridge.channel, gateway.hear), chip)
        self._devices = [
            _Device(mote, reporter, Station(self.medium, mote.board))
            for mote, reporter in zip(gateway.motes.values(), gateway.reporters(every_sample), strict=True)
        ]
        for device in self._devices:
            self.timeline.start(partial(self._run_node, device), EspNowChip(device.station))
        self._awaited = [
            device.mote
            for device, connected in zip(
                self._devices,
                links.connected(range(len(scenario.bridges)))[len(scenario.bridges) :],
                strict=True,
            )
            if connected
        ]

    def run(self, progress: Callable[[float], None]) -> None:
        self.timeline.run(partial(self._direct, progress))
        self._gateway.catch_up(self.timeline.now_ms)

    def _direct(self, progress: Callable[[float], None]) -> None:
        scenario, timeline = self._scenario, self.timeline
        kill_ms = scenario.head_dies_every_ms or math.inf
        while timeline.now_ms < scenario.end_ms:
            for bridge, chip in zip(scenario.bridges, self.bridge_chips, strict=True):
                if bridge.dies_ms <= timeline.now_ms:
                    chip.station.dead_until_ms = math.inf
            if timeline.now_ms >= kill_ms and self._kill_a_head():
                kill_ms += scenario.head_dies_every_ms or math.inf
            step_ms = min(_TICK_MS, scenario.end_ms - timeline.now_ms)
            if self._clustered:
                self._note_heads()
            timeline.wait_until(timeline.now_ms + step_ms)
            progress(timeline.now_ms / scenario.end_ms)
        for device in self._devices:
            device.mote.packets = device.station.packets
        last_ms = scenario.end_ms + DRAIN_H * 3_600_000
        while timeline.now_ms < last_ms and not all(mote.finished for mote in self._awaited):
            timeline.wait_until(timeline.now_ms + _TICK_MS)

    def _note_heads(self) -> None:
        for device in self._devices:
            member = device.node and device.node.member
            device.mote.via = self._gateway.motes[member.head].place.name if member else ""

    def _kill_a_head(self) -> bool:
        """The one with most members. Its radio dies for a time, and it forgets all that it carried."""
        members = [device.mote.via for device in self._devices]
        busiest = max(self._devices, key=lambda device: members.count(device.mote.place.name))
        if busiest.mote.place.name not in members:
            return False
        busiest.station.dead_until_ms = self.timeline.now_ms + self._scenario.head_dead_ms
        busiest.restart = True
        self.heads_killed += 1
        return True

    def _run_node(self, device: _Device) -> None:
        mote, board = device.mote, device.mote.board
        sampled = SampledSleep(mote, device.reporter, self._build_sampled) if self._build_sampled else None
        while True:
            if device.restart:
                device.node, device.restart = self._build(device), False
            wake_ms = device.node.wake()
            if sampled:
                sampled.sleep()
                wake_ms = device.node.next_wake_ms()
            board.sleep_until(wake_ms, _saved)
            if not mote.running():
                self.timeline.wait_until(board.true_ms)
                mote.wind_up(device.reporter)

    def _build(self, device: _Device) -> Node:
        scenario, profile, mote = self._scenario, self._scenario.profile, device.mote
        radio: Any
        if profile.espnow:
            options = {"channel": scenario.bridges[0].channel, "listen_ms": 150, "probe_ms": 30}
            radio = espnow_driver().create(mote.board, options)
        else:
            radio = PacketRadio(device.station, [chip.station for chip in self.bridge_chips])
        board: Any = mote.board  # it has no pins, which only sensors' drivers use
        inputs: Any = mote
        if not self._clustered:
            return Node(board, radio, inputs, device.reporter)
        cluster = (
            profile.pace | scenario.cluster | {"mains": mote.place.mains, "packet_size": profile.packet_size}
        )
        return _MeteredNode(board, radio, inputs, device.reporter, None, cluster)


def _saved(tight: bool) -> list[list[Any]]:
    """A node carries on from its objects. A test shows that its real snapshot changes no frame."""
    return []


class SampledSleep:
    """Lets a node sleep while a model of its ULP samples. It is also the sampler's `Inputs`."""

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


def run_bridge(station: Station, channel: int, receive: Callable[[bytes, float], bytes | None]) -> None:
    """Runs a bridge. On ESP-NOW it sends through the firmware's own transceiver and peer table."""
    board = station.board
    chip = espnow_driver().Transceiver() if board.profile.espnow else None
    station.switch_on()
    if chip:
        chip.on(None, 4096)
        chip.tune(channel)
    replies: deque[tuple[float, int, bytes]] = deque()

    def send(to: int, packet: bytes) -> None:
        if chip:
            chip.send(to.to_bytes(6), packet, wait=False)
        else:
            for each in station.send(packet, [station.medium.stations[to]]):
                each.take(station, packet)

    while True:
        if replies and replies[0][0] <= board.true_ms:
            send(*replies.popleft()[1:])
        elif heard := station.hear(replies[0][0] - board.true_ms if replies else _IDLE_MS):
            sender, packet = heard
            if packet == PROBE:
                send(sender, OFFER + bytes((channel,)))
            elif receipt := receive(packet, station.medium.timeline.now_ms):
                replies.append((board.true_ms + GATEWAY_MS, sender, receipt))
