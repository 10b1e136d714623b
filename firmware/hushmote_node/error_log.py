"""The node's last errors, kept in flash and told to the gateway a piece at a time."""

import io
import sys

from .core.download import next_piece
from .core.flash import COUNTERS
from .core.notes import FAULT, SAMPLER, error_entry, read_error_entry
from .core.wire import Cursor, pack, sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .core.flash import Flash

ERRORS = "errors"
_KEPT = 8
_LONGEST_TEXT = 160  # bytes
_DAY_MS = 86_400_000
_DEEPEST_CALLS = 3


class ErrorLog:
    def __init__(self, flash: "Flash") -> None:
        self._flash = flash
        self._entries: list[bytes] = []
        try:
            cursor = Cursor(flash.read(ERRORS))
            self._told = cursor.number()  # the gateway has all entries up to this number
            while cursor.more():
                read_error_entry(entry := cursor.sized())  # what follows damage is left out
                self._entries.append(entry)
        except (OSError, KeyError, ValueError):
            self._told = 0

    def add(self, kind: int, boot: int, time_ms: int, text: str) -> bool:
        """Drops a repeat of what is still untold. A day takes each fault once, and one logful of them.

        The sampler's entries are all kept, since the gateway goes by the last of them.
        """
        encoded, number, today = text.encode()[:_LONGEST_TEXT], 0, 0
        for entry in self._entries:
            number, _, its_boot, its_ms, its_text = read_error_entry(entry)
            recent = kind == FAULT and its_boot == boot and time_ms - its_ms < _DAY_MS
            if its_text == encoded and kind != SAMPLER and (recent or number > self._told):
                return False
            today += recent
        if today == _KEPT:
            return False
        self._entries = self._entries[1 - _KEPT :] + [error_entry(number + 1, kind, boot, time_ms, encoded)]
        self._save()
        return True

    def add_for_next_boot(self, kind: int, text: str) -> None:
        """For what ends a boot, when the node's clock may be out of reach."""
        self.add(kind, Cursor(self._flash.read(COUNTERS)).number() + 1, 0, text)

    def piece(self, progress: bytes | None, room: int) -> bytes | None:
        """What to tell next, given the gateway's answer to the last piece."""
        for entry in self._entries:
            number = Cursor(entry).number()
            if number <= self._told:
                continue
            if progress != pack(number, len(entry)):
                return next_piece(entry, progress, room)
            self._told = number
            self._save()
        return None

    def _save(self) -> None:
        self._flash.write(ERRORS, pack(self._told) + b"".join(sized(entry) for entry in self._entries))


def describe(exception: BaseException) -> str:
    if not hasattr(sys, "print_exception"):  # CPython, in the simulator
        return "%s: %s" % (type(exception).__name__, exception)
    trace = io.StringIO()
    sys.print_exception(exception, trace)
    return essentials(trace.getvalue(), getattr(sys.modules["hushmote_node"], "ORIGINS", ()))


def essentials(trace: str, origins: "Sequence[tuple[int, str]]" = ()) -> str:
    """From a traceback: `OSError: 5 at udp.py:31 < contact.py:24 < node.py:43`.

    Flashing may link modules into the package's `__init__.py`. `origins` has the line at which each begins.
    """
    calls, message = [], ""
    for line in trace.split("\n"):
        if line.startswith('  File "') and '", line ' in line:
            path, place = line[8:].split('", line ', 1)
            name, number = path.split("/")[-1], place.split(",")[0]
            for first, origin in reversed(origins) if path == "__init__.py" else ():
                if first <= int(number):
                    name, number = origin, str(int(number) + 1 - first)
                    break
            calls.append("%s:%s" % (name, number))
            message = ""
        elif not message:
            message = line
    calls.reverse()
    return message[:70] + (" at " + " < ".join(calls[:_DEEPEST_CALLS]) if calls else "")


def reset_cause() -> str:
    """How this run of the interpreter began, where the board can tell."""
    try:
        import machine
    except ImportError:
        return ""
    for name, words in (
        ("PWRON_RESET", "power-on"),
        ("WDT_RESET", "watchdog" if hasattr(machine, "HARD_RESET") else "reset"),  # an RP2040 cannot tell
        ("DEEPSLEEP_RESET", "deep sleep"),
        ("HARD_RESET", "hard reset"),
        ("SOFT_RESET", "soft reset"),
    ):
        if hasattr(machine, name) and machine.reset_cause() == getattr(machine, name):
            return words
    return ""
