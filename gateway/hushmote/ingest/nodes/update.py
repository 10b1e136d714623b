"""Offers a board an image, and hands out the pieces that it asks for, until it tells the outcome."""

from enum import StrEnum

from hushmote.site.images import Image, Images
from hushmote.site.keys import Key
from hushmote.store.events import Event, EventKind
from hushmote.store.maintenance import UpdateRow
from hushmote.store.store import Store
from hushmote.times import duration
from hushmote_node.core import notes
from hushmote_node.core.frame import Frame
from hushmote_node.core.wire import Malformed


class State(StrEnum):
    WAITING = "waiting"  # for the node's next contact
    SENDING = "sending"
    PAUSED = "paused"  # the link is too poor for now
    ON_TRIAL = "on trial"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


_OVER = (State.DONE, State.FAILED, State.CANCELLED)
_FAILURES = {
    notes.CRASHED: "went back, as the new firmware crashed",
    notes.HUNG: "went back, as the new firmware hung",
    notes.RESTARTING: "went back, as the new firmware kept restarting",
    notes.UNHEARD: "went back, as the new firmware could not reach the gateway",
    notes.NOT_STORED: "could not store the new firmware",
}

# Each frame of a download spends one credit, and each step forward earns some. So a download that
# takes more than _EARNED frames a piece runs out, and rests for twice as long each time.
_CREDIT, _EARNED = 128, 4
_MOST_SPENT = 8  # at a time: a longer silence is an outage, in which the node backs off by itself
_FIRST_PAUSE_MS, _LONGEST_PAUSE_MS = 3_600_000, 86_400_000


class Update:
    def __init__(self, store: Store, images: Images, key: Key, row: UpdateRow) -> None:
        self._store = store
        self._images = images
        self.key = key
        self.row = row
        self._name = bytes.fromhex(row.name)
        self._credit = _CREDIT
        self._pause_ms = _FIRST_PAUSE_MS
        self._counter = -1

    @classmethod
    def begin(cls, store: Store, images: Images, key: Key, board: int, image: Image) -> "Update":
        images.save(key.address, image)
        row = UpdateRow(board, image.name, image.contents, len(image.data), image.index_size, State.WAITING)
        store.updates.save(row)
        return cls(store, images, key, row)

    @classmethod
    def resume(cls, store: Store, images: Images, key: Key, board: int) -> "Update | None":
        row = store.updates.of(board)
        return cls(store, images, key, row) if row and row.state not in _OVER else None

    @property
    def over(self) -> bool:
        return self.row.state in _OVER

    def cancel(self) -> None:
        self._enter(State.CANCELLED)

    def answer(self, counter: int, frame: Frame, room: int, now_ms: int) -> dict[int, bytes]:
        """A section for the receipt, if any. Its body may have `room` bytes."""
        row, report = self.row, self._report(frame)
        sent, self._counter = min(counter - self._counter, frame.unanswered + 1), counter
        stage, offset = report or (notes.FETCHING, 0)
        if stage != notes.FETCHING:
            self._take_stage(stage, now_ms)
            return {}
        if now_ms < row.resume_ms <= now_ms + _LONGEST_PAUSE_MS:  # further off, the clock has jumped
            return {}
        if row.state == State.SENDING and not self._affords(sent, offset > row.reached, now_ms):
            return {}
        if not report:
            return {notes.UPDATE: notes.offer(self._name, row.index_size)}
        if offset >= row.size:
            return {}
        self._reach(offset, now_ms)
        try:
            return {notes.UPDATE_PIECE: self._images.piece(self.key.address, row.name, offset, room)}
        except OSError as error:
            self._fail(f"was not updated, as the gateway cannot read the image ({error.strerror})", now_ms)
            return {}

    def _report(self, frame: Frame) -> tuple[int, int] | None:
        """The stage and the offset, if the frame speaks of this image."""
        try:
            name, stage, offset = notes.read_progress(frame.sections.get(notes.UPDATE, b""))
        except Malformed:  # as when there is no such section
            return None
        return (stage, offset) if name == self._name else None

    def _affords(self, frames: int, advanced: bool, now_ms: int) -> bool:
        self._credit = min(self._credit + _EARNED * advanced - min(frames, _MOST_SPENT), _CREDIT)
        if self._credit >= 0:
            return True
        self.row.resume_ms, pause = now_ms + self._pause_ms, duration(self._pause_ms / 1000)
        self._enter(State.PAUSED)
        self._event(
            EventKind.UPDATE_PAUSED, now_ms, f"has too poor a link to go on updating. Next try in {pause}"
        )
        self._credit, self._pause_ms = _CREDIT, min(2 * self._pause_ms, _LONGEST_PAUSE_MS)
        return False

    def _reach(self, offset: int, now_ms: int) -> None:
        row, shown = self.row, progress_text(self.row)
        if row.state == State.WAITING:
            self._event(EventKind.UPDATE_STARTED, now_ms, "is fetching new firmware")
        row.state, row.reached = State.SENDING, max(row.reached, offset)
        if progress_text(row) != shown:
            self._store.updates.save(row)

    def _take_stage(self, stage: int, now_ms: int) -> None:
        if stage == notes.RUNNING:
            self._enter(State.DONE)
            self._event(EventKind.UPDATED, now_ms, "has kept its new firmware")
        elif stage != notes.ON_TRIAL:
            self._fail(_FAILURES.get(stage, "went back"), now_ms)
        elif self.row.state != State.ON_TRIAL:
            self._enter(State.ON_TRIAL)

    def _fail(self, why: str, now_ms: int) -> None:
        self.row.why = why
        self._enter(State.FAILED)
        self._event(EventKind.UPDATE_FAILED, now_ms, why)

    def _enter(self, state: State) -> None:
        self.row.state = state
        self._store.updates.save(self.row)
        if self.over:
            self._images.remove(self.key.address, self.row.name)

    def _event(self, kind: EventKind, now_ms: int, what: str) -> None:
        node = self.key.node
        self._store.events.add(Event(kind, now_ms, f"{node} {what}", node, details={"image": self.row.name}))


def progress_text(row: UpdateRow) -> str:
    if row.state in (State.SENDING, State.PAUSED):
        return f"{row.state} {row.reached * 100 // row.size}%"
    return f"{row.state}: {row.why}" if row.why else str(row.state)
