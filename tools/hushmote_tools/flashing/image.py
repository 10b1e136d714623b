"""Checks a MicroPython image and writes it, and checks that the one on a board suits a bundle."""

import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from esptool.targets import CHIP_DEFS

from hushmote.errors import UserError
from hushmote_tools.flashing.boards import OLDEST_MICROPYTHON
from hushmote_tools.flashing.bundle import Bundle
from hushmote_tools.flashing.console import Console

_IMAGE_MAGIC, _CHIP_ID_AT = b"\xe9", 12
_PARTITION_MAGIC, _PARTITIONS_AT = b"\xaa\x50", 0x8000  # in flash, wherever the image starts
_ENUMERATION_S = 2

_PLATFORMS = {"pico_w": "pico_w", "qemu": "qemu", "host": "linux"}
_UNFROZEN_HEAP_KB = 80
_NEW_IMAGE = (
    "Add --image with the latest .bin file for its chip from micropython.org/download. "
    "A Pico takes a .uf2 file from there, copied to it while its BOOTSEL button is held."
)


def check_image(path: Path, chip: str, offset: int) -> None:
    """A whole image is a boot loader, a partition table and the program."""
    with path.open("rb") as file:
        start = file.read(_PARTITIONS_AT + len(_PARTITION_MAGIC))
    advice = f"Get the .bin file for the {chip} from micropython.org/download."
    if not start.startswith(_IMAGE_MAGIC):
        raise UserError(f"{path} is not an image for an ESP32 chip. {advice}")
    chip_id = int.from_bytes(start[_CHIP_ID_AT : _CHIP_ID_AT + 2], "little")
    if chip_id != CHIP_DEFS[chip].IMAGE_CHIP_ID:
        ids = {getattr(rom, "IMAGE_CHIP_ID", None): name for name, rom in CHIP_DEFS.items()}
        raise UserError(f"{path} is for the {ids.get(chip_id, 'wrong chip')}, not the {chip}. {advice}")
    if not start.startswith(_PARTITION_MAGIC, _PARTITIONS_AT - offset):
        raise UserError(f"{path} has no partition table, so it is only part of an image. {advice}")


def write_image(path: Path, chip: str, offset: int, port: str, erase: bool) -> None:
    """Unless it is told to erase, it leaves the board's files as they are."""
    command = [sys.executable, "-m", "esptool", "--chip", chip, "--port", port, "--baud", "460800"]
    command += ["write-flash", *(["--erase-all"] if erase else []), hex(offset), str(path.absolute())]
    esptool = partial(subprocess.run, command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    run = esptool()
    if run.returncode:  # an S3 that esptool sends to its boot loader leaves USB, and comes back as another
        time.sleep(_ENUMERATION_S)
        run = esptool()
    if run.returncode:
        last_words = "\n".join(run.stdout.strip().splitlines()[-4:])
        raise UserError(
            f"esptool could not write {path}:\n{last_words}\n"
            "If it could not connect, hold the board's BOOT button while you press reset, and try again."
        )


def board_kind(platform: str, machine: str) -> str:
    """From what MicroPython says of itself. For a board that is not known, it is the platform."""
    # The name ends "with ESP32C3", or on some boards with a part's number, such as "ESP32-C3FH4".
    family = re.match(r"esp32([chps]\d+)?", machine.rpartition(" with ")[2].lower().replace("-", ""))
    return family[0] if family else "pico_w" if "Pico W" in machine else platform


def check_micropython(console: Console, bundle: Bundle) -> None:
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
