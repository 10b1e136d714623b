"""Checks a MicroPython image, and writes it with esptool."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from esptool.targets import CHIP_DEFS

from hushmote.errors import UserError

_IMAGE_MAGIC, _CHIP_ID_AT = b"\xe9", 12
_PARTITION_MAGIC, _PARTITIONS_AT = b"\xaa\x50", 0x8000  # in flash, wherever the image starts
_ENUMERATION_S = 2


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
