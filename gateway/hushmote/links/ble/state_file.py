"""Keeps the link's state across restarts, in a small JSON file."""

import asyncio
import json
import logging
import threading
from collections import UserDict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from hushmote.site.folder import write_private

log = logging.getLogger(__name__)

Entry = TypeVar("Entry")

_BETWEEN_WRITES_S = 30  # an SD card wears, and some sensors have news every second
_writing = threading.Lock()


class StateFile(UserDict[str, Entry]):
    def __init__(self, path: Path, read: Callable[[Any], Entry]) -> None:
        """`read` makes an entry from its JSON value."""
        super().__init__()
        self._path = path
        self._changed = False
        self._keepers: list[asyncio.Event] = []
        try:
            self.data = {name: read(value) for name, value in json.loads(path.read_bytes()).items()}
        except FileNotFoundError:
            pass
        except (ValueError, TypeError, AttributeError):
            log.warning("%s is damaged, so it is started afresh", path)

    def __setitem__(self, name: str, entry: Entry) -> None:
        if self.data.get(name) != entry:
            self.data[name], self._changed = entry, True
            for keeper in self._keepers:
                keeper.set()

    async def keep(self) -> None:
        """Writes a change at once if the last was a while ago, and any that are left when it is cancelled."""
        self._keepers.append(stirred := asyncio.Event())
        try:
            while True:
                await stirred.wait()
                stirred.clear()
                await self._save()
                await asyncio.sleep(_BETWEEN_WRITES_S)
        finally:
            self._keepers.remove(stirred)
            await self._save()

    async def _save(self) -> None:
        if self._changed:
            self._changed = False
            await asyncio.shield(asyncio.to_thread(self._write))

    def _write(self) -> None:
        with _writing:  # the copy is made inside, so that an older one never lands on a newer
            try:
                write_private(self._path, json.dumps(self.data.copy()).encode())
            except OSError as error:
                self._changed = True
                log.warning("cannot write %s: %s", self._path, error.strerror)
