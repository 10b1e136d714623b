"""What `hushmote nodes` and `hushmote devices` list, from the site's files alone."""

from collections import defaultdict
from dataclasses import dataclass

from hushmote.alerts.coverage import with_threshold_units
from hushmote.building.places import with_rooms
from hushmote.config.node_settings import wanted_settings
from hushmote.config.settings import SiteConfig
from hushmote.ingest.devices.discovered import DiscoveredDevice
from hushmote.ingest.nodes.channel_units import as_read
from hushmote.ingest.nodes.revisions import Revisions
from hushmote.ingest.nodes.update import progress_text
from hushmote.ingest.stored_state import stored_state
from hushmote.site.keys import Key
from hushmote.state.present import State
from hushmote.store.alerts import BATTERY, Alerts
from hushmote.store.boards import BoardRow
from hushmote.store.store import Store


@dataclass(frozen=True)
class SourceSummary:
    node: str
    state: str  # a Presence, or `unprovisioned`
    settings: str = ""  # current, pending, or needs flashing
    heard_ms: int | None = None
    samples: int = 0  # stored readings, over the number of channels
    frames: int = 0  # retries included
    update: str = ""  # how the latest is going, or went
    low: tuple[str, ...] = ()  # the channels whose battery is low
    device: str = ""  # its id, if it is another maker's sensor

    @property
    def saved(self) -> float | None:
        return None if self.device else share_saved(self.frames, self.samples)


@dataclass(frozen=True)
class Listed:
    discovered: DiscoveredDevice
    adopted_as: str = ""
    state: str = ""  # a Presence, if it is adopted


def share_saved(frames: int, samples: int) -> float | None:
    """Against a node that sends every sample. None if it sent more, as a door may."""
    return 1 - frames / samples if 0 < samples >= frames else None


def summarise(store: Store, config: SiteConfig, keys: list[Key], now_ms: int) -> list[SourceSummary]:
    """Every node, adopted device and name with history, in order of name."""
    config, state = with_threshold_units(store, config), stored_state(store, config, keys, now_ms)
    config = with_rooms(config, store, now_ms)
    by_fingerprint, provisioned = {key.fingerprint: key for key in keys}, {key.node for key in keys}
    adopted = {each.adopted_as: each.discovered for each in list_devices(store, config, state)}
    boards: dict[str, list[BoardRow]] = defaultdict(list)
    for row in store.boards.all():
        boards[row.node].append(row)
    low: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for alert in store.table(Alerts).open():
        if alert.kind == BATTERY and alert.ended_ms is None:
            low[alert.node] += (alert.channel,)

    def summary(name: str) -> SourceSummary:
        presence = state.source(name).presence
        if seen := adopted.get(name):
            return SourceSummary(
                name, presence, "", seen.heard_ms, seen.samples, low=low[name], device=seen.id
            )
        heard = [row for row in boards[name] if row.heard_ms is not None]
        board = next(reversed(heard or boards[name]), None)
        key = by_fingerprint.get(heard[-1].fingerprint) if heard and name in config.nodes else None
        return SourceSummary(
            name,
            "unprovisioned" if name in config.nodes and name not in provisioned else presence,
            _settings(store, config, key, heard[-1], now_ms) if key else "",
            heard[-1].heard_ms if heard else None,
            sum(row.readings // row.channels for row in heard),
            sum(row.frames for row in heard),
            progress_text(update) if board and (update := store.updates.of(board.id)) else "",
            low[name],
        )

    names = {*state.sources, *(series.node for series in store.series.all())}
    names |= {name for name, rows in boards.items() if any(row.heard_ms is not None for row in rows)}
    return [summary(name) for name in sorted(names)]


def list_devices(store: Store, config: SiteConfig, state: State) -> list[Listed]:
    """Leaves out what has only ever said that it is online, as any program on a broker may."""
    found = {device_id: DiscoveredDevice(device_id) for device_id in config.devices}
    found |= {row.id: DiscoveredDevice.from_row(row) for row in store.devices.all()}
    return [
        Listed(seen, declared.name, state.source(declared.name).presence) if declared else Listed(seen)
        for device_id, seen in sorted(found.items())
        if (declared := config.devices.get(device_id)) or seen.channels or seen.model or seen.problem
    ]


def _settings(store: Store, config: SiteConfig, key: Key, row: BoardRow, now_ms: int) -> str:
    channels = as_read(store, key, row.id, config.nodes[row.node])
    if channels.needs_flashing:
        return "needs flashing"
    wanted = wanted_settings(config, channels.config, now_ms)
    is_current = Revisions(store, row.id).numbered(wanted, channels.units).revision == row.revision
    return "current" if is_current else "pending"
