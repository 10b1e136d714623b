"""The bench's sensor driver. It runs on the board, playing a file and saying which row it has reached."""

from hushmote_node import ota_update
from hushmote_node.sensors.playback import Playback

QUANTITIES = {"row": ("", "counter"), "temperature": "°C"}

ota_update.PROOF_MS = 3000  # so that a trial of new firmware takes seconds, not minutes


class Feed(Playback):
    def read(self, quantity):
        reading = super().read(quantity)
        if quantity == "row":
            print(f"fed row {int(reading)};")
        return reading


def create(board, options):
    return Feed(board, "readings.csv", 1000)
