"""Waits until the gateway has heard a newly flashed board."""

import time

from hushmote.errors import UserError
from hushmote.ingest.nodes.live import FAULTS, read_models
from hushmote.ingest.nodes.revisions import Revisions
from hushmote.site.folder import Site
from hushmote.site.keys import Key
from hushmote.store.store import Store
from hushmote_tools.flashing.console import Console

_POLL_S = 0.1
_KEPT_BYTES = 1000  # of what the board prints: enough for a traceback

_CHECKS = {
    "wifi": (
        "that `ssid` and `password` are right, for a 2.4 GHz network",
        "that `gateway` is this computer's address on that network (`hostname -I`)",
        "that no firewall or guest network blocks the link's UDP port",
        "that the supply can give 400 mA. Some small boards only connect with tx_power_dbm = 8.5",
    ),
    "espnow": (
        "that a bridge is flashed (`hushmote flash-bridge`), plugged in and within reach",
        "that the gateway's log says that the bridge's link is up",
        "that the supply can give 400 mA",
    ),
    "xbee": ("that `hushmote pair` is running in another terminal, so that the XBee may join",),
    "udp": ("that `gateway` and `port` are where the site's UDP link listens",),
}
_CHECKS["cyw43"] = _CHECKS["wifi"]
_ANY_RADIO = ("that the radio is wired as site.toml says, and that the site has a link that hears it",)


def await_first_frame(site: Site, key: Key, console: Console, radio: str, wait_s: float) -> dict[str, str]:
    """Gives the channels that report a fault, with each one's name for it."""
    until, printed = time.monotonic() + wait_s, b""
    with Store.for_reading(site.store_file) as store:
        while time.monotonic() < until:
            printed = (printed + console.printed())[-_KEPT_BYTES:]
            for row in store.boards.all():
                if row.fingerprint == key.fingerprint and row.heard_ms is not None:
                    models = read_models(row.models, Revisions(store, row.id).get)
                    statuses = {index: live.status for index, live in models.items()}
                    return {
                        key.layout[at][0]: FAULTS[each] for at, each in statuses.items() if each in FAULTS
                    }
            time.sleep(_POLL_S)

    lines = [f"the board is flashed, but no frame came from it in {wait_s:g} s. It will keep trying. Check:"]
    lines += [f"  - {check}" for check in _CHECKS.get(radio, _ANY_RADIO)]
    text = "".join(each for each in printed.decode(errors="replace") if each.isprintable() or each == "\n")
    raise UserError("\n".join([*lines, *(["The board printed:", text.strip()] if text.strip() else [])]))
