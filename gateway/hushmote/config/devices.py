"""The [devices] table of site.toml. docs/reference/site-toml.md has the settings."""

import re
from collections.abc import Collection, Mapping
from functools import partial

from hushmote.config.calibration import read_calibration
from hushmote.config.mqtt import FILTER, MAX_TOPIC_LENGTH, MqttConfig, is_filter
from hushmote.config.settings import DeviceChannel, DeviceConfig, Kind
from hushmote.config.table import Table, suggestion
from hushmote.names import name_problem

MAX_ID_LENGTH = MAX_TOPIC_LENGTH
_LONGEST_TIMEOUT_S = 366 * 86_400
_OCTETS = r"(?:[0-9a-f]{2}:){%d}[0-9a-f]{2}"
_SENDER = r"(?:(?<!/)#[^/+#][^+#]*)?"  # one of the sensors that share a topic

# What follows the colon in an id, and an example of it.
_ADDRESSES = {
    "bthome": (_OCTETS % 5, "A4:C1:38:01:02:03"),
    "zigbee": (_OCTETS % 7, "00:15:8d:00:01:02:03:04"),
    "zigbee2mqtt": (r"0x[0-9a-f]{16}", "0x00158d0001020304"),
    "tasmota": (rf"[^+#]+{_SENDER}", "tasmota_9CF9D1"),
    "esphome": (r"[^/+#]+", "greenhouse"),
    "mqtt": (FILTER + _SENDER, "garden/soil"),
}
OVER_MQTT = ("zigbee2mqtt", "tasmota", "esphome", "mqtt")


def kind_of(device_id: str) -> str:
    return device_id.partition(":")[0]


def split_id(device_id: str) -> tuple[str, str]:
    """The id of the topic as a whole, and the sender after its "#", which is empty for most devices."""
    whole, mark, sender = device_id.rpartition("#")
    return (whole, sender) if mark and sender else (device_id, "")


def canonical_id(text: str) -> str:
    """A radio's address means the same in either case. A topic does not."""
    kind, colon, address = text.partition(":")
    kind = kind.lower()
    if kind == "bthome":
        address = address.upper()
    elif kind in ("zigbee", "zigbee2mqtt"):
        address = address.lower()
    return kind + colon + address


def id_problem(device_id: str, mqtt: MqttConfig | None) -> str | None:
    kind, _, address = device_id.partition(":")
    if kind not in _ADDRESSES:
        return f"an id is a kind, a colon and an address. {suggestion(kind, _ADDRESSES)}"
    pattern, example = _ADDRESSES[kind]
    sound = address and len(device_id) <= MAX_ID_LENGTH and address.isprintable()
    if not sound or not re.fullmatch(pattern, address, re.IGNORECASE):
        return f'an id of this kind looks like "{kind}:{example}"'
    if kind in OVER_MQTT and not (mqtt and mqtt.listen):
        return "this device is heard through the broker, so it needs an [mqtt] table without `listen = false`"
    if kind == "mqtt" and mqtt and mqtt.owns(address):
        return f"topics under {mqtt.prefix}/ are the gateway's own, and it never reads them"
    return None


def key_problem(device_id: str, key: str) -> str | None:
    if kind_of(device_id) != "bthome":
        return "only a BTHome device has a key"
    return None if re.fullmatch(r"[0-9a-fA-F]{32}", key) else "a key has 32 hexadecimal digits"


def read_devices(root: Table, nodes: Collection[str], mqtt: MqttConfig | None) -> dict[str, DeviceConfig]:
    devices: dict[str, DeviceConfig] = {}
    for name, table in root.tables("devices"):
        if device := table.attempt(partial(_device, name, table, mqtt, nodes, devices), None):
            devices[device.id] = device
    return devices


def _device(
    name: str,
    table: Table,
    mqtt: MqttConfig | None,
    nodes: Collection[str],
    others: Mapping[str, DeviceConfig],
) -> DeviceConfig:
    if problem := "a node has this name. Rename one of them" if name in nodes else name_problem(name):
        table.fail(None, problem)
    table.allow("id", "key", "restarts", "timeout_s", "trust_availability", "availability_topic", "channels")
    device_id, topic = canonical_id(table.text("id")), table.text("availability_topic", "")
    if problem := id_problem(device_id, mqtt):
        table.fail("id", problem)
    if device_id in others:
        table.fail("id", f'this device is adopted already, as "{others[device_id].name}"')
    if "key" in table and (problem := key_problem(device_id, table.text("key"))):
        table.fail("key", problem)
    table.whole("restarts", 0, 1_000_000, 0)  # the BLE link reads it, and the key
    if topic and (kind_of(device_id) != "mqtt" or not is_filter(topic) or set(topic) & set("+#")):
        table.fail("availability_topic", 'must be one topic, and is only for an id that starts with "mqtt:"')
    return DeviceConfig(
        name,
        device_id,
        table.whole("timeout_s", 1, _LONGEST_TIMEOUT_S) if "timeout_s" in table else None,
        table.flag("trust_availability", True),
        topic,
        _channels(table),
        table,
    )


def _channels(device: Table) -> dict[str, DeviceChannel]:
    channels: dict[str, DeviceChannel] = {}
    for name, table in device.tables("channels"):
        table.allow("from", "kind", "unit", "ignore", "calibration")
        table.check_name(name)
        if (source := table.text("from", name)) in channels:
            table.fail("from", f'channel "{channels[source].name}" takes "{source}" already')
        kind = Kind(table.choice("kind", list(Kind))) if "kind" in table else None
        if "calibration" in table and kind not in (None, Kind.ANALOGUE):
            table.fail("calibration", "is only for an analogue channel")
        channels[source] = DeviceChannel(
            name, kind, table.text("unit", ""), table.flag("ignore", False), read_calibration(table)
        )
    return channels
