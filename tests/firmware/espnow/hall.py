"""Real node radios and real relays on fake chips, in one process and in virtual time."""

import sys

from hushmote_node.bridge.relay import Relay
from hushmote_node.core import bridging
from hushmote_node.core.contact import exchange
from tests.rigs.espnow.chip import EVERYONE, Chip


def _private_copies():
    """Of the modules that import `espnow` and `network`, since other tests have fakes of their own."""
    ours = ["hushmote_node.radios.espnow", "hushmote_node.radios.espnow_chip"]
    before = {name: sys.modules.pop(name, None) for name in ours + ["espnow", "network"]}
    sys.modules["espnow"] = sys.modules["network"] = Chip
    __import__(ours[0])
    copies = [sys.modules[name] for name in ours]
    for name, module in before.items():
        del sys.modules[name]
        if module:
            sys.modules[name] = module
    return copies


radio_module, chip_module = _private_copies()
OPTIONS = {"channel": 1, "listen_ms": 150, "probe_ms": 30}


class Hall:
    def __init__(self):
        self.now_ms = 0
        self.places = []
        self.bridges = []
        self.lost = lambda: False


class Place:
    """A medium. Its signal is heard at `dbm`, and much more weakly on the next channels."""

    def __init__(self, hall, dbm=-50):
        self.hall, self.dbm = hall, dbm
        self.mac = b"\xf4\x12\xfa\xee" + len(hall.places).to_bytes(2, "big")
        self.channel, self.listening = 0, False
        self.inbox, self.sent = [], []
        self.chip = Chip(self)
        hall.places.append(self)

    def plug_in(self):
        chip_module.espnow = chip_module.network = self.chip

    def tuned(self, channel, listening):
        self.channel, self.listening = channel, listening

    def router(self, ssid, password):
        return 11

    def send(self, mac, packet, dbm):
        self.sent.append((mac, packet, self.channel, dbm))
        acknowledged = False
        for other in self.hall.places:
            apart = abs(other.channel - self.channel)
            if other is not self and other.channel and apart <= 1 and mac in (other.mac, EVERYONE):
                if self.hall.lost():
                    continue
                acknowledged = True
                if other.listening:
                    other.inbox.append((self.mac, packet, self.dbm - 20 * apart))
        return acknowledged

    def take(self, timeout_ms):
        inbox, self.inbox = self.inbox, []
        return inbox


class Bridge(Place):
    """With its cable and its gateway, which answers a frame with `answer` in front of it."""

    def __init__(self, hall, channel=1, dbm=-50, answer=b"true "):
        super().__init__(hall, dbm)
        self.wanted_channel, self.answer, self.has_gateway = channel, answer, True
        self.incoming, self.written = [], []
        self.plug_in()
        self.transceiver = chip_module.Transceiver()
        self.transceiver.on(None, 4096)
        self.relay = Relay(self.transceiver, self)
        hall.bridges.append(self)
        self.work()

    def work(self):
        if self.has_gateway:
            self.incoming.append(bridging.encode_line(bridging.PING, bytes([self.wanted_channel])).strip())
        self.relay.turn(self.hall.now_ms)
        while self.incoming or self.chip.espnow._buffer:
            self.relay.turn(self.hall.now_ms)

    def die(self):
        self.hall.bridges.remove(self)
        self.channel = 0

    def read(self):
        lines, self.incoming = self.incoming, []
        return lines

    def write(self, line):
        kind, body = bridging.decode_line(line.strip())
        self.written.append((kind, body))
        if kind == bridging.FRAME and self.answer and self.has_gateway:
            receipt = body[:6] + (self.answer + body[6:])[:250]
            self.incoming.append(bridging.encode_line(bridging.RECEIPT, receipt).strip())


class Node(Place):
    """With its board and its reporter."""

    def __init__(self, hall, **options):
        super().__init__(hall)
        self.options = dict(OPTIONS, **options)
        self.memory, self.frames, self.listened_ms = {}, 0, 0
        self.wake()

    def wake(self):
        """From deep sleep, which only `kept` outlasts."""
        self.radio = radio_module.create(self, self.options)

    def report(self, tries=1):
        """How many frames it took to get a receipt, or None."""
        self.plug_in()
        try:
            for count in range(1, tries + 1):
                while wait_ms := self.radio.connect():
                    self.hall.now_ms += wait_ms
                    self.listened_ms += wait_ms
                if exchange(self, self.radio, self.hall.now_ms):
                    return count
            return None
        finally:
            self.radio.rest()
            self.wake()

    def last_route(self):
        return [(mac, channel) for mac, packet, channel, _ in self.sent if packet == self.asked]

    def now_ms(self):
        return self.hall.now_ms

    def kept(self, name):
        return self.memory.setdefault(name, [])

    def frame(self, now_ms):
        self.frames += 1
        self.asked = b"\x10" + self.mac + self.frames.to_bytes(2, "big")
        return self.asked

    def receive(self, now_ms, packet):
        return packet == b"true " + self.asked

    def take(self, timeout_ms):
        for bridge in self.hall.bridges:
            bridge.work()
        if not self.inbox:
            self.hall.now_ms += timeout_ms
            self.listened_ms += timeout_ms
        return super().take(0)
