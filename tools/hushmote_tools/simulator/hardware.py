"""Stand-ins for a board's flash and AES, and a node's core built on them."""

import json

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from hushmote.ingest.nodes.cipher import HostCcm
from hushmote_node.core.backlog import DEFAULT_PAGES
from hushmote_node.core.flash import IDENTITY
from hushmote_node.core.reporter import Reporter
from hushmote_node.core.sealing import Seal


class MemoryFlash:
    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        return self.files[name][start:][:size]

    def write(self, name: str, *pieces: bytes) -> None:
        self.files[name] = b"".join(pieces)

    def remove(self, name: str) -> None:
        del self.files[name]

    def names(self) -> list[str]:
        return list(self.files)


class Ecb:
    """Has the shape of MicroPython's `cryptolib.aes`."""

    def __init__(self, key: bytes, mode: int = 1) -> None:
        self.encrypt = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update


def seal_from(flash: MemoryFlash) -> Seal:
    identity = json.loads(flash.read(IDENTITY))
    return Seal(identity["address"], bytes.fromhex(identity["key"]), HostCcm)


def power_on(flash: MemoryFlash, max_pages: int = DEFAULT_PAGES) -> Reporter:
    return Reporter(seal_from(flash), flash, json.loads(flash.read(IDENTITY))["frame_size"], max_pages)
