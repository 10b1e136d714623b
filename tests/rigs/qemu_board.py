"""An emulated Cortex-M board, whose flash is a file.

It can cut its own power, inside a write, with `qemu.Flash().cut_power_after`.
"""

from collections.abc import Callable
from enum import Enum
from pathlib import Path

from tests.rigs.emulated_board import EmulatedBoard


class Clock(Enum):
    REAL = ()
    COUNTING = ("-icount", "shift=0")  # a nanosecond for each instruction, and the host's time in sleep
    RACING = ("-icount", "shift=0,sleep=off")  # the same, but a sleep is over at once


class QemuBoard(EmulatedBoard):
    """The image settles its heap and what is frozen (docs/internals/testing.md)."""

    def __init__(
        self, qemu: Path, image: Path, flash_file: Path, heard: Callable[[bytes], None] = lambda frame: None
    ) -> None:
        super().__init__(heard)
        self._command = [str(qemu), "-machine", "mps2-an385,memory-backend=flash", "-kernel", str(image)]
        path = str(flash_file).replace(",", ",,")
        self._command += ["-object", f"memory-backend-file,id=flash,mem-path={path},size=16M,share=on"]
        self._command += ["-display", "none", "-monitor", "none", "-nic", "none", "-semihosting"]

    def power_on(self, clock: Clock = Clock.REAL) -> None:
        def command(descriptors: list[int]) -> list[str]:
            words = [*self._command, *clock.value]
            for name, descriptor in zip(self.lines, descriptors, strict=True):
                words += ["-chardev", f"socket,id={name},fd={descriptor}", "-serial", f"chardev:{name}"]
            return words

        self._start(command)
