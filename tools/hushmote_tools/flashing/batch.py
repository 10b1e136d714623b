"""Flashes the nodes of a list, one after another, as their boards are plugged in."""

import json
import os
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.site.keys import Key, load_keys
from hushmote.store.store import Store
from hushmote_node.core.flash import IDENTITY
from hushmote_tools.flashing.bundle import build_bundle
from hushmote_tools.flashing.console import Console
from hushmote_tools.flashing.handover import NODE_FOLDER
from hushmote_tools.flashing.image import check_image
from hushmote_tools.flashing.node_list import ListedNode, declare_nodes
from hushmote_tools.flashing.ports import boards_plugged_in, port_clear_of_links
from hushmote_tools.flashing.procedure import Request, Say, chip, flash
from hushmote_tools.flashing.stand_in import gateway_running

SETTLING_S = 2  # for a board to boot once it is plugged in, or to get its port back after a reset

_POLL_S = 0.1


def flash_list(site: Site, nodes: list[ListedNode], request: Request, dry_run: bool, say: Say) -> None:
    """Skips the nodes whose boards have been heard, so a run that was cut short can be repeated."""
    declare_nodes(site, nodes, request.frozen, dry_run)
    done = _heard_nodes(site)
    waiting = [node for node in nodes if node.name not in done]
    if dry_run:
        for node in nodes:
            step = "is flashed already" if node.name in done else "would be flashed"
            source = f"new, from the template {node.template}" if node.template else "in site.toml"
            say(f"{node.name} ({source}){node.room and f' in {node.room}'} {step}.")
        return
    config = load_config(site.config_file)
    if request.port:
        port_clear_of_links(request.port, config)
    if request.image:
        for node in waiting:
            check_image(request.image, *chip(build_bundle(site, config, node.name, request.frozen)))
    say(f"{len(waiting)} of the {len(nodes)} nodes are to be flashed. Ctrl-C stops, and you can go on later.")
    # A device that was there before may be anything, so only one that is named is taken.
    seen = set() if request.port else boards_plugged_in(config)
    with gateway_running(site) as stand_in:
        while waiting:
            node = waiting[0]
            say(f"\nPlug in the board for {node.name}{node.room and f' ({node.room})'}.")
            port = _next_port(request.port, config, seen)
            guard = partial(_refuse_another_nodes_board, site, config, node.name)
            try:
                flash(site, replace(request, node=node.name, port=port, check_board=guard), say)
                say(f"Label it {waiting.pop(0).name}, and unplug it.")
            except UserError as problem:
                say(f"{node.name} is not done: {problem}\nUnplug the board.")
            if waiting:
                time.sleep(SETTLING_S)
                seen = _ports(request.port, config)
    say(f"\nAll {len(nodes)} nodes are flashed.")
    if stand_in:
        say("No gateway is running. Start one with `hushmote run`.")


def _ports(named: str | None, config: SiteConfig) -> set[str]:
    return set(filter(os.path.exists, [named])) if named else boards_plugged_in(config)


def _next_port(named: str | None, config: SiteConfig, seen: set[str]) -> str:
    """Waits for one that is not among those seen, or that has been away since."""
    while not (new := (present := _ports(named, config)) - seen):
        seen = present
        time.sleep(_POLL_S)
    time.sleep(SETTLING_S)
    return min(new)


def _newest_keys(site: Site) -> dict[str, Key]:
    return {key.node: key for key in sorted(load_keys(site), key=lambda key: key.serial)}


def _heard_nodes(site: Site) -> set[str]:
    if not (keys := _newest_keys(site)) or not site.store_file.exists():
        return set()
    with Store.for_reading(site.store_file) as store:
        heard = {row.fingerprint for row in store.boards.all() if row.heard_ms is not None}
    return {node for node, key in keys.items() if key.fingerprint in heard}


def _refuse_another_nodes_board(site: Site, config: SiteConfig, node: str, console: Console) -> None:
    """Among forty boards on a desk, one that is done is easily picked up again."""
    if IDENTITY in console.call("names", NODE_FOLDER):
        with suppress(ValueError, LookupError, TypeError):
            secret = json.loads(console.read(f"{NODE_FOLDER}/{IDENTITY}"))["key"]
            for other, key in _newest_keys(site).items():
                if key.secret == secret and other != node and other in config.nodes:
                    raise UserError(f"this board is {other} already, and stays so.")
