"""A run of records from one boot and one revision of the settings. The backlog keeps one to a file.

A file is two zeros and then blocks: the page's head in one, and whole records in each of the others.
A block is a byte for its size, its data and a checksum. It is read and checked by itself, since a small
heap is soon too scattered to hold a whole page. Release 0.1.0 wrote only the data, and none of it starts
with a zero in either place.
"""

from .checksum import checked, with_checksum
from .flash import PAGE_PREFIX
from .wire import Cursor, Malformed, pack, sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .flash import Flash

PAGE_SIZE = 2048  # bytes of records
PIECE_SIZE = 256  # more than the longest head, or record

_AROUND_A_BLOCK = 5
_LONGEST_BLOCK = 255 + _AROUND_A_BLOCK


class Page:
    """Its records have the positions base + 1, base + 2 ... up to `end`. Each stands behind its length."""

    _start = 0  # of the records, in its file
    _has_blocks = False

    def __init__(self, boot: int, settings: bytes, base: int, end: int, records: bytes = b"") -> None:
        self.boot = boot
        self.settings = settings
        self.base = base
        self.end = end
        self.records = records
        self.name = ""  # of its file, if it has one
        self._flash: Flash | None = None  # set if the records are only there

    def new_name(self) -> str:
        """Names sort from the oldest page to the newest."""
        return "%s%06x%08x" % (PAGE_PREFIX, self.boot, self.base)

    def revision(self) -> int:
        return Cursor(self.settings).number()

    def continues(self, earlier: "Page") -> bool:
        return self.boot == earlier.boot and self.settings == earlier.settings

    def write(self, flash: "Flash", name: str, blocks: list[bytes]) -> None:
        head = b"\0\0" + _block(pack(self.boot) + sized(self.settings) + pack(self.base, self.end))
        flash.write(name, head, *blocks)
        if self._flash:
            self._start, self._has_blocks = len(head), True

    def after(self, position: int) -> "Iterator[bytes]":
        """The records that follow a position, some whole ones at a time, up to any ruined block."""
        if position >= self.end:
            return
        skip, start, flash = position - self.base, self._start, self._flash
        while True:
            piece = flash.read(self.name, start, _LONGEST_BLOCK) if flash else self.records[start:]
            if self._has_blocks:
                piece = checked(piece, True)
            first = end = 0
            while end < len(piece) and end + piece[end] < len(piece):
                end += 1 + piece[end]
                if skip > 0:
                    skip, first = skip - 1, end
            if not end:
                return
            yield piece[first:end]
            start += end + self._has_blocks * _AROUND_A_BLOCK

    def next_size(self, position: int) -> int:
        """Of the record that follows a position, or -1."""
        for piece in self.after(position):
            if piece:
                return piece[0]
        return -1


def as_blocks(*sources: "Iterable[bytes]") -> list[bytes]:
    """Each source gives some whole records at a time. There are no blocks if they overfill a page."""
    blocks, data, size = [], b"", 0
    for source in sources:
        for piece in source:
            size += len(piece)
            if size > PAGE_SIZE:
                return []
            start = end = 0
            length, room = len(piece), PIECE_SIZE - len(data)
            while end < length:  # not `split`, which would copy each record
                after = end + 1 + piece[end]
                if after - start >= room:
                    blocks.append(_block(data + piece[start:end]))
                    data, start, room = b"", end, PIECE_SIZE
                end = after
            data += piece[start:]
    return blocks + [_block(data)]


def open_page(flash: "Flash", name: str) -> Page:
    data = flash.read(name, 0, 2 + _LONGEST_BLOCK)
    has_blocks = not all(data[:2])
    head = checked(data[2:], True) if has_blocks else data
    cursor = Cursor(head)
    page = Page(cursor.number(), cursor.sized(), cursor.number(), cursor.number())
    page.revision()
    own = page.new_name()  # after a merge, its base may be later than the file's name says
    if own[:-8] != name[:-8] or own < name or not 0 < page.end - page.base <= PAGE_SIZE:
        raise Malformed("a page is damaged")
    page.name, page._flash, page._has_blocks = name, flash, has_blocks
    page._start = len(head) - len(cursor.rest()) + has_blocks * (2 + _AROUND_A_BLOCK)
    return page


def _block(data: bytes) -> bytes:
    return with_checksum(bytes([len(data)]) + data)
