"""Real node cores and the real pipeline in virtual time, with a site's folder, as the analyses meet them."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from hushmote.actions.provision import board_files
from hushmote.config.parsing import load_config
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.site.keys import Key, new_key, save_key
from hushmote.state.present import StateChange
from hushmote.store.store import Store
from hushmote_node.core.contact import exchange
from hushmote_node.core.frame import MAX_FRAME_SIZE
from hushmote_tools.simulator.hardware import MemoryFlash, power_on
from hushmote_tools.simulator.node_replay import LossyAir

Signal = Callable[[str, int], Sequence[float]]  # a node's readings at a time, by channel name


class LiveSite:
    """Its nodes have only sampled channels, and share one period."""

    def __init__(
        self, site: Site, start_ms: int, signal: Signal, tell: Callable[[StateChange], None]
    ) -> None:
        self.config, self.store = load_config(site.config_file), Store.for_writing(site.store_file)
        self.now_ms, self._start_ms, self._signal = start_ms, start_ms, signal
        chance, keys = Random(1), list[Key]()
        for node in self.config.nodes.values():
            keys.append(new_key(node, MAX_FRAME_SIZE, keys, chance))
            save_key(site, keys[-1])
        self.pipeline = Pipeline(self.store, tell, drift=0)
        self.pipeline.configure(self.config, keys, start_ms)
        self.air = LossyAir(self.pipeline, 0, chance)
        boards = self.pipeline.registry.boards
        self.nodes = {key.node: power_on(MemoryFlash(board_files(boards[key.address]))) for key in keys}

    def run_until(self, end_ms: int) -> None:
        period_ms = min(node.period_s for node in self.config.nodes.values()) * 1000
        while self.now_ms < end_ms:
            self.air.now_ms, node_ms = self.now_ms, self.now_ms - self._start_ms
            for name, reporter in self.nodes.items():
                readings = zip(self._signal(name, self.now_ms), reporter.channels.sampled, strict=True)
                counts = [
                    None if np.isnan(it) else round(it * 10**to.settings.decimals) for it, to in readings
                ]
                reporter.sample(node_ms, counts)
                while reporter.due_ms <= node_ms:
                    exchange(reporter, self.air, node_ms)
                    self.pipeline.durable_offsets.synced(self.pipeline.durable_offsets.pending())
            self.now_ms += period_ms
            self.pipeline.advance(self.now_ms)
        self.store.commit()
