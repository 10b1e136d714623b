"""The interface of an analysis, and one step of it. A step only reads, and its findings can be pickled."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from hushmote.config.settings import SiteConfig
from hushmote.series.reader import Reader
from hushmote.state.present import DerivedValue, Origin, State
from hushmote.store.chunks import LIVE, UTC, Span
from hushmote.store.events import Event
from hushmote.store.marks import Mark
from hushmote.store.series import Series
from hushmote.store.store import Store

_CHUNKS_IN_A_STEP = 50_000
# A file's chunk may hold months, and these analyses have findings for each day that they read.
_IMPORTED_IN_A_STEP = {"rollups": 64}


@dataclass(frozen=True, slots=True)
class Change:
    """New history. It may be old news: a backlog arrives late, and a file may be from any year."""

    series: Series
    start_ms: int
    end_ms: int  # the first moment after it
    source: Origin

    @property
    def is_live(self) -> bool:
        """What is found in a file raises no alert."""
        return self.source is not Origin.FILE


@dataclass(frozen=True)
class Context:
    """What an analysis may look at."""

    store: Store  # only to be read
    reader: Reader
    config: SiteConfig
    state: State | None  # None in a replay or an import, where nobody waits to hear of the present
    # A driver that writes on the same thread stores the findings so far, so years of them are never held.
    unload: "Unload" = lambda findings: None

    @property
    def now_ms(self) -> int | None:
        return self.state.now_ms if self.state else None


@dataclass
class Findings:
    marks: list[Mark] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    values: list[DerivedValue] = field(default_factory=list)
    writes: list[Callable[[Store], None]] = field(default_factory=list)  # to the analysis's own tables
    due_ms: int | None = None  # when time alone calls for another step
    is_eager: bool = False  # it wants a step after every frame and message, not only after new history


Unload = Callable[[Findings], None]  # takes out of them what it has stored


class Analysis(Protocol):
    name: str
    pause_s: float  # the least between the daemon's steps

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        """May see the same range again. An episode that overlaps a stored one is not repeated.

        The daemon also calls it with no changes: after an event or an edit, and when it is due.
        """


@runtime_checkable
class Selective(Protocol):
    """An analysis that can pass over changes unseen. To date one may cost more than its whole step."""

    def choose(self, context: Context, spans: list[Span]) -> list[Span]: ...


def chosen_by(analysis: Analysis, context: Context, spans: list[Span]) -> list[Span]:
    return analysis.choose(context, spans) if spans and isinstance(analysis, Selective) else spans


@dataclass(frozen=True)
class Step:
    analysis: str
    cursor: int
    findings: Findings
    more: bool  # is the analysis still behind?
    pause_s: float = 0


def take_step(
    analysis: Analysis, config: SiteConfig, state: State | None, store: Store, unload: Unload = Context.unload
) -> Step:
    is_off = analysis.name in config.models.off
    start = store.chunks.last_id() if is_off else store.cursors.analyses[analysis.name].get()
    # With nobody waiting, one step takes everything: each would read the neighbours' history again.
    most = _CHUNKS_IN_A_STEP if state else sys.maxsize
    if analysis.name in _IMPORTED_IN_A_STEP:
        most = store.chunks.holding_imported(start, most, _IMPORTED_IN_A_STEP[analysis.name])
    cursor, spans = store.chunks.changed(start, most)
    reader, changes = Reader(store), []
    context = Context(store, reader, config, state, unload)
    for span in chosen_by(analysis, context, spans):
        start_ms, last_ms = reader.in_utc(span)
        source = {UTC: Origin.FILE, LIVE: Origin.DEVICE}.get(span.boot, Origin.NODE)
        changes.append(Change(store.series.get(span.series), start_ms, last_ms + 1, source))
    findings = analysis.run(context, changes)
    return Step(analysis.name, cursor, findings, cursor - start >= most, analysis.pause_s)
