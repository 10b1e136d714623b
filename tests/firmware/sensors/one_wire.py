"""DS18B20 probes on a wire, behind the methods of MicroPython's onewire.OneWire."""


def crc8(data):
    crc = 0
    for byte in data:
        for bit in range(8):
            crc = crc >> 1 ^ (0x8C if (crc ^ byte >> bit) & 1 else 0)
    return crc


class Probe:
    register = 0x0191  # what the next conversion gives
    first_register = 0x0550
    supplied = True
    hears_convert = True
    conversion_ms = None  # of a clone that takes as long at any resolution
    noise = bytes(9)  # is XORed with the scratchpad on its way

    def __init__(self, bench, rom):
        self.bench, self.rom = bench, rom
        bench.wire.probes.append(self)
        self.power_up()

    def power_up(self):
        self.scratchpad = bytearray(self.first_register.to_bytes(2, "little") + b"\x4b\x46\x7f\xff\x0c\x10")
        self.ready_ms = None

    def is_converting(self):
        return self.ready_ms is not None and self.bench.time_ms < self.ready_ms

    def obey(self, command):
        """Gives the bytes that the probe then puts on the wire."""
        scratchpad = self.scratchpad
        dropped_bits = 3 - (scratchpad[4] >> 5)
        if self.ready_ms is not None and self.bench.time_ms >= self.ready_ms:
            register = self.register | (1 << dropped_bits) - 1  # those bits are undefined
            scratchpad[:2], scratchpad[6] = register.to_bytes(2, "little"), 16 - (register & 15)
            self.ready_ms = None
        if command[0] == 0x44 and self.hears_convert:
            self.ready_ms = self.bench.time_ms + (self.conversion_ms or 750 / 2**dropped_bits)
        elif command[0] == 0x4E:
            scratchpad[2], scratchpad[3], scratchpad[4] = command[1:]
        elif command[0] == 0xB4 and not self.supplied:
            return b"\0"
        elif command[0] == 0xBE:
            return bytes(a ^ b for a, b in zip(scratchpad + bytes([crc8(scratchpad)]), self.noise))
        return b""


class Wire:
    def __init__(self, bench):
        bench.wire = self
        self.probes, self.held_low = [], False
        self.reset()

    def reset(self):
        self._selected, self._command, self._answer = [], b"", b""
        return self.held_low or bool(self.probes)

    def scan(self):
        assert not self.held_low, "this would take seconds"
        return [bytearray(probe.rom) for probe in self.probes]

    def select_rom(self, rom):
        self.reset()
        self._selected = [probe for probe in self.probes if probe.rom == rom]

    def write(self, command):
        self._command = command
        for probe in self._selected:
            self._answer = probe.obey(command)

    def readinto(self, buffer):
        buffer[:] = bytes(len(buffer)) if self.held_low else (self._answer + b"\xff" * 9)[: len(buffer)]

    def readbit(self):
        if any(probe.is_converting() for probe in self._selected) and self._command == b"\x44":
            return 0
        return 0 if self.held_low else (self._answer + b"\xff")[0] & 1

    def crc8(self, data):
        return crc8(data)
