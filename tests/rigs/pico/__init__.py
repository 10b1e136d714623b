"""A Raspberry Pi Pico, emulated by rp2040py, with stock MicroPython and an SHT4x."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tests.rigs.emulated_board import EmulatedBoard

SDA, SCL = 8, 9


class PicoBoard(EmulatedBoard):
    lines = ("repl", "radio", "world")

    def __init__(self, image: Path, flash_file: Path, heard: Callable[[bytes], None]) -> None:
        super().__init__(heard)
        self._command = [sys.executable, "-m", f"{__name__}.chip", str(image), str(flash_file)]

    def power_on(self) -> None:
        self._start(lambda descriptors: [*self._command, *map(str, descriptors)])

    def set_thermometer(self, celsius: float | None) -> None:
        """None unplugs it."""
        self._send("world", f"{'unplugged' if celsius is None else celsius} ".encode())

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        """It stops between two instructions when its input closes, and then saves its flash."""
