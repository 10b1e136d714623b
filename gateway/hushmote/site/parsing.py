"""Checks site.toml. docs/configuration.md describes each setting."""

from functools import partial
from importlib import import_module
from pathlib import Path

from hushmote.quantities import default_bounds, default_unit, quantity_of
from hushmote.site.calibration import read_calibration
from hushmote.site.config import (
    DEFAULT_HEARTBEAT_S,
    DEFAULT_PERIOD_S,
    MAX_HEARTBEAT_S,
    ChannelConfig,
    Kind,
    MqttConfig,
    NodeConfig,
    SiteConfig,
    name_problem,
)
from hushmote.site.counts import MAX_DECIMALS, channel_settings
from hushmote.site.devices import is_filter, read_devices
from hushmote.site.images import Images
from hushmote.site.limits import check_limits
from hushmote.site.table import Table, read_toml
from hushmote.site.wiring import check_wiring_keys
from hushmote_node.core.settings import MAX_CHANNELS, MAX_PERIOD_S

_NODE_KEYS = ("period_s", "heartbeat_s", "frames_per_day", "channels", "board", "radio", "sensors")
_CHANNEL_KEYS = ("kind", "unit", "sensor", "quantity")
_ANALOGUE_KEYS = (*_CHANNEL_KEYS, "decimals", "live", "history", "calibration", "low")

# Each of these tables has a module of its name here, with `read(root)`.
_PARTS = (
    "models",
    "thresholds",
    "local",
    "building",
    "http",
    "profiles",
    "applications",
    "alerts",
    "home_assistant",
    "retention",
)

_Channels = tuple[ChannelConfig, ...]


def load_config(path: Path, problems: list[str] | None = None) -> SiteConfig:
    """Raises the first mistake. Given a list, it puts them all there, and leaves out what they spoil."""
    root = read_toml(path, problems)
    root.allow("mqtt", "links", "templates", "nodes", "devices", *_PARTS)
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
        mqtt = root.attempt(lambda: _mqtt(root.table("mqtt")), None) or _mqtt(
            Table(root.document, (((), {}),))
        )
    readers = {key: import_module(f"hushmote.site.{key}").read for key in _PARTS if key in root}
    parts = {key: root.attempt(partial(read, root), None) for key, read in readers.items()}
    config = SiteConfig(
        nodes=nodes,
        mqtt=mqtt,
        links=dict(root.tables("links")),
        images=Images(path.parent / "updates"),
        devices=read_devices(root, nodes, mqtt),
        folder=path.parent,
        parts={key: part for key, part in parts.items() if part is not None},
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
    _check_name(name, table)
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
    _check_name(name, table)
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


def _mqtt(table: Table) -> MqttConfig:
    files = ("ca_file", "cert_file", "key_file")
    table.allow(
        "host", "port", "prefix", "username", "password", "tls", *files, "listen", "zigbee2mqtt", "topics"
    )
    ca_file, cert_file, key_file = (table.file(key) for key in files)
    tls = table.flag("tls", bool(ca_file or cert_file) or table.whole("port", 1, 65535, 1883) == 8883)
    if not tls and (ca_file or cert_file):
        table.fail("tls", "is false, but certificates are given. Remove one or the other")
    if key_file and not cert_file:
        table.fail("key_file", "needs `cert_file` too")
    if "password" in table and "username" not in table:
        table.fail("password", "needs `username` too")
    host = table.text("host", "localhost")
    if not host or "/" in host or host.count(":") == 1:
        table.fail("host", "must be just a name or an address. The port has its own setting")
    prefix, hub = base_topic(table, "prefix", "hushmote"), base_topic(table, "zigbee2mqtt", "zigbee2mqtt")
    port = table.whole("port", 1, 65535, 8883 if tls else 1883)
    username, password = table.text("username", ""), table.text("password", "")
    for key in ("username", "password"):
        if len(table.text(key, "").encode()) > 65_535:
            table.fail(key, "is longer than the 65,535 bytes that MQTT can carry")
    listening = table.flag("listen", True), hub, table.texts("topics")
    mqtt = MqttConfig(host, port, prefix, username, password, tls, ca_file, cert_file, key_file, *listening)
    for key, topic in (("zigbee2mqtt", f"{hub}/#"), *(("topics", each) for each in mqtt.topics)):
        if not is_filter(topic):
            table.fail(
                key, f'"{topic}" is not a topic filter. + stands for one level, and # for the last ones'
            )
        if mqtt.owns(topic):
            table.fail(key, f"topics under {prefix}/ are the gateway's own, and it never reads them")
    return mqtt


def base_topic(table: Table, key: str, default: str) -> str:
    topic = table.text(key, default)
    if name_problem(topic) or set(topic) & set("+#") or topic[0] == "$" or "" in topic.split("/"):
        table.fail(key, "must be one or more topic levels, without + or # and not starting with $")
    return topic


def _check_name(name: str, table: Table) -> None:
    if problem := name_problem(name):
        table.fail(None, problem)
