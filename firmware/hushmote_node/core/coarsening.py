"""Makes room in a full backlog by recoding two neighbouring pages as one, with a wider bound."""

from .history import LineCoder
from .page import PIECE_SIZE, Page, as_blocks, open_page
from .rebuilding import Line
from .record import MAX_LEVEL, read_head, split
from .settings import STATE, decode_settings
from .wire import sized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .flash import Flash

_BATCH = 32
_SMALLEST_LIMIT = 17  # bytes in a record, as on the smallest frame


def free_a_page(flash: "Flash", names: list[str], spared: int) -> None:
    """Merges the oldest of the finest pairs, leaving the first `spared` pages as they are.

    States, gaps and separate boots cannot be merged away. If they fill the backlog, the oldest page
    not spared goes, and the gateway records a gap.
    """
    levels, reached = [], (0, 0)
    for name in names:
        page = open_page(flash, name)
        if (page.boot, page.end) <= reached:  # left over from a merge that lost power
            flash.remove(name)
            return
        levels.append(max((record[0] >> 4 for record in _records(page) if record), default=0))
        reached = page.boot, page.end
    pairs = sorted((max(levels[at], levels[at + 1]), at) for at in range(spared, len(names) - 1))
    attempts = 0
    for level, at in pairs:
        first, second = open_page(flash, names[at]), open_page(flash, names[at + 1])
        if not second.continues(first):
            continue
        for wider in range(level + 1, MAX_LEVEL + 1):
            try:
                merged, blocks = _merge(first, second, wider)
            except (ValueError, IndexError):  # flash has damaged a record
                break
            if blocks and merged.base >= first.base:
                # Should the power fail between these two, the second page only repeats the first.
                merged.write(flash, first.name, blocks)
                flash.remove(second.name)
                return
        attempts += 1
        if attempts == 2:  # each is slow, and the watchdog is running
            break
    flash.remove(names[spared])


def _records(*pages: Page) -> "Iterator[bytes]":
    for page in pages:
        for piece in page.after(0):
            yield from split(piece)


def _merge(first: Page, second: Page, level: int) -> tuple[Page, list[bytes]]:
    """The records take the last of the two pages' positions."""
    merged, pieces = Page(first.boot, first.settings, second.end, second.end), [b""]
    limit = max(_SMALLEST_LIMIT, max(map(len, _records(first, second))))  # these fitted a frame

    def emit(record: bytes) -> None:
        if len(pieces[-1]) + len(record) >= PIECE_SIZE:
            pieces.append(b"")
        pieces[-1] += sized(record)
        merged.base -= 1

    for index, channel in enumerate(decode_settings(first.settings).channels):
        coder = None
        for record in _records(first, second):
            if read_head(record)[0] != index:
                continue
            if channel.kind == STATE:
                emit(record)
                continue
            line = Line(record, channel.history)
            if coder is None or line.first > coder.first + coder.count:
                if coder:
                    coder.cut()
                coder = LineCoder(index, channel.history, line.first, limit, emit, level)
            _feed(coder, line)
        if coder:
            coder.cut()
    return merged, as_blocks(pieces)


def _feed(coder: LineCoder, line: Line) -> None:
    batch = []
    for value in line.samples():
        batch.append(value)
        if len(batch) == _BATCH:
            coder.add(batch)
            batch = []
    coder.add(batch)
