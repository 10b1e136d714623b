"""Numbers that must never repeat under one key: the boot, and the counter in each frame's nonce."""

from .checksum import checked, with_checksum
from .flash import COUNTERS
from .wire import Cursor, Malformed, pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .flash import Flash

# Written along with a new key. A node that has lost the file cannot know which counters it has
# used, so it does not start.
UNUSED = with_checksum(pack(0, 0))

_BLOCK = 1024  # counters reserved by one write to flash
_END = 1 << 32


def read_counters(flash: "Flash") -> tuple[int, int]:
    """The latest boot, and the first counter that is not reserved. Release 0.1.0 wrote no checksum."""
    data = flash.read(COUNTERS)
    cursor = Cursor(checked(data) or data)
    numbers = cursor.number(), cursor.number()
    if cursor.more():
        raise Malformed("the counters are damaged: flash the node again")
    return numbers


class Counters:
    def __init__(self, flash: "Flash", saved: list[int] | None = None) -> None:
        self._flash = flash
        if saved:
            self.boot, self._next, self._reserved = saved
        else:
            last_boot, self._reserved = read_counters(flash)
            self.boot, self._next = last_boot + 1, self._reserved
            self._reserve()

    def take(self) -> int:
        if self._next == self._reserved:
            self._reserve()
        self._next += 1
        return self._next - 1

    def save(self) -> list[int]:
        return [self.boot, self._next, self._reserved]

    def _reserve(self) -> None:
        reserved = self._reserved + _BLOCK
        if reserved > _END:
            raise OverflowError("this key has no counters left: flash the node again")
        self._flash.write(COUNTERS, with_checksum(pack(self.boot, reserved)))
        self._reserved = reserved
