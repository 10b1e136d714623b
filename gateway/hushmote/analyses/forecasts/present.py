"""What the gateway knows of the present, though a node's history may be an hour behind it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hushmote.analyses.forecasts.long_window import LongWindow
from hushmote.config.settings import NodeConfig, SiteConfig
from hushmote.ingest.nodes.board import Board
from hushmote.ingest.nodes.live import LiveValue
from hushmote.ingest.nodes.liveness import Presence, allowance_ms
from hushmote.ingest.nodes.showing import live_value
from hushmote.series.samples import GOOD
from hushmote.site.keys import Key
from hushmote.store.store import Store
from hushmote_models.forecast import DAY, HOUR
from hushmote_models.forecast.past import Floats

_QUIETEST = DAY + 2 * HOUR  # the longest that a node or a device may rightly say nothing
_DOUBT = 0.7  # of its bound: a live value is seldom as far off as it may be


class Present(NamedTuple):
    fresh: Floats  # the window's, carried up to now. All NaN for a channel that is not being heard
    doubt: Floats


def present(
    window: LongWindow, store: Store, config: SiteConfig, keys: Sequence[Key], now_ms: int
) -> Present:
    live = live_values(store, config, keys, now_ms)
    devices = (row for row in store.devices.all() if row.id in config.devices and now_ms < row.deadline_ms)
    online = {config.devices[row.id].name for row in devices if row.presence == Presence.ONLINE}
    fresh = window.take(np.arange(window.end - _QUIETEST, window.end))
    doubt = np.zeros(len(window.series), np.float32)
    for row, series in enumerate(window.series):
        known = np.flatnonzero(~np.isnan(bins := fresh[row]))
        now = live.get((series.node, series.channel))
        if now and now.unit == series.unit and isinstance(now.value, int | float):
            if not len(known):
                bins[-1] = now.value
            elif (last := known[-1]) < len(bins) - 1:
                bins[last:] = np.linspace(bins[last], now.value, len(bins) - last)
            doubt[row] = _DOUBT * (now.bound or 0)
        elif series.node in online and len(known) and not window.quality[row].startswith("gap"):
            if window.quality[row] == GOOD:  # a device that says nothing has nothing new to say
                bins[known[-1] :] = bins[known[-1]]
        else:
            bins[:] = np.nan
    return Present(fresh, doubt)


def live_values(
    store: Store, config: SiteConfig, keys: Sequence[Key], now_ms: int
) -> dict[tuple[str, str], LiveValue]:
    """From the models in the store, so that a command gets the same as the gateway."""
    by_fingerprint = {key.fingerprint: key for key in keys if key.node in config.nodes}
    heard = [
        row for row in store.boards.all() if row.heard_ms is not None and row.fingerprint in by_fingerprint
    ]
    values: dict[tuple[str, str], LiveValue] = {}
    for name, row in {row.node: row for row in sorted(heard, key=lambda row: row.serial)}.items():
        board = Board(store, by_fingerprint[row.fingerprint], row, config.nodes[name])
        running = board.revisions.get(row.revision) or config.nodes[name]
        if not row.offline and now_ms < (row.heard_ms or 0) + allowance_ms(running.heartbeat_s):
            values |= {value.subject: value for value in _evaluated(board, board.as_read.config, now_ms)}
    return values


def _evaluated(board: Board, node: NodeConfig, now_ms: int) -> Iterator[LiveValue]:
    """Only values that are to be believed."""
    declared = {channel.name: channel for channel in node.channels}
    values = (live_value(board, index, declared, now_ms)[0] for index in board.models)
    return (each for each in values if each.status in ("live", "degraded") and each.channel in declared)
