"""A run of records from one boot and one revision of the settings. The backlog keeps one to a file.

A file is read and written in pieces. A small heap is soon too scattered to hold a page in one block.
"""

from .flash import PAGE_PREFIX
from .wire import Cursor, Malformed, pack, sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .flash import Flash

PAGE_SIZE = 2048  # bytes of records
PIECE_SIZE = 256  # more than the longest head, or record


class Page:
    """Its records have the positions base + 1, base + 2 ... up to `end`. Each stands behind its length."""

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

    def head(self) -> bytes:
        return pack(self.boot) + sized(self.settings) + pack(self.base, self.end)

    def after(self, position: int) -> "Iterator[bytes]":
        """The records that follow a position, some whole ones at a time."""
        if position >= self.end:
            return
        skip, start = position - self.base, len(self.head()) if self._flash else 0
        while True:
            piece = self._flash.read(self.name, start, PIECE_SIZE) if self._flash else self.records[start:]
            first = end = 0
            while end < len(piece) and end + piece[end] < len(piece):
                end += 1 + piece[end]
                if skip > 0:
                    skip, first = skip - 1, end
            if not end:
                return
            yield piece[first:end]
            start += end

    def next_size(self, position: int) -> int:
        """Of the record that follows a position, or -1."""
        for piece in self.after(position):
            if piece:
                return piece[0]
        return -1


def decode_page(data: bytes) -> Page:
    cursor = Cursor(data)
    return Page(cursor.number(), cursor.sized(), cursor.number(), cursor.number(), cursor.rest())


def open_page(flash: "Flash", name: str) -> Page:
    page = decode_page(flash.read(name, 0, PIECE_SIZE))
    page.revision()
    own = page.new_name()  # after a merge, its base may be later than the file's name says
    if own[:-8] != name[:-8] or own < name or not 0 < page.end - page.base <= PAGE_SIZE:
        raise Malformed("a page is damaged")
    page.records, page.name, page._flash = b"", name, flash
    return page
