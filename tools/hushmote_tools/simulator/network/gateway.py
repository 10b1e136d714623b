"""The real pipeline and store, and a check of what they hold against what the sensors read."""

from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np

from hushmote.actions.provision import board_files
from hushmote.config.node_settings import node_settings
from hushmote.config.settings import SiteConfig
from hushmote.ingest.bundles import is_cluster_packet
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import Reader
from hushmote.site.keys import Key, new_key
from hushmote.store.events import EventKind
from hushmote.store.store import Store
from hushmote_node.core.cluster.packets import address_in
from hushmote_tools.simulator.network.mote import Mote, WatchedReporter
from hushmote_tools.simulator.network.outcome import BINS, Delivery
from hushmote_tools.simulator.network.scenario import Scenario

_START_MS = 1_800_000_000_000  # any date would do


class Gateway(Pipeline):
    def __init__(self, store: Store, scenario: Scenario, motes: list[Mote], frame_size: int) -> None:
        super().__init__(store)
        self._scenario = scenario
        configs = {mote.place.name: replace(scenario.config, name=mote.place.name) for mote in motes}
        keys: list[Key] = []
        chance = Random(f"{scenario.seed} keys")
        for config in configs.values():
            keys.append(new_key(config, frame_size, keys, chance))
        self.configure(SiteConfig(configs), keys, _START_MS)
        self.motes = {key.address: mote for key, mote in zip(keys, motes, strict=True)}
        self.bytes_by_bin = [0] * BINS

    def reporters(self, every_sample: bool) -> list[WatchedReporter]:
        return [
            WatchedReporter(mote, board_files(self.registry.boards[address]), every_sample)
            for address, mote in self.motes.items()
        ]

    def hear(self, packet: bytes, true_ms: float) -> bytes | None:
        self.catch_up(true_ms)
        receipt = self.receive(packet, _START_MS + round(true_ms))
        self.durable_offsets.synced(self.durable_offsets.pending())  # the virtual disk takes no time
        return receipt

    def receive(self, sealed: bytes, now_ms: int, link: str = "") -> bytes | None:
        receipt = super().receive(sealed, now_ms, link)
        if receipt and not is_cluster_packet(sealed):
            true_ms = now_ms - _START_MS
            self.motes[address_in(sealed)].arrived(sealed, true_ms)
            if true_ms < self._scenario.end_ms:
                self.bytes_by_bin[int(true_ms * BINS / self._scenario.end_ms)] += len(sealed)
        return receipt

    def catch_up(self, true_ms: float) -> None:
        while (due_ms := self.next_due()) is not None and due_ms <= _START_MS + true_ms:
            self.advance(due_ms)

    def deliveries(self) -> list[Delivery]:
        reader = Reader(self.store)
        outages = Counter(
            event.node for _, event in self.store.events.after(0, -1) if event.kind == EventKind.OFFLINE
        )
        return [self._delivery(mote, reader, outages[mote.place.name]) for mote in self.motes.values()]

    def _delivery(self, mote: Mote, reader: Reader, outages: int) -> Delivery:
        """A sample counts once all its channels are stored. Records come in order, from sample 0 on."""
        name, config = mote.place.name, self._scenario.config
        true_ms = _START_MS + np.array(mote.sampled_ms)
        stored, wrong, misdated = np.ones(len(true_ms), bool), 0, 0
        for index, settings in enumerate(node_settings(config).channels):
            series = self.store.series.named(name, config.channels[index].name)
            if not series:
                stored[:] = False
                continue
            samples = reader.read(series[0].id)[: len(true_ms)]
            count, truth = len(samples), mote.counts[:, index] / 10**settings.decimals
            stored[count:] = False
            stored[:count] &= ~np.isnan(samples.value)
            wrong += int(
                (np.abs(samples.value - truth[:count]) > config.channels[index].history + 1e-9).sum()
            )
            misdated += int((np.abs(samples.time_ms - true_ms[:count]) > samples.time_error_s * 1000).sum())
        return Delivery(int(stored.sum()), wrong, misdated, outages, self.registry.nodes[name].presence)
