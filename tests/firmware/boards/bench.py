"""The whole firmware, from `start` on, on a fake chip, booting again whenever that resets."""

import binascii
import json
import sys

from hushmote_node.core.rebuilding import Changes, Line
from hushmote_node.core.record import read_head, split
from hushmote_node.core.sealing import read_header
from hushmote_node.core.settings import COUNTER, STATE, ChannelSettings
from hushmote_node.radios.uart import Decoder, encode
from tests.firmware import rig
from tests.firmware.boards.chip import Chip, Module, Reset, TimeIsUp
from tests.firmware.boards.disk import Disk
from tests.firmware.radios.wlan import Cyw43, Wlan

MINUTE_MS, HOUR_MS = 60_000, 3_600_000
WIFI = {
    "kind": "wifi",
    "ssid": "home",
    "password": "password",
    "host": "192.168.1.10",
    "port": 47800,
    "listen_ms": 1000,
    "search": "255.255.255.255",
    "lease_s": 1800,
}
UART = {"kind": "uart", "uart": 1, "baud": 115200, "listen_ms": 250}
LIGHT, DEEP = {"sleep": "light"}, {"sleep": "deep", "deep_from_ms": 250}
AUTO = {"sleep": "auto", "deep_from_ms": 20_000}


def probe(live=50, history=0):
    """A sensor whose readings come from `Bench.reading`."""
    return {"kind": "probe"}, ChannelSettings(0, 0, live, history)


def door(pin):
    return {"kind": "contact", "pin": pin, "pull": "up", "invert": False}, ChannelSettings(STATE)


def meter(pin, debounce_ms=10):
    options = {"kind": "pulses", "pin": pin, "pull": "up", "debounce_ms": debounce_ms, "per_pulse": 1}
    return options, ChannelSettings(COUNTER)


class Gateway(rig.Gateway):
    def __init__(self, chip):
        super().__init__()
        self.chip = chip
        self.heard_ms, self.headers = [], []
        self._decoder, self._line = Decoder(), b""

    def hear(self, sealed):
        if not self.listening:
            return None
        self.heard_ms.append(self.chip.now_ms)
        self.headers.append(read_header(sealed))
        return self.answer(sealed)

    def write(self, data):
        """It is also the far end of a UART."""
        for sealed in self._decoder.feed(data[:100]):
            self._line += encode(self.hear(sealed) or b"")
        return len(data[:100])

    def read(self, size):
        data, self._line = self._line[:7], self._line[7:]
        return data or None

    def live(self, channel=0):
        """(status, level) of each frame, without repeats."""
        seen = []
        for frame in self.frames:
            for index, status, model in frame.live():
                if index == channel and (status, model[0]) not in seen[-1:]:
                    seen.append((status, model[0]))
        return seen

    def levels(self, channel=0):
        return [level for _, level in self.live(channel)]

    def records(self, channel, boot):
        histories = [frame.history() for frame in self.frames if frame.history()]
        records = [record for each in histories if each.boot == boot for record in split(each.records)]
        return [record for record in records if read_head(record)[0] == channel]

    def samples(self, channel=0, boot=1):
        """By sample number, for a lossless channel."""
        lines = [Line(record, 0) for record in self.records(channel, boot)]
        return {line.first + at: value for line in lines for at, value in enumerate(line.samples())}

    def changes(self, channel=0):
        records = [Changes(record) for record in self.records(channel, 1)]
        return sorted({change for each in records for change in zip(each.times_ms, each.values)})


class Bench:
    def __init__(self, kind, sleep, *channels, radio=UART, period_s=30, heartbeat_s=3600, version=(1, 29)):
        channels = channels or [probe()]
        self.chip = Chip(kind, version)
        self.gateway = self.chip.serial = Gateway(self.chip)
        self.wlan = (Cyw43 if kind == "pico_w" else Wlan)(self.chip, self.gateway)
        self.reading = lambda: 20
        self.drivers = {
            "probe": lambda board, options: Module(start=lambda: 0, read=lambda _: self.reading())
        }
        self.at_boot = lambda: None
        self.slot = "slot_a"
        wiring = {
            "board": dict(sleep, kind=kind),
            "radio": radio,
            "sensors": {"s%d" % index: options for index, (options, _) in enumerate(channels)},
            "sources": [["s%d" % index, ""] for index in range(len(channels))],
        }
        identity = {"address": 9, "key": binascii.hexlify(rig.KEY).decode(), "frame_size": 250}
        files = rig.provisioned([settings for _, settings in channels], period_s, heartbeat_s).files
        files["identity.json"] = json.dumps(identity).encode()
        self.disk = Disk({"node/" + name: data for name, data in files.items()})
        for slot in ("slot_a", "slot_b"):
            self.disk.files[slot + "/wiring.json"] = json.dumps(wiring).encode()

    def run(self, until_ms, program=None):
        """Each call after the first follows a power cut."""
        chip = self.chip
        if chip.end_ms:
            chip.power_on()
        chip.end_ms = until_ms
        socket, select = self.wlan.sockets()
        fakes = {"time": chip.time(), "machine": chip.machine(), "os": self.disk.os(), "socket": socket}
        fakes.update(select=select, network=self.wlan.network(), cryptolib=Module(aes=rig.aes))
        fakes["micropython"] = chip.micropython()
        if chip.kind.startswith("esp32"):
            fakes["esp32"], fakes["_thread"] = chip.esp32(), self.wlan.threads()
        for name, create in self.drivers.items():
            fakes["hushmote_node.sensors." + name] = Module(create=create, __name__=name, __spec__=None)
        real = {name: sys.modules.pop(name) for name in list(sys.modules) if name in fakes or is_ours(name)}
        sys.modules.update(fakes)
        try:
            self._keep_booting(program or (lambda: load("start").start("node", self.slot)))
        except TimeIsUp:
            pass
        finally:
            for name in list(sys.modules):
                if name in fakes or is_ours(name):
                    del sys.modules[name]
            sys.modules.update(real)
        return self

    def _keep_booting(self, program):
        while True:
            try:
                self.chip.finish_booting()
                self.at_boot()
                load("folder").open = self.disk.open
                return program()
            except Reset:
                pass

    def boots(self, cause):
        return [at_ms for at_ms, each in self.chip.resets if each == cause]

    def pages(self):
        return [name for name in self.disk.files if name.startswith("node/page-")]

    def errors(self):
        return self.disk.files.get("node/errors", b"")


def is_ours(name):
    return name.startswith("hushmote_node")


def load(name):
    return __import__("hushmote_node." + name, None, None, ["_"])
