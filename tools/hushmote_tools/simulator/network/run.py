"""Runs a scenario under one protocol."""

import math
from collections.abc import Callable
from dataclasses import replace
from random import Random

import numpy as np

from hushmote.config.charge import RADIOS, life_days
from hushmote.errors import UserError
from hushmote.store.store import Store
from hushmote_node.core.cluster.packets import HEADER_SIZE
from hushmote_tools.simulator.network import links as link_models
from hushmote_tools.simulator.network.board import VirtualBoard
from hushmote_tools.simulator.network.delta import send_on_delta
from hushmote_tools.simulator.network.firmware import Network
from hushmote_tools.simulator.network.gateway import Gateway
from hushmote_tools.simulator.network.leach import Leach
from hushmote_tools.simulator.network.links import Links, PathLoss, Place
from hushmote_tools.simulator.network.mote import Mote
from hushmote_tools.simulator.network.outcome import BINS, Delivery, NodeOutcome, Outcome
from hushmote_tools.simulator.network.readings import counts_for
from hushmote_tools.simulator.network.scenario import DRAIN_H, Scenario

PROTOCOLS = {
    "direct": "Hushmote's default: a frame only when the gateway would be wrong, straight to a bridge.",
    "m-leach": "Hushmote with clusters: nodes that cannot reach a bridge cheaply go through a head.",
    "every-sample": "The same firmware and frames as direct, with a frame for every sample.",
    "leach": "Classic LEACH, with a sealed frame and a receipt for every sample. Keeping time is free.",
    "leach-suppressed": "Classic LEACH, with a frame only when the gateway would be wrong.",
    "leach-bare": "LEACH as published: bare readings, sent once, with no seal, acknowledgement or history.",
    "delta-wifi": "Send-on-delta at the history bound, over Wi-Fi and MQTT. No report is lost.",
    "delta-espnow": "Send-on-delta at the history bound, over ESP-NOW. No report is lost or answered.",
}

Progress = Callable[[float], None]


def check_protocol(scenario: Scenario, protocol: str) -> None:
    if protocol.startswith("delta") and not scenario.profile.espnow:
        raise UserError(f"{protocol} needs an ESP32 board, and the scenario has a {scenario.profile.name}")


def simulate(scenario: Scenario, protocol: str, progress: Progress = lambda fraction: None) -> Outcome:
    check_protocol(scenario, protocol)
    links, motes = links_of(scenario), _motes(scenario, in_step=protocol.startswith("leach"))
    if protocol.startswith("delta"):
        radio = RADIOS[protocol.removeprefix("delta-")]
        report_mc = radio.join_mc + radio.frame_mc
        for done, mote in enumerate(motes, 1):
            send_on_delta(scenario, mote, report_mc)
            progress(done / len(motes))
        deliveries = [Delivery(len(mote.sampled_ms)) for mote in motes]
        return Outcome(protocol, _nodes(scenario, links, motes, deliveries), [])
    if protocol == "leach-bare":
        bare = Leach(scenario, links, motes, None, every_sample=True)
        bare.run(progress)
        return Outcome(protocol, _nodes(scenario, links, motes, list(map(Delivery, bare.delivered))), [])

    with Store.in_memory() as store:
        frame_size = scenario.profile.packet_size - (HEADER_SIZE if "leach" in protocol else 0)
        gateway, tallies = Gateway(store, scenario, motes, frame_size), {}
        if protocol.startswith("leach"):
            Leach(scenario, links, motes, gateway, every_sample=protocol == "leach").run(progress)
        else:
            network = Network(scenario, links, gateway, protocol == "every-sample", protocol == "m-leach")
            network.run(progress)
            tallies = {
                "collisions": network.medium.collisions,
                "heads_killed": network.heads_killed,
                "most_peers": max(len(chip.served) for chip in network.bridge_chips),
            }
        bytes_per_s = [size * BINS * 1000 / scenario.end_ms for size in gateway.bytes_by_bin]
        return Outcome(protocol, _nodes(scenario, links, motes, gateway.deliveries()), bytes_per_s, **tallies)


def links_of(scenario: Scenario) -> Links:
    places: list[Place] = [*scenario.bridges, *scenario.nodes]
    if isinstance(scenario.links, PathLoss):
        return link_models.by_distance(places, scenario.links, scenario.seed)
    return link_models.measured(places, scenario.links, len(scenario.bridges))


def _motes(scenario: Scenario, in_step: bool) -> list[Mote]:
    """Unless they are in step, they start at any time in the first period, on clocks that drift."""
    config, names = scenario.config, [node.name for node in scenario.nodes]
    profile = replace(scenario.profile, drift=0) if in_step else scenario.profile
    samples = math.ceil((scenario.end_ms / 1000 + DRAIN_H * 3600) * (1 + profile.drift) / config.period_s) + 2
    motes = []
    all_counts = counts_for(names, config, samples, scenario.recorded, scenario.seed)
    for place, counts in zip(scenario.nodes, all_counts, strict=True):
        chance = Random(f"{scenario.seed} {place.name}")
        boot_ms = 0 if in_step else chance.random() * min(config.period_s * 1000, scenario.end_ms)
        board = VirtualBoard(profile, chance, boot_ms, (scenario.settle_ms, scenario.end_ms))
        motes.append(Mote(place, board, counts, config.period_s, scenario.end_ms))
    return motes


def _nodes(
    scenario: Scenario, links: Links, motes: list[Mote], deliveries: list[Delivery]
) -> list[NodeOutcome]:
    first, nodes = len(scenario.bridges), []
    connected = links.connected(range(first))[first:].tolist()
    for mote, reaches, delivery in zip(motes, connected, deliveries, strict=True):
        current_ua = tuple(mc * 1e6 / (scenario.end_ms - scenario.settle_ms) for mc in mote.board.charge_mc)
        nodes.append(
            NodeOutcome(
                mote.place,
                reaches,
                len(mote.sampled_ms),
                delivery,
                mote.frames,
                mote.packets,
                np.array(mote.delays_s, np.float32),
                min(mote.head_ms / scenario.end_ms, 1),
                mote.via,
                current_ua,
                math.inf if mote.place.mains else life_days(sum(current_ua), 0, scenario.profile.battery_mah),
            )
        )
    return nodes
