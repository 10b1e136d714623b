"""Every revision of the settings that a board may be running, or hold history from."""

import zlib
from functools import lru_cache

from hushmote.store.boards import ChannelUnits, RevisionUnits, Units
from hushmote.store.store import Store
from hushmote_node.core.settings import REVISIONS, Settings, decode_settings

_shared = lru_cache(256)(decode_settings)  # most boards run the same settings, which nobody alters


class Revisions:
    def __init__(self, store: Store, board: int) -> None:
        self._store = store
        self._board = board
        self._known = {number: _shared(data) for number, data in store.boards.revisions(board).items()}
        self._units = store.table(RevisionUnits).of(board)

    def get(self, number: int) -> Settings | None:
        return self._known.get(number)

    def units(self, number: int, present: Units) -> Units:
        """Under a revision that only the node could describe, samples stay in the unit it reads in."""
        return self._units.get(number) or tuple(ChannelUnits(each.board, each.board) for each in present)

    def learn(self, settings: Settings, units: Units = ()) -> None:
        if units and settings.revision not in self._units:
            self._units[settings.revision] = units
            self._store.table(RevisionUnits).add(self._board, settings.revision, units)
        if settings.revision not in self._known:
            self._known[settings.revision] = settings
            self._store.boards.add_revision(self._board, settings.revision, settings.encode())

    def numbered(self, settings: Settings, units: Units) -> Settings:
        """The number is a hash, not a count, so a restored store does not give it a second meaning."""
        settings.revision = zlib.crc32(settings.encode()) % REVISIONS
        while (known := self.get(settings.revision)) and (
            known.encode() != settings.encode() or self.units(settings.revision, units) != units
        ):
            settings.revision = (settings.revision + 1) % REVISIONS
        return _shared(settings.encode())
