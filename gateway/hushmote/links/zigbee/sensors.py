"""Other makers' sensors: hears their messages, and sees that each is set up."""

import time
from collections import defaultdict

import zigpy.types as t
from zigpy.device import ZigbeeDevice
from zigpy.profiles import zha, zll

from hushmote.adapters.zigbee import IAS_ZONE, ZONE_TYPE, Repeats, Sensor
from hushmote.ingest.devices.observation import Observation
from hushmote.links.link import Port
from hushmote.links.zigbee.messages import parse
from hushmote.links.zigbee.reporting import STALE_S, Setup, enrol

_PROFILES = (zha.PROFILE_ID, zll.PROFILE_ID)
_LONGEST_MODEL = 80


class Sensors:
    def __init__(self, port: Port) -> None:
        self._port = port
        self._setups: dict[t.EUI64, Setup] = {}
        self._repeats: defaultdict[t.EUI64, Repeats] = defaultdict(Repeats)
        self._heard_s: dict[t.EUI64, float] = {}

    def is_set_up(self, device: ZigbeeDevice) -> bool:
        return device.ieee in self._setups and self._setups[device.ieee].done

    def list(self, device: ZigbeeDevice) -> None:
        if (listing := describe(device).listing()).readings:
            self._port.observe(listing)

    def announced(self, device: ZigbeeDevice) -> None:
        """It may have been reset, which loses its bindings and restarts its sequence numbers."""
        self._repeats.pop(device.ieee, None)
        if setup := self._setups.pop(device.ieee, None):
            setup.cancel()
        self.awake(device)

    def awake(self, device: ZigbeeDevice) -> None:
        if device.is_initialized:
            if device.ieee not in self._setups:
                self._setups[device.ieee] = Setup(device)
            self._setups[device.ieee].awake()

    def received(self, device: ZigbeeDevice, packet: t.ZigbeePacket) -> None:
        """Straight from the packet, because zigpy's events do not tell a report from its own cache."""
        now_s = time.monotonic()
        dozed = now_s - self._heard_s.get(device.ieee, now_s) > STALE_S
        self._heard_s[device.ieee] = now_s
        if packet.profile_id not in _PROFILES or not packet.src_ep:
            return
        endpoint, cluster, data = int(packet.src_ep), int(packet.cluster_id), packet.data.serialize()
        message = parse(cluster, data)
        if self._repeats[device.ieee].is_repeat(message.sequence, (endpoint, cluster, data), now_s):
            return
        if not device.is_initialized:  # its channels have no names yet. They are read once they have
            self._port.observe(Observation(device_id(device)))
            if dozed:
                device.schedule_initialize()  # zigpy may be waiting on a request that was dropped
            return
        if not message.is_answer:
            self.awake(device)
        zone = getattr(device.endpoints.get(endpoint), "in_clusters", {}).get(IAS_ZONE)
        if zone and cluster == IAS_ZONE:
            if isinstance(zone_type := message.attributes.get(ZONE_TYPE), int):
                zone.update_attribute(ZONE_TYPE, zone_type)
            if message.asks_to_enrol:
                zone.create_catching_task(enrol(zone, message.sequence))
        self._port.observe(describe(device).observe(endpoint, cluster, message.attributes, message.age_ms))


def device_id(device: ZigbeeDevice) -> str:
    return f"zigbee:{device.ieee}"


def describe(device: ZigbeeDevice) -> Sensor:
    name = " ".join(filter(None, (device.manufacturer, device.model)))
    clusters = {each.endpoint_id: each.in_clusters for each in device.non_zdo_endpoints}
    types = {number: each[IAS_ZONE].get(ZONE_TYPE) for number, each in clusters.items() if IAS_ZONE in each}
    return Sensor(
        device_id(device),
        "".join(filter(str.isprintable, name))[:_LONGEST_MODEL].strip(),  # it is shown on a terminal
        clusters,
        {number: int(each) for number, each in types.items() if each is not None},
    )
