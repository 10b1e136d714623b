"""Gives an XBee the settings that it needs, from its factory state on. It is loaded after a cold boot."""

import binascii

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .xbee import Xbee

BAUD_CODES = {9600: 3, 19_200: 4, 38_400: 5, 57_600: 6, 115_200: 7}

_FACTORY_BAUD = 9600
_GUARD_MS = 1200  # "+++" counts only between two silent seconds
_QUEUED_COMMAND = 0x09
_WRITE_MS = 1000
_LINK_KEY = b"ZigBeeAlliance09"  # the public one, under which a coordinator hands out its network's key


def set_up(xbee: "Xbee", options: "dict[str, Any]", done: list[int]) -> "Iterator[int]":
    """Yields each time to wait. On success it adds an item to `done`."""
    for baud in (0, _FACTORY_BAUD, options["baud"]):
        if baud:
            yield from _enter_api_mode(xbee, baud, options["baud"])
        if any(xbee.ask(b"AP") == b"\0\2" for _ in range(3)):
            if _write_settings(xbee, options):
                done.append(1)
            return
    print("xbee: no answer. Check its wiring, or restore its defaults with XCTU.")


def _enter_api_mode(xbee: "Xbee", baud: int, wanted_baud: int) -> "Iterator[int]":
    xbee.reopen(baud)
    yield _GUARD_MS
    xbee.port.write(b"+++")
    yield _GUARD_MS
    xbee.port.write(("ATAP2,BD%d,WR,CN\r" % BAUD_CODES[wanted_baud]).encode())
    yield _WRITE_MS // 2
    xbee.reopen(wanted_baud)


def _write_settings(xbee: "Xbee", options: "dict[str, Any]") -> bool:
    """Only if one differs: flash wears, and a module leaves its network when its security changes."""
    settings = (
        b"NIhushmote",  # vouches for the link key, which cannot be read back
        b"CE\0",
        b"ZS\2",  # Zigbee PRO
        b"EE\1",
        b"EO\2",  # the coordinator is the trust centre
        b"ID" + binascii.unhexlify(options["pan_id"]),  # never a neighbour's open network
        b"SC\x7f\xff",  # channels 11 to 25
        b"NJ\0",  # rejoins while the network is closed, and as a router never opens it unasked
        b"AO\0",
        b"D8\1",  # the sleep pin
        b"SM\1" if "sleep_pin" in options else b"SM\0",
        # A router forgets a child that is silent for 3 * SP * SN, which from the factory means 5 s.
        b"SP\x03\x00",  # these two are the coordinator's: 7.68 s, and so 4.3 hours
        b"SN\x02\x9b",
        b"PO\3",  # a receipt waits at the parent until a poll, so poll every 30 ms
        b"ET\x0e",  # the parent's longest patience with a silent child. Only an XBee 3 has it
    )
    changes = []
    for setting in settings:
        answer = xbee.ask(setting[:2])
        if not answer:
            return False
        if answer[0] == 0 and answer[1:].lstrip(b"\0") != setting[2:].lstrip(b"\0"):
            changes.append(setting)
    if not changes:
        return True
    for setting in [b"KY" + _LINK_KEY] + changes:
        if xbee.ask(setting, _QUEUED_COMMAND) != b"\0":
            print("xbee: it refused %s. It needs Zigbee firmware." % setting[:2].decode())
            return False
    return xbee.ask(b"WR", limit_ms=_WRITE_MS) == b"\0" and xbee.ask(b"AC", limit_ms=_WRITE_MS) == b"\0"
