"""A node's side of the protocol: it is given samples, receipts and the time, and gives frames.

Times are in ms since the boot. Sample number n belongs to n periods after it.
"""

from .backlog import DEFAULT_PAGES, Backlog
from .channels import Channels
from .counters import Counters
from .frame import LIVE, PROMPT_MS, SECTION_OVERHEAD, SETTINGS_PIECE, SETTINGS_PROGRESS, Frame
from .receipt import MARKS, Receipt, decode_receipt
from .record import MAX_RECORD_SIZE, read_head, split
from .retry import learn_losses, retry_delay_ms
from .sealing import FRAME_OVERHEAD, Seal, fingerprint
from .settings import STATE, decode_settings, load_settings
from .wire import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .download import Download
    from .flash import Flash

_HOUR_MS = 3_600_000
_RIPE_MS = 900_000  # a younger record stays open, so that a burst of frames does not shred the history
_DAY_MS = 86_400_000
_MOST_UNANSWERED = 8191

# A record, with its length, must fit a frame whose other numbers are all at their longest.
_AROUND_A_RECORD = 43
_FULL_SECTION = MAX_RECORD_SIZE + 16  # the longest record, and what stands before it
_AROUND_HISTORY = 40  # the same in an ordinary frame, before any models


def _excursions() -> "Any":
    from . import excursions  # only a node with thresholds loads it

    return excursions


class Reporter:
    def __init__(
        self,
        seal: Seal,
        flash: "Flash",
        frame_size: int,
        max_pages: int = DEFAULT_PAGES,
        saved: "list[list[Any]] | None" = None,
    ) -> None:
        """Starts a new boot, or carries on from what `save` gave. Never use that twice."""
        self._seal = seal
        self.flash = flash
        self.frame_size = frame_size
        self.room = frame_size - _AROUND_HISTORY  # for history or notes, in a frame with no models
        self._record_limit = min(frame_size - _AROUND_A_RECORD, MAX_RECORD_SIZE)
        self.notes: dict[int, bytes] = {}  # more sections, which frames carry until one is answered
        self._noted: dict[int, bytes] = {}
        self._asked = b""  # the fingerprint of the frame that awaits a receipt
        self._asked_ms = 0
        self._draining = False

        self.due_ms = _HOUR_MS  # when to send, if no sample calls for it sooner
        self._unanswered = self._day = self._paused_ms = self._late_s = self._losses = 0
        self.download: Download | None = None
        settings = saved[0][0] if saved else load_settings(flash)
        self._counters = Counters(flash, saved[1] if saved else None)
        self.backlog = Backlog(flash, max_pages, self._counters.boot, settings, saved[2] if saved else None)
        self.configure(None)
        if saved:
            self.due_ms, self._unanswered, self._day, self._paused_ms = saved[0][1:5]
            self._tend_ms, self._late_s, self._losses = saved[0][5:]
            self.channels.load(saved[3:])
        elif self.channels.limited:
            _excursions().restore_timers(self.channels, flash)

    def next_sample_ms(self) -> int:
        return self.channels.next * self._period_ms

    def sample(self, now_ms: int, values: "Sequence[int | None]") -> None:
        """Counts for the channels that are not states, at or after `next_sample_ms`."""
        channels = self.channels
        number = now_ms // self._period_ms
        if number > channels.next:
            channels.skip_to(number)
        if channels.sample(values) and (not self._unanswered or channels.crossed):
            self.due_ms = now_ms
        if channels.unsaved:
            self.spill()
        if now_ms >= self._tend_ms:
            self.tend(now_ms, now_ms)

    def change(self, now_ms: int, index: int, value: int | None) -> None:
        """A state channel's debounced value. A change gets one try even while the node backs off."""
        if self.channels.change(index, now_ms, value):
            self.due_ms = now_ms

    def note(self, now_ms: int, kind: int, body: bytes) -> None:
        """Adds a section to the next frames, and sends one now unless the node is backing off."""
        self.notes[kind] = body
        if not self._unanswered:
            self.due_ms = now_ms

    def hand_over(self, now_ms: int) -> None:
        """Sends all history now, and keeps at it until `drained`."""
        self._cut()
        self._draining, self.due_ms = True, now_ms

    def drained(self) -> bool:
        return not (self.backlog.unsent or self.backlog.waiting)

    def unanswered(self) -> int:
        """Frames since the last receipt."""
        return self._unanswered

    def address(self) -> int:
        return self._seal.address

    def frame(self, now_ms: int, waits: bool = False) -> bytes:
        """The sealed frame to send now. Until its receipt comes, `due_ms` is the time to try again.

        `waits` says that a head may hold it, so that its arrival says little about the node's clock.
        """
        channels, origin = self.channels, now_ms // self._period_ms
        channels.skip_to(origin)
        self.tend(now_ms, now_ms)
        frame = Frame(self._counters.boot, self.settings.revision, now_ms, self._unanswered)
        if waits or self._late_s:
            frame.late_s = self._late_s
        room = self.frame_size - FRAME_OVERHEAD - len(frame.encode())

        if channels.limited:
            _excursions().note_one(channels, self.notes)

        # Notes go first, then the models that are due. The other models ride along, unless
        # history presses and they would crowd it out.
        for kind, body in sorted(self.notes.items()):
            if len(body) + SECTION_OVERHEAD <= room:
                frame.sections[kind] = body
                room -= len(body) + SECTION_OVERHEAD
        self._noted = dict(frame.sections)
        live_room = room - SECTION_OVERHEAD
        spare_room = min(live_room // 6, live_room - _FULL_SECTION) if self._pressing() else live_room
        live = channels.live_section(origin, live_room, spare_room)
        if live:
            frame.sections[LIVE] = live
            room = live_room - len(live)
        self._add_history(frame, room - SECTION_OVERHEAD)

        sealed = self._seal.seal_frame(self._counters.take(), frame.encode())
        self._asked, self._asked_ms = fingerprint(sealed), now_ms
        self._unanswered = min(self._unanswered + 1, _MOST_UNANSWERED)
        self.due_ms = now_ms + retry_delay_ms(
            self._unanswered, self.settings.heartbeat_s, sealed, self._losses
        )
        channels.frames_today += 1
        return sealed

    def receive(self, now_ms: int, sealed: bytes) -> Receipt | None:
        """Returns the receipt, or None for anything but the first true answer to the last frame."""
        try:
            receipt = decode_receipt(self._seal.open_receipt(self._asked, sealed))
            marks = MARKS in receipt.sections and receipt.marks()
        except ValueError:
            return None
        self._losses = learn_losses(self._losses, self._unanswered)
        self._asked, self._unanswered = b"", 0
        self._late_s = max(0, (now_ms - self._asked_ms - PROMPT_MS + 999) // 1000)
        for kind, body in self._noted.items():
            if self.notes.get(kind) == body:  # and not a newer one, made while the receipt was on its way
                del self.notes[kind]
        if self.channels.limited and SETTINGS_PIECE not in receipt.sections:  # that may be a challenge
            _excursions().confirm(self.channels, self._noted, self.notes)
        if marks:
            self.backlog.settle(marks[0], marks[1], self._record_limit)
        due = self.channels.confirm(receipt.wanted)
        if SETTINGS_PIECE in receipt.sections or SETTINGS_PROGRESS in receipt.sections:
            from .settings_change import exchange_settings

            try:
                exchange_settings(self, receipt.sections, now_ms)
            except Malformed:  # the settings stay as they are
                pass

        # Heartbeats fall on samples, so that they cost no wake of their own.
        periods = self.settings.heartbeat_s // self.settings.period_s
        self.due_ms = (self._asked_ms // self._period_ms + periods) * self._period_ms
        self._paused_ms = now_ms + receipt.pause_s * 1000
        if due or self.notes:
            self.due_ms = now_ms
        elif self._pressing():
            self.due_ms = min(self.due_ms, self._paused_ms)
        return receipt

    def save(self) -> "list[list[Any]]":
        """Everything that must outlast a deep sleep."""
        own: list[Any] = [self.backlog.tail.settings, self.due_ms, self._unanswered, self._day]
        own += [self._paused_ms, self._tend_ms, self._late_s, self._losses]
        return [own, self._counters.save(), self.backlog.save()] + self.channels.save()

    def spill(self) -> None:
        """Moves all history from memory to flash, and with it the thresholds' timers."""
        self._cut()
        self.backlog.spill()
        if self.channels.limited:
            _excursions().save_timers(self.channels, self.flash, self._counters.boot)

    def configure(self, now_ms: int | None) -> None:
        """Starts the channels afresh under the backlog's settings, at the boot or at the next period."""
        self.settings = decode_settings(self.backlog.tail.settings)
        self._period_ms = self.settings.period_s * 1000
        first = 0 if now_ms is None else now_ms // self._period_ms + 1
        self.channels = Channels(self.settings, first, self._record_limit, self._keep)
        self._tend_ms = 0

    def _keep(self, record: bytes) -> None:
        self.backlog.append(record)
        if not self._unanswered and self._pressing():
            self.due_ms = min(self.due_ms, self._paused_ms)

    def _pressing(self) -> bool:
        """Is there enough history to be worth a frame of its own?"""
        enough = 1 if self._draining else self.room
        return self.backlog.waiting or self.backlog.unsent >= enough

    def _add_history(self, frame: Frame, room: int) -> None:
        """Unsent records, and then the unfinished ones that fit too, oldest first."""
        backlog = self.backlog
        if not backlog.waiting:
            spare = room - backlog.head_size() - 1
            ripe_ms = frame.time_ms - min(self.settings.heartbeat_s * 250, _RIPE_MS)
            for start_ms, index in sorted(self._unfinished()):
                if start_ms <= ripe_ms or self.settings.channels[index].kind == STATE:
                    self.channels.all[index].coder.cut(spare - backlog.unsent)
        history = backlog.offer(room)
        if history:
            frame.put_history(history)

    def _unfinished(self) -> list[tuple[int, int]]:
        """(start in ms, channel) of each record that is being coded."""
        started = [channel for channel in self.channels.all if channel.coder.count]
        return [(self._start_ms(channel.index, channel.coder.first), channel.index) for channel in started]

    def _start_ms(self, index: int, first: int) -> int:
        return first if self.settings.channels[index].kind == STATE else first * self._period_ms

    def _cut(self) -> None:
        self.channels.digest()
        for channel in self.channels.all:
            channel.coder.cut()

    def tend(self, now_ms: int, until_ms: int) -> None:
        """Renews the daily budget, and sees that a power loss can cost no more than an hour.

        A node that will sleep through its next samples gives the time of the last as `until_ms`.
        """
        if until_ms < self._tend_ms:
            return
        if now_ms // _DAY_MS != self._day:
            self._day = now_ms // _DAY_MS
            self.channels.start_day()
        oldest_ms = until_ms - _HOUR_MS + self._period_ms  # that may still be in memory at the next sample
        coded = [
            self._start_ms(head[0], head[2]) for head in map(read_head, split(self.backlog.tail.records))
        ]
        coding = [self._start_ms(channel.index, channel.coder.first) for channel in self.channels.sampled]
        coding += [start_ms for start_ms, _ in self._unfinished()]
        if coding and min(coding) < oldest_ms:
            self.spill()
            coded = coding = []
        elif coded and min(coded) < oldest_ms:
            self.backlog.spill()
            coded = []
        self._tend_ms = min(coded + coding + [now_ms]) + _HOUR_MS - self._period_ms + 1
