"""Frames, points, observations and the time go in. Receipts, stored history and state changes come out.

The daemon drives this from asyncio; replay and import drive it from a loop. The driver commits the
store before it sends a receipt, and tells `durable_offsets` when it has synced.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from hushmote.alerts.coverage import end_undeclared, review_coverage, with_threshold_units
from hushmote.alerts.engine import AlertEngine
from hushmote.alerts.monitor import Monitor
from hushmote.analyses.base import Findings, Step, take_step
from hushmote.analyses.registry import all_analyses
from hushmote.building.places import Places, keep_places, with_rooms
from hushmote.config.settings import SiteConfig
from hushmote.ingest.bundles import Bundles, is_cluster_packet
from hushmote.ingest.clock_correction import ClockCorrection
from hushmote.ingest.devices.device import Device
from hushmote.ingest.devices.devices import Devices
from hushmote.ingest.durable_offsets import DurableOffsets
from hushmote.ingest.node_registry import NodeRegistry, Schedule
from hushmote.ingest.nodes.board import Board
from hushmote.ingest.nodes.clock_tracking import BOARD_DRIFT
from hushmote.ingest.nodes.history import HistoryWriter
from hushmote.ingest.nodes.node import Node
from hushmote.series.calibrating import keep_calibrations
from hushmote.series.recording import Points, Recorded, record_points
from hushmote.site.audit_log import log_settings
from hushmote.site.keys import Key
from hushmote.site.renaming import follow_renames
from hushmote.site.terms import keep_terms
from hushmote.state.present import Source, State, StateChange, Withdrawn
from hushmote.store.events import Event, EventKind
from hushmote.store.names import Names, Rename
from hushmote.store.store import Store
from hushmote.store.terms import Channel
from hushmote_node.core.ccm import Forged
from hushmote_node.core.sealing import read_header
from hushmote_node.core.wire import Malformed

REFUSALS = ("malformed", "unknown", "replayed", "forged")


class Pipeline:
    def __init__(
        self,
        store: Store,
        publish: Callable[[StateChange], None] | None = None,
        drift: float = BOARD_DRIFT,
        alerts: bool = False,
    ) -> None:
        """With no `publish`, live values are not worked out, and alerts are raised only if asked for."""
        self.store = store
        self._publish = publish or (lambda change: None)
        self._watched = publish is not None
        self.config = SiteConfig({})
        self.keys: set[Key] | None = None  # all that have been issued, once it is configured
        self.alerts = AlertEngine(store, on_duty=alerts or self._watched)
        self._monitor = Monitor(store, self.alerts)
        self.registry = NodeRegistry(store, drift, self._monitor)
        self.devices = Devices(store, self._publish, self._monitor)
        self.durable_offsets = DurableOffsets()
        self.analyses = all_analyses()  # made afresh after a correction, since they remember names and series
        self.is_being_corrected = False
        self.refused = Counter({why: store.last_run.refused[why].get() for why in REFUSALS})
        self._saved_refusals = self.refused.copy()
        self.refreshes = self.reviews = 0  # of a node's live values, and of the site's channels and units
        self.heard_on: dict[str, str] = {}  # the link that each node's latest frame came by
        self._history = HistoryWriter(store)
        self._bundles = Bundles(self.receive)
        self._schedule = Schedule()
        self._noted = self.config.thresholds, set[Channel]()  # whose terms the store has
        self._places: Places | None = None
        self._move_ms: int | None = None  # when a node next changes rooms
        self._clock_correction = ClockCorrection(store)

    def configure(self, config: SiteConfig, keys: Iterable[Key], now_ms: int, in_doubt: bool = True) -> None:
        """`in_doubt` says that the stored models of nodes that join may have been overtaken."""
        is_starting, self.keys = self.keys is None, set(keys)
        clock_error_ms = self._clock_correction.resume(now_ms) if is_starting else 0
        in_doubt |= bool(clock_error_ms)
        keep_calibrations(self.store, config)
        places = keep_places(self.store, config, now_ms)
        if not (places.problem and self._places):  # a broken file must not empty the rooms that are watched
            self._places = places
        self.config = config = self._placed(with_threshold_units(self.store, config), now_ms)
        log_settings(self.store, config, now_ms)
        for node in self.registry.configure(config, self.keys, now_ms, in_doubt):
            for change in node.published():
                self._publish(Withdrawn(*change.subject))
        for change in self.devices.configure(config.devices, now_ms, in_doubt):
            self._publish(Withdrawn(*change.subject))
        for name in self.registry.nodes:
            self._schedule.add(name, now_ms)
        end_undeclared(self.alerts, config, now_ms)
        self._review(now_ms)
        keep_terms(self.store, self.config, now_ms)
        if is_starting:
            self.devices.resume(clock_error_ms, in_doubt)
        self.devices.judge_present(now_ms)

    def enrol(self, keys: Sequence[Key], now_ms: int) -> list[Board]:
        """Takes new keys. To `configure` a large site for them would hold up its receipts."""
        self.keys = {*(self.keys or ()), *keys}
        boards = list(map(self.registry.enrol, keys))
        for board in boards:
            self.registry.nodes[board.key.node].expect(board, now_ms)
            self._schedule.add(board.key.node, now_ms)
        self._review(now_ms)
        return boards

    def follow_renames(self, renames: Sequence[Rename]) -> None:
        """Before `configure`, with the settings that have the new names. Nothing goes stale or offline."""
        for _, old, new in follow_renames(self.store, renames):
            self.alerts.rename(old, new)
            self._monitor.rename(old, new)
            for change in (*self.registry.rename(old, new), *self.devices.rename(old, new)):
                self._publish(Withdrawn(*change.subject))
            self.analyses = all_analyses()

    def forget_history(self) -> None:
        """Forgets what it remembers of stored history, after the owner has taken some out."""
        for source in self._sources().values():
            source.forget_series()
        self._history = HistoryWriter(self.store)
        self.analyses = all_analyses()

    def receive(self, sealed: bytes, now_ms: int, link: str = "") -> bytes | None:
        """Returns the receipt. A frame that gets none has changed nothing but a tally."""
        if is_cluster_packet(sealed):
            counted = self.refused.total()  # its frames come back through here, and are counted singly
            answer = self._bundles.answer(sealed, now_ms, link)
            # A bridge overhears what heads and members say. That is no fault, so users see no such tally.
            return answer if answer or self.refused.total() > counted else self._refuse("overheard")
        try:
            address, counter = read_header(sealed)
            if not (found := self.registry.find(address)):
                return self._refuse("unknown")
            node, board = found
            if counter <= board.row.counter:
                if (frame := board.peek(sealed)) and board.clones.is_conflict(counter, frame, now_ms):
                    node.report_clone(now_ms)
                return self._refuse("replayed")
            opened = board.open(counter, sealed)
        except Malformed:
            return self._refuse("malformed")
        except Forged:
            return self._refuse("forged")
        if challenge := board.challenge(opened, sealed, now_ms):
            return challenge
        if board.clones.is_conflict(counter, opened.frame, now_ms):
            node.report_clone(now_ms)
        if board.clones.is_disputed(now_ms):
            return self._refuse("replayed")

        self.registry.follow_calibration(now_ms)
        self._clock_correction.note(board, opened.frame, now_ms)
        earlier = node.board or node.awaited
        node.heard(board, opened, now_ms)
        self.heard_on[board.row.node] = link
        if not earlier or earlier.key.layout != board.key.layout:
            self._review(now_ms)
        taken = board.take_history(opened, self._history, node.series_of)
        board.save()
        if self.alerts.on_duty:
            node.judge(board, opened, taken, now_ms)
        self._refresh(node, now_ms)
        marks = self.durable_offsets.marks(taken.boot, taken.held_before) if taken else None
        return board.answer(opened, sealed, marks, self.alerts, now_ms)

    def record(self, points: Points, import_id: int | None = None) -> Recorded:
        return record_points(self.store, points, import_id)

    def advance(self, now_ms: int) -> None:
        self._monitor.advance(now_ms)
        for name in self._schedule.take_due(now_ms):
            if node := self.registry.nodes.get(name):
                self._refresh(node, now_ms)
        self.devices.advance(now_ms)
        if self._move_ms is not None and self._move_ms <= now_ms:
            self.config = self._placed(self.config, now_ms)
            self.registry.follow_thresholds(self.config, now_ms)
            self._review(now_ms)
        if self.devices.has_new_channels:
            self._review(now_ms)
        self.alerts.advance(now_ms)

    def next_due(self) -> int | None:
        """When to call `advance`."""
        times = self._schedule.next_due(), self.devices.next_due(), self._monitor.due_ms, self.alerts.due_ms
        return min((each for each in (*times, self._move_ms) if each is not None), default=None)

    def state(self, now_ms: int) -> State:
        """A snapshot that any thread may read."""
        return State(now_ms, {each.name: each for each in self.each_state(now_ms)})

    def each_state(self, now_ms: int) -> Iterator[Source]:
        """Each is worked out when it is taken."""
        return (each.state(now_ms, not self._watched) for each in self._sources().values())

    def present(self) -> list[StateChange]:
        """All that is true now, for a subscriber who has missed the changes."""
        published = [each for node in self.registry.nodes.values() for each in node.published()]
        published += self.devices.published()
        told = {each.subject for each in published}
        known = {
            (series.node, channel)
            for series in self.store.series.ever_live()
            for channel in (series.channel, "")
        }
        known |= self.store.table(Names).former_channels()
        return [*published, *(Withdrawn(*subject) for subject in sorted(known - told))]

    def heads(self) -> dict[str, str]:
        """For each node whose latest frame came through a cluster head, that head's name."""
        boards = self.registry.boards
        return {
            board.row.node: boards[head].row.node
            for address, board in boards.items()
            if (head := self._bundles.head_of(address, board.row.heard_ms)) is not None and head in boards
        }

    def accept(self, step: Step) -> None:
        """An analysis's results go into the same transaction as its cursor."""
        self._unload(step.findings)
        if step.cursor != (cursor := self.store.cursors.analyses[step.analysis]).get():
            cursor.set(step.cursor)
        for value in step.findings.values:
            self._publish(value)

    def analyse(self, config: SiteConfig | None = None, now_ms: int | None = None) -> None:
        """Brings every analysis up to date, for drivers that have no event loop to keep free."""
        state = None if now_ms is None else self.state(now_ms)
        for analysis in self.analyses:
            more = True
            while more:
                self.accept(
                    step := take_step(analysis, config or self.config, state, self.store, self._unload)
                )
                more = step.more

    @property
    def is_clock_in_doubt(self) -> bool:
        return self._clock_correction.is_in_doubt

    def clock_is_right(self) -> None:
        """The gateway's clock is known to be right, so no later jump will move the stamps made so far."""
        self._clock_correction.vouch()
        self.devices.clock_is_right()

    def clock_jumped(self, by_ms: int, now_ms: int) -> None:
        """The new time is taken for the true one, and stamps from the unproven clock are moved to fit."""
        self._clock_correction.shift(by_ms, now_ms)
        self._monitor.clock_jumped(by_ms)
        self.alerts.clock_jumped(by_ms, now_ms)
        self._schedule = Schedule()
        for node in self.registry.nodes.values():
            node.shift(by_ms)
            self._refresh(node, now_ms)
        self.devices.clock_jumped(by_ms, now_ms)
        if self._places and self._places.plan.moves:
            self._move_ms = now_ms
        message = f"the gateway's clock jumped by {by_ms / 1000:+.0f} s"
        self.store.events.add(Event(EventKind.CLOCK_JUMP, now_ms, message, details={"by_s": by_ms / 1000}))

    def save_tallies(self) -> None:
        if self.refused != self._saved_refusals:
            for why, count in self.refused.items():
                self.store.last_run.refused[why].set(count)
            self._saved_refusals = self.refused.copy()

    def _sources(self) -> dict[str, Node | Device]:
        return {**self.registry.nodes, **{each.config.name: each for each in self.devices.adopted.values()}}

    def _placed(self, config: SiteConfig, now_ms: int) -> SiteConfig:
        assert self._places
        self._move_ms = self._places.next_move_ms(now_ms)
        self.alerts.rooms = {node: room.name for node, room in self._places.rooms(now_ms).items()}
        return with_rooms(config, self._places, now_ms)

    def _review(self, now_ms: int) -> None:
        """Matches the thresholds with the channels that nodes and devices really have."""
        self.devices.has_new_channels = False
        self.reviews += 1
        named = {each.channel for each in self.config.thresholds}
        units = {
            (name, channel): unit
            for name, source in (self._sources().items() if named else ())
            for channel, unit in source.units().items()
            if channel in named
        }
        before, self.config = self.config, with_threshold_units(self.store, self.config, units)
        if before.thresholds != self.config.thresholds:
            self.registry.follow_thresholds(self.config, now_ms)
        channels, (thresholds, noted) = {(*names, unit) for names, unit in units.items()}, self._noted
        keep_terms(
            self.store,
            self.config,
            now_ms,
            channels - noted if thresholds == self.config.thresholds else channels,
        )
        self._noted = self.config.thresholds, channels
        if self.alerts.on_duty:
            self._monitor.configure(self.config.thresholds, units, now_ms)
            keyed = {key.node for key in self.keys or ()}
            review_coverage(self.store, self.alerts, self.config, units, keyed, now_ms)

    def _unload(self, findings: Findings) -> None:
        for mark in findings.marks:
            self.store.marks.add(mark)
        for event in findings.events:
            self.store.events.add(event)
        for write in findings.writes:
            write(self.store)
        findings.marks, findings.events, findings.writes = [], [], []

    def _refuse(self, why: str) -> bytes | None:
        self.refused[why] += 1
        return None

    def _refresh(self, node: Node, now_ms: int) -> None:
        self.refreshes += 1
        for change in node.refresh(now_ms, self._watched):
            self._publish(change)
        if node.due_ms is not None:
            self._schedule.add(node.name, node.due_ms)
