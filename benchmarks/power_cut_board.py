"""The board's side of the power-cut trial, in MicroPython. It is both boot.py and the node's driver.

As boot.py, it asks where the power is to fail. As a driver it gives noise, which fills pages fast,
and prints each page that the node has finished writing.
"""

import binascii
import os
import random
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

QUANTITIES = {"a": "", "b": "", "c": "", "d": ""}
RELEASE = 0

_ERASE = 6  # among a block device's controls


class FailingFlash:
    """Counts writes and erases, not bytes, so that littlefs's short commits get their share of the cuts."""

    def __init__(self, flash: "Any", operations: int, per_mille: int) -> None:
        self._flash = flash
        self._left = operations
        self._per_mille = per_mille
        self.readblocks = flash.readblocks

    def writeblocks(self, block: int, data: bytes, offset: int) -> None:
        self._count(len(data))
        self._flash.writeblocks(block, data, offset)

    def ioctl(self, control: int, argument: int) -> "Any":
        if control == _ERASE:
            self._count(4096)
        return self._flash.ioctl(control, argument)

    def _count(self, size: int) -> None:
        if self._left == 0:
            self._flash.cut_power_after(size * self._per_mille // 1000)
        self._left -= 1


class Noise:
    def start(self) -> int:
        return 0

    def read(self, quantity: str) -> float:
        return random.getrandbits(10)


def _print_page(name: str, pieces: "tuple[bytes, ...]") -> None:
    """A little at a time, so as to take no more heap than the node does."""
    print("@page", name, "", end="")
    for piece in pieces:
        for start in range(0, len(piece), 32):
            print(binascii.hexlify(piece[start : start + 32]).decode(), end="")
    print()


def boot() -> None:
    qemu, vfs = __import__("qemu"), __import__("vfs")
    print("@plan")
    operations, per_mille = map(int, sys.stdin.readline().split())
    vfs.umount("/")
    vfs.mount(vfs.VfsLfs2(FailingFlash(qemu.Flash(), operations, per_mille)), "/")
    os.chdir("/")


def create(board: "Any", options: "Any") -> Noise:
    folder = sys.modules["hushmote_node.folder"].Folder

    def watched(method: "Any") -> "Any":
        def call(self: "Any", name: str, *data: bytes) -> None:
            print("@begin", name)
            method(self, name, *data)
            if data and name.startswith("page-") and name not in self.unwritten:
                _print_page(name, data)
            print("@end")

        return call

    folder.write, folder.remove = watched(folder.write), watched(folder.remove)
    print("@release", RELEASE)
    return Noise()


if __name__ == "__main__":
    boot()
