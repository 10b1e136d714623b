"""Checks that the MicroPython on a board is the one that a bundle was made for."""

import re

from hushmote.errors import UserError
from hushmote_tools.flashing.boards import OLDEST_MICROPYTHON
from hushmote_tools.flashing.bundle import Bundle
from hushmote_tools.flashing.console import Console

_PLATFORMS = {"pico_w": "pico_w", "qemu": "qemu", "host": "linux"}
_UNFROZEN_HEAP_KB = 80
_NEW_IMAGE = (
    "Add --image with the latest .bin file for its chip from micropython.org/download. "
    "A Pico takes a .uf2 file from there, copied to it while its BOOTSEL button is held."
)


def board_kind(platform: str, machine: str) -> str:
    """From what MicroPython says of itself. For a board that is not known, it is the platform."""
    # The name ends "with ESP32C3", or on some boards with a part's number, such as "ESP32-C3FH4".
    family = re.match(r"esp32([chps]\d+)?", machine.rpartition(" with ")[2].lower().replace("-", ""))
    return family[0] if family else "pico_w" if "Pico W" in machine else platform


def check_fitness(console: Console, bundle: Bundle) -> None:
    platform, machine, version, mpy_version = console.call("facts")
    board, runs = bundle.board, f"the board on {console.port} runs MicroPython {version[0]}.{version[1]}"
    found = board_kind(platform, machine)
    if found != (board.chip or _PLATFORMS.get(board.kind, found)):
        raise UserError(
            f'site.toml says board = "{board.kind}", but the board on {console.port} is {found} ({machine}). '
            "Correct `board`, or choose another --port."
        )
    if version < OLDEST_MICROPYTHON:
        oldest = ".".join(map(str, OLDEST_MICROPYTHON))
        raise UserError(f"{runs}, and a node needs {oldest} or later. {_NEW_IMAGE}")
    for ours in {data[1] for path, data in bundle.files.items() if path.endswith(".mpy")} - {mpy_version}:
        advice = _NEW_IMAGE if mpy_version < ours else "Run `pip install --upgrade mpy-cross`."
        loads = f"loads .mpy version {mpy_version}" if mpy_version else "loads no .mpy files"
        raise UserError(f"{runs}, which {loads}, and mpy-cross here writes version {ours}. {advice}")
    if not console.call("space")[0]:
        raise UserError(f"{runs}, but has no file system. {_NEW_IMAGE}")
    if bundle.board.kind == "mica" and not bundle.frozen:
        heap_kb = console.call("heap") // 1024
        if heap_kb < _UNFROZEN_HEAP_KB:
            raise UserError(
                f"the board on {console.port} has a heap of {heap_kb} KB, and the firmware takes "
                f"{_UNFROZEN_HEAP_KB} KB unless it is frozen. "
                "Build MicroPython with this version's manifest.py, install that, and add --frozen."
            )
    if lacking := console.call("lacking", list(bundle.frozen)):
        raise UserError(
            f"the image on {console.port} does not have {lacking[0]} frozen into it. "
            "Leave out --frozen, or give an --image that was built with this version's manifest.py."
        )
