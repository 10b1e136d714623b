"""Which analogue channels give a good reading now, and why the others do not."""

from typing import NamedTuple

from hushmote.analyses.base import Context
from hushmote.analyses.forecasts.live import keys_of
from hushmote.analyses.forecasts.present import live_values
from hushmote.building.relationships.readings import Readings
from hushmote.config.settings import Kind
from hushmote.ingest.nodes.live import LiveValue
from hushmote.ingest.nodes.liveness import Presence
from hushmote.store.series import Series

OFFLINE, FAULTY = "offline", "faulty"


class Heard(NamedTuple):
    value: float
    bound: float = 0


def listen(context: Context, now_ms: int) -> tuple[dict[Series, Heard], dict[Series, str]]:
    """A node that is only stale, as after a restart of the gateway, is in neither."""
    store, config = context.store, context.config
    live: dict[str, dict[str, LiveValue]] = {}
    for value in live_values(store, config, keys_of(context), now_ms).values():
        live.setdefault(value.node, {})[value.channel] = value
    presence, readings = _presence(context), Readings(store, live, now_ms)
    declared = {(name, each.name) for name, node in config.nodes.items() for each in node.channels}
    heard: dict[Series, Heard] = {}
    wanting: dict[Series, str] = {}
    for subject, series in {(it.node, it.channel): it for it in store.series.ever_live()}.items():
        is_node, told = series.node in config.nodes, live.get(series.node, {}).get(series.channel)
        if series.kind != Kind.ANALOGUE or (is_node and subject not in declared):
            continue
        if presence.get(series.node) == Presence.OFFLINE:
            wanting[series] = OFFLINE
        elif presence.get(series.node) == Presence.ONLINE:
            reading = readings.of(*subject) if told or not is_node else None
            if not reading or reading.value is None or reading.status.startswith("fault"):
                wanting[series] = FAULTY
            elif reading.is_usable:
                heard[series] = Heard(reading.value, (told and told.bound) or 0)
    return heard, wanting


def _presence(context: Context) -> dict[str, str]:
    config, found = context.config, dict[str, str]()
    for row in sorted(context.store.boards.all(), key=lambda row: row.serial):
        if row.node in config.nodes and row.heard_ms is not None:
            found[row.node] = (
                Presence.OFFLINE if row.offline else Presence.STALE if row.stale else Presence.ONLINE
            )
    devices = (row for row in context.store.devices.all() if row.id in config.devices)
    return found | {config.devices[row.id].name: row.presence for row in devices}
