"""The I²C chips, as their data sheets describe them. Each takes the longest time that it may."""

import struct

from tests.firmware.sensors.bench import acknowledge


class Chip:
    def __init__(self, bench, address):
        self.bench = bench
        bench.i2c_chips[address] = self
        self.power_up()


class Bme280(Chip):
    # Bosch's worked example. It has no humidity, so those six are made up, at a usual size.
    t = (27504, 26435, -1000)
    p = (36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000)
    h = (75, 362, 0, 313, 50, 30)
    raw_t, raw_p, raw_h = 519888, 415148, 30000
    chip_id = 0x60
    measuring_ms = 9.3

    def power_up(self):
        self.control = {0xF2: 0, 0xF4: 0, 0xF5: 0}
        self.data = b"\x80\0\0\x80\0\0\x80\0"
        self.started_ms = None
        self.pointer = self.humidity_on = 0

    def write(self, data):
        self.pointer = data[0]
        for register, value in zip(list(data)[::2], list(data)[1::2]):
            assert register in self.control
            self.control[register] = value
            if register == 0xF4 and value & 3:
                self.started_ms, self.humidity_on = self.bench.time_ms, self.control[0xF2]

    def read(self, count):
        if self.started_ms is not None and self.bench.time_ms - self.started_ms >= self.measuring_ms:
            self._finish()
        h1, h2, h3, h4, h5, h6 = self.h
        memory = bytearray(256)
        memory[0x88:0xA2] = struct.pack("<HhhH8hBB", *(self.t + self.p + (0, h1)))
        memory[0xD0] = self.chip_id
        memory[0xE1:0xE8] = struct.pack("<hBbBbb", h2, h3, h4 >> 4, (h5 & 15) << 4 | h4 & 15, h5 >> 4, h6)
        memory[0xF3] = 0 if self.started_ms is None else 8
        memory[0xF7:0xFF] = self.data
        for register, value in self.control.items():
            memory[register] = value
        return memory[self.pointer : self.pointer + count]

    def _finish(self):
        mode = self.control[0xF4]
        pressure = self.raw_p if mode >> 2 & 7 else 0x80000
        temperature = self.raw_t if mode >> 5 else 0x80000
        self.data = (pressure << 4).to_bytes(3, "big") + (temperature << 4).to_bytes(3, "big")
        self.data += (self.raw_h if self.humidity_on else 0x8000).to_bytes(2, "big")
        if mode & 3 != 3:
            self.control[0xF4], self.started_ms = mode & 0xFC, None


def with_checksums(*words):
    data = b""
    for word in words:
        crc = 0xFF
        for byte in word.to_bytes(2, "big"):
            crc ^= byte
            for _ in range(8):
                crc = (crc << 1 ^ (0x31 if crc & 0x80 else 0)) & 0xFF
        data += word.to_bytes(2, "big") + bytes([crc])
    return data


class Sensirion(Chip):
    """Acknowledges nothing while it is busy, and gives each answer once."""

    def take(self, duration_ms, answer=None):
        self.busy_until_ms, self.answer = self.bench.time_ms + duration_ms, answer

    def read(self, count):
        acknowledge(self.bench.time_ms >= self.busy_until_ms and self.answer)
        answer, self.answer = self.answer, None
        return answer[:count]


class Sht4x(Sensirion):
    measurement = with_checksums(0x6666, 0x8000)

    def power_up(self):
        self.take(0)

    def write(self, data):
        acknowledge(self.bench.time_ms >= self.busy_until_ms and data == b"\xfd")
        self.take(8.3, self.measurement)


class Sht3x(Sensirion):
    measurement = with_checksums(0x6666, 0x8000)

    def power_up(self):
        self.take(0)

    def write(self, data):
        acknowledge(self.bench.time_ms >= self.busy_until_ms and data == b"\x24\x00")
        self.take(15.5, self.measurement)


class Scd4x(Sensirion):
    measurement = b"\x01\xf4\x33\x66\x67\xa2\x5e\xb9\x3c"  # the data sheet's: 500 ppm, 25 °C and 37 %
    has_single_shot = True
    OFFSET, ALTITUDE, SELF_CALIBRATION = 0x241D, 0x2427, 0x2416

    def power_up(self):
        self.take(1000)
        self.settings = {self.OFFSET: 1498, self.ALTITUDE: 0, self.SELF_CALIBRATION: 1}
        self.next_in_series_ms = self.buffer = None
        self.stops = 0

    def write(self, data):
        now_ms, command = self.bench.time_ms, data[0] << 8 | data[1]
        acknowledge(now_ms >= self.busy_until_ms)
        while self.next_in_series_ms is not None and self.next_in_series_ms <= now_ms:
            self.buffer = self.measurement
            self.next_in_series_ms += 30_000
        if command == 0xEC05:
            self.take(1, self.buffer)
            self.buffer = None
        elif command == 0xE4B8:
            self.take(1, with_checksums(0x8006 if self.buffer else 0x8000))
        elif command == 0x3F86:
            self.take(500)
            self.next_in_series_ms = None
            self.stops += 1
        else:
            acknowledge(self.next_in_series_ms is None)
            self._obey_when_idle(command, data[2:])

    def _obey_when_idle(self, command, argument):
        if command in self.settings:
            word = int.from_bytes(argument[:2], "big")
            acknowledge(argument == with_checksums(word))
            self.settings[command] = word
            self.take(1)
        elif command == 0x2322:
            self.take(1, with_checksums(self.settings[self.ALTITUDE]))
        elif command == 0x21AC:
            self.next_in_series_ms = self.bench.time_ms + 30_000
        else:
            acknowledge(command == 0x219D and self.has_single_shot)
            self.take(5000)
            self.buffer = self.measurement


class Bh1750(Chip):
    """Answers with its previous result until the new one is ready."""

    lux = 500

    def power_up(self):
        self.awake, self.exposure, self.counts, self.ready_ms = False, 69, 0, None

    def write(self, data):
        (opcode,) = data
        if opcode == 0x01:
            self.awake = True
        elif opcode >> 3 == 0b01000:
            self.exposure = (opcode & 7) << 5 | self.exposure & 31
        elif opcode >> 5 == 0b011:
            self.exposure = self.exposure & 0xE0 | opcode & 31
        else:
            assert opcode == 0x20
            self.ready_ms = self.bench.time_ms + 180 * self.exposure / 69

    def read(self, count):
        if self.ready_ms is not None and self.bench.time_ms >= self.ready_ms:
            self.counts = min(round(self.lux * 1.2 * self.exposure / 69), 0xFFFF)
            self.awake, self.ready_ms = False, None
        return self.counts.to_bytes(2, "big")
