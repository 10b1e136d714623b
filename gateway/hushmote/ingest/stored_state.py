"""Builds the present state from the store and the keys, for commands. It only reads."""

from collections.abc import Iterable, Iterator

from hushmote.alerts.engine import AlertEngine
from hushmote.alerts.monitor import Monitor
from hushmote.config.settings import SiteConfig
from hushmote.ingest.devices.device import Device
from hushmote.ingest.devices.discovered import DiscoveredDevice
from hushmote.ingest.devices.recorder import Recorder
from hushmote.ingest.nodes.board import Board
from hushmote.ingest.nodes.node import Node
from hushmote.site.keys import Key
from hushmote.state.presence import BRIEF_ABSENCE_MS
from hushmote.state.present import Presence, Source, State
from hushmote.store.store import Store


def stored_state(store: Store, config: SiteConfig, keys: Iterable[Key], now_ms: int) -> State:
    """A device's values are stale, since only a running gateway knows that it has missed no message."""
    monitor = Monitor(store, AlertEngine(store, on_duty=False))
    is_running = abs(now_ms - store.last_run.alive_ms.get()) < BRIEF_ABSENCE_MS
    sources = {}
    known: list[Node | Device] = [*_nodes(store, config, keys, monitor), *_devices(store, config, monitor)]
    for each in known:
        source = each.state(now_ms, afresh=True)
        # A running gateway may have put off a deadline without storing it, unless a node is online.
        is_known = not is_running or (isinstance(each, Node) and source.presence is Presence.ONLINE)
        if is_known and source.heard_ms is not None and each.liveness.is_overdue(now_ms):
            source = _offline(source)
        sources[source.name] = source
    return State(now_ms, sources)


def _nodes(store: Store, config: SiteConfig, keys: Iterable[Key], monitor: Monitor) -> Iterator[Node]:
    by_fingerprint = {key.fingerprint: key for key in keys}
    rows = [row for row in store.boards.all() if row.fingerprint in by_fingerprint]
    newest = {row.node: row for row in sorted(rows, key=lambda row: (row.heard_ms is not None, row.serial))}
    for name, declared in config.nodes.items():
        node = Node(store, declared, monitor)
        if row := newest.get(name):
            board = Board(store, by_fingerprint[row.fingerprint], row, declared)
            if row.heard_ms is None:
                node.expect(board, 0)
            else:
                node.restore(board)
        yield node


def _devices(store: Store, config: SiteConfig, monitor: Monitor) -> Iterator[Device]:
    rows = {row.id: row for row in store.devices.all() if row.id in config.devices}
    recorder = Recorder(store)
    for device_id, declared in config.devices.items():
        row = rows.get(device_id)
        discovered = DiscoveredDevice.from_row(row) if row else DiscoveredDevice(device_id)
        yield Device(store, recorder, monitor, declared, discovered)


def _offline(source: Source) -> Source:
    values = {
        channel: value._replace(value=None, status="offline", bound=None)
        for channel, value in source.values.items()
    }
    return source._replace(presence=Presence.OFFLINE, values=values)
