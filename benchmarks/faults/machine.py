"""The gateway's computer: a clock that can be wrong, and a disk that can fill or lose what was not synced.

machine.c puts them in the place of the real ones, for the processes that get `environment`.
"""

import ctypes
import mmap
import os
import shutil
import subprocess
import time
import uuid
from importlib.resources import as_file, files
from pathlib import Path
from random import Random

from hushmote.site.folder import Site

_BLOCK = 4096


class _Dials(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in ("skipped_ms", "error_ms", "full", "refused"))


class Machine:
    def __init__(self, folder: Path, site: Site) -> None:
        folder.mkdir()
        self._folder = folder
        log = site.store_file.with_name(f"{site.store_file.name}-wal")
        self._synced = {path: folder / path.name for path in (site.store_file, log)}
        self._index = site.store_file.with_name(f"{site.store_file.name}-shm")
        with (folder / "dials").open("w+b") as file:
            file.truncate(ctypes.sizeof(_Dials))
            self.dials = _Dials.from_buffer(mmap.mmap(file.fileno(), 0))
        library = folder / "machine.so"
        with as_file(files(__package__) / "machine.c") as source:
            subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        self.environment = os.environ | {
            "LD_PRELOAD": str(library),
            "FAULTS_MACHINE": str(folder),
            "FAULTS_SITE": str(site.folder.resolve()),
        }
        self._reboot()

    def now_ms(self) -> int:
        """The true time of the campaign's world, which is ahead of ours by all that was skipped."""
        return time.time_ns() // 1_000_000 + int(self.dials.skipped_ms)

    def sync(self) -> None:
        """For a store that has been put in place from outside the gateway."""
        for path, synced in self._synced.items():
            synced.unlink(missing_ok=True)
            if path.exists():
                shutil.copy(path, synced)

    def cut_power(self, chance: Random) -> int:
        """With the gateway dead. None, half or most of the unsynced blocks survive. Counts those lost."""
        surviving, lost = chance.choice((0, 0, 0.5, 0.9)), 0
        for path, synced in self._synced.items():
            if not path.exists():
                continue
            written = path.read_bytes()
            left = bytearray(synced.read_bytes() if synced.exists() else b"")
            for at in range(0, len(written), _BLOCK):
                if left[at : at + _BLOCK] == (block := written[at : at + _BLOCK]):
                    continue
                if chance.random() < surviving:
                    left = left.ljust(at, b"\0")
                    left[at : at + _BLOCK] = block
                else:
                    lost += 1
            path.write_bytes(left)
        self._index.unlink(missing_ok=True)
        self.sync()
        self._reboot()
        return lost

    def _reboot(self) -> None:
        (self._folder / "boot_id").write_text(str(uuid.uuid4()))
