"""Keeps apart the sensors that share a topic. Each is a device, with an id such as "tasmota:hub#0x1A2B"."""

from collections.abc import Container, Iterator
from dataclasses import replace

from hushmote.config.devices import split_id
from hushmote.ingest.devices.discovery import DeviceDiscovery
from hushmote.ingest.devices.observation import Observation


class SharedTopics:
    def __init__(self, discovery: DeviceDiscovery) -> None:
        self._discovery = discovery
        self._senders: dict[str, set[str]] = {}  # up to two, of each adopted topic

    def route(self, observation: Observation, adopted: Container[str]) -> Iterator[Observation]:
        """Gives the observation, and a copy for the topic if the owner has adopted that as a whole.

        The copy's channels start with the sender's id, unless the topic may well have only one sender.
        """
        whole, sender = split_id(observation.device_id)
        yield observation
        if not sender or whole not in adopted:
            return
        is_alone = not self._has_others(whole, sender) and not observation.is_relayed
        prefix = "" if is_alone else sender.replace("/", "_") + "_"
        readings = {} if observation.device_id in adopted else observation.readings
        yield replace(
            observation,
            device_id=whole,
            readings={prefix + name: reading for name, reading in readings.items()},
            model=observation.model if is_alone else "",
            name="",
            available=None,
        )

    def _has_others(self, whole: str, sender: str) -> bool:
        if whole not in self._senders:
            known = (split_id(each.id) for each in self._discovery)
            self._senders[whole] = {each for topic, each in known if topic == whole and each}
        if len(senders := self._senders[whole]) < 2:
            senders.add(sender)
        return len(senders) > 1
