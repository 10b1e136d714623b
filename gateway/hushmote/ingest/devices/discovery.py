"""The list of devices that have been seen. It is bounded, since a street is full of BLE addresses."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import replace

from hushmote.config.devices import kind_of, split_id
from hushmote.ingest.devices.discovered import DiscoveredDevice
from hushmote.ingest.devices.observation import Observation
from hushmote.store.store import Store

MOST_OF_A_KIND = 1000  # that are not adopted. By kind, so that passers-by cannot push out a hub's list


class DeviceDiscovery:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._adopted: dict[str, DiscoveredDevice] = {}
        self._others: defaultdict[str, OrderedDict[str, DiscoveredDevice]] = defaultdict(OrderedDict)
        self._changed: dict[str, DiscoveredDevice] = {}
        self._urgent: dict[str, DiscoveredDevice] = {}
        self._forgotten: set[str] = set()
        self._stored: set[str] = set()
        for row in store.devices.all():
            self._others[kind_of(row.id)][row.id] = DiscoveredDevice.from_row(row)
            self._stored.add(row.id)

    def __iter__(self) -> Iterator[DiscoveredDevice]:
        for group in (self._adopted, *self._others.values()):
            yield from group.values()

    def keep(self, adopted: Collection[str]) -> None:
        """These stay, however long they are silent."""
        for device_id in self._adopted.keys() - adopted:
            self._others[kind_of(device_id)][device_id] = self._adopted.pop(device_id)
        for device_id in adopted - self._adopted.keys():
            self._adopted[device_id] = self._others[kind_of(device_id)].pop(
                device_id, DiscoveredDevice(device_id)
            )

    def find(self, device_id: str) -> DiscoveredDevice:
        """A new one takes the place of the one that has been silent for longest."""
        if device_id in self._adopted:
            return self._adopted[device_id]
        others = self._others[kind_of(device_id)]
        if device_id in others:
            others.move_to_end(device_id)
            return others[device_id]
        while len(others) >= MOST_OF_A_KIND:
            oldest, _ = others.popitem(last=False)
            self._changed.pop(oldest, None)
            self._urgent.pop(oldest, None)
            if oldest in self._stored:
                self._stored.remove(oldest)
                self._forgotten.add(oldest)
        return others.setdefault(device_id, DiscoveredDevice(device_id))

    def changed(self, discovered: DiscoveredDevice, urgent: bool) -> None:
        (self._urgent if urgent else self._changed)[discovered.id] = discovered

    def save(self, everything: bool) -> None:
        """A new value alone can wait. Writing each one down would wear out an SD card."""
        for device_id in self._forgotten:
            self._store.devices.forget(device_id)
        due, self._urgent, self._forgotten = self._urgent, {}, set()
        if everything:
            due, self._changed = due | self._changed, {}
        self._store.devices.save(discovered.row() for discovered in due.values())
        self._stored.update(due)


class SharedTopics:
    """Keeps apart the sensors that share a topic. Each is a device with an id like "tasmota:hub#0x1A2B"."""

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
