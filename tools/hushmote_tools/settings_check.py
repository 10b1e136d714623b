"""Finds every mistake in a site's settings that the gateway, `flash` or `alerts` would meet."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hushmote.alerts.coverage import unmatched
from hushmote.alerts.notifier import notifiers_of
from hushmote.building.files import load_plan
from hushmote.building.places import with_rooms
from hushmote.config.parsing import load_config
from hushmote.config.scope import described
from hushmote.config.settings import NodeConfig, SiteConfig
from hushmote.config.table import Table, suggestion
from hushmote.daemon.config_loader import LoadedConfig, read_declared
from hushmote.errors import UserError
from hushmote.links.link import Link
from hushmote.links.registry import configure_links
from hushmote.site.folder import Site
from hushmote.site.keys import read_key
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms
from hushmote.web.tls import load_certificate
from hushmote_tools.flashing.boards import check_board
from hushmote_tools.flashing.radios import check_radio
from hushmote_tools.flashing.sensors import check_sensor
from hushmote_tools.flashing.wiring import check_wiring, source_of


def check_settings(site: Site) -> tuple[list[str], LoadedConfig | None]:
    """The mistakes, and what can be read in spite of them."""
    problems: list[str] = []
    try:
        config = load_config(site.config_file, problems)
    except (UserError, OSError) as error:
        return [*problems, str(error)], None
    root = config.table
    assert root, "it comes from site.toml"
    links: dict[str, Link] = {}
    for name, table in config.links.items():
        if link := root.attempt(partial(configure_links, replace(config, links={name: table})), None):
            links |= link
    checks: list[Callable[[], object]] = [
        *(partial(read_key, path) for path in sorted(site.keys_folder.glob("*.json"))),
        partial(read_declared, site),
        partial(load_plan, config),
        *(partial(_check_node, site, config, node) for node in config.nodes.values()),
        *(partial(_check_bridge, config, it) for name, it in config.links.items() if name in links),
        partial(_check_thresholds, site, config, root),
        partial(_check_notifiers, config, root),
        partial(_check_certificate, config, root),
    ]
    for check in checks:
        try:
            root.attempt(check, None)
        except OSError as error:
            problems.append(str(error))
    return list(dict.fromkeys(problems)), LoadedConfig(config, links, [])


def _check_node(site: Site, config: SiteConfig, node: NodeConfig) -> None:
    """Each part by itself, since flashing stops at the first mistake, and then the whole."""
    table = node.table
    if not table or not any(key in table for key in ("board", "radio", "sensors")):
        return  # it is provisioned by hand
    board = table.attempt(partial(check_board, table, node.period_s), None)
    table.attempt(partial(check_radio, table, config), None)
    tables = dict(table.tables("sensors"))
    plans = {name: table.attempt(partial(check_sensor, it, site.folder), None) for name, it in tables.items()}
    sensors = {name: plan for name, plan in plans.items() if plan}
    for name, plan in sensors.items():
        for pin in plan.pins:
            if board and (problem := board.pin_problem(pin.number, pin.need)):
                table.attempt(partial(tables[name].fail, pin.key, problem), None)
    for channel in node.channels if sensors and sensors == plans else ():
        table.attempt(partial(source_of, channel, table.table("channels").table(channel.name), sensors), None)
    wiring = check_wiring(site, config, node)
    if any(plan.source_file for plan in wiring.sensors.values()):  # it must compile
        with suppress(ModuleNotFoundError):  # without the `flash` extra
            from hushmote_tools.flashing.bundle import build_bundle

            build_bundle(site, config, node.name)


def _check_bridge(config: SiteConfig, link: Table) -> None:
    if "board" in link:
        with suppress(ModuleNotFoundError):
            from hushmote_tools.flashing.bridge import bridge_bundle

            bridge_bundle(link, config)


def _check_thresholds(site: Site, config: SiteConfig, root: Table) -> None:
    """One that names no channel of a node, a device or an imported file would never alert."""
    channels = {(node.name, channel.name) for node in config.nodes.values() for channel in node.channels}
    with suppress(UserError), Store.for_reading(site.store_file) as store:  # the store has its own check
        config = with_rooms(config, store, wall_clock_ms())
        channels |= {(it.node, it.channel) for it in store.series.all() if it.node not in config.nodes}
    by_node: dict[str, set[str]] = {"": {channel for _, channel in channels}}
    for node, channel in channels:
        by_node.setdefault(node, set()).add(channel)
    declared = {*root.table("nodes").names(), *root.table("devices").names()}
    for each in config.thresholds:
        known, table = sorted(by_node.get(each.node, ())), root.table("thresholds").table(each.table_name)
        if each.node not in by_node and each.node not in declared:
            problem = f'there is no node or device "{each.node}". {suggestion(each.node, sorted(declared))}'
            root.attempt(partial(table.fail, "node", problem), None)
        elif each.channel not in known:
            problem = f'"{each.node}" has no such channel' if each.node else "nothing has this channel"
            problem += f". {suggestion(each.channel, known)}"
            root.attempt(partial(table.fail, "channel", problem), None)
        elif each.scope:
            nodes = [
                node for node, channel in channels if channel == each.channel and each.scope.covers(node)
            ]
            if problem := unmatched(each, nodes):
                root.attempt(partial(table.fail, None, problem), None)
    for route in config.alerts.routes:  # its alerts would go to `notify` instead
        if missed := [group for group in route.scope if not any(map(group.has, declared))]:
            table = root.table("alerts").table("routes").table(route.name)
            root.attempt(partial(table.fail, None, f"there is no node or device {described(missed)}"), None)


def _check_certificate(config: SiteConfig, root: Table) -> None:
    try:
        if config.http and config.http.certificate:
            load_certificate(*config.http.certificate)
    except UserError as problem:
        root.table("http").fail("cert_file", str(problem))


def _check_notifiers(config: SiteConfig, root: Table) -> None:
    """Those of alerts and of reports. Nothing is sent."""
    for notifier in notifiers_of(config):
        key = "notify" if notifier.url in config.alerts.default.notify else None
        _check_url(notifier.url, notifier.name, root.table("alerts"), key)
    for report in config.reports:
        for number, url in enumerate(report.notify, 1):
            _check_url(url, f"its notifier {number}", root.table("reports"), report.name)


def _check_url(url: str, name: str, table: Table, key: str | None) -> None:
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages can quote the URL
    if apprise.Apprise.instantiate(url) is None:
        table.attempt(partial(table.fail, key, f"Apprise does not understand the URL of {name}"), None)
