"""What the core's tests need around them, in the Python that both interpreters have."""

import random
import sys

from hushmote_node.core import counters, flash
from hushmote_node.core.ccm import Ccm
from hushmote_node.core.receipt import Receipt
from hushmote_node.core.received import decode_frame
from hushmote_node.core.reporter import Reporter
from hushmote_node.core.sealing import Seal, fingerprint
from hushmote_node.core.settings import ANALOGUE, ChannelSettings, Settings, settings_file

if sys.implementation.name == "micropython":
    from cryptolib import aes
else:
    from hushmote_tools.simulator.hardware import Ecb as aes

KEY = bytes(range(32))


def cipher(key):
    return Ccm(aes(key, 1).encrypt)


def between(low, high):
    return low + random.getrandbits(30) % (high - low + 1)


def raises(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return True
    return False


class PowerCut(Exception):
    pass


class Flash:
    def __init__(self, files=None):
        self.files = files or {}
        self.writes = 0
        self.writes_left = -1  # before the power fails

    def read(self, name, start=0, size=None):
        return self.files[name][start:][:size]

    def write(self, name, *pieces):
        self._spend()
        self.files[name] = b"".join(pieces)

    def remove(self, name):
        self._spend()
        del self.files[name]

    def names(self):
        return list(self.files)

    def _spend(self):
        self.writes_left -= 1
        if self.writes_left == -1:
            raise PowerCut
        self.writes += 1


def thermometer():
    return ChannelSettings(ANALOGUE, 2, 50, 10)


def provisioned(channels=None, period_s=30, heartbeat_s=3600):
    settings = Settings(7, period_s, heartbeat_s, 0, channels or [thermometer()])
    return Flash({flash.SETTINGS: settings_file(settings.encode()), flash.COUNTERS: counters.UNUSED})


def reporter_on(memory, frame_size=250):
    return Reporter(Seal(9, KEY, cipher), memory, frame_size)


class Gateway:
    """Answers every frame, and calls all history safe at once. It is also the node's radio."""

    def __init__(self):
        self.seal = Seal(9, KEY, cipher)
        self.frames = []
        self.listening = True
        self._receipt = None

    def answer(self, sealed):
        frame = decode_frame(self.seal.open_frame(sealed))
        self.frames.append(frame)
        receipt, history = Receipt(0, 0, 0), frame.history()
        if history:
            receipt.put_marks(history.through, history.through)
        return self.seal.seal_receipt(fingerprint(sealed), bytes(8), receipt.encode())

    def connect(self):
        pass

    def send(self, sealed):
        receipt = self.answer(sealed)
        self._receipt = receipt if self.listening else None

    def receive(self):
        receipt, self._receipt = self._receipt, None
        return receipt

    def rest(self):
        pass
