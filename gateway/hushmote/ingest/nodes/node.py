"""A node as subscribers see it: whether it is there, and what its channels read now."""

from hushmote.alerts.monitor import Monitor
from hushmote.config.settings import NodeConfig
from hushmote.ingest.nodes.alerting import ChannelAlerts
from hushmote.ingest.nodes.board import Board, Opened, Taken
from hushmote.ingest.nodes.live import FAULTS
from hushmote.ingest.nodes.showing import live_trends, live_value
from hushmote.state.battery import declared_low, judge_battery
from hushmote.state.presence import Liveness, PresenceMachine
from hushmote.state.present import LiveValue, Origin, Presence, PresenceChange, Source, SourceChange
from hushmote.store.alerts import CLONED, SAMPLER, Subject
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store
from hushmote.times import duration
from hushmote.units import SAME, conversion
from hushmote_node.core.frame import DEGRADED, OK


def allowance_ms(heartbeat_s: int) -> int:
    """How long a node may be silent: a heartbeat on a slow clock, and time for a few retries."""
    return heartbeat_s * 1060 + min(max(heartbeat_s, 5), 120) * 1000


class Node:
    def __init__(self, store: Store, config: NodeConfig, monitor: Monitor) -> None:
        self._store = store
        self._monitor = monitor
        self._engine = monitor.engine
        self.name = config.name
        self.board: Board | None = None  # the newest that has been heard
        self.awaited: Board | None = None  # the newest with a key, while none has been heard
        self.liveness = Liveness()
        self._machine = PresenceMachine(self.name, self.liveness, store, monitor)
        self._state: Source | None = None
        self._series: dict[tuple[int, int], int] = {}
        self._alerts: dict[str, ChannelAlerts] = {}
        self._presence: PresenceChange | None = None
        self._values: dict[str, LiveValue] = {}
        self._changes_ms: dict[int, int] = {}  # when each channel's value is next to be worked out
        self.due_ms: int | None = None  # when `refresh` may next have news
        self.configure(config)

    def configure(self, config: NodeConfig) -> None:
        """Once it has a board, its channels are taken as that board reads them."""
        self.config = config = self.board.as_read.config if self.board else config
        self._declared = {channel.name: channel for channel in config.channels}
        self._batteries = {each.name: low for each in config.channels if (low := declared_low(each))}
        self._series.clear()
        self._alerts.clear()
        self._changes_ms.clear()

    def rename(self, name: str) -> list[SourceChange]:
        """Gives what had been published under the old name."""
        published, self.name = self.published(), name
        self._machine = PresenceMachine(name, self.liveness, self._store, self._monitor)
        self._state = self._presence = None
        self._values.clear()
        return published

    def forget_series(self) -> None:
        self._series.clear()

    def units(self) -> dict[str, str]:
        """Of the declared channels that its board has."""
        board = self.board or self.awaited
        return (
            {name: self._declared[name].unit for name, _ in board.key.layout if name in self._declared}
            if board
            else {}
        )

    def restore(self, board: Board) -> None:
        """Takes a board that has been heard, as the store has it."""
        self.board = board
        self.configure(self.config)
        self.liveness.presence = Presence.OFFLINE if board.row.offline else Presence.ONLINE
        self.liveness.deadline_ms = (board.row.heard_ms or 0) + self._allowance_ms(board)

    def resume(self, board: Board, now_ms: int, in_doubt: bool) -> None:
        """Carries on from the store. A node is not blamed for silence while the gateway was away."""
        self.restore(board)
        if in_doubt or self.liveness.deadline_ms <= now_ms:
            board.distrust()
            board.save()
            self.liveness.deadline_ms = now_ms + self._allowance_ms(board)

    def expect(self, board: Board, now_ms: int) -> None:
        """A board that has a key and is never heard goes offline like any other."""
        if not self.board and self.awaited is not board:
            self.awaited = board
            self.liveness.presence = Presence.OFFLINE if board.row.offline else Presence.WAITING
            self.liveness.deadline_ms = now_ms + self._allowance_ms(board)
            self._changes_ms.clear()

    def heard(self, board: Board, opened: Opened, now_ms: int) -> None:
        earlier, self.board = self.board, board
        if earlier is not board:
            self.configure(self.config)
            self._engine.end(Subject(CLONED, self.name), now_ms)
        self._machine.heard(now_ms + self._allowance_ms(board, opened.frame.revision), now_ms)
        if earlier is board and opened.frame.boot != board.row.boot:
            self._event(EventKind.RESTART, now_ms, "has restarted")
        if earlier is not board or opened.frame.boot != board.row.boot:
            self._engine.end(Subject(SAMPLER, self.name), now_ms)
        for index, status, _ in opened.live:
            before = board.models[index].status if index in board.models else OK
            if status != before and opened.settings:
                self._announce_status(board.key.layout[index][0], status, now_ms)
        board.row.offline = False
        board.take_live(opened, now_ms)
        if self._batteries and opened.settings:  # by what the frame says, and never by a prediction
            for index, status, _ in opened.live:
                if (low := self._batteries.get(board.key.layout[index][0])) and status not in FAULTS:
                    value = float(live_value(board, index, self._declared, now_ms)[0].value or 0)
                    judge_battery(self._engine, self._store.events, self.name, low, value, now_ms)
        self._changes_ms.clear()

    def judge(self, board: Board, opened: Opened, taken: Taken | None, now_ms: int) -> None:
        """Raises and ends alerts by a frame, once it has been stored."""
        layout = board.key.layout
        if opened.excursion and (alerts := self._alerts_of(layout[opened.excursion[0]][0])):
            alerts.take_excursion(board, opened, now_ms)
        for entry in opened.live:
            if alerts := self._alerts_of(layout[entry[0]][0]):
                alerts.take_live(board, opened, entry, now_ms)
        if taken:
            for record in taken.records:
                if alerts := self._alerts_of(layout[record.channel][0]):
                    alerts.take_history(taken.boot.id, record, not opened.excursion, now_ms)

    def report_clone(self, now_ms: int) -> None:
        message = f"two boards use the key of {self.name}. Switch the copy off, and flash the node again"
        self._engine.begin(Subject(CLONED, self.name), message, now_ms)

    def shift(self, by_ms: int) -> None:
        """Follows a jump of the gateway's clock."""
        self.liveness.deadline_ms += by_ms
        self._changes_ms.clear()
        if self.board:
            self.board.shift(by_ms)

    def series_of(self, index: int, revision: int) -> int:
        """Samples go to the unit that was asked for when they were taken."""
        if (index, revision) not in self._series and (board := self.board):
            read_in, unit = board.revisions.units(revision, board.as_read.units)[index]
            board_unit = "" if not unit or conversion(read_in, unit) == SAME else read_in
            series = self._store.series.ensure(self.name, *board.key.layout[index], unit, board_unit)
            self._series[index, revision] = series.id
        return self._series[index, revision]

    @property
    def presence(self) -> Presence:
        is_stale = self.board and self.board.row.stale and self.liveness.presence is Presence.ONLINE
        return Presence.STALE if is_stale else self.liveness.presence

    def state(self, now_ms: int, afresh: bool = False) -> Source:
        """With the values that were last published, or `afresh` where none are being published."""
        if afresh or not self._state:
            board, values = self.board, dict(self._values)
            if afresh and board:
                found = (
                    live_value(board, at, self._declared, now_ms)[0] for at in range(len(board.key.layout))
                )
                values = {value.channel: value for value in found}
            heard_ms = board.row.heard_ms if board else None
            trends = live_trends(board, self._declared, now_ms) if board else {}
            self._state = Source(self.name, Origin.NODE, self.presence, heard_ms, values, trends)
        return self._state

    def refresh(self, now_ms: int, with_values: bool) -> list[SourceChange]:
        """What has changed since the last call."""
        board, watched = self.board, self.board or self.awaited
        changes: list[SourceChange] = []
        self._state = None
        if watched and self.liveness.is_overdue(now_ms):
            self._go_offline(watched, now_ms)
        if not self._changes_ms:  # anything may have changed
            self._changes_ms = dict.fromkeys(
                range(len(board.key.layout) if board and with_values else 0), now_ms
            )
            if not self._presence or self._presence.presence is not self.presence:
                self._presence = PresenceChange(self.name, self.presence)
                changes.append(self._presence)
        self.due_ms = None
        if board:
            for index, change_ms in self._changes_ms.items():
                if change_ms <= now_ms:
                    value, self._changes_ms[index] = live_value(board, index, self._declared, now_ms)
                    before = self._values.get(value.channel)
                    if not before or before.value != value.value or before[:-1] != value[:-1]:
                        self._values[value.channel] = value
                        changes.append(value)
        if watched and not watched.row.offline:
            self.due_ms = min([self.liveness.deadline_ms, *self._changes_ms.values()])
        return changes

    def published(self) -> list[SourceChange]:
        return [*self._values.values(), *([self._presence] if self._presence else [])]

    def _go_offline(self, board: Board, now_ms: int) -> None:
        board.row.offline = True
        board.distrust()
        board.save()
        self._changes_ms.clear()
        heard_ms = board.row.heard_ms
        silence = (
            "since it got its key" if heard_ms is None else f"for {duration((now_ms - heard_ms) / 1000)}"
        )
        self._machine.go_offline(f"it has not been heard {silence}", now_ms)

    def _alerts_of(self, channel: str) -> ChannelAlerts | None:
        if channel not in self._alerts and channel in self._declared:
            self._alerts[channel] = ChannelAlerts(
                self._store, self._monitor, self.name, self._declared[channel]
            )
        return self._alerts.get(channel)

    def _allowance_ms(self, board: Board, revision: int | None = None) -> int:
        running = board.revisions.get(board.row.revision if revision is None else revision)
        return allowance_ms(running.heartbeat_s if running else self.config.heartbeat_s)

    def _announce_status(self, channel: str, status: int, now_ms: int) -> None:
        if status in FAULTS:
            self._event(
                EventKind.FAULT, now_ms, f"has no reading ({FAULTS[status]})", channel, fault=FAULTS[status]
            )
        elif status == DEGRADED:
            self._event(
                EventKind.DEGRADED,
                now_ms,
                "is past its radio budget, and outside its live bound for now",
                channel,
            )
        else:
            self._event(EventKind.RECOVERED, now_ms, "is live again", channel)

    def _event(self, kind: EventKind, now_ms: int, what: str, channel: str = "", **details: object) -> None:
        subject = f"{self.name} {channel}".strip()
        self._store.events.add(Event(kind, now_ms, f"{subject} {what}", self.name, channel, details=details))
