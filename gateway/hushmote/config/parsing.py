"""Checks site.toml. docs/reference/site-toml.md describes each setting."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from hushmote.config import alerts, applications, building, general, http, profiles, thresholds
from hushmote.config.calibration import read_calibration
from hushmote.config.devices import read_devices
from hushmote.config.mqtt import HomeAssistantConfig, read_home_assistant, read_mqtt
from hushmote.config.node_settings import MAX_DECIMALS, channel_settings, check_limits
from hushmote.config.settings import (
    DEFAULT_HEARTBEAT_S,
    DEFAULT_PERIOD_S,
    MAX_HEARTBEAT_S,
    ChannelConfig,
    Kind,
    NodeConfig,
    SiteConfig,
)
from hushmote.config.table import Table, read_toml
from hushmote.config.wiring import check_wiring_keys
from hushmote.quantities import default_bounds, default_unit, quantity_of
from hushmote_node.core.settings import MAX_CHANNELS, MAX_PERIOD_S

_NODE_KEYS = ("period_s", "heartbeat_s", "frames_per_day", "channels", "board", "radio", "sensors")
_CHANNEL_KEYS = ("kind", "unit", "sensor", "quantity")
_ANALOGUE_KEYS = (*_CHANNEL_KEYS, "decimals", "live", "history", "calibration", "low")

_TABLES = (
    *("mqtt", "links", "templates", "nodes", "devices", "models", "thresholds", "local", "building", "http"),
    *("profiles", "applications", "alerts", "home_assistant", "reports", "retention"),
)

_Read = TypeVar("_Read")
_Channels = tuple[ChannelConfig, ...]


def load_config(path: Path, problems: list[str] | None = None) -> SiteConfig:
    """Raises the first mistake. Given a list, it puts them all there, and leaves out what they spoil."""
    root = read_toml(path, problems)
    root.allow(*_TABLES)
    templates = dict(root.tables("templates"))
    for template in templates.values():
        template.attempt(partial(_check_template, template), None)
    alike: dict[_Channels, _Channels] = {}  # nodes share what they have in common
    nodes = {
        name: node
        for name, table in root.tables("nodes")
        if (node := table.attempt(partial(_node, name, table, templates, alike), None))
    }
    mqtt = None
    if "mqtt" in root:
        empty = Table(root.document, (((), {}),))
        mqtt = root.attempt(lambda: read_mqtt(root.table("mqtt")), None) or read_mqtt(empty)

    def read(key: str, reader: Callable[[Table], _Read], default: _Read) -> _Read:
        return root.attempt(partial(reader, root), default) if key in root else default

    config = SiteConfig(
        nodes=nodes,
        mqtt=mqtt,
        links=dict(root.tables("links")),
        models=read("models", general.read_models, general.ModelsConfig()),
        thresholds=read("thresholds", thresholds.read, thresholds.Thresholds()),
        declared_time_zone=read("local", general.read_time_zone, None),
        building=read("building", building.read, building.BuildingConfig()),
        http=read("http", http.read, None),
        profiles=read("profiles", profiles.read, profiles.ProfilesConfig()),
        applications=read("applications", applications.read, applications.DEFAULTS),
        alerts=read("alerts", alerts.read, alerts.AlertsConfig()),
        home_assistant=read("home_assistant", read_home_assistant, HomeAssistantConfig()),
        reports=read("reports", alerts.read_reports, ()),
        history_days=read("retention", general.read_history_days, None),
        devices=read_devices(root, nodes, mqtt),
        folder=path.parent,
        table=root,
    )
    root.attempt(partial(check_limits, config, root), None)
    return config


def _check_template(template: Table) -> None:
    """Its values are checked with each node that uses it, but it may have none."""
    template.allow(*_NODE_KEYS)
    check_wiring_keys(template)
    for _, channel in template.tables("channels"):
        channel.allow_values(*_ANALOGUE_KEYS, tables=["calibration"])
        read_calibration(channel)


def _node(
    name: str, table: Table, templates: dict[str, Table], alike: dict[_Channels, _Channels]
) -> NodeConfig:
    table.check_name(name)
    table.allow("template", *_NODE_KEYS)
    if "template" in table:
        table = table.over(templates[table.choice("template", templates)])
    declared = sorted(table.tables("channels"), key=lambda each: each[0])
    table.attempt(partial(check_wiring_keys, table), None)
    channels = tuple(
        each.attempt(partial(_channel, its_name, each), None) or ChannelConfig(its_name, live=1, history=1)
        for its_name, each in declared
    )
    channels = alike.setdefault(channels, channels)
    if not 1 <= len(channels) <= MAX_CHANNELS:
        table.fail(None, f"a node needs 1 to {MAX_CHANNELS} channels, such as `channels.temperature = {{}}`")
    period_s = table.whole("period_s", 1, MAX_PERIOD_S, DEFAULT_PERIOD_S)
    heartbeat_s = table.whole("heartbeat_s", period_s, MAX_HEARTBEAT_S, DEFAULT_HEARTBEAT_S)
    return NodeConfig(
        name, channels, period_s, heartbeat_s, table.whole("frames_per_day", 0, 10**6, 0), table
    )


def _channel(name: str, table: Table) -> ChannelConfig:
    table.check_name(name)
    kind = Kind(table.choice("kind", list(Kind), Kind.ANALOGUE))
    for key in ("sensor", "quantity"):  # flashing reads them
        table.text(key, "")
    unit = table.text("unit", default_unit(name) if kind is Kind.ANALOGUE else "")
    if kind in (Kind.STATE, Kind.BINARY):
        table.allow(*_CHANNEL_KEYS)
        return ChannelConfig(name, kind, unit)

    decimals = table.whole("decimals", 0, MAX_DECIMALS) if "decimals" in table else None
    live, history = (table.number(key, 0) if key in table else None for key in ("live", "history"))
    if kind is Kind.COUNTER:  # its history is exact, since a total that dips would read as a reset
        table.allow(*_CHANNEL_KEYS, "decimals", "live")
        bounds: tuple[float, float] | None = (live or 0, 0)
    else:
        table.allow(*_ANALOGUE_KEYS)
        bounds = default_bounds(name, unit, live, history)
    if bounds is None:
        table.fail(None, "give `live`: how far the published value may be from a reading, in its unit")
    low = _low(name, unit, table) if kind is Kind.ANALOGUE else None
    channel = ChannelConfig(name, kind, unit, *bounds, decimals, read_calibration(table), low)
    try:
        channel_settings(channel)
    except ValueError as problem:
        table.fail(None, str(problem))
    return channel


def _low(name: str, unit: str, table: Table) -> float | None:
    if "low" not in table:
        found = quantity_of(name, unit) if unit else None
        return found.convert(found.low, "", unit) if found and found.low is not None else None
    return None if table.is_off("low") else table.number("low", 0)
