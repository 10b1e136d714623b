"""Firmware on its way to nodes. An image holds a node's Wi-Fi password, so it is kept like a key."""

import hashlib
import secrets
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from hushmote.site.folder import write_private
from hushmote_node.core.notes import DIGEST_SIZE, NAME_SIZE, PLAIN, WINDOW_BITS

MAX_IMAGE_BYTES = 1_000_000
_SALT_SIZE = 8
_MOST_PLAIN_BYTES = 4000  # so wiring alone needs no inflater, whose 1.3 KB a crowded heap may not find


@dataclass(frozen=True)
class Image:
    """An index and then the files, each deflated by itself so that a node can skip those it has."""

    data: bytes = field(repr=False)
    name: str  # of this attempt, in hexadecimal
    contents: str  # the same for any image of the same files
    index_size: int

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> "Image":
        packed = _deflated if sum(map(len, files.values())) > _MOST_PLAIN_BYTES else PLAIN.__add__
        listing, parts = b"", []
        for path, data in sorted(files.items()):
            parts.append(packed(data))
            listing += f"{_digest(data, DIGEST_SIZE)} {len(parts[-1])} {path}\n".encode()
        index = secrets.token_hex(_SALT_SIZE).encode() + b"\n" + listing
        head = packed(index)
        return cls(
            b"".join([head, *parts]), _digest(index, NAME_SIZE), _digest(listing, DIGEST_SIZE), len(head)
        )


@dataclass(frozen=True)
class Images:
    """The site's folder of images, each named by a board's address and its own name."""

    folder: Path

    @classmethod
    def of(cls, site_folder: Path) -> "Images":
        return cls(site_folder / "updates")

    def save(self, address: int, image: Image) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        write_private(self._path(address, image.name), image.data)

    def piece(self, address: int, name: str, offset: int, size: int) -> bytes:
        with self._path(address, name).open("rb", buffering=0) as file:
            file.seek(offset)
            return file.read(size)

    def remove(self, address: int, name: str) -> None:
        self._path(address, name).unlink(missing_ok=True)

    def _path(self, address: int, name: str) -> Path:
        return self.folder / f"{address:04x}-{name}.image"


@lru_cache(256)  # most files are the same for every node
def _deflated(data: bytes) -> bytes:
    return zlib.compress(data, 9, WINDOW_BITS)


def _digest(data: bytes, size: int) -> str:
    return hashlib.sha256(data).digest()[:size].hex()
