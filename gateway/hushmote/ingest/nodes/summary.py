"""Each node's state and saving, from the site's files alone."""

from dataclasses import dataclass

from hushmote.alerts.coverage import with_threshold_units
from hushmote.config.limits import wanted_settings
from hushmote.config.settings import SiteConfig
from hushmote.ingest.nodes.battery import is_low
from hushmote.ingest.nodes.channel_units import as_read
from hushmote.ingest.nodes.liveness import Presence, allowance_ms
from hushmote.ingest.nodes.revisions import Revisions
from hushmote.ingest.nodes.update import progress_text
from hushmote.site.keys import Key
from hushmote.store.boards import BoardRow
from hushmote.store.store import Store

REFUSALS = ("malformed", "unknown", "replayed", "forged")


@dataclass(frozen=True)
class NodeSummary:
    node: str
    state: str  # a Presence; `unprovisioned`; or `archived`, with history but no place in site.toml
    settings: str = ""  # current, pending, or needs flashing
    heard_ms: int | None = None
    samples: int = 0  # stored readings, over the number of channels
    frames: int = 0  # retries included
    update: str = ""  # how the latest is going, or went
    low: tuple[str, ...] = ()  # the channels whose battery is low
    device: str = ""  # its id, if it is another maker's sensor

    @property
    def saved(self) -> float | None:
        """The share of frames saved, against a node that sends every sample."""
        return 1 - self.frames / self.samples if self.samples and not self.device else None


def summarise(store: Store, config: SiteConfig, keys: list[Key], now_ms: int) -> list[NodeSummary]:
    config = with_threshold_units(store, config)
    by_fingerprint, provisioned = {key.fingerprint: key for key in keys}, {key.node for key in keys}
    heard: dict[str, list[BoardRow]] = {name: [] for name in config.nodes}
    heard |= {series.node: [] for series in store.series.all()}
    for row in store.boards.all():
        if row.heard_ms is not None:
            heard.setdefault(row.node, []).append(row)

    newest = {row.node: row for row in store.boards.all()}
    summaries = []
    for name, rows in sorted(heard.items()):
        state, settings = "archived", ""
        if name in config.nodes:
            state = Presence.WAITING if name in provisioned else "unprovisioned"
            if not rows and name in provisioned and name in newest and newest[name].offline:
                state = Presence.OFFLINE
            if rows and rows[-1].fingerprint in by_fingerprint:
                key = by_fingerprint[rows[-1].fingerprint]
                state, settings = _state(store, config, key, rows[-1], now_ms)
        samples, frames = sum(row.readings // row.channels for row in rows), sum(row.frames for row in rows)
        heard_ms, board = (rows[-1].heard_ms, rows[-1]) if rows else (None, newest.get(name))
        update = progress_text(latest) if board and (latest := store.updates.of(board.id)) else ""
        channels = config.nodes[name].channels if name in config.nodes else ()
        low = tuple(each.name for each in channels if each.low is not None and is_low(store, name, each.name))
        summaries.append(NodeSummary(name, state, settings, heard_ms, samples, frames, update, low))
    return summaries


def _state(store: Store, site: SiteConfig, key: Key, row: BoardRow, now_ms: int) -> tuple[str, str]:
    config, revisions = site.nodes[row.node], Revisions(store, row.id)
    running = revisions.get(row.revision)
    overdue = now_ms > (row.heard_ms or 0) + allowance_ms((running or config).heartbeat_s)
    presence = Presence.OFFLINE if row.offline else Presence.STALE if row.stale else Presence.ONLINE
    if overdue and presence is Presence.ONLINE:  # no gateway is running to say so
        presence = Presence.OFFLINE
    if (channels := as_read(store, key, row.id, config)).needs_flashing:
        return presence, "needs flashing"
    wanted = revisions.numbered(wanted_settings(site, channels.config, now_ms), channels.units)
    return presence, "current" if wanted.revision == row.revision else "pending"
