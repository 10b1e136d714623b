"""Crossings of a node's live value. Its analogue history comes up to a heartbeat later, which is too late."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hushmote.alerts.timer import Timer, Zone, zones
from hushmote.analyses.base import Context
from hushmote.analyses.routines.sources import EventSource, What
from hushmote.config.calibration import Calibration, correction_at
from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Threshold
from hushmote.ingest.nodes.channel_units import converted
from hushmote.ingest.nodes.live import FAULTS, LiveModel, read_models
from hushmote.ingest.nodes.liveness import allowance_ms
from hushmote.ingest.nodes.revisions import Revisions
from hushmote.series.reader import ALWAYS
from hushmote.series.samples import GOOD
from hushmote.store.boards import BOOT_BITS, BoardRow, BootRow
from hushmote.store.routine_queries import RoutineQueries
from hushmote.store.store import Store

_NEVER_MS = ALWAYS[1]


@dataclass
class _Follower:
    source: EventSource
    threshold: Threshold
    index: int
    calibration: Calibration
    model: LiveModel | None = None
    boot: BootRow | None = None
    heard_ms: int = 0
    due_ms: int = _NEVER_MS
    timer: Timer | None = None  # None while nothing is known of the moment before

    @property
    def settings(self) -> object:
        return self.threshold, self.index, self.calibration

    def hear(self, model: LiveModel | None, boot: BootRow, heard_ms: int) -> None:
        if not (self.boot and self.boot.id == boot.id and self._is_trusted(heard_ms)):
            self.timer = None
        self.model, self.boot, self.heard_ms, self.due_ms = model, boot, heard_ms, heard_ms

    def has_crossed(self, now_ms: int) -> bool:
        self.due_ms = _NEVER_MS
        if not (self.model and self.boot and self._is_trusted(now_ms)):
            return False
        node_ms = self.boot.last_node_ms + max(now_ms - self.heard_ms, 0)
        counts, change_ms = self.model.evaluate(self.index, node_ms)
        reading = counts / 10 ** self.model.settings.channels[self.index].decimals
        value = correction_at(self.calibration, now_ms)[0].value(reading)
        zone = Zone(int(zones(self.threshold, value)))
        self.timer = self.timer or Timer(is_held=zone is Zone.PAST)
        crossing = self.timer.take(now_ms, zone, self.threshold.duration_s)
        if change_ms is not None:
            self.due_ms = now_ms + change_ms - node_ms
        self.due_ms = min(self.due_ms, self.timer.due_ms(self.threshold.duration_s) or _NEVER_MS)
        return bool(crossing)

    def _is_trusted(self, now_ms: int) -> bool:
        model = self.model
        if not model or not model.trusted or model.status in FAULTS:
            return False
        return now_ms - self.heard_ms <= allowance_ms(model.settings.heartbeat_s)


class LiveCrossings:
    def __init__(self) -> None:
        self._followers: dict[tuple[int, str], _Follower] = {}
        self._of_node: dict[str, list[_Follower]] = {}
        self._counters: dict[int, int] = {}  # of each board's last frame
        self._heard_ms = 0

    def follow(self, sources: Iterable[EventSource], config: SiteConfig) -> None:
        earlier, self._followers, self._of_node = self._followers, {}, {}
        for source in sources:
            node = config.nodes.get(source.series.node)
            for index, channel in enumerate(node.channels if node else ()):
                series = source.series  # an earlier unit has one of its own
                if source.threshold and (channel.name, channel.unit) == (series.channel, series.unit):
                    as_read = converted(channel, series.board_unit or series.unit) or channel
                    follower = _Follower(source, source.threshold, index, as_read.calibration)
                    if (kept := earlier.get(source.key)) and kept.settings == follower.settings:
                        follower = kept
                    self._followers[source.key] = follower
                    self._of_node.setdefault(source.series.node, []).append(follower)
        self._counters, self._heard_ms = {}, 0

    def follows(self, source: EventSource) -> bool:
        return source.key in self._followers

    def look(self, context: Context, now_ms: int) -> Iterator[tuple[What, int]]:
        if not self._followers:
            return
        for row in context.store.table(RoutineQueries).boards_heard_since(min(self._heard_ms, now_ms)):
            self._heard_ms = row.heard_ms or 0
            if row.node in self._of_node and self._counters.get(row.id) != row.counter:
                self._counters[row.id] = row.counter
                self._hear(context.store, row)
        for follower in self._followers.values():
            if follower.due_ms <= now_ms and follower.has_crossed(now_ms):
                marks = context.store.marks.within(follower.source.series.id, now_ms, now_ms + 1)
                if not marks or marks[-1].quality == GOOD:
                    yield follower.source.what(bool(follower.timer and follower.timer.is_held)), now_ms

    def _hear(self, store: Store, row: BoardRow) -> None:
        revisions, boot = Revisions(store, row.id), store.boards.boot(row.id << BOOT_BITS | row.boot)
        assert boot  # saved with the board
        models = read_models(row.models, revisions.get)
        for follower in self._of_node[row.node]:
            follower.hear(models.get(follower.index), boot, row.heard_ms or 0)
