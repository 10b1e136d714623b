"""Fills the spare slot from an image, which is an index and then each file, deflated one by one.

The slot is its own record of progress. A file with the right digest is done, whoever wrote it, and
one that the running slot has is copied, so only what changed crosses the radio.

A small heap has room, but only in small pieces. So nothing here is held whole, not even the index.
"""

import binascii
import gc
import hashlib
import os

import deflate

from .core.notes import DIGEST_SIZE, NAME_SIZE, PLAIN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_GATHERED = 1024  # bytes for each write, since appending to a file costs littlefs an erase
_BLOCK = 256
_INFLATER_SIZE = 2300  # its tables and its window, and some to spare
_FOLDER = 0x4000


class OtaDownload:
    def __init__(
        self, name: bytes, index_size: int, running: str, spare: str, feed_watchdog: "Callable[[], None]"
    ) -> None:
        """Going through a whole slot may outlast an RP2040's watchdog, so that is fed at each file."""
        self._feed_watchdog = feed_watchdog
        self.name = name
        self._running, self._spare = running, spare
        self._own = "%s/%s-" % (spare, binascii.hexlify(name).decode())  # how this image's scraps are named
        self._part = ""
        self._gap = _gap()
        self._gathered: list[bytes] = []
        self.offset = self._end = 0  # in the image: the next byte that is wanted, and the end of its part
        self._steps = self._fill(index_size)
        self.done = next(self._steps)

    def take(self, piece: bytes) -> None:
        piece = piece[: self._end - self.offset]
        self._gathered.append(piece)
        self.offset += len(piece)
        if self.offset == self._end or sum(map(len, self._gathered)) >= _GATHERED:
            self.keep()
        if self.offset == self._end:
            self.done = next(self._steps)

    def keep(self) -> None:
        """Moves what has been gathered to flash."""
        if self._gathered:
            with open(self._part, "ab") as file:
                for piece in self._gathered:
                    file.write(piece)
            self._gathered = []

    def _fill(self, index_size: int) -> "Iterator[bool]":
        """Yields False whenever it needs the radio, and True at the end."""
        index_path = self._own + "index"
        if _digest(index_path)[:NAME_SIZE] != self.name:
            yield from self._fetch(index_path, 0, index_size, self.name)
        sweep(self._spare, lambda path: path.startswith(self._own) or self._lists(index_path, path))
        start = index_size
        for path, digest, size in _entries(index_path):
            self._feed_watchdog()
            source, target = self._running + "/" + path, self._spare + "/" + path
            if _digest(target) != digest and _digest(source) == digest:
                with open(source, "rb") as file:
                    _write(target, file)
            if _digest(target) != digest:
                yield from self._fetch(target, start, size, digest)
            start += size
        sweep(self._spare, lambda path: not path.startswith(self._own))
        yield True

    def _lists(self, index_path: str, path: str) -> bool:
        self._feed_watchdog()
        wanted = path[len(self._spare) + 1 :].encode() + b"\n"
        with open(index_path, "rb") as file:
            return any(line.split(b" ", 2)[-1] == wanted for line in file)

    def _fetch(self, target: str, start: int, size: int, digest: bytes) -> "Iterator[bool]":
        self._part, self._end = self._own + str(start), start + size
        _make_folders(self._part)
        try:
            self.offset = start + os.stat(self._part)[6]
        except OSError:
            self.offset = start
        if self.offset < self._end:
            yield False
        with open(self._part, "rb") as file:
            if file.read(1) == PLAIN:
                _write(target, file)
            else:
                file.seek(0)
                self._gap = None
                gc.collect()
                _write(target, deflate.DeflateIO(file, deflate.ZLIB))
        self._gap = self._gap or _gap()
        os.remove(self._part)
        if not _digest(target).startswith(digest):
            raise ValueError("%s is damaged" % target)


def sweep(folder: str, wanted: "Any") -> None:
    """Removes each file that is not `wanted`, and each folder left empty: it would hide a frozen package."""
    for name in os.listdir(folder):
        path = folder + "/" + name
        if os.stat(path)[0] & _FOLDER:
            sweep(path, wanted)
            if not os.listdir(path):
                os.rmdir(path)
        elif not wanted(path):
            os.remove(path)


def _gap() -> bytearray | None:
    """Keeps room for the inflater. Between two files, the frames' small objects would break it up."""
    gc.collect()
    try:
        return bytearray(_INFLATER_SIZE)
    except MemoryError:  # it may yet fit, or not be needed
        return None


def _entries(index_path: str) -> "Iterator[tuple[str, bytes, int]]":
    """Each file's path, digest and size in the image. No file stays open while the node sleeps."""
    at = 0
    while True:
        with open(index_path, "rb") as file:
            file.seek(at)
            line = file.readline()
        if not line:
            return
        if at:  # the first line is a salt, which gives a second attempt at the same files a name of its own
            digest, size, path = line.decode()[:-1].split(" ", 2)
            yield path, binascii.unhexlify(digest), int(size)
        at += len(line)


def _digest(path: str) -> bytes:
    sha = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            while block := file.read(_BLOCK):
                sha.update(block)
    except OSError:
        return b""
    return bytes(sha.digest()[:DIGEST_SIZE])


def _write(path: str, source: "Any") -> None:
    _make_folders(path)
    with open(path, "wb") as file:
        while block := source.read(_BLOCK):
            file.write(block)


def _make_folders(path: str) -> None:
    folder = ""
    for name in path.split("/")[:-1]:
        folder += name
        try:
            os.stat(folder)
        except OSError:
            os.mkdir(folder)
        folder += "/"
