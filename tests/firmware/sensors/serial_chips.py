"""The sensors with a serial line of their own: the DHT22, the HX711 and the PMS5003."""

import struct

from tests.firmware.sensors.bench import acknowledge


class Dht22:
    """Answers with the measurement that the previous request started."""

    measurement = bytes((0b00000010, 0b10001100, 0b00000001, 0b01011111, 0b11101110))  # the data sheet's

    def __init__(self, bench):
        self.bench, bench.dht_sensor = bench, self
        self.stored, self.asked_ms = bytes(5), bench.time_ms

    def answer(self):
        acknowledge(self.bench.time_ms - self.asked_ms >= 2000)
        answer, self.stored, self.asked_ms = self.stored, self.measurement, self.bench.time_ms
        return answer


class Hx711:
    """It is both of its pins: driving one is PD_SCK, and reading one DOUT."""

    def __init__(self, bench, sck, dout):
        self.bench = bench
        bench.pins[sck] = bench.pins[dout] = self
        self.counts = [0]  # given in turn
        self.high_since_ms, self.ready_ms, self.pulses = None, 400, 0

    def is_off(self):
        return self.high_since_ms is not None and self.bench.time_ms > self.high_since_ms

    def value(self, level=None):
        now_ms = self.bench.time_ms
        if level is None:
            if self.pulses:
                return self.counts[0] >> 24 - self.pulses & 1
            return int(self.is_off() or now_ms < self.ready_ms)
        if level:
            self.high_since_ms = now_ms if self.high_since_ms is None else self.high_since_ms
            return None
        if self.is_off():
            self.ready_ms, self.pulses = now_ms + 400, 0
        elif self.high_since_ms is not None and now_ms >= self.ready_ms:
            self.pulses += 1
            if self.pulses == 25:
                self.counts.append(self.counts.pop(0))
                self.ready_ms, self.pulses = now_ms + 100, 0
        self.high_since_ms = None
        return None


class Pms5003:
    """The sensor and the UART that hears it. A byte takes 1 ms, and a frame comes every 2.3 s."""

    ambient = (7, 12, 15)
    spoiled_frames = 0

    def __init__(self, bench):
        self.bench, bench.serial = bench, self
        self.awake = self.sends_by_itself = True
        self.buffer, self.heard_ms = b"", int(bench.time_ms)

    def frame(self):
        body = b"\x42\x4d" + struct.pack(
            ">14H", *((28, 9, 16, 20) + self.ambient + (0x424D, 28, 0, 0, 0, 0, 0x9700))
        )
        return body + struct.pack(">H", sum(body) + bool(self.spoiled_frames))

    def sleep_through(self):
        self.heard_ms = int(self.bench.time_ms)

    def read(self):
        for time_ms in range(self.heard_ms, int(self.bench.time_ms)):
            if time_ms % 2300 < 32 and self.awake and self.sends_by_itself:
                self.buffer += self.frame()[time_ms % 2300 :][:1]
                self.spoiled_frames -= self.spoiled_frames and time_ms % 2300 == 31
        data, self.buffer, self.heard_ms = self.buffer, b"", int(self.bench.time_ms)
        return data or None

    def write(self, data):
        header, command, value, checksum = struct.unpack(">2sBHH", data)
        assert (header, checksum) == (b"\x42\x4d", sum(data[:5]))
        if command == 0xE4:
            self.awake = bool(value)
        elif command == 0xE1 and self.awake:
            self.sends_by_itself = bool(value)
