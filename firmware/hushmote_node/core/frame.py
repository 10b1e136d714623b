"""What a node tells the gateway, before sealing. docs/internals/protocol.md lays the bytes out."""

from .wire import pack, section, zigzag

MIN_FRAME_SIZE, MAX_FRAME_SIZE = 60, 250
PROMPT_MS = 500  # a receipt that takes longer makes its frame a poor reading of the node's clock
LONGEST_WAIT_S = 200  # of a frame, at all the heads on its way

# Kinds of section. Those of the settings also appear in receipts.
LIVE, HISTORY, SETTINGS_PIECE, SETTINGS_PROGRESS = 1, 2, 3, 4
EXCURSION = 8  # notes.py has the kinds in between
SECTION_OVERHEAD = 3

# A channel's status. From NO_READING on they are faults, which carry no model.
OK, DEGRADED, NO_READING, ABSENT, CHECKSUM, POWER_UP, OUT_OF_RANGE, WIRING = range(8)

FROM_OLDEST, OTHER_BOOT, OTHER_REVISION = 1, 2, 4


class History:
    """Records from one boot's backlog. They take it from position `after` to position `through`."""

    def __init__(self, boot: int, revision: int, after: int, from_oldest: bool) -> None:
        self.boot = boot
        self.revision = revision
        self.after = self.through = after
        self.from_oldest = from_oldest  # the node holds nothing earlier
        self.records = b""  # each behind its length


class Frame:
    def __init__(self, boot: int, revision: int, time_ms: int, unanswered: int) -> None:
        self.boot = boot
        self.revision = revision
        self.time_ms = time_ms  # since the boot, by the node's clock
        self.unanswered = unanswered  # frames in a row before this one that got no receipt
        # By how much the last receipt missed PROMPT_MS. None if it did not, and no head will hold this frame.
        self.late_s: int | None = None
        self.sections: dict[int, bytes] = {}

    def encode(self) -> bytes:
        if self.late_s is None:
            data = pack(self.boot, self.revision, self.time_ms, self.unanswered << 1)
        else:
            data = pack(self.boot, self.revision, self.time_ms, self.unanswered << 1 | 1, self.late_s)
        for kind in sorted(self.sections):
            data += section(kind, self.sections[kind])
        return data

    def put_history(self, history: History) -> None:
        flags, others = int(history.from_oldest), b""
        if history.boot != self.boot:
            flags |= OTHER_BOOT
            others += pack(history.boot)
        if history.revision != self.revision:
            flags |= OTHER_REVISION
            others += pack(history.revision)
        head = pack(flags, history.after, history.through - history.after)
        self.sections[HISTORY] = head + others + history.records


def live_entry(channel: int, status: int, model: tuple[int, int, int]) -> bytes:
    """One channel's part of the LIVE section."""
    head = status << 4 | channel
    level, reach, pace = model
    if status >= NO_READING:
        return pack(head)
    if reach:
        return pack(head, zigzag(level) << 1 | 1, zigzag(reach), pace)
    return pack(head, zigzag(level) << 1)
