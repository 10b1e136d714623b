"""The [mqtt] and [home_assistant] tables of site.toml."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hushmote.config.table import Table, suggestion
from hushmote.names import name_problem

MAX_TOPIC_LENGTH = 250
FILTER = r"(?:(?:[^/+#]*|\+)/)*(?:[^/+#]*|\+|#)"


@dataclass(frozen=True)
class MqttConfig:
    host: str
    port: int
    prefix: str
    username: str
    password: str = field(repr=False)
    tls: bool
    ca_file: Path | None
    cert_file: Path | None
    key_file: Path | None
    listen: bool = True  # for other makers' sensors
    zigbee2mqtt: str = "zigbee2mqtt"  # its base topic
    topics: tuple[str, ...] = ()  # filters under which any topic with a number in it is listed

    def owns(self, topic: str) -> bool:
        return topic.startswith(f"{self.prefix}/")


def read_mqtt(table: Table) -> MqttConfig:
    files = ("ca_file", "cert_file", "key_file")
    table.allow(
        "host", "port", "prefix", "username", "password", "tls", *files, "listen", "zigbee2mqtt", "topics"
    )
    ca_file, cert_file, key_file = (table.file(key) for key in files)
    tls = table.flag("tls", bool(ca_file or cert_file) or table.whole("port", 1, 65535, 1883) == 8883)
    if not tls and (ca_file or cert_file):
        table.fail("tls", "is false, but certificates are given. Remove one or the other")
    if key_file and not cert_file:
        table.fail("key_file", "needs `cert_file` too")
    if "password" in table and "username" not in table:
        table.fail("password", "needs `username` too")
    host = table.text("host", "localhost")
    if not host or "/" in host or host.count(":") == 1:
        table.fail("host", "must be just a name or an address. The port has its own setting")
    prefix, hub = base_topic(table, "prefix", "hushmote"), base_topic(table, "zigbee2mqtt", "zigbee2mqtt")
    port = table.whole("port", 1, 65535, 8883 if tls else 1883)
    username, password = table.text("username", ""), table.text("password", "")
    for key in ("username", "password"):
        if len(table.text(key, "").encode()) > 65_535:
            table.fail(key, "is longer than the 65,535 bytes that MQTT can carry")
    listening = table.flag("listen", True), hub, table.texts("topics")
    mqtt = MqttConfig(host, port, prefix, username, password, tls, ca_file, cert_file, key_file, *listening)
    for key, topic in (("zigbee2mqtt", f"{hub}/#"), *(("topics", each) for each in mqtt.topics)):
        if not is_filter(topic):
            table.fail(
                key, f'"{topic}" is not a topic filter. + stands for one level, and # for the last ones'
            )
        if mqtt.owns(topic):
            table.fail(key, f"topics under {prefix}/ are the gateway's own, and it never reads them")
    return mqtt


def base_topic(table: Table, key: str, default: str) -> str:
    topic = table.text(key, default)
    if name_problem(topic) or set(topic) & set("+#") or topic[0] == "$" or "" in topic.split("/"):
        table.fail(key, "must be one or more topic levels, without + or # and not starting with $")
    return topic


def is_filter(text: str) -> bool:
    return 0 < len(text) <= MAX_TOPIC_LENGTH and text.isprintable() and bool(re.fullmatch(FILTER, text))


@dataclass(frozen=True)
class HomeAssistantConfig:
    discovery: bool = True
    prefix: str = "homeassistant"
    devices: frozenset[str] = frozenset()  # adopted ones that it cannot hear for itself


def read_home_assistant(root: Table) -> HomeAssistantConfig:
    table = root.table("home_assistant")
    table.allow("discovery", "prefix", "devices")
    adopted = root.table("devices").names()
    for name in table.texts("devices"):
        if name not in adopted:
            table.fail("devices", f'no device is adopted as "{name}". {suggestion(name, adopted)}')
    prefix = base_topic(table, "prefix", HomeAssistantConfig.prefix)
    return HomeAssistantConfig(table.flag("discovery", True), prefix, frozenset(table.texts("devices")))
