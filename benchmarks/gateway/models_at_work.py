"""Starts Hushmote, and follows what its models do, so that no figure is taken before they have run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.figures import Figures
from benchmarks.gateway.arena import CONNECTED, MQTT_PORT, Running, hushmote_command, started
from hushmote.site.folder import Site
from hushmote.store.store import Store

_PATIENCE_S = 900


@dataclass(frozen=True)
class Models:
    site: Site
    forecast: set[str] = field(default_factory=set)  # the topics

    def until_done(self) -> None:
        until_s = time.monotonic() + _PATIENCE_S
        while (len(self.forecast) < self._enough() or self._unseen()) and time.monotonic() < until_s:
            time.sleep(1)

    def check(self, figures: Figures) -> None:
        figures.check("channels forecast", len(self.forecast), low=self._enough())
        figures.check("chunks that the fault model has not seen", self._unseen(), high=0)

    def _enough(self) -> int:
        """Half, since a round leaves out the nodes that have not been heard since the start."""
        with Store.for_reading(self.site.store_file) as store:
            return store.series.stamp() // 2

    def _unseen(self) -> int:
        with Store.for_reading(self.site.store_file) as store:
            return store.chunks.last_id() - store.cursors.analyses["faults"].get()


@contextmanager
def with_models(site: Site) -> Iterator[tuple[Running, Models]]:
    client, models = Client(CallbackAPIVersion.VERSION2), Models(site)
    client.on_message = lambda _client, _data, message: models.forecast.add(message.topic)
    with started(hushmote_command(site), site.folder) as running:
        client.connect("127.0.0.1", MQTT_PORT)
        client.subscribe("hushmote/forecast/#")
        client.loop_start()
        try:
            running.until_logged(CONNECTED)
            yield running, models
        finally:
            client.disconnect()
            client.loop_stop()
