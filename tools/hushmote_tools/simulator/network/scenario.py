"""Checks a scenario file. docs/reference/file-formats.md describes each setting."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from hushmote.config.node_settings import channel_settings
from hushmote.config.settings import (
    DEFAULT_HEARTBEAT_S,
    DEFAULT_PERIOD_S,
    MAX_HEARTBEAT_S,
    ChannelConfig,
    Kind,
    NodeConfig,
)
from hushmote.config.table import Table, read_toml, suggestion
from hushmote.config.wiring import CLUSTER_KEYS
from hushmote.ingest.files.measures import Form, read_measures
from hushmote.ingest.files.problems import FileProblem, blamed_on
from hushmote.ingest.nodes.clock_tracking import BOARD_DRIFT
from hushmote.names import name_problem
from hushmote.quantities import default_bounds
from hushmote.times import HOUR_MS
from hushmote_node.core.bridging import CHANNELS
from hushmote_node.core.settings import MAX_CHANNELS, MAX_PERIOD_S
from hushmote_tools.flashing import cluster
from hushmote_tools.simulator.equipment import SENSORS, Build, Equipment, build_node, equip
from hushmote_tools.simulator.network.links import PathLoss, Place
from hushmote_tools.simulator.network.profiles import PROFILES, Profile, with_sensors
from hushmote_tools.simulator.network.readings import Recorded, read_recorded

MOST_NODES = 2000
MOST_BRIDGES = 200
MOST_VALUES = 200_000_000  # of all nodes' channels, over the whole run
DRAIN_H = 6  # after the end, for nodes to hand over their history

_MOST_HOURS = 366 * 24
_POSITION = Form(
    "a name, x and y in metres, and perhaps a storey", 1, 3, 4, r"\w* xm? ym?( (storey|floor|level))?"
)
_LINK = Form(
    "a sender, a receiver and the chance of delivery", 2, 2, 3, r"(sender|from|source|src|a) \w+ \w+"
)


@dataclass(frozen=True)
class NodePlace(Place):
    mains: bool = False


@dataclass(frozen=True)
class BridgePlace(Place):
    channel: int = 1
    dies_ms: float = math.inf


@dataclass(frozen=True)
class Scenario:
    name: str
    seed: int
    settle_ms: float  # charge is counted from here
    end_ms: float
    profile: Profile
    equipment: Equipment
    sampled_build: Build | None  # if the ULP can sample
    config: NodeConfig  # of every node, but for the name
    cluster: dict[str, int]
    nodes: list[NodePlace]
    bridges: list[BridgePlace]
    links: PathLoss | dict[tuple[str, str], float]
    recorded: Recorded | None
    head_dies_every_ms: float | None
    head_dead_ms: float


def load_scenario(path: Path, seed: int | None = None, hours: float | None = None) -> Scenario:
    """`seed` and `hours` take the place of the file's."""
    root = read_toml(path)
    root.allow(
        *("seed", "hours", "settle_hours", "board", "frozen", "sensors", "battery_mah", "drift_percent"),
        *("period_s", "heartbeat_s", "channels", "readings", "cluster", "failures"),
        *("positions", "scatter", "nodes", "bridges", "links"),
    )
    seed = root.whole("seed", 0, 1 << 62, 1) if seed is None else seed
    hours = hours or _within(root, "hours", 0.1, _MOST_HOURS, 24)
    settle_hours = _within(root, "settle_hours", 0, _MOST_HOURS, 0)
    if settle_hours >= hours:
        root.fail("settle_hours", f"must be less than the run's {hours:g} hours")
    config, links, failures = _config(root), _links(root.table("links")), root.table("failures")
    nodes, bridges = _nodes(root, seed), _bridges(root, located=isinstance(links, PathLoss))
    _check_places(root, nodes, bridges, links)
    if len(nodes) * len(config.channels) * (hours + DRAIN_H) * 3600 / config.period_s > MOST_VALUES:
        root.fail("hours", f"the run would read more than {MOST_VALUES:,} values. Use fewer hours or nodes")
    failures.allow("head_every_hours", "head_down_hours")
    every_h = _within(failures, "head_every_hours", 0.1, _MOST_HOURS) if "head_every_hours" in failures else 0
    root.table("cluster").allow(*CLUSTER_KEYS)
    readings, equipment = root.file("readings"), _equipment(root, config)
    build = build_node(root.choice("board", PROFILES, "esp32c3"), "espnow", equipment, config)
    return Scenario(
        path.stem,
        seed,
        settle_hours * HOUR_MS,
        hours * HOUR_MS,
        _profile(root, equipment),
        equipment,
        build if build.plan else None,
        config,
        cluster.cluster_options(root.table("cluster"), root),
        nodes,
        bridges,
        links,
        read_recorded(readings, [channel.name for channel in config.channels]) if readings else None,
        every_h * HOUR_MS or None,
        _within(failures, "head_down_hours", 0, _MOST_HOURS, 1) * HOUR_MS,
    )


def _within(table: Table, key: str, low: float, high: float, default: float | None = None) -> float:
    value = table.number(key, low, default)
    if value > high:
        table.fail(key, f"must be from {low:g} to {high:g}, not {value:g}")
    return value


def _equipment(root: Table, config: NodeConfig) -> Equipment:
    for name in (names := root.texts("sensors")):
        if name not in SENSORS:
            root.fail("sensors", f'"{name}" is not known. {suggestion(name, SENSORS)}')
    equipment = equip(config.channels, names)
    for name, plan in equipment.sensors.items():
        if config.period_s < plan.least_period_s:
            root.fail("period_s", f"sensor `{name}` needs a `period_s` of at least {plan.least_period_s}")
    return equipment


def _profile(root: Table, equipment: Equipment) -> Profile:
    profile = with_sensors(PROFILES[root.choice("board", PROFILES, "esp32c3")], equipment)
    drift = _within(root, "drift_percent", 0, 100 * BOARD_DRIFT - 0.5, 100 * profile.drift) / 100
    pace = profile.pace | {"drift_ppm": max(profile.pace["drift_ppm"], round(drift * 1e6))}
    return replace(
        profile, battery_mah=root.number("battery_mah", 1, profile.battery_mah), drift=drift, pace=pace
    )


def _config(root: Table) -> NodeConfig:
    channels = []
    for name, table in sorted(root.tables("channels"), key=lambda each: each[0]):
        table.allow("live", "history")
        live, history = (table.number(key, 1e-6) if key in table else None for key in ("live", "history"))
        if not (bounds := default_bounds(name, "", live, history)):
            table.fail(None, "give `live`: how far the published value may be from a reading")
        if problem := name_problem(name):
            table.fail(None, problem)
        channels.append(ChannelConfig(name, Kind.ANALOGUE, "", *bounds))
        try:
            channel_settings(channels[-1])
        except ValueError as error:
            table.fail(None, str(error))
    if not 1 <= len(channels) <= MAX_CHANNELS:
        root.fail(
            "channels", f"nodes need 1 to {MAX_CHANNELS} channels, such as `channels.temperature = {{}}`"
        )
    period_s = root.whole("period_s", 1, MAX_PERIOD_S, DEFAULT_PERIOD_S)
    heartbeat_s = root.whole("heartbeat_s", period_s, MAX_HEARTBEAT_S, DEFAULT_HEARTBEAT_S)
    return NodeConfig("", tuple(channels), period_s, heartbeat_s)


def _nodes(root: Table, seed: int) -> list[NodePlace]:
    """An entry under `nodes` adds a node, or changes one from `positions` or `scatter`."""
    nodes: dict[str, NodePlace] = {}
    if path := root.file("positions"):
        with blamed_on(path):
            for line, (name,), numbers in read_measures(path, _POSITION):
                if name in nodes or name_problem(name):
                    raise FileProblem(name_problem(name) or f"{name} is there twice", line)
                x_m, y_m, storey = [*numbers, 0][:3]
                if storey % 1:
                    raise FileProblem(
                        "a storey is a whole number. Put a decimal comma in quotation marks.", line
                    )
                nodes[name] = NodePlace(name, x_m, y_m, round(storey))
    if "scatter" in root:
        nodes |= {node.name: node for node in _scattered(root.table("scatter"), Random(f"{seed} scatter"))}
    for name, table in root.tables("nodes"):
        table.allow("x_m", "y_m", "storey", "mains")
        known = nodes.get(name, NodePlace(name))
        x_m, y_m = table.number("x_m", default=known.x_m), table.number("y_m", default=known.y_m)
        storey = table.whole("storey", -100, 200, known.storey)
        nodes[name] = NodePlace(name, x_m, y_m, storey, table.flag("mains", known.mains))
        if problem := name_problem(name):
            table.fail(None, problem)
    if not 1 <= len(nodes) <= MOST_NODES:
        root.fail(
            "nodes", f"a scenario needs 1 to {MOST_NODES} nodes, from `positions`, [scatter] or [nodes.NAME]"
        )
    return list(nodes.values())


def _scattered(table: Table, chance: Random) -> Iterator[NodePlace]:
    table.allow("count", "storeys", "width_m", "depth_m", "mains_percent")
    count, storeys = table.whole("count", 1, MOST_NODES), table.whole("storeys", 1, 200, 1)
    width_m, depth_m = table.number("width_m", 0), table.number("depth_m", 0)
    mains = _within(table, "mains_percent", 0, 100, 0) / 100
    for number in range(count):
        x_m, y_m = round(chance.uniform(0, width_m), 1), round(chance.uniform(0, depth_m), 1)
        yield NodePlace(f"n{number + 1}", x_m, y_m, number % storeys, chance.random() < mains)


def _bridges(root: Table, located: bool) -> list[BridgePlace]:
    bridges = []
    for name, table in root.tables("bridges"):
        table.allow("x_m", "y_m", "storey", "channel", "dies_hours")
        placed = located or "x_m" in table or "y_m" in table
        x_m, y_m = (table.number(key) if placed else None for key in ("x_m", "y_m"))
        storey, channel = table.whole("storey", -100, 200, 0), table.whole("channel", 1, max(CHANNELS), 1)
        dies_ms = table.number("dies_hours", 0) * HOUR_MS if "dies_hours" in table else math.inf
        bridges.append(BridgePlace(name, x_m, y_m, storey, channel, dies_ms))
        if problem := name_problem(name):
            table.fail(None, problem)
    if not 1 <= len(bridges) <= MOST_BRIDGES:
        root.fail(
            "bridges",
            f"a scenario needs 1 to {MOST_BRIDGES} bridges, such as [bridges.hall] with x_m and y_m",
        )
    return bridges


def _links(table: Table) -> PathLoss | dict[tuple[str, str], float]:
    if not (path := table.file("file")):
        table.allow("file", "exponent", "floor_db", "shadow_db")
        exponent = _within(table, "exponent", 1, 8, 3.5)
        return PathLoss(
            exponent, _within(table, "floor_db", 0, 100, 15), _within(table, "shadow_db", 0, 30, 4)
        )
    table.allow("file")
    chances = {}
    with blamed_on(path):
        for line, (sender, receiver), numbers in read_measures(path, _LINK):
            for chance in numbers:  # there is none if the link was not measured
                if not 0 <= chance <= 1:
                    raise FileProblem(f"a chance must be from 0 to 1, not {chance:g}", line)
                chances[sender, receiver] = chance
    return chances


def _check_places(
    root: Table,
    nodes: list[NodePlace],
    bridges: list[BridgePlace],
    links: PathLoss | dict[tuple[str, str], float],
) -> None:
    names = {node.name for node in nodes}
    for bridge in bridges:
        if bridge.name in names:
            root.table("bridges").fail(bridge.name, "a node has this name too")
        if isinstance(links, dict) and not any(bridge.name in pair for pair in links):
            root.table("bridges").fail(bridge.name, "the file of links does not name this bridge")
