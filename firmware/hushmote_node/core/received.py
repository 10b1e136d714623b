"""Reads a frame back. Only the gateway does, so a node's heap is spared this."""

from .frame import (
    EXCURSION,
    FROM_OLDEST,
    HISTORY,
    LIVE,
    NO_READING,
    OTHER_BOOT,
    OTHER_REVISION,
    Frame,
    History,
)
from .rebuilding import unpack
from .wire import Cursor, Malformed, unzigzag


class ReceivedFrame(Frame):
    sides: dict[int, int]  # of each channel's thresholds, two bits for each. `live` reads them

    def history(self) -> History | None:
        if HISTORY not in self.sections:
            return None
        cursor = Cursor(self.sections[HISTORY])
        flags, after, advance = cursor.number(), cursor.number(), cursor.number()
        boot = cursor.number() if flags & OTHER_BOOT else self.boot
        revision = cursor.number() if flags & OTHER_REVISION else self.revision
        history = History(boot, revision, after, bool(flags & FROM_OLDEST))
        history.through += advance
        history.records = cursor.rest()
        return history

    def excursion(self) -> list[int]:
        """One that is over: channel, slot, the boot and second of its start, the second of its end. Or []."""
        numbers = unpack(self.sections.get(EXCURSION, b""))
        if numbers and (
            len(numbers) != 5
            or numbers[2] > self.boot
            or numbers[3] >> 31
            or numbers[4] > self.time_ms // 1000
        ):
            raise Malformed("no such excursion")
        return numbers

    def live(self) -> list[tuple[int, int, tuple[int, int, int]]]:
        """(channel, status, model) for each channel in the frame."""
        numbers, entries = iter(unpack(self.sections.get(LIVE, b""))), []
        self.sides = {}
        try:
            for head in numbers:
                status, level, reach, pace = head >> 4 & 7, 0, 0, 0
                if status < NO_READING:
                    level = next(numbers)
                    if level & 1:
                        reach, pace = unzigzag(next(numbers)), next(numbers)
                self.sides[head & 15] = head >> 7
                entries.append((head & 15, status, (unzigzag(level >> 1), reach, pace)))
        except StopIteration:
            raise Malformed("a model is cut short")
        return entries


def decode_frame(data: bytes) -> ReceivedFrame:
    cursor = Cursor(data)
    boot, revision, time_ms, tally = cursor.number(), cursor.number(), cursor.number(), cursor.number()
    frame = ReceivedFrame(boot, revision, time_ms, tally >> 1)
    if tally & 1:
        frame.late_s = cursor.number()
    frame.sections = cursor.sections()
    return frame
