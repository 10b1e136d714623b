"""Raises an alert when something that should be watched is not, which would otherwise pass for health."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from hushmote.alerts.engine import AlertEngine
from hushmote.config.node_settings import overload
from hushmote.config.scope import described
from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Threshold, Thresholds
from hushmote.quantities import quantity_of
from hushmote.store.alerts import (
    BATTERY,
    CLONED,
    FAULT,
    OFFLINE,
    SAMPLER,
    UNRELIABLE,
    UNWATCHED,
    Subject,
    Watch,
    Watched,
)
from hushmote.store.store import Store
from hushmote.units import symbol

_SETTING_UP_MS = 3_600_000  # for flashing a node, or for a device's first message
_MOST_NAMED = 3

Channels = Mapping[tuple[str, str], str]  # the unit of each that a node or device reports


def with_threshold_units(store: Store, config: SiteConfig, channels: Channels | None = None) -> SiteConfig:
    """Gives each threshold that states no unit the one of the channels that it first watched.

    So a device that is switched to °F does not take the level with it. With `channels`, new ones are noted.
    """
    declared, table = config.thresholds, store.table(Watched)
    units = known = table.units()
    if channels is not None:
        seen = _units_seen(declared, channels)
        units = {
            each.table_name: unit
            for each in declared
            if not each.unit and (unit := known.get(each.table_name) or _first_unit(each, seen[each.name]))
        }
        if units != known:
            table.set_units(units)
    assumed = Thresholds(
        each if each.unit else replace(each, assumed_unit=units.get(each.table_name, "")) for each in declared
    )
    return config if assumed == declared else replace(config, thresholds=assumed)


def review_coverage(
    store: Store,
    engine: AlertEngine,
    config: SiteConfig,
    channels: Channels,
    keyed: Collection[str],
    now_ms: int,
) -> None:
    """`keyed` are the names that boards hold keys for."""
    thresholds, table = config.thresholds, store.table(Watched)
    watched = {Watch(device.name) for device in config.devices.values()}
    for (node, channel), unit in channels.items():
        watched |= {
            Watch(node, channel, it.above, it.table_name) for it in thresholds.watching(node, channel, unit)
        }

    lost = defaultdict[str, list[str]](list)
    if (before := table.all()) != watched:
        table.replace(watched)
        taken_over = {each[:3] for each in watched - before}  # as by the same threshold under a new name
        for name, what in sorted(
            {(it.threshold, f"{it.node} {it.channel}") for it in before - watched if it[:3] not in taken_over}
        ):
            lost[name].append(what.strip())

    problems = {Subject(UNWATCHED, node): _orphan(node) for node in keyed if node not in config.nodes}
    problems |= _unit_problems(thresholds, channels) | _room_problems(config, engine.rooms, watched)
    idle = _idle(store, config, watched)
    engine.end_all(lambda it: it.kind == UNWATCHED and it not in problems and it not in idle, now_ms)
    for name, names in lost.items():
        subject, what = Subject(UNWATCHED, name=name), f'threshold "{name}"' if name else "site.toml"
        message = f"{what} no longer watches {_some(names)}"
        if subject in idle:
            engine.begin(subject, message, now_ms)
        else:
            engine.record(subject, message, now_ms, now_ms, now_ms)
    for subject, message in problems.items():
        engine.begin(subject, message, now_ms)
    for subject, message in idle.items():
        engine.begin_after(_SETTING_UP_MS, subject, message, now_ms)


def end_undeclared(engine: AlertEngine, config: SiteConfig, now_ms: int) -> None:
    """Ends the alerts about nodes, devices and channels that have left site.toml. They stay open."""
    ignored = {
        device.name: {each.name for each in device.channels.values() if each.ignore}
        for device in config.devices.values()
    }

    def is_gone(subject: Subject) -> bool:
        if subject.kind not in (OFFLINE, CLONED, FAULT, UNRELIABLE, SAMPLER, BATTERY):
            return False
        if not (node := config.nodes.get(subject.node)):
            return subject.node not in ignored or subject.channel in ignored[subject.node]
        channel = next((each for each in node.channels if each.name == subject.channel), None)
        return bool(subject.channel) and (not channel or (subject.kind == BATTERY and channel.low is None))

    engine.end_all(is_gone, now_ms)


def _units_seen(thresholds: Thresholds, channels: Channels) -> dict[str, set[str]]:
    seen = defaultdict[str, set[str]](set)
    for (node, channel), unit in channels.items():
        for each in thresholds.naming(node, channel):
            seen[each.name] |= {symbol(unit)} - {""}
    return seen


def _first_unit(threshold: Threshold, seen: set[str]) -> str:
    """Where they differ, the quantity's usual one."""
    usual = {found.unit for unit in seen if (found := quantity_of(threshold.channel, unit))}
    return min(seen & usual or seen, default="")


def _orphan(node: str) -> str:
    return (
        f"{node} is not in site.toml, so its board is refused and nothing watches it. "
        "Put the name back, follow it with `hushmote rename`, or retire it with `hushmote revoke`"
    )


def _unit_problems(thresholds: Thresholds, channels: Channels) -> dict[Subject, str]:
    problems = {}
    for (node, channel), unit in channels.items():
        for each in thresholds.naming(node, channel):
            start = f'{node} {channel} is in {unit}, and threshold "{each.table_name}"'
            if not each.in_unit(unit):
                problem = f"{start} cannot watch it, being in {each.unit or each.assumed_unit}"
            elif each.assumed_unit and symbol(unit) not in ("", each.assumed_unit):
                problem = f"{start} is taken to be in {each.assumed_unit}. Give it a `unit` to be sure"
            else:
                continue
            problems[Subject(UNWATCHED, node, channel, each.table_name)] = problem
    return problems


def _room_problems(config: SiteConfig, rooms: Mapping[str, str], watched: set[Watch]) -> dict[Subject, str]:
    """What depends on where nodes are cannot be refused when site.toml is read."""
    problems = {}
    if any(each.scope.has_rooms for each in config.thresholds):
        for node, declared in config.nodes.items():
            if problem := overload(config, declared):
                problems[Subject(UNWATCHED, node)] = f"some thresholds will alert late: {problem}"
    switches = {each.table_name: each.switch for each in config.thresholds if each.switch}
    for node, channel, _, name in watched:
        if name in switches and not switches[name].of(node, rooms.get(node, "")):
            problem = f'{node} is in no room, so threshold "{name}" has no topic to publish on'
            problems[Subject(UNWATCHED, node, channel, name)] = problem
    return problems


def unmatched(threshold: Threshold, nodes: Collection[str]) -> str:
    """Given the nodes that a threshold watches, says what it names in vain. One slip in a list counts."""
    missed = [group for group in threshold.scope if not any(map(group.has, nodes))]
    if nodes and not missed:
        return ""
    who = f"nothing {described(missed)}".strip()
    start = f'"{threshold.node}" reports no' if threshold.node else f"{who} reports a"
    hint = ". For a pattern, use `nodes`" if "*" in threshold.node else ""
    return (
        f'watches {"less than it names" if nodes else "nothing"}: {start} channel "{threshold.channel}"{hint}'
    )


def _idle(store: Store, config: SiteConfig, watched: set[Watch]) -> dict[Subject, str]:
    """Leaves out the thresholds that serve the reports on imported files."""
    nodes = defaultdict[str, set[str]](set)
    for each in watched:
        nodes[each.threshold].add(each.node)
    doubted = [it for it in config.thresholds if unmatched(it, nodes[it.table_name])]
    if doubted:
        live = {series.node for series in store.series.ever_live()} | config.nodes.keys()
        for series in store.series.all():
            for it in () if series.node in live else config.thresholds.naming(series.node, series.channel):
                nodes[it.table_name].add(series.node)
    return {
        Subject(UNWATCHED, name=it.table_name): f'threshold "{it.table_name}" {problem}'
        for it in doubted
        if (problem := unmatched(it, nodes[it.table_name]))
    }


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
