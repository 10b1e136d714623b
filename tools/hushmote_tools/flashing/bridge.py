"""Turns a board into one of the site's bridges."""

import json
import time
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import serial

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table, suggestion
from hushmote.daemon.config_loader import read_declared
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.links.bridge import configure
from hushmote.links.bridge.transports import BAUD, Network, Usb
from hushmote.site.folder import Site
from hushmote_node.bridge import SETTINGS
from hushmote_node.bridge.wifi import JOINED
from hushmote_node.core.bridging import HELLO, READY, Lines, decode_line
from hushmote_node.core.frame import MAX_FRAME_SIZE
from hushmote_node.slots import FIRST_SLOT
from hushmote_tools.flashing import install
from hushmote_tools.flashing.boards import CHIPS, check_board
from hushmote_tools.flashing.bundle import Bundle
from hushmote_tools.flashing.console import Console, open_console
from hushmote_tools.flashing.image import check_image, check_micropython
from hushmote_tools.flashing.modules import PACKAGE, compiled, firmware_modules, needed
from hushmote_tools.flashing.procedure import AWAKE_S, BOOT_S, Request, Say, chip, replace_image, rescue
from hushmote_tools.flashing.radio_kinds import wifi

MAIN_SCRIPT = f"""\
import sys

sys.path.insert(0, "{FIRST_SLOT}")
from {PACKAGE}.bridge.start import start

start("{FIRST_SLOT}/{SETTINGS}")
"""
_POLL_S = 0.1


def flash_bridge(site: Site, request: Request, say: Say) -> None:
    """`request.node` names the link, or is empty if the site has one bridge."""
    config = read_declared(site).config
    name, table = _choose(site, config, request.node)
    bundle, cable = bridge_bundle(table, config), configure(table).cable
    if isinstance(cable, Usb) and not request.port:
        request = replace(request, port=cable.path)
    if request.image:
        check_image(request.image, *chip(bundle))

    with session(site) as call:
        save = partial(rescue, call, request, say)  # the board may have been a node
        if request.image:
            request = replace_image(request.image, bundle, request, 0, save, say)
        with closing(open_console(request.port, BOOT_S if request.image else AWAKE_S)) as console:
            try:
                check_micropython(console, bundle)
                save(console)
                _install(console, bundle, say)
            finally:
                with suppress(UserError):
                    console.reset()
    say("Waiting for it to start")
    say(f"Link {name}: {await_bridge(console.port, request.wait_s)}")


def bridge_bundle(table: Table, config: SiteConfig) -> Bundle:
    board = check_board(table, period_s=1)
    if not board.chip and board.kind != "host":
        table.fail("board", f"a bridge needs ESP-NOW, so it must be one of {', '.join(CHIPS)}")
    settings: dict[str, Any] = wifi.tx_power(table)
    if isinstance(cable := configure(table).cable, Network):
        network = table.table("wifi")
        port = Table(table.document, (((), {"port": cable.port}),))
        settings["wifi"] = wifi.check(network.over(port), config).options
    modules = needed([f"{PACKAGE}.bridge.start"], firmware_modules())
    files = {module.path.removesuffix("py") + "mpy": compiled(module) for module in modules}
    files[SETTINGS] = json.dumps(settings, ensure_ascii=False).encode()
    return Bundle(files, MAX_FRAME_SIZE, board, "espnow", layout=(), frozen=())


def await_bridge(port: str, wait_s: float) -> str:
    """Says how the bridge is. Its port is opened afresh, since one that is in the chip goes with a reset."""
    until, printed = time.monotonic() + wait_s, "nothing"
    while time.monotonic() < until:
        with suppress(OSError), serial.Serial(port, BAUD, timeout=_POLL_S, exclusive=True) as device:
            lines = Lines()
            while time.monotonic() < until:
                for line in lines.feed(device.read(4096)):
                    text, message = line.decode(errors="replace").strip(), decode_line(line)
                    if message and message[0] in (HELLO, READY):
                        return "the bridge is running."
                    if text.startswith(JOINED):
                        return f"the bridge has {text}. It needs only power now."
                    if text and not message:
                        printed = repr(text)
        time.sleep(_POLL_S)
    raise UserError(
        f"the board is flashed, but was not heard to start in {wait_s:g} s. The last that it printed was "
        f"{printed}. A bridge on Wi-Fi needs the right `ssid` and `password` for a 2.4 GHz network. "
        "If the gateway is running, it may have taken the port: see whether its log says that the link is up."
    )


def _choose(site: Site, config: SiteConfig, name: str) -> tuple[str, Table]:
    tables = config.links_of_kind("bridge")
    if not tables:
        raise UserError(
            f"{site.config_file} has no bridge. Add one like this:\n"
            '[links.bridge]\nboard = "esp32c3"\nserial = "/dev/ttyACM0"'
        )
    if not name and len(tables) > 1:
        raise UserError(f"the site has several bridges. Name one of them: {', '.join(tables)}.")
    name = name or next(iter(tables))
    if name not in tables:
        raise UserError(f'{site.config_file} has no bridge "{name}". {suggestion(name, tables)}')
    return name, tables[name]


def _install(console: Console, bundle: Bundle, say: Say) -> None:
    """The node's folder that takes the place of any old one is empty, so no key stays behind."""
    say(f"Copying {sum(map(len, bundle.files.values())) // 1024 + 1} KB to {console.port}")
    install.stage_firmware(console, bundle.files)
    if kept := install.set_aside_other_program(console):
        say(f"The board's own main.py is now {kept}")
    install.switch_over(console)
    console.write(install.MAIN, MAIN_SCRIPT.encode())
