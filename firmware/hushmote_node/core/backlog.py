"""History that is not yet safe on the gateway's disk: pages in flash, then a tail in memory.

Only the front is ever offered to the gateway: the first two pages, and the tail if it comes next.
So pages from the fourth on can be rewritten more coarsely without it having seen their positions.
"""

from .flash import PAGE_PREFIX
from .frame import History
from .page import Page, as_blocks, open_page
from .record import split
from .wire import pack, sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .flash import Flash

DEFAULT_PAGES = 128
_TAIL_SIZE = 640  # bytes; the tail shares a board's RTC memory with the rest of the node's state
_FRONT = 2


class Backlog:
    def __init__(
        self, flash: "Flash", max_pages: int, boot: int, settings: bytes, saved: "list[Any] | None" = None
    ) -> None:
        self._flash = flash
        self._max_pages = max(max_pages, _FRONT + 3)
        self.tail = tail = Page(boot, settings, 0, 0)
        self._sent = 0  # the position, in the front's boot, that the gateway has confirmed
        self.unsent = 0  # bytes in the front past that position
        self.waiting = False  # is there more behind the front?
        # Any look at flash costs as much as ten samples, so what it showed is remembered.
        self._listed: list[str] | None = None
        self._opened: list[Page] = []
        if saved:
            tail.base, tail.end, tail.records, self._sent, self.unsent, self.waiting, self._listed = saved
        else:
            self._take_stock()

    def append(self, record: bytes) -> None:
        self.tail.records += sized(record)
        self.tail.end += 1
        self.unsent += len(record) + 1
        if len(self.tail.records) > _TAIL_SIZE:
            self.spill()

    def spill(self) -> None:
        """Moves the tail to flash."""
        tail = self.tail
        if not tail.records:
            return
        names, page, blocks = self._names(), tail, None
        front = self.front()
        # A lone page that has been sent goes with the next receipt. Any other is worth filling.
        if names and (len(names) > 1 or front[0].end > self._sent):
            last = open_page(self._flash, names[-1])
            if tail.continues(last) and last.end == tail.base:
                try:
                    blocks = as_blocks(last.after(0), [tail.records])
                except MemoryError:  # the tail gets a page of its own, which costs only room in flash
                    pass
                if blocks:
                    page, last.end = last, tail.end
        if page is tail and len(names) >= self._max_pages:
            from .coarsening import free_a_page  # seldom needed, so not worth its memory until then

            self._listed, self._opened = None, []
            free_a_page(self._flash, names, _FRONT + 1)
            names = self._names()
        name = page.name or page.new_name()
        page.write(self._flash, name, blocks or as_blocks([tail.records]))
        if page is tail:
            names.append(name)
            page = Page(tail.boot, tail.settings, tail.base, tail.end, tail.records)
            page.name = name
        if name in names[:_FRONT]:
            self._opened = self._opened[: names.index(name)] + [page]
        tail.base, tail.records = tail.end, b""
        self.waiting = self.waiting or len(names) > _FRONT

    def head_size(self) -> int:
        """Bytes before the records in an offer. Naming another boot and revision takes five more."""
        return 3 + len(pack(self._sent))

    def offer(self, room: int) -> History | None:
        """As many unsent records as fit a section. With none to send, it still asks what is safe."""
        front = self.front()
        room -= self.head_size() + (0 if all(map(self.tail.continues, front)) else 5)
        if front[0].base == front[0].end or room < 0:
            return None
        history = History(front[0].boot, front[0].revision(), self._sent, self._sent <= front[0].base)
        for page in front:
            if history.records and page.revision() != history.revision:
                break
            position = max(self._sent, page.base)
            for piece in page.after(position):
                for record in split(piece):
                    if len(history.records) + len(record) >= room:
                        return history
                    position += 1
                    history.records += sized(record)
                    history.revision, history.through = page.revision(), position
        return history

    def settle(self, held: int, safe: int, longest: int = 255) -> None:
        """Takes the gateway's answer to the last offer. `held` goes back if the gateway lost records.

        A damaged page goes when it has nothing left to offer, or a record over `longest` bytes comes next.
        """
        self._sent = held
        front = self.front()
        for page in front:
            if page is self.tail:
                page.records = b"".join(page.after(safe))
                page.base = max(page.base, min(safe, page.end))
            elif page.end <= safe or (page is front[0] and not 0 <= page.next_size(safe) <= longest):
                self._flash.remove(page.name)
                self._names().remove(page.name)
                self._opened.remove(page)
        if self.front()[0].boot != front[0].boot:
            self._sent = 0
        self._take_stock()

    def save(self) -> "list[Any]":
        tail = self.tail
        listed: list[str] | None = [] if self._listed == [] else None  # names are too long to keep
        return [tail.base, tail.end, tail.records, self._sent, self.unsent, self.waiting, listed]

    def _take_stock(self) -> None:
        front = self.front()
        self._sent = max(self._sent, front[0].base)
        self.unsent = sum(len(piece) for page in front for piece in page.after(self._sent))
        self.waiting = front[-1] is not self.tail

    def front(self) -> list[Page]:
        """Positions count within a boot, so the front never mixes two."""
        names, opened = self._names(), self._opened
        if not names:
            return [self.tail]
        opened += [open_page(self._flash, name) for name in names[len(opened) : _FRONT]]
        pages = opened if len(names) > _FRONT else opened + [self.tail]
        return [page for page in pages if page.boot == opened[0].boot]

    def _names(self) -> list[str]:
        if self._listed is None:
            self._listed = sorted(name for name in self._flash.names() if name.startswith(PAGE_PREFIX))
        return self._listed
