"""Says what is damaged in a store, in the owner's terms, and reads on past it."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from hushmote.errors import UserError
from hushmote.series.reader import Reader
from hushmote.store.checksums import Row
from hushmote.store.chunks import Span
from hushmote.store.database import is_current, open_empty, open_for_reading, open_unchecked
from hushmote.store.failures import MAKE_ROOM, REPAIR, RESTART, is_of_the_disk, up_to_damage
from hushmote.store.repair import copy_repaired
from hushmote.store.rows import SPARED
from hushmote.store.scan import Damage, find_damage, structural_damage
from hushmote.store.store import Store
from hushmote.times import iso

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_GAPS_NAMED = 10
_MADE_AGAIN = (*SPARED, "spares", "revisions", "rollups", "rolled", "happenings")


class Checked(NamedTuple):
    damage: Damage
    words: str  # empty if it is sound

    @property
    def advice(self) -> str:
        return RESTART if self.damage.can_be_repaired else REPAIR


def check_file(path: Path) -> Checked:
    """Reads all of an SQLite file. Only a store of this release has checksums to check."""
    try:
        with closing(open_unchecked(path)) as db:
            db.execute("BEGIN")
            damage = (
                find_damage(db) if is_current(db) else Damage(structural_damage(db), can_be_repaired=False)
            )
            return Checked(damage, _in_words(damage, Store(db)))
    except sqlite3.DatabaseError as error:
        if is_of_the_disk(error):
            raise UserError(f"{path} cannot be checked ({error}). {MAKE_ROOM}") from None
        return Checked(Damage(str(error), can_be_repaired=False), str(error))
    except UnicodeDecodeError:  # SQLite's complaint quotes a damaged schema
        return Checked(Damage(words := "malformed database schema", can_be_repaired=False), words)


def problem_with(store_file: Path) -> str:
    """What is damaged and what to do about it, or nothing."""
    checked = check_file(store_file) if store_file.exists() else None
    return (
        f"{store_file} is damaged ({checked.words}). {checked.advice}" if checked and checked.damage else ""
    )


def read_past_damage(
    store_file: Path, read: Callable[[Store], Iterator[Item]], is_whole: bool
) -> Iterator[Item]:
    """Gives what `read` does. If that meets damage, it is called again on a repaired, temporary copy.

    A damaged index can hide rows without any error. To read the whole store, it is worth checking first.
    """
    with closing(open_for_reading(store_file)) as db:
        db.execute("BEGIN")
        with up_to_damage():
            if not (is_whole and structural_damage(db)):
                yield from read(Store(db))
                return
        with closing(open_empty("")) as copy:
            source, advice = db, REPAIR  # what is asked for may lie in pages that are sound
            with up_to_damage():
                copy_repaired(db, copy)
                source, advice = copy, RESTART
            log.warning("%s is damaged. %s", store_file, advice)
            yield from read(Store(source))


def _in_words(damage: Damage, store: Store) -> str:
    parts = [f"{_samples_of(gap, store)} are lost, and are now a gap" for gap in damage.gaps[:_GAPS_NAMED]]
    if more := len(damage.gaps[_GAPS_NAMED:]):
        parts.append(f"so are {more} more stretches")
    lost = Counter(row.table for row in damage.rows if not row.corrected)
    lost["chunks"] -= len(damage.gaps)
    for table, count in (+lost).items():
        outcome = "can be made again" if table in _MADE_AGAIN else "cannot be recovered"
        parts.append(f"{_rows(count, table)} {outcome}")
    for table, count in Counter(row.table for row in damage.rows if row.corrected).items():
        parts.append(f"{_rows(count, table)} had a flipped bit, which can be corrected")
    return "; ".join([*parts, *filter(None, [damage.structure])])


def _rows(count: int, table: str) -> str:
    return f"{count} row{'s' * (count > 1)} of {table}"


def _samples_of(gap: Row, store: Store) -> str:
    with suppress(sqlite3.DatabaseError, ValueError, OverflowError):
        series, (first_ms, last_ms) = store.series.get(gap[1]), Reader(store).in_utc(Span(*gap[1:5]))
        return f"the samples of {series.node} {series.channel} from {iso(first_ms)} to {iso(last_ms)}"
    return "some samples"
