"""The bench's sensor driver. It runs on the board, playing a file and saying which row it has reached."""

import errno

from hushmote_node import ota_update
from hushmote_node.sensors import SensorFault
from hushmote_node.sensors.playback import Playback

QUANTITIES = {"row": ("", "counter"), "temperature": "°C"}


class Feed(Playback):
    def __init__(self, board, *arguments):
        super().__init__(board, *arguments)
        # So that a trial of new firmware takes seconds, not minutes. A Mica-class board starts after 5 s.
        ota_update.PROOF_MS = min(board.now_ms(), 10_000) + 3000

    def read(self, quantity):
        try:
            reading = super().read(quantity)
        except SensorFault:  # an empty cell is a chip that does not answer
            raise OSError(errno.ENODEV)  # noqa: B904
        if quantity == "row":
            print(f"fed row {int(reading)};")
        return reading


def create(board, options):
    return Feed(board, "readings.csv", 1000)
