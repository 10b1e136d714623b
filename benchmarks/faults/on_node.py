"""Runs the firmware on MicroPython, with a clock that can skip time and a sensor that tells the truth.

`fleet` is at the other end of stdin and stdout. Its orders say how much time the world has skipped, and
whether the door is open. The node takes the skipped time out of its waits, so it misses no sample.
"""

import random
import select
import struct
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ORDER = "<qq"

_LONGEST_BUSY_WAIT_MS = 450  # a shorter wait is for a packet that may be on its way


class World:
    """Stands in for the modules `time` and `select`."""

    POLLIN = select.POLLIN

    def __init__(self) -> None:
        self._orders = self._skipped_ms = self.door = 0
        self._take_order()
        self._own_skipped_ms = self._skipped_ms
        self.door_read: int | None = None
        self._asleep = self.poll()

    def ticks_ms(self) -> int:
        return time.time_ns() // 1_000_000 + self._own_skipped_ms

    def ticks_diff(self, later: int, earlier: int) -> int:
        return later - earlier

    def sleep_ms(self, duration_ms: int) -> None:
        self.wait(self._asleep.true, duration_ms, True)

    def poll(self) -> "Poll":
        return Poll(self)

    def wait(self, poll: "Any", duration_ms: int, asleep: bool) -> "list[Any]":
        """The door ends a sleep, as a pin does on a board."""
        until_ms, idle = self.ticks_ms() + duration_ms, duration_ms > _LONGEST_BUSY_WAIT_MS
        ready: list[Any] = []
        told = False
        while True:
            left_ms = max(until_ms - self.ticks_ms(), 0)
            paid_ms = min(self._skipped_ms - self._own_skipped_ms, left_ms)
            self._own_skipped_ms += paid_ms
            left_ms -= paid_ms
            if ready or (asleep and idle and self.door_read not in (None, self.door)):
                break
            if idle and left_ms:
                told = True
                say("idle", self._orders, until_ms)
            found = poll.poll(left_ms)
            ready = [each for each in found if each[0] is not sys.stdin]
            if len(ready) < len(found):
                self._take_order()
            elif not left_ms:
                break
        if told:
            say("idle", self._orders, 0)
        return ready

    def _take_order(self) -> None:
        order = sys.stdin.buffer.read(struct.calcsize(ORDER)) or sys.exit()
        self._skipped_ms, self.door = struct.unpack(ORDER, order)
        self._orders += 1


class Poll:
    def __init__(self, world: World) -> None:
        self._world = world
        self.true = select.poll()
        self.true.register(sys.stdin, select.POLLIN)
        self.register, self.unregister = self.true.register, self.true.unregister

    def poll(self, timeout_ms: int) -> "list[Any]":
        return self._world.wait(self.true, timeout_ms, False)


class Witness:
    """Stands in for a driver's module, and for the sensor that it makes."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._hundredths, self._slope, self._pulses = 2000, 0, 0
        self._door_told: int | None = None
        self._door_since_ms = 0
        self._booted = False

    def create(self, board: "Any", options: object) -> "Witness":
        self._board = board
        return self

    def start(self) -> int:
        if not self._booted:
            from hushmote_node.core.flash import COUNTERS
            from hushmote_node.core.wire import Cursor

            with open(COUNTERS, "rb") as file:  # noqa: PTH123
                say("boot", Cursor(file.read()).number(), self._board._ticks - self._board._now_ms)
            self._booted = True
        return 0

    def read(self, quantity: str) -> float:
        if quantity == "door":
            return self._door()
        if quantity == "pulses":
            self._pulses += random.getrandbits(2)
            value: float = self._pulses
        else:
            if not random.getrandbits(3):
                self._hundredths += random.randint(-400, 400)
                self._slope = random.randint(-15, 15)
            self._hundredths += self._slope + random.randint(-12, 12) + (2000 - self._hundredths) // 100
            value = self._hundredths / 100
        say(quantity, self._board._now_ms, value)  # the very time by which the firmware numbers the sample
        return value

    def _door(self) -> int:
        """A change counts once it has been read twice."""
        world = self._world
        if world.door != world.door_read:
            world.door_read, self._door_since_ms = world.door, self._board.now_ms()
        elif world.door != self._door_told:
            self._door_told = world.door
            say("door", self._door_since_ms, world.door)
        return world.door


def report_frames(world: World) -> None:
    """Says when each frame is made. One for which no bridge can be found never shows on the air."""
    from hushmote_node.core.sealing import Seal

    seal_frame = Seal.seal_frame

    def reported(seal: Seal, counter: int, body: bytes) -> bytes:
        say("frame", counter, world.ticks_ms())
        return seal_frame(seal, counter, body)

    Seal.seal_frame = reported  # type: ignore[assignment]


def say(what: str, first: int, second: float) -> None:
    sys.stdout.write(f"{what} {first} {second}\n")


def main(seed: str, most_pages: str) -> None:
    random.seed(int(seed))
    modules: Any = sys.modules
    modules["time"] = modules["select"] = world = World()
    from hushmote_node import sensors
    from hushmote_node.boards.host import Host
    from hushmote_node.start import start

    modules[sensors.__name__ + ".witness"] = Witness(world)
    report_frames(world)
    Host.most_pages = int(most_pages)
    start(".")


if __name__ == "__main__":
    main(*sys.argv[1:])
