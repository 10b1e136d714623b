"""Flashing from start to end. All that can be checked is checked before anything is changed."""

import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hushmote.actions.provision import carry, provision
from hushmote.config.settings import SiteConfig
from hushmote.daemon.config_loader import read_declared
from hushmote.daemon.control import Call
from hushmote.daemon.session import session
from hushmote.errors import UserError
from hushmote.ingest.nodes.channel_units import as_read
from hushmote.site.folder import Site
from hushmote.site.keys import Key, load_keys
from hushmote.store.store import Store
from hushmote.units import SAME, conversion
from hushmote_node.core.flash import IDENTITY
from hushmote_node.maintenance import fresh_files
from hushmote_tools.flashing import install
from hushmote_tools.flashing.bundle import Bundle, build_bundle
from hushmote_tools.flashing.console import Console, NoAnswer, open_console
from hushmote_tools.flashing.first_frame import await_first_frame
from hushmote_tools.flashing.handover import Undeliverable, hand_over
from hushmote_tools.flashing.image import check_image, check_micropython, write_image
from hushmote_tools.flashing.ports import NoPort, by_socket, port_clear_of_links, usable_port
from hushmote_tools.flashing.stand_in import gateway_running
from hushmote_tools.flashing.wiring import check_wiring

AWAKE_S = 5  # for a board that is awake to answer
BOOT_S = 30  # for a new image to make its file system
_RESET_S = 1

Say = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    node: str
    port: str | None = None
    image: Path | None = None
    frozen: bool = False
    discard_history: bool = False
    wait_s: float = 60  # for the first frame
    check_board: Callable[[Console], None] | None = None  # may refuse the board, before anything changes


def flash(site: Site, request: Request, say: Say) -> None:
    declared = read_declared(site)
    bundle = build_bundle(site, declared.config, request.node, request.frozen)
    if keys := [key for key in declared.keys if key.node == request.node]:
        check_scales(site, declared.config, max(keys, key=lambda key: key.serial))
    if request.image:
        check_image(request.image, *chip(bundle))
    request = replace(request, port=port_clear_of_links(request.port, declared.config))
    sleep_s = bundle.longest_sleep_s if keys else 0

    with gateway_running(site) as stand_in, session(site) as call:
        save = partial(rescue, call, request, say)
        if request.image:
            request = replace_image(request.image, bundle, request, sleep_s, save, say)
        console = open_console(request.port, BOOT_S) if request.image else catch(request, sleep_s, say)
        if bundle.board.has_short_watchdog:
            console = _ahead_of_the_watchdog(console, request.port)
        with closing(console):
            try:
                check_micropython(console, bundle)
                save(console)
                key = _install(site, call, console, bundle, request.node, say)
            finally:
                with suppress(UserError):  # after a failure, the board goes back to what it was running
                    console.reset()
            say("Waiting for its first frame")
            faults = await_first_frame(site, key, console, bundle.radio, request.wait_s)
    say(f"{request.node} is online.")
    for channel, fault in faults.items():
        say(f"But {channel} has no reading ({fault}). `hushmote logs` gives the reason; check its wiring.")
    if bundle.battery_life:
        say(bundle.battery_life)
    if stand_in:
        say("No gateway is running. Start one with `hushmote run`.")


def catch(request: Request, sleep_s: int, say: Say) -> Console:
    """A reset would get in at once, but at the cost of what the node has only in memory."""
    try:
        return open_console(request.port, AWAKE_S)
    except (NoAnswer, NoPort):
        if not sleep_s or request.discard_history:
            raise
    say(
        f"No board answers. In case it is asleep, waiting up to {sleep_s + AWAKE_S} s for it to wake. "
        "Its reset button wakes it now, but loses up to an hour of history. "
        "If this is a new board, stop and add --discard-history."
    )
    return open_console(request.port, sleep_s + AWAKE_S, asleep=True)


def _ahead_of_the_watchdog(console: Console, port: str | None) -> Console:
    """Resets the board, and gets in again before the node has started its watchdog."""
    with closing(console):
        console.reset()
    time.sleep(_RESET_S)
    return open_console(port, BOOT_S)


def replace_image(
    image: Path, bundle: Bundle, request: Request, sleep_s: int, save: Callable[[Console], None], say: Say
) -> Request:
    """Saves the board's history, and writes the image. Gives the request with the port's lasting name.

    A board that does not answer may still hold history, so it is erased only if it has no files.
    """
    try:
        with closing(catch(request, sleep_s, say)) as console:
            try:
                save(console)
            except UserError:
                console.reset()
                raise
    except NoAnswer:
        if sleep_s and not request.discard_history:
            raise UserError(
                "no MicroPython answers, and writing an image would reset the board. "
                f"If it is {request.node}, that loses the history in its memory. "
                "If it is a new board, or that history may go, add --discard-history."
            ) from None
    port = by_socket(usable_port(request.port))
    say(f"Writing {image}")
    write_image(image, *chip(bundle), port, erase=False)
    with closing(open_console(port, BOOT_S)) as console:
        block_size, _ = console.call("space")
    if not block_size:
        say("The board's flash holds no file system that MicroPython can use. Erasing it, and writing again")
        write_image(image, *chip(bundle), port, erase=True)
    return replace(request, port=port)


def chip(bundle: Bundle) -> tuple[str, int]:
    board = bundle.board
    if board.chip is None or board.image_offset is None:
        raise UserError(f'--image is for ESP32 chips, and this node has board = "{board.kind}".')
    return board.chip, board.image_offset


def rescue(call: Call, request: Request, say: Say, console: Console) -> None:
    if request.check_board:
        request.check_board(console)
    try:
        hand_over(console, lambda frame: call(carry, frame), say)
    except Undeliverable as problem:
        if not request.discard_history:
            raise UserError(f"{problem}. To flash it anyway and lose that, add --discard-history.") from None
        say(f"Going on, though {problem}.")


def _install(site: Site, call: Call, console: Console, bundle: Bundle, node: str, say: Say) -> Key:
    say(f"Copying {sum(map(len, bundle.files.values())) // 1024 + 1} KB to {console.port}")
    install.stage_firmware(console, bundle.files)
    node_files = call(provision, nodes=[node], frame_size=bundle.frame_size, units=bundle.units)[node]
    address = json.loads(node_files[IDENTITY])["address"]
    key = next(key for key in load_keys(site) if key.address == address)
    if key.layout != bundle.layout:
        raise UserError(f"{node}'s channels in {site.config_file} changed meanwhile. Flash it again.")
    install.stage_identity(console, fresh_files() | node_files)
    if kept := install.set_aside_other_program(console):
        say(f"The board's own main.py is now {kept}")
    install.switch_over(console)
    return key


def check_scales(site: Site, config: SiteConfig, last_key: Key) -> None:
    """Refuses to flash a node again while it is unclear which unit a sensor's scale leads to.

    A scale such as `per_pulse = 10` leads to its channel's unit, unless the sensor states one. If the channel
    has since gone from L to m³, the owner may or may not have changed the scale too.
    """
    node = config.nodes[last_key.node]
    assert node.table, "a node to flash comes from site.toml"
    with Store.for_reading(site.store_file) as store:
        board = next((row.id for row in store.boards.all() if row.fingerprint == last_key.fingerprint), 0)
        earlier = dict(zip(dict(last_key.layout), as_read(store, last_key, board, node).units, strict=True))
    wiring = check_wiring(site, config, node)
    for channel, (name, quantity) in zip(node.channels, wiring.sources, strict=True):
        plan, before = wiring.sensors[name], earlier[channel.name].board if channel.name in earlier else ""
        is_unstated = "unit" in plan.options and not plan.quantities[quantity].unit
        if is_unstated and before and conversion(before, channel.unit) not in (None, SAME):
            node.table.table("sensors").table(name).fail(
                None,
                f"it was flashed to read {channel.name} in {before}, but that is now in {channel.unit}."
                f' If its scale is as it was, add unit = "{before}" here, and the gateway converts.'
                f' If you have changed the scale, add unit = "{channel.unit}"',
            )
