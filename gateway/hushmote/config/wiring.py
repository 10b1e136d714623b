"""The keys that a node's board, radio and sensors may have.

`hushmote flash` checks their values. Their names are checked whenever site.toml is read, since a misspelt
one would be ignored until then, and may hold a password.
"""

from collections.abc import Mapping

from hushmote.config.driver_file import built_in_paths, site_drivers
from hushmote.config.driver_options import built_in_keys
from hushmote.config.table import Table

_UART = ("uart", "baud", "tx", "rx", "frame_size", "listen_ms")
_UDP = ("gateway", "port", "listen_ms")

BOARD_KEYS = ("sleep", "wake_mc", "board_ua")
WIFI_KEYS = ("ssid", "password", "gateway", "address", "router")
RADIO_KEYS: Mapping[str, tuple[str, ...]] = {
    "ble": ("connect_ms", "listen_ms"),
    "espnow": ("channel", "tx_power_dbm", "listen_ms", "probe_ms", "cluster"),
    "uart": _UART,
    "udp": _UDP,
    "wifi": (*WIFI_KEYS, "port", "listen_ms", "tx_power_dbm", "lease_s"),
    "xbee": (*_UART, "sleep_pin", "router", "link"),
}
CLUSTER_KEYS = ("battery_heads", "epoch", "duty_percent")
_ANY_RADIO = tuple({key: None for keys in RADIO_KEYS.values() for key in keys})


def check_wiring_keys(node: Table) -> None:
    """Those that a node or a template gives itself. Those of a site's own driver wait for flashing."""
    own = Table(node.document, node.layers[:1])
    for key in ("board", "radio"):
        if not own.is_table(key):
            own.text(key, "")  # just its kind
    if own.is_table("board"):
        own.table("board").allow_values("kind", *BOARD_KEYS)
    if own.is_table("radio"):
        radio = own.table("radio")
        radio.allow_values("kind", *RADIO_KEYS.get(radio_kind(node), _ANY_RADIO), tables=["cluster"])
        (cluster := radio.table("cluster")).allow_values("mains", "charge", *CLUSTER_KEYS, tables=["charge"])
        cluster.table("charge").allow_values("channel", "empty", "full")
    for name, sensor in own.tables("sensors"):
        driver = node.table("sensors").table(name).text("driver", "")
        if driver in built_in_paths() and driver not in site_drivers(node.document.path.parent):
            sensor.allow_values(*built_in_keys(driver))


def radio_kind(node: Table) -> str:
    """Empty if it is left to the board's default."""
    for _, values in node.layers:
        radio = values.get("radio")
        if kind := radio.get("kind") if isinstance(radio, dict) else radio:
            return str(kind)
    return ""
