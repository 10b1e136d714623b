"""What surrounds the emulated ULP: its timer, the RTC's registers and pads, and MicroPython's `esp32.ULP`.

Addresses and behaviour are from ESP-IDF 5.5 (`ulp.c`, `ulp_common.c`, `sleep_modes.c` and the register
headers). Where those leave a thing open, the rig takes the worse case, or has a switch for both.
"""

import struct

from tests.firmware.sampler.ulp_core import Core

RESERVED_BYTES = 2040
MEMORY = 0x50000000
RTC_CNTL = {"esp32": 0x3FF48000, "esp32s3": 0x60008000}

# As offsets from RTC_CNTL.
RTC_IO, SENS = 0x400, 0x800
OUT, OUT_W1TS, OUT_W1TC, ENABLE, ENABLE_W1TS, ENABLE_W1TC = range(RTC_IO, RTC_IO + 0x18, 4)
IN = RTC_IO + 0x24
TIMER_ENABLE = {"esp32": (0x18, 24), "esp32s3": (0xFC, 31)}
LOW_POWER_ST, READY_FOR_WAKEUP, IN_IDLE = {"esp32": 0xC0, "esp32s3": 0xD0}, 1 << 19, 1 << 27
S3_CLOCK_GATE, IOMUX_CLK_EN = SENS + 0x104, 1 << 31

# By GPIO: the bit in the RTC_GPIO registers, the pad's register, and there MUX_SEL, FUN_IE, RUE and RDE.
PADS = {
    "esp32": {
        25: (20, 0x484, 17, 11, 27, 28),
        26: (21, 0x488, 17, 11, 27, 28),
        33: (22, 0x48C, 18, 11, 27, 28),
        32: (23, 0x48C, 17, 5, 22, 23),
        4: (24, 0x494, 19, 13, 27, 28),
        0: (25, 0x498, 19, 13, 27, 28),
        2: (26, 0x49C, 19, 13, 27, 28),
        15: (27, 0x4A0, 19, 13, 27, 28),
        13: (28, 0x4A4, 19, 13, 27, 28),
        12: (29, 0x4A8, 19, 13, 27, 28),
        14: (30, 0x4AC, 19, 13, 27, 28),
        27: (31, 0x4B0, 19, 13, 27, 28),
    },
    "esp32s3": {pin: (10 + pin, 0x484 + 4 * pin, 19, 13, 27, 28) for pin in range(22)},
}
FAST_HZ = {"esp32": 8_500_000, "esp32s3": 17_500_000}
SLOW_HZ = {"esp32": 150_000, "esp32s3": 136_000}
START_WAIT_CYCLES = 255  # slow ones, which an S3 adds to each period in sleep


class Ulp:
    def __init__(self, kind, wires=None, sda=None, scl=None):
        self.kind, self.wires, self._pins = kind, wires, (sda, scl)
        self.fast_hz = FAST_HZ[kind]
        self.timer_rate = 1  # against the RTC's own clock
        self.runs_at_once = True  # when started, or only after a period
        self.works = self.can_wake = True
        self.asleep = self.woke = False
        self.now_us = self.runs = self.running_us = 0
        self.core = Core(kind, [], self)
        self.power_on()

    def power_on(self):
        self.core.memory[:] = [0xA5A5A5A5] * (RESERVED_BYTES // 4)
        self.core.pc, self._next_us, self._period_us = None, None, 1400
        self.registers = {}
        self._power_up_peripherals()

    def _power_up_peripherals(self):
        """Their registers start afresh. The worst that a pad can start with is a pull-down and a 1."""
        registers = self.registers = {at: value for at, value in self.registers.items() if at < RTC_IO}
        registers[OUT] = 0xFFFFFC00
        for _, address, _, _, _, pull_down in PADS[self.kind].values():
            registers[address] = registers.get(address, 0) | 1 << pull_down

    # esp32.ULP

    def load_binary(self, address, binary):
        if len(binary) < 12 or 4 * address + len(binary) > RESERVED_BYTES:
            raise OSError(0x104)
        magic, offset, text, data, bss = struct.unpack_from("<IHHHH", binary)
        if magic != 0x00706C75 or offset + text + data != len(binary):
            raise OSError(0x106)
        assert 4 * address + text + data + bss <= RESERVED_BYTES, "ESP-IDF would clear RTC.memory() too"
        assert self.core.pc is None, "the program is replaced while it runs"
        words = list(struct.unpack_from("<%dI" % ((text + data) // 4), binary, offset)) + [0] * (bss // 4)
        self.core.memory[address : address + len(words)] = words

    def set_wakeup_period(self, index, period_us):
        assert index == 0
        cycles = period_us * SLOW_HZ[self.kind] // 1_000_000
        cycles &= 0xFFFFFF if self.kind == "esp32s3" else 0xFFFFFFFF
        self._period_us = cycles * 1e6 / SLOW_HZ[self.kind]

    def run(self, entry_bytes):
        self._entry = entry_bytes // 4
        address, bit = TIMER_ENABLE[self.kind]
        self.registers[address] = self.registers.get(address, 0) | 1 << bit
        self._next_us = self.now_us + (150 if self.runs_at_once else self._period_us)

    # machine.mem32

    def __contains__(self, address):
        return 0 <= address - MEMORY < RESERVED_BYTES or 0 <= address - RTC_CNTL[self.kind] < 0xC00

    def __getitem__(self, address):
        if 0 <= address - MEMORY < RESERVED_BYTES:
            value = self.core.memory[(address - MEMORY) // 4]
        else:
            value = self.read(address - RTC_CNTL[self.kind])
        return value - (value >> 31 << 32)  # MicroPython gives it as a signed number

    def __setitem__(self, address, value):
        assert address % 4 == 0
        if 0 <= address - MEMORY < RESERVED_BYTES:
            self.core.memory[(address - MEMORY) // 4] = value & 0xFFFFFFFF
        else:
            self.write(address - RTC_CNTL[self.kind], value, 0xFFFFFFFF)

    # Time

    def timer_is_on(self):
        address, bit = TIMER_ENABLE[self.kind]
        return bool(self.registers.get(address, 0) >> bit & 1)

    def advance(self, until_us):
        """Returns early if the ULP wakes a sleeping CPU. Stopping the timer does not end a run."""
        core = self.core
        while not (self.woke and self.asleep):
            if core.pc is None:
                if not (self.works and self.timer_is_on() and self._next_us <= until_us):
                    break
                self.now_us = self._began_us = max(self._next_us, self.now_us)
                self.runs += 1
                if self.asleep:
                    self._power_up_peripherals()
                core.start(self._entry)
            core.run((until_us - self._began_us) * self.fast_hz / 1e6)
            if core.pc is not None:
                break
            self.now_us = self._time_us()
            self.running_us += self.now_us - self._began_us
            wait_us = START_WAIT_CYCLES * 1e6 / SLOW_HZ[self.kind] if self.kind == "esp32s3" else 0
            self._next_us = self.now_us + (self._period_us + wait_us * self.asleep) / self.timer_rate
        if not (self.woke and self.asleep):
            self.now_us = until_us

    def _time_us(self):
        return self._began_us + self.core.cycles * 1e6 / self.fast_hz if self.runs else self.now_us

    # What the core reaches

    def wake(self):
        self.woke = self.woke or (self.can_wake and self._is_ready())

    def select_period(self, index):
        assert index == 0

    def _is_ready(self):
        """A sleeping chip is not ready at once."""
        return self.asleep and self.core.cycles > 600

    def read(self, address):
        if address == LOW_POWER_ST[self.kind]:
            return READY_FOR_WAKEUP if self._is_ready() else 0 if self.asleep else IN_IDLE
        if address != IN:
            return self.registers.get(address, 0)
        value, now_us = 0, self._set_bus_time()
        for pin, level in zip(self._pins, self.wires.levels(now_us)):
            bit, pad, _, input_enable, _, _ = PADS[self.kind][pin]
            if self.has_pad(pin) and self.registers[pad] >> input_enable & 1:
                value |= level << bit
        return value

    def write(self, address, value, mask):
        registers, value = self.registers, value & mask
        is_clocked = self.kind == "esp32" or registers.get(S3_CLOCK_GATE, 0) & IOMUX_CLK_EN
        if RTC_IO <= address < SENS and not is_clocked:
            return
        if address in (OUT_W1TS, ENABLE_W1TS):
            registers[address - 4] = registers.get(address - 4, 0) | value
        elif address in (OUT_W1TC, ENABLE_W1TC):
            registers[address - 8] = registers.get(address - 8, 0) & ~value
        else:
            registers[address] = registers.get(address, 0) & ~mask | value
        if self.wires and RTC_IO <= address < SENS:
            self.wires.drive(self._set_bus_time(), self._output(self._pins[0]), self._output(self._pins[1]))

    def has_pad(self, pin):
        _, pad, mux_select, _, _, _ = PADS[self.kind][pin]
        return bool(self.registers[pad] >> mux_select & 1)

    def take_pad_back(self, pin):
        """rtc_gpio_deinit, which `Pin.init` calls if it is given a mode."""
        if pin in PADS[self.kind]:
            _, pad, mux_select, _, _, _ = PADS[self.kind][pin]
            self.registers[pad] &= ~(1 << mux_select)
            self.registers[S3_CLOCK_GATE] = 0

    def _output(self, pin):
        bit, pad, _, _, _, pull_down = PADS[self.kind][pin]
        if not self.has_pad(pin):
            return 1
        assert not self.registers[pad] >> pull_down & 1, "a pull-down fights the bus's pull-up"
        is_driven = self.registers.get(ENABLE, 0) >> bit & 1
        assert not (is_driven and self.registers[OUT] >> bit & 1), "an open-drain line is driven high"
        return 1 - is_driven

    def _set_bus_time(self):
        now_us = self._time_us()
        self.wires.bench.time_ms = now_us / 1000
        return now_us
