"""Every revision of the settings that a board may be running, or hold history from."""

import zlib
from functools import lru_cache

from hushmote.site.config import NodeConfig, SiteConfig
from hushmote.site.limits import wanted_settings
from hushmote.store.boards import Boards
from hushmote_node.core.settings import REVISIONS, Settings, decode_settings

_shared = lru_cache(256)(decode_settings)  # most boards run the same settings, which nobody alters


class Revisions:
    def __init__(self, boards: Boards, board: int) -> None:
        self._boards = boards
        self._board = board
        self._known = {number: _shared(data) for number, data in boards.revisions(board).items()}

    def get(self, number: int) -> Settings | None:
        return self._known.get(number)

    def learn(self, settings: Settings) -> None:
        if settings.revision not in self._known:
            self._known[settings.revision] = settings
            self._boards.add_revision(self._board, settings.revision, settings.encode())

    def for_config(self, config: SiteConfig, node: NodeConfig, now_ms: int) -> Settings:
        """The number is a hash, not a count, so a restored store does not give it a second meaning."""
        settings = wanted_settings(config, node, now_ms)
        settings.revision = zlib.crc32(settings.encode()) % REVISIONS
        while (known := self.get(settings.revision)) and known.encode() != settings.encode():
            settings.revision = (settings.revision + 1) % REVISIONS
        return _shared(settings.encode())
