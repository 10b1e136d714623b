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


def crc8(data):
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0x31 if crc & 0x80 else 0)) & 0xFF
    return crc


def with_checksums(*words):
    pairs = [word.to_bytes(2, "big") for word in words]
    return b"".join(pair + bytes([crc8(pair)]) for pair in pairs)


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
        acknowledge(self.bench.time_ms >= self.busy_until_ms and data in (b"\xfd", b"\x89"))
        self.take(
            8.3, self.measurement if data == b"\xfd" else with_checksums(0x0F4A, 0x31C7)
        )  # or its serial


class Sht3x(Sensirion):
    measurement = with_checksums(0x6666, 0x8000)

    def power_up(self):
        self.take(0)

    def write(self, data):
        acknowledge(self.bench.time_ms >= self.busy_until_ms and data in (b"\x24\x00", b"\xf3\x2d"))
        if data == b"\xf3\x2d":
            self.take(0, with_checksums(0x8010))  # its status
        else:
            self.take(15.5, self.measurement)


class Scd4x(Sensirion):
    measurement = b"\x01\xf4\x33\x66\x67\xa2\x5e\xb9\x3c"  # the data sheet's: 500 ppm, 25 °C and 37 %
    has_single_shot = True
    answers_while_measuring = False  # Sensirion's driver does not ask then, so either may hold
    shot_ms = 5000
    OFFSET, ALTITUDE, SELF_CALIBRATION = 0x241D, 0x2427, 0x2416
    FIRST_PERIOD, LATER_PERIOD = 0x2445, 0x244E

    def power_up(self):
        self.take(1000)
        self.settings = {self.OFFSET: 1498, self.ALTITUDE: 0, self.SELF_CALIBRATION: 1}
        if self.has_single_shot:
            self.settings.update({self.FIRST_PERIOD: 44, self.LATER_PERIOD: 156})
        self.next_in_series_ms = self.shot_ends_ms = self.buffer = None
        self.stops = self.shots = 0
        self.calibrated_ms = []

    def write(self, data):
        now_ms, command = self.bench.time_ms, data[0] << 8 | data[1]
        acknowledge(now_ms >= self.busy_until_ms)
        while self.next_in_series_ms is not None and self.next_in_series_ms <= now_ms:
            self.buffer = self.measurement
            self.next_in_series_ms += 30_000
        if self.shot_ends_ms is not None and self.shot_ends_ms <= now_ms:
            self.buffer, self.shot_ends_ms = self.measurement, None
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
            assert command not in (self.FIRST_PERIOD, self.LATER_PERIOD) or (word and word % 4 == 0)
            self.settings[command] = word
            self.take(1)
        elif command == 0x2322:
            self.take(1, with_checksums(self.settings[self.ALTITUDE]))
        elif command == 0x202F:
            self.take(1, with_checksums(0x1440 if self.has_single_shot else 0x0440))
        elif command == 0x21AC:
            self.next_in_series_ms = self.bench.time_ms + 30_000
        else:
            acknowledge(command == 0x219D and self.has_single_shot)
            self.take(0 if self.answers_while_measuring else self.shot_ms)
            self.shot_ends_ms = self.bench.time_ms + self.shot_ms
            self.shots += 1  # its only clock: twelve are an hour
            if (
                self.shots
                >= 12 * self.settings[self.LATER_PERIOD if self.calibrated_ms else self.FIRST_PERIOD]
            ):
                self.calibrated_ms.append(self.bench.time_ms)
                self.shots = 0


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


class Aht20(Chip):
    """After Aosong's sample program. It gives its previous result while it is busy."""

    measurement = b"\x3b\x5e\x86\x88\xb2"
    measuring_ms = 80
    noise = 0

    def power_up(self):
        self.data, self.ready_ms, self.register, self.unloaded = bytes(5), None, None, set()

    def write(self, data):
        if data == b"\xac\x33\x00":
            self.ready_ms = self.bench.time_ms + self.measuring_ms
        elif data[0] & 0xA0 == 0xA0:
            assert data[1:] == bytes((self.register, 0x5A)), "a register gets back what it gave"
            self.unloaded.discard(self.register)
            self.register = None
        else:
            assert data in (b"\x1b\0\0", b"\x1c\0\0", b"\x1e\0\0")
            self.register = data[0]

    def read(self, count):
        if self.ready_ms is not None and self.bench.time_ms >= self.ready_ms:
            self.data, self.ready_ms = self.measurement, None
        status = (0x04 if self.unloaded else 0x1C) | (0 if self.ready_ms is None else 0x80)
        if self.register:
            return bytes((status, self.register, 0x5A))
        frame = bytes([status]) + self.data
        return (frame + bytes([crc8(frame) ^ self.noise]))[:count]


class Bme680(Chip):
    """Laid out as Bosch's driver reads it. The calibration is made up, at a usual size."""

    t = (26136, 26591, 3)
    p = (36266, -10358, 88, 6457, -41, 30, 37, -3177, -2379, 30)
    h = (763, 1013, 7, 45, 20, 120, -100)
    raw_t, raw_p, raw_h = 498000, 350000, 21500
    measuring_ms = 11.2

    def power_up(self):
        self.memory, self.pointer, self.started_ms = bytearray(256), 0, None

    def write(self, data):
        self.pointer = data[0]
        for register, value in zip(list(data)[::2], list(data)[1::2]):
            assert register in (0x70, 0x71, 0x72, 0x74, 0x75)
            self.memory[register] = value
            if register == 0x74 and value & 3:
                assert not self.memory[0x71] & 0x30, "the gas sensor would warm the chip"
                self.started_ms = self.bench.time_ms

    def read(self, count):
        memory, t, p, h = self.memory, self.t, self.p, self.h
        if self.started_ms is not None and self.bench.time_ms - self.started_ms >= self.measuring_ms:
            memory[0x1D], memory[0x74], self.started_ms = 0x80, memory[0x74] & 0xFC, None
            memory[0x1F:0x25] = (self.raw_p << 4).to_bytes(3, "big") + (self.raw_t << 4).to_bytes(3, "big")
            memory[0x25:0x27] = (self.raw_h if memory[0x72] & 7 else 0x8000).to_bytes(2, "big")
        words = {
            0xE9: t[0],
            0x8A: t[1],
            0x8E: p[0],
            0x90: p[1],
            0x94: p[3],
            0x96: p[4],
            0x9C: p[7],
            0x9E: p[8],
        }
        for at, word in words.items():
            memory[at], memory[at + 1] = word & 0xFF, word >> 8 & 0xFF
        for at, byte in {0x8C: t[2], 0x92: p[2], 0x99: p[5], 0x98: p[6], 0xA0: p[9], 0xD0: 0x61}.items():
            memory[at] = byte & 0xFF
        humidity = (h[1] >> 4, h[1] << 4 | h[0] & 15, h[0] >> 4) + h[2:]
        memory[0xE1:0xE9] = bytes(each & 0xFF for each in humidity)
        return memory[self.pointer : self.pointer + count]


class Veml7700(Chip):
    """Its clock is 30% slow, and it gives its previous result until the new one is ready."""

    lux = 500  # as the chip sees it, before any correction

    def power_up(self):
        self.registers, self.pointer, self.on_ms = [1, 0, 0, 0, 0], 0, None

    def write(self, data):
        self.pointer = data[0]
        if data[1:]:
            self.registers[data[0]] = data[1] | data[2] << 8
            self.on_ms = None if self.registers[0] & 1 else self.bench.time_ms

    def read(self, count):
        config = self.registers[0]
        time_ms = {12: 25, 8: 50, 0: 100, 1: 200, 2: 400, 3: 800}[config >> 6 & 15]
        if self.on_ms is not None and self.bench.time_ms >= self.on_ms + 2.5 + 1.3 * time_ms:
            step_lx = 0.0042 * (800 / time_ms) * (2 / (1, 2, 1 / 8, 1 / 4)[config >> 11 & 3])
            self.registers[4] = min(round(self.lux / step_lx), 0xFFFF)
        return self.registers[self.pointer].to_bytes(2, "little")


class Ina219(Chip):
    shunt_uv, bus_mv = 20_000, 11_980

    def power_up(self):
        self.registers, self.pointer, self.ready_ms = [0x399F, 0, 0], 0, None

    def write(self, data):
        self.pointer = data[0]
        if len(data) == 3:
            assert data[0] == 0
            config = self.registers[0] = data[1] << 8 | data[2]
            if config & 7:
                assert config & 7 == 3, "one shot of both"
                conversions = sum(1 << (bits & 7) if bits & 8 else 1 for bits in (config >> 7, config >> 3))
                self.ready_ms = self.bench.time_ms + 0.586 * conversions
                self.registers[2] &= ~2

    def read(self, count):
        if self.ready_ms is not None and self.bench.time_ms >= self.ready_ms:
            config, self.ready_ms = self.registers[0], None
            limit = 4000 << (config >> 11 & 3)
            self.registers[1] = max(-limit, min(self.shunt_uv // 10, limit)) & 0xFFFF
            self.registers[2] = min(self.bus_mv // 4, 4000 << (config >> 13 & 1)) << 3 | 2
        return (self.registers + [0] * 256)[self.pointer].to_bytes(2, "big") + b"\xff" * (count - 2)
