"""An XBee on a UART, which joins the network of the site's Zigbee link."""

from typing import Any
from urllib.parse import unquote

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote.links.zigbee.settings import read_pan_id
from hushmote_node.core.frame import MAX_FRAME_SIZE, MIN_FRAME_SIZE
from hushmote_node.radios.xbee_setup import BAUD_CODES
from hushmote_tools.flashing.boards import CHIPS
from hushmote_tools.flashing.radio_kinds import RadioPlan

BOARDS = (*CHIPS, "mica", "qemu")

FRAME_SIZE = 66  # the most that one encrypted packet holds. A module splits a larger frame
_API_OVERHEAD = 18
_PIN_NEEDS = {"tx": "output", "rx": "input", "sleep_pin": "output"}


def check(table: Table, config: SiteConfig) -> RadioPlan:
    baud = table.whole("baud", min(BAUD_CODES), max(BAUD_CODES), 57_600)
    if baud not in BAUD_CODES:
        table.fail("baud", f"must be one of {', '.join(map(str, BAUD_CODES))}")
    frame_size = table.whole("frame_size", MIN_FRAME_SIZE, MAX_FRAME_SIZE, FRAME_SIZE)
    both_ways_ms = 2 * (frame_size + _API_OVERHEAD) * 10_000 // baud  # a byte is ten bits on the line
    pins = _pins(table)
    options: dict[str, Any] = {
        "kind": "xbee",
        "uart": table.whole("uart", 0, 9, 1),
        "baud": baud,
        "listen_ms": table.whole("listen_ms", 10, 5000, 500 + both_ways_ms),
        "pan_id": _pan_id(table, config),
    }
    if "tx" in pins:
        options["pins"] = {"tx": pins["tx"], "rx": pins["rx"]}
    if "sleep_pin" in pins:
        options["sleep_pin"] = pins["sleep_pin"]
    return RadioPlan(options, frame_size, {pin: _PIN_NEEDS[name] for name, pin in pins.items()})


def _pins(table: Table) -> dict[str, int]:
    router = table.flag("router", False)
    if router and "sleep_pin" in table:
        table.fail("sleep_pin", "a router never sleeps. Remove this, or `router`")
    if not router and "sleep_pin" not in table:
        table.fail(
            None,
            "an XBee that never sleeps flattens a battery in days. "
            "Add `sleep_pin`, the pin wired to its SLEEP_RQ, or on mains power `router = true`",
        )
    names = (["tx", "rx"] if "tx" in table or "rx" in table else []) + ([] if router else ["sleep_pin"])
    pins: dict[str, int] = {}
    for name in names:
        if (pin := table.whole(name, 0, 255)) in pins.values():
            table.fail(name, f"pin {pin} already has another job for this radio")
        pins[name] = pin
    return pins


def _pan_id(table: Table, config: SiteConfig) -> str:
    links = list(config.links_of_kind("zigbee"))
    if not links:
        table.fail(None, "the gateway would not hear this node. Add [links.zigbee] to site.toml")
    if "link" not in table and len(links) > 1:
        table.fail(None, f"the site has several Zigbee links. Say which with `link`: {', '.join(links)}")
    name = table.choice("link", links, links[0])
    folders = {unquote(each.name): each for each in table.document.path.parent.glob("links/*/")}
    if name not in folders or not (pan_id := read_pan_id(folders[name])):
        table.fail(None, f"link {name} has no network yet. Plug in its coordinator, and start `hushmote run`")
    return pan_id
