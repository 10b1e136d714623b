"""The gateway's side of the protocol with one board: frames in, receipts out."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from hushmote.alerts.engine import AlertEngine
from hushmote.config.settings import Kind, NodeConfig
from hushmote.ingest.nodes.channel_units import as_read
from hushmote.ingest.nodes.cipher import HostCcm
from hushmote.ingest.nodes.clock_tracking import ClockTracker
from hushmote.ingest.nodes.clones import CloneDetector
from hushmote.ingest.nodes.history import HistoryWriter, Record, read_records
from hushmote.ingest.nodes.live import LiveModel, models_as_text, read_models
from hushmote.ingest.nodes.log import Log
from hushmote.ingest.nodes.replay_challenge import ReplayChallenge
from hushmote.ingest.nodes.revisions import Revisions
from hushmote.ingest.nodes.update import Update
from hushmote.site.keys import Key
from hushmote.store.boards import BOOT_BITS, BoardRow, BootRow
from hushmote.store.contacts import Contact
from hushmote.store.store import Store
from hushmote_node.core.ccm import Forged
from hushmote_node.core.download import Download, are_sound, next_piece
from hushmote_node.core.frame import (
    SECTION_OVERHEAD,
    SETTINGS_PIECE,
    SETTINGS_PROGRESS,
    History,
)
from hushmote_node.core.notes import ERROR
from hushmote_node.core.rebuilding import unpack
from hushmote_node.core.receipt import Receipt
from hushmote_node.core.received import ReceivedFrame, decode_frame
from hushmote_node.core.sealing import RANDOM_SIZE, RECEIPT_OVERHEAD, Seal, fingerprint
from hushmote_node.core.settings import Settings, decode_settings
from hushmote_node.core.wire import Malformed

_LIFE_MS = 1 << 40  # 35 years, which no boot outlasts
_SLACK_MS = 60_000  # for changes of state that come within a millisecond, and are dated one after another
_SYNC_PAUSE_S = 2  # long enough for the gateway to have synced


class Opened(NamedTuple):
    """A frame that has been proved and read through, before anything is changed."""

    counter: int
    frame: ReceivedFrame
    settings: Settings | None  # None if the store has never seen the frame's revision
    live: list[tuple[int, int, tuple[int, int, int]]]
    history: History | None
    records: list[Record] | None  # likewise None
    excursion: list[int]  # one that is over, if the node has any to tell of


class Taken(NamedTuple):
    """What a frame has added to the history."""

    boot: BootRow
    held_before: int
    records: list[Record]


class Board:
    def __init__(self, store: Store, key: Key, row: BoardRow, node: NodeConfig) -> None:
        self._store = store
        self.key = key
        self.row = row
        self._seal = Seal(key.address, bytes.fromhex(key.secret), HostCcm)
        self.revisions = Revisions(store, row.id)
        self.as_read = as_read(store, key, row.id, node)
        self.wanted: Settings | None = None  # what to offer it
        self.timing = ClockTracker(store.contacts, self._boot(row.boot), row.drift, row.heard_ms)
        self.models = read_models(row.models, self.revisions.get)
        self.update: Update | None = None  # while there is one to offer
        self._log = Log(store, row)
        self._description = Download()
        self._challenge = ReplayChallenge(store, key.fingerprint)
        self._has_ignored_models = False  # of a challenged frame, which the node takes to have arrived
        self._heard_in_this_run = False
        self.clones = CloneDetector(row.counter, row.boot, self.timing.latest.node_ms)

    def rename(self, node: str) -> None:
        self.key, self.row.node = replace(self.key, node=node), node
        if self.update:
            self.update.key = self.key

    def peek(self, sealed: bytes) -> ReceivedFrame | None:
        """Reads a frame that has been refused for its counter."""
        try:
            return decode_frame(self._seal.open_frame(sealed))
        except (Forged, Malformed):
            return None

    def open(self, counter: int, sealed: bytes) -> Opened:
        """Raises Forged or Malformed."""
        frame = decode_frame(self._seal.open_frame(sealed))
        live, history, records = frame.live(), frame.history(), None
        if frame.boot >> BOOT_BITS or frame.time_ms > _LIFE_MS or (history and history.boot > frame.boot):
            raise Malformed("no such boot")
        excursion = frame.excursion()
        if max([index for index, _, _ in live] + excursion[:1], default=0) >= len(self.key.layout):
            raise Malformed("no such channel")
        if SETTINGS_PROGRESS in frame.sections and len(unpack(frame.sections[SETTINGS_PROGRESS])) < 2:
            raise Malformed("no such progress")
        if described := self._description.take(frame.sections.get(SETTINGS_PIECE)):
            if not are_sound(described, [kind in (Kind.STATE, Kind.BINARY) for _, kind in self.key.layout]):
                raise Malformed("no such settings")
            self.revisions.learn(decode_settings(described))
        if history and (coded_by := self.revisions.get(history.revision)):
            until_ms = frame.time_ms + _SLACK_MS if history.boot == frame.boot else _LIFE_MS
            records = read_records(history.records, coded_by, until_ms)
        return Opened(counter, frame, self.revisions.get(frame.revision), live, history, records, excursion)

    def challenge(self, opened: Opened, sealed: bytes, now_ms: int) -> bytes | None:
        """The receipt for a frame that may be a recording, and so must change nothing."""
        frame = opened.frame
        is_late = frame.boot == self.row.boot and self.timing.is_late(frame.time_ms, now_ms)
        if not (piece := self._challenge.demand(frame, is_late, now_ms)):
            return None
        self._has_ignored_models = True
        receipt = Receipt(max(now_ms // 1000, 0), 0, 0)
        receipt.sections[SETTINGS_PIECE] = piece
        return self._sealed(receipt, sealed)

    def take_live(self, opened: Opened, now_ms: int) -> None:
        frame, row = opened.frame, self.row
        self._heard_in_this_run = True
        if self._has_ignored_models:
            self._has_ignored_models = False
            self.distrust()
        if frame.boot == row.boot:
            row.frames += opened.counter - row.counter
        else:
            row.frames += frame.unanswered + 1
            boot = self._boot(frame.boot)
            boot.rate = self.timing.boot.rate
            self.timing = ClockTracker(self._store.contacts, boot, row.drift)
            self.models.clear()
        row.counter, row.boot, row.revision, row.heard_ms = opened.counter, frame.boot, frame.revision, now_ms
        self.timing.heard(Contact(frame.time_ms, now_ms, opened.counter), frame.unanswered, frame.late_s)
        self.timing.boot.last_node_ms = frame.time_ms
        if not opened.settings:
            self.distrust()
            return
        origin = frame.time_ms // (opened.settings.period_s * 1000)
        for index, status, model in opened.live:
            self.models[index] = LiveModel(status, model, origin, opened.settings)

    def take_history(
        self, opened: Opened, writer: HistoryWriter, series_of: Callable[[int, int], int]
    ) -> Taken | None:
        """Stores the records if they follow on."""
        history = opened.history
        if not history or opened.records is None:
            return None
        boot = self.timing.boot if history.boot == self.row.boot else self._boot(history.boot)
        taken = Taken(boot, boot.held, [])
        if history.after <= boot.held or history.from_oldest:
            if history.after > boot.held:
                writer.note_loss(boot, opened.frame.time_ms if boot is self.timing.boot else _LIFE_MS)
            for record in opened.records:
                if writer.write(series_of(record.channel, history.revision), boot, record):
                    self.row.readings += record.readings
                    taken.records.append(record)
            boot.held = max(boot.held, history.through)
        if boot is not self.timing.boot:
            self._store.boards.save_boot(boot)
        return taken

    def answer(
        self, opened: Opened, sealed: bytes, marks: tuple[int, int] | None, engine: AlertEngine, now_ms: int
    ) -> bytes:
        history = opened.history
        wanted = self._lacking() if opened.settings else 0
        receipt = Receipt(
            max(now_ms // 1000, 0), wanted, _SYNC_PAUSE_S if history and not history.records else 0
        )
        if marks:
            receipt.put_marks(*marks)
        if ERROR in opened.frame.sections:
            receipt.sections[ERROR] = self._log.take(opened.frame.sections[ERROR], engine, now_ms)
        if not opened.settings:
            self._ask_for(opened.frame.revision, receipt)
        elif history and opened.records is None:
            self._ask_for(history.revision, receipt)
        elif self.wanted and self.wanted.revision != opened.frame.revision:
            progress = opened.frame.sections.get(SETTINGS_PROGRESS)
            receipt.sections[SETTINGS_PIECE] = next_piece(self.wanted.encode(), progress, self._room(receipt))
        elif self.update:
            receipt.sections |= self.update.answer(opened.counter, opened.frame, self._room(receipt), now_ms)
            if self.update.over:
                self.update = None
        return self._sealed(receipt, sealed)

    def shift(self, by_ms: int) -> None:
        """At a jump of the clock. An earlier run's stamps stay, so the age of its models is then unknown."""
        if self.row.heard_ms is None:
            return
        if self._heard_in_this_run:
            self.timing.shift(by_ms)
            self.row.heard_ms += by_ms
        else:
            self.distrust()
        self.save()

    def distrust(self) -> None:
        for model in self.models.values():
            model.trusted = False

    def save(self) -> None:
        self.row.stale = False in [live.trusted for live in self.models.values()]
        self.row.models = models_as_text(self.models)
        self._store.boards.save(self.row)
        self._store.boards.save_boot(self.timing.boot)

    def _sealed(self, receipt: Receipt, frame: bytes) -> bytes:
        return self._seal.seal_receipt(fingerprint(frame), os.urandom(RANDOM_SIZE), receipt.encode())

    def _room(self, receipt: Receipt) -> int:
        """For the body of one more section."""
        return self.key.frame_size - RECEIPT_OVERHEAD - len(receipt.encode()) - SECTION_OVERHEAD

    def _lacking(self) -> int:
        """A bit for each channel that has no trusted model."""
        bits = (1 << len(self.key.layout)) - 1
        for index, live in self.models.items():
            bits ^= live.trusted << index
        return bits

    def _ask_for(self, revision: int, receipt: Receipt) -> None:
        """After a restore, the node may know settings that the store does not."""
        if self._description.revision != revision:
            self._description = Download(revision)
        receipt.sections[SETTINGS_PROGRESS] = self._description.progress()

    def _boot(self, number: int) -> BootRow:
        boot = self.row.id << BOOT_BITS | number
        return self._store.boards.boot(boot) or BootRow(boot)
