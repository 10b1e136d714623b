"""Datagrams from a node that is a process on a computer."""

from ipaddress import IPv4Address
from typing import Any

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote.links.udp import DEFAULT_PORT
from hushmote_tools.flashing.radio_kinds import RadioPlan

BOARDS = ("host",)


def check(table: Table, config: SiteConfig) -> RadioPlan:
    return RadioPlan({"kind": "udp"} | destination(table, config, ip_address(table, "gateway", "127.0.0.1")))


def destination(table: Table, config: SiteConfig, host: IPv4Address, listen_ms: int = 250) -> dict[str, Any]:
    """Where datagrams go. The port is that of the site's UDP link."""
    ports = {link.whole("port", 1, 65535, DEFAULT_PORT) for link in config.links_of_kind("udp").values()}
    if "port" not in table and len(ports) != 1:
        table.fail(
            None,
            "the site has several UDP links. Say which with `port`"
            if ports
            else "the gateway would not hear this node. Add [links.udp] to site.toml",
        )
    return {
        "host": str(host),
        "port": table.whole("port", 1, 65535, min(ports, default=None)),
        "listen_ms": table.whole("listen_ms", 10, 5000, listen_ms),
    }


def ip_address(table: Table, key: str, default: str | None = None) -> IPv4Address:
    try:
        return IPv4Address(table.text(key, default))
    except ValueError:
        table.fail(key, 'must be an IPv4 address, like "192.168.1.10"')
