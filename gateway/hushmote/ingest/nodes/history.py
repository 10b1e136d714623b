"""Stores the records that a board's frames carry, once each, with a gap wherever some are lacking."""

from contextlib import suppress
from typing import NamedTuple

from hushmote.series.samples import LOST, REPLACED, RESTART
from hushmote.store.boards import BOOT_BITS, BootRow
from hushmote.store.chunks import Chunk, Coding, Form
from hushmote.store.store import Store
from hushmote_node.core.rebuilding import Changes, Line
from hushmote_node.core.record import split
from hushmote_node.core.settings import STATE, Settings
from hushmote_node.core.wire import Malformed


class Record(NamedTuple):
    channel: int
    coding: Coding
    form: Form
    first_ms: int
    last_ms: int
    readings: int
    data: bytes


def read_records(records: bytes, settings: Settings, until_ms: int) -> list[Record]:
    """Leaves out those that the node's flash has damaged, which then show as a gap.

    A refused frame would come again for ever, and a record from after `until_ms` would hide all before it.
    """
    found = []
    with suppress(Malformed):
        for data in split(records):
            try:
                record = _read_record(data, settings)
            except Malformed:
                continue
            if record.last_ms <= until_ms:
                found.append(record)
    return found


def _read_record(data: bytes, settings: Settings) -> Record:
    index = data[0] & 15 if data else len(settings.channels)
    if index >= len(settings.channels):
        raise Malformed("no such channel")
    channel, period_ms = settings.channels[index], settings.period_s * 1000
    coding = Coding(settings.period_s, channel.decimals, channel.history, channel.rounded)
    if channel.kind == STATE:
        changes = Changes(data)
        readings = len(changes.values) - changes.values.count(None)
        return Record(index, coding, Form.CHANGES, changes.times_ms[0], changes.times_ms[-1], readings, data)
    line = Line(data, channel.history)
    if max(map(abs, line.knots), default=0) >> 42:
        raise Malformed("no node counts so far")
    first_ms, last_ms = line.first * period_ms, (line.first + line.count - 1) * period_ms
    return Record(index, coding, Form.LINE, first_ms, last_ms, sum(line.runs[::2]), data)


class HistoryWriter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._coding_ids: dict[Coding, int] = {}
        self._latest: dict[int, Chunk | None] = {}

    def write(self, series: int, boot: BootRow, record: Record) -> bool:
        """Returns False for a record that is stored already. A series' records arrive in order."""
        if series not in self._latest:
            self._latest[series] = self._store.chunks.latest_from_a_node(series)
        latest = self._latest[series]
        if latest and (boot.id, record.last_ms) <= (latest.boot, latest.last_ms):
            return False
        if record.coding not in self._coding_ids:
            self._coding_ids[record.coding] = self._store.chunks.coding_id(record.coding)
        coding = self._coding_ids[record.coding]
        chunk = Chunk(series, boot.id, record.first_ms, record.last_ms, record.form, coding, *record[-2:])
        if latest and (gap := self._gap_between(latest, chunk, record.coding)):
            cause, at_ms = gap
            self._store.chunks.add(
                Chunk(series, latest.boot, at_ms, at_ms, Form.GAP, None, 0, cause.encode())
            )
        self._store.chunks.add(chunk)
        self._latest[series] = chunk
        boot.last_node_ms = max(boot.last_node_ms, record.last_ms)
        return True

    def note_loss(self, boot: BootRow, before_ms: int) -> None:
        """The node no longer has some records that the store lacks, and does not say of which channels."""
        self._store.last_run.skipped_ms[str(boot.id)].set(before_ms)

    def _gap_between(self, latest: Chunk, chunk: Chunk, coding: Coding) -> tuple[str, int] | None:
        """The cause, and the node time at which the gap starts."""
        if latest.boot != chunk.boot:
            cause = RESTART if latest.boot >> BOOT_BITS == chunk.boot >> BOOT_BITS else REPLACED
            # A state is known for as long as the node was heard.
            ended = self._store.boards.boot(latest.boot) if chunk.form == Form.CHANGES else None
            return cause, max(latest.last_ms, ended.last_node_ms if ended else 0) + 1
        if latest.form not in (chunk.form, Form.BOUNDED):  # the owner has deleted what would tell
            return None
        if chunk.form == Form.CHANGES:
            earlier = Changes(latest.data)
            whole = Changes(chunk.data).serial == earlier.serial + len(earlier.values)
            return None if whole else (LOST, latest.last_ms + 1)
        step_s = coding.period_s
        if latest.coding != chunk.coding:
            # New settings start at a multiple of the new period. After a loss, that pause may hide samples.
            steps_s = step_s, self._store.chunks.coding(latest.coding).period_s
            is_in_doubt = latest.last_ms < self._store.last_run.skipped_ms[str(chunk.boot)].get()
            step_s = min(steps_s) if is_in_doubt else sum(steps_s)
        return (LOST, latest.last_ms + 1) if chunk.first_ms - latest.last_ms > step_s * 1000 else None
