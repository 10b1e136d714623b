"""Datagrams over a Wi-Fi network."""

from ipaddress import IPv4Address, IPv4Interface

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote_tools.flashing.boards import CHIPS
from hushmote_tools.flashing.radio_kinds import RadioPlan
from hushmote_tools.flashing.radio_kinds.udp import destination, ip_address

BOARDS = (*CHIPS, "pico_w")

_LOWEST_DBM, _HIGHEST_DBM = 2, 20  # what ESP-IDF's esp_wifi_set_max_tx_power takes
_LISTEN_MS = 1000  # a gateway whose own Wi-Fi saves power often takes over half a second to answer


def check(table: Table, config: SiteConfig) -> RadioPlan:
    ssid, password = table.text("ssid"), table.text("password")
    if not 1 <= len(ssid.encode()) <= 32:
        table.fail("ssid", "a Wi-Fi network's name has 1 to 32 bytes")
    if password and not 8 <= len(password.encode()) <= 64:
        table.fail("password", 'a Wi-Fi password has 8 to 64 characters. Write "" for an open network')
    gateway = ip_address(table, "gateway")
    if gateway.is_loopback or gateway.is_unspecified:
        table.fail("gateway", "must be the gateway's address on the Wi-Fi network; `hostname -I` shows it")

    options = destination(table, config, gateway, _LISTEN_MS)
    options.update(kind="wifi", ssid=ssid, password=password, search="255.255.255.255")
    options["lease_s"] = table.whole("lease_s", 0, 7 * 86_400, 1800)
    options |= tx_power(table)
    if "address" in table or "router" in table:
        options["address"] = _fixed_address(table, gateway)
    return RadioPlan(options)


def tx_power(table: Table) -> dict[str, float]:
    if "tx_power_dbm" not in table:
        return {}
    power_dbm = table.number("tx_power_dbm", _LOWEST_DBM)
    if power_dbm > _HIGHEST_DBM:
        table.fail("tx_power_dbm", f"must be from {_LOWEST_DBM} to {_HIGHEST_DBM}")
    return {"tx_power_dbm": power_dbm}


def _fixed_address(table: Table, gateway: IPv4Address) -> list[str]:
    """As MicroPython's `ifconfig` takes it."""
    text = table.text("address")
    try:
        own = IPv4Interface(text if "/" in text else "")
    except ValueError:
        table.fail("address", 'must be an IPv4 address with its network\'s size, like "192.168.1.50/24"')
    if own.ip == gateway:
        table.fail("address", "is the gateway's address. The node needs one of its own")
    router = ip_address(table, "router", str(gateway) if gateway in own.network else None)
    if router not in own.network:
        table.fail("router", f"must be in the node's network, {own.network}")
    return [str(own.ip), str(own.netmask), str(router), str(router)]
