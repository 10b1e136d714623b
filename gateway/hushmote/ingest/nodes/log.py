"""Puts a node's errors together from the pieces in its frames, and alerts if its sampler has failed."""

from hushmote.alerts.engine import AlertEngine
from hushmote.series.clock import clock_map
from hushmote.store.alerts import SAMPLER, Subject
from hushmote.store.boards import BOOT_BITS, BoardRow
from hushmote.store.events import Event, EventKind
from hushmote.store.maintenance import LogEntry
from hushmote.store.store import Store
from hushmote_node.core import notes
from hushmote_node.core.download import Download
from hushmote_node.core.wire import Cursor, Malformed, pack

_KINDS = {
    notes.CRASH: "crash",
    notes.RESET: "reset",
    notes.FAULT: "fault",
    notes.ROLLBACK: "update",
    notes.SAMPLER: SAMPLER,
}
_ULP_WORKS = "the ULP works again"
_ON_THE_CPU = "samples with its CPU, which empties its battery about 25 times as fast"
_LONGEST_ENTRY = 1000
_QUIET_MS = 3_600_000  # an error that repeats within this is stored, but is not news


class Log:
    def __init__(self, store: Store, board: BoardRow) -> None:
        self._store = store
        self._board = board
        self._download = Download()

    def take(self, piece: bytes, engine: AlertEngine, now_ms: int) -> bytes:
        """Returns the answer: how much of that entry the gateway has. Nonsense gets an empty one."""
        try:
            cursor = Cursor(piece)
            number, size, offset = cursor.number(), cursor.number(), cursor.number()
            if number == self._download.revision and offset < len(self._download.data):
                return self._download.progress()  # the node has slept, and starts from the top
            if size <= _LONGEST_ENTRY and not self._store.logs.has(self._board.id, number):
                if not (entry := self._download.take(piece)):
                    self._download.data = self._download.data[:size]  # never more than was announced
                    return self._download.progress()
                self._keep(number, entry, engine, now_ms)
        except Malformed:
            return b""
        return pack(number, size)

    def _keep(self, number: int, data: bytes, engine: AlertEngine, now_ms: int) -> None:
        _, code, boot, node_ms, raw = notes.read_error_entry(data)
        board, logs, time_ms = self._board, self._store.logs, now_ms
        if boot <= board.boot and not node_ms >> 45:
            clock = clock_map(self._store, board.id << BOOT_BITS | boot, "node_ms", node_ms, node_ms)
            time_ms = min(int(clock.to_utc(node_ms)), now_ms)
        text = _ULP_WORKS if code == notes.SAMPLER and not raw else _printable(raw)
        entry = LogEntry(time_ms, _KINDS.get(code, "error"), text)
        news = code != notes.SAMPLER and not logs.announced_since(board.id, entry.text, time_ms - _QUIET_MS)
        logs.add(board.id, number, entry, news)
        if news:
            message, details = f"{board.node} {entry.kind}: {entry.text}", {"error": entry.kind}
            self._store.events.add(Event(EventKind.NODE_ERROR, time_ms, message, board.node, details=details))
        if code == notes.SAMPLER and boot == board.boot:  # each boot tries the ULP afresh
            subject = Subject(SAMPLER, board.node)
            if raw:
                engine.begin(subject, f"{board.node} {_ON_THE_CPU}: {entry.text}", now_ms, time_ms)
            else:
                engine.end(subject, now_ms)


def _printable(raw: bytes) -> str:
    """Escapes all that a terminal would obey, once, for wherever the text goes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in raw.decode(errors="replace"))
