"""The [home_assistant] table of site.toml."""

from dataclasses import dataclass

from hushmote.config.mqtt import base_topic
from hushmote.config.table import Table, suggestion


@dataclass(frozen=True)
class HomeAssistantConfig:
    discovery: bool = True
    prefix: str = "homeassistant"
    devices: frozenset[str] = frozenset()  # adopted ones that it cannot hear for itself


def read(root: Table) -> HomeAssistantConfig:
    table = root.table("home_assistant")
    table.allow("discovery", "prefix", "devices")
    adopted = root.table("devices").names()
    for name in table.texts("devices"):
        if name not in adopted:
            table.fail("devices", f'no device is adopted as "{name}". {suggestion(name, adopted)}')
    prefix = base_topic(table, "prefix", HomeAssistantConfig.prefix)
    return HomeAssistantConfig(table.flag("discovery", True), prefix, frozenset(table.texts("devices")))
