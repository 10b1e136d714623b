"""Keeps track of the excursions of every channel that has a threshold."""

from collections.abc import Iterator
from contextlib import contextmanager

from hushmote.alerts.engine import AlertEngine
from hushmote.alerts.excursions import Excursions
from hushmote.config.thresholds import Thresholds
from hushmote.store.alerts import THRESHOLD, Subject, Timers
from hushmote.store.store import Store


class Monitor:
    def __init__(self, store: Store, engine: AlertEngine) -> None:
        self._store = store
        self.engine = engine
        self.thresholds = Thresholds()
        self._stored = store.table(Timers).of_kind(THRESHOLD) if engine.on_duty else {}  # by the last run
        self._of_channel: dict[tuple[str, str], dict[str, Excursions]] = {}
        self._units: dict[tuple[str, str], str] = {}
        self._waiting: set[Excursions] = set()
        self.due_ms: int | None = None  # when to call `advance`

    def configure(self, thresholds: Thresholds, units: dict[tuple[str, str], str], now_ms: int) -> None:
        """`units` has an entry for each channel that a node or device reports."""
        self.thresholds = thresholds
        earlier = {each.subject for found in self._of_channel.values() for each in found.values()}
        earlier |= self._stored.keys() | {it for it in self.engine.in_force if it.kind == THRESHOLD}
        self._of_channel = {names: found for names, found in self._of_channel.items() if names in units}
        self._units.clear()
        self.engine.watching.clear()
        kept = {each for names, unit in units.items() for each in self._find(*names, unit)}
        self.engine.follow_settings(now_ms)
        for subject in sorted(earlier - {each.subject for each in kept}):
            self._store.table(Timers).set(subject, None)
            _, node, channel, name = subject
            self.engine.end(subject, now_ms, f'{node} {channel} is no longer watched by "{name}"')
        self._stored, self._waiting = {}, set()
        for each in kept:
            each.resume(now_ms)
            self._tend(each)

    @contextmanager
    def channel(self, node: str, channel: str, unit: str) -> Iterator[list[Excursions]]:
        """One for each of its thresholds. Whatever they are told within is saved."""
        yield (found := self._find(node, channel, unit))
        for each in found:
            self._tend(each)

    def rename(self, old: str, new: str) -> None:
        """Durations that are being counted go on. `configure` must follow."""
        for names in [names for names in self._of_channel if names[0] == old]:
            self._of_channel[new, names[1]] = found = self._of_channel.pop(names)
            for each in found.values():
                each.subject = each.subject.renamed(old, new)

    def watches(self, node: str, channel: str) -> bool:
        return bool(self._of_channel.get((node, channel)))

    def pause(self, time_ms: int, *names: str) -> None:
        """Stops counting the latest values at this time: all of them, or those of a node or its channel."""
        for each in list(self._waiting):
            if each.subject[1 : 1 + len(names)] == names:
                each.pause(time_ms)
                self._tend(each)

    def advance(self, now_ms: int) -> None:
        if self.due_ms is not None and self.due_ms <= now_ms:
            self.due_ms = None
            for each in sorted(self._waiting, key=lambda each: each.subject):
                each.advance(now_ms)
                self._tend(each)

    def clock_jumped(self, by_ms: int) -> None:
        self.due_ms = None
        for found in self._of_channel.values():
            for each in found.values():
                each.shift(by_ms)
                self._tend(each)

    def _find(self, node: str, channel: str, unit: str) -> list[Excursions]:
        names = node, channel
        if self._units.get(names) != unit and self.engine.on_duty:
            self._units[names], earlier = unit, self._of_channel.pop(names, {})
            watching = self.engine.watching[node][channel] = self.thresholds.watching(node, channel, unit)
            for threshold in watching:
                subject = Subject(THRESHOLD, node, channel, threshold.name)
                each = earlier.get(threshold.name) or Excursions(
                    self._store, self.engine, subject, self._stored.get(subject)
                )
                each.configure(threshold)
                self._of_channel.setdefault(names, {})[threshold.name] = each
        return list(self._of_channel.get(names, {}).values())

    def _tend(self, each: Excursions) -> None:
        each.save()
        if (due_ms := each.due_ms) is None:
            self._waiting.discard(each)
        else:
            self._waiting.add(each)
            self.due_ms = min(due_ms, self.due_ms or due_ms)
