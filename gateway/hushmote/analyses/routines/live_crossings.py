"""Crossings of a node's live value. Its analogue history comes up to a heartbeat later, which is too late."""

from collections.abc import Iterable, Iterator

from hushmote.alerts.timer import Timer, Zone, zones
from hushmote.analyses.routines.sources import EventSource, What
from hushmote.config.settings import SiteConfig
from hushmote.series.samples import GOOD
from hushmote.state.present import LiveValue, State
from hushmote.store.store import Store


class _Follower:
    def __init__(self, source: EventSource) -> None:
        assert source.threshold
        self.source = source
        self.threshold = source.threshold
        self.timer: Timer | None = None  # None while nothing is known of the moment before
        self._live: LiveValue | None = None
        self._zone = Zone.PAST

    def has_crossed(self, live: LiveValue | None, now_ms: int) -> bool:
        if not (live and live.is_current and live.unit == self.source.series.unit):
            self.timer = None
            return False
        if live is not self._live:
            self._live, self._zone = live, Zone(int(zones(self.threshold, float(live.value or 0))))
        self.timer = self.timer or Timer(is_held=self._zone is Zone.PAST)
        return bool(self.timer.take(now_ms, self._zone, self.threshold.duration_s))


class LiveCrossings:
    def __init__(self) -> None:
        self._followers: dict[tuple[int, str], _Follower] = {}

    def follow(self, sources: Iterable[EventSource], config: SiteConfig) -> None:
        earlier, self._followers = self._followers, {}
        for source in sources:
            series, kept = source.series, earlier.get(source.key)
            channels = config.nodes[series.node].channels if series.node in config.nodes else ()
            if source.threshold and any(
                (it.name, it.unit) == (series.channel, series.unit) for it in channels
            ):
                is_same = kept and kept.threshold == source.threshold
                self._followers[source.key] = kept if kept and is_same else _Follower(source)

    def follows(self, source: EventSource) -> bool:
        return source.key in self._followers

    def due_ms(self) -> int | None:
        """When a value will have been past its threshold for long enough."""
        times_ms = (it.timer.due_ms(it.threshold.duration_s) for it in self._followers.values() if it.timer)
        return min(filter(None, times_ms), default=None)

    def look(self, store: Store, state: State) -> Iterator[tuple[What, int]]:
        now_ms = state.now_ms
        for follower in self._followers.values():
            series = follower.source.series
            if follower.has_crossed(state.value(series.node, series.channel), now_ms):
                marks = store.marks.within(series.id, now_ms, now_ms + 1)
                if not marks or marks[-1].quality == GOOD:
                    yield follower.source.what(bool(follower.timer and follower.timer.is_held)), now_ms
