"""Runs on the board while it is being flashed. It is MicroPython, sent to the REPL as it stands."""

# ruff: noqa: PTH102, PTH104, PTH106, PTH107, PTH116, PTH123, PTH208

import gc
import hashlib
import os
import sys

import machine  # type: ignore[import-not-found]

_FOLDER = 0x4000
_WATCHDOG_MS = 3_600_000


def hold_still() -> None:
    """A watchdog that the node started outlives a soft reset. An ESP32's can at least be slowed."""
    if sys.platform == "esp32":
        machine.WDT(timeout=_WATCHDOG_MS).feed()


def facts() -> tuple[str, str, tuple[int, int], int]:
    about, platform = sys.implementation, getattr(machine, "SIMULATES", sys.platform)
    return platform, getattr(about, "_machine", ""), about.version[:2], getattr(about, "_mpy", 0) & 0xFF


def heap() -> int:
    return int(gc.mem_free() + gc.mem_alloc())  # type: ignore[attr-defined]


def lacking(modules: list[str]) -> list[str]:
    """Those that are not built into the image."""
    missing, path = [], sys.path[:]
    sys.path[:] = [".frozen"]
    for name in modules:
        try:
            __import__(name)
        except ImportError:
            missing.append(name)
    sys.path[:] = path
    return missing


def space() -> tuple[int, int]:
    """The size of a block, and how many are free. Both are 0 without a file system."""
    try:
        status = os.statvfs(".")
    except OSError:
        return 0, 0
    return status[0], status[4]


def names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def digest(path: str) -> bytes:
    sha = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(256):
            sha.update(block)
    return sha.digest()


def make_folders(paths: list[str]) -> None:
    for path in paths:
        os.mkdir(path)


def remove(path: str) -> None:
    try:
        mode = os.stat(path)[0]
    except OSError:
        return
    if mode & _FOLDER:
        for name in os.listdir(path):
            remove(path + "/" + name)
        os.rmdir(path)
    else:
        os.remove(path)


def rename(old: str, new: str) -> None:
    os.rename(old, new)


def rtc_memory() -> bytes:
    return bytes(machine.RTC().memory()) if _has_rtc_memory() else b""


def rescue_samples(folder: str, slot: str) -> None:
    """Only the node's own drivers can convert what its ULP has read."""
    sys.path.insert(0, slot)
    __import__("hushmote_node.start", None, None, ["rescue"]).rescue(folder, slot)


def clear_rtc_memory() -> None:
    if _has_rtc_memory():
        machine.RTC().memory(bytes(1))


def _has_rtc_memory() -> bool:
    return hasattr(machine, "RTC") and hasattr(machine.RTC, "memory")
