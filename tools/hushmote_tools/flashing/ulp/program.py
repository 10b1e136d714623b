"""Writes the sampler's program for one node, as assembly. hushmote_node.sampler.layout has its memory.

The program runs once a tick. At one tick it starts the sensors, and at a later one it reads them, so it
never waits for a measurement with its clock running. r3 is always 0, as the base for variables, and r2
brings a subroutine its return address.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hushmote_node.sampler import layout
from hushmote_node.sampler.layout import (
    BUSY,
    DEADLINE,
    FAILURES_LEFT,
    LOW,
    NEXT,
    PATIENCE,
    PERIOD,
    POINTER,
    ROW,
    SAMPLES,
    SIZE,
    STOP,
    TICK,
)
from hushmote_tools.flashing.sensors import Sampling
from hushmote_tools.flashing.ulp import registers
from hushmote_tools.flashing.ulp.registers import ULP_CHIPS, Pad

CLOCK_TOLERANCE = 0.3  # assumed, for the uncalibrated oscillator that the ULP runs on

_HALF_BIT_S = 5.5e-6  # at the fastest clock. Standard mode needs 4.7 µs, after a rise of up to 1 µs
_TICK_TOLERANCE = 0.1  # a tick may be this much short, and a measurement must still be over
_READY_POLLS = 1000

# What is clocked out to read a byte: SDA released for 8 bits, and then low to acknowledge it, or not.
_READ_MORE, _READ_LAST = 0xFF00, 0xFF80


@dataclass(frozen=True)
class Device:
    address: int
    sampling: Sampling
    quantities: tuple[str, ...]  # of its channels, in the order of its words. Each has a slot


def wait_ticks(devices: Sequence[Device]) -> int:
    longest_ms = max(device.sampling.wait_ms for device in devices)
    return max(math.ceil(longest_ms / (layout.TICK_MS * (1 - _TICK_TOLERANCE))), 1)


def entry_address(devices: Sequence[Device]) -> int:
    return layout.SLOTS + layout.SLOT_WORDS * sum(len(device.quantities) for device in devices)


def program_source(chip: str, sda: int, scl: int, devices: Sequence[Device]) -> str:
    return _Writer(chip, sda, scl, devices).source()


def _write_bits(address: int, low: int, value: int, width: int = 1) -> str:
    return f"reg_wr {address // 4:#x}, {low + width - 1}, {low}, {value}"


def _read_bit(address: int, bit: int) -> str:
    return f"reg_rd {address // 4:#x}, {bit}, {bit}"


def _xor(mask: int) -> str:
    """Of r1 with a constant, which the ULP has no instruction for."""
    return f"""
        or r0, r1, {mask:#x}
        and r1, r1, {mask:#x}
        sub r1, r0, r1"""


class _Line:
    """An open-drain line. Its output is always 0, so enabling the output pulls it low."""

    def __init__(self, pad: Pad) -> None:
        self.low = _write_bits(registers.ENABLE_W1TS, pad.bit, 1)
        self.release = _write_bits(registers.ENABLE_W1TC, pad.bit, 1)
        self.read = _read_bit(registers.IN, pad.bit)
        # The RTC's peripherals may have lost power since the last run, so each run sets the pad up.
        self.take = f"""
        {_write_bits(registers.OUT_W1TC, pad.bit, 1)}
        {_write_bits(pad.address, pad.rue, 0b01, 2)}
        {_write_bits(pad.address, pad.fun_ie, 1)}
        {_write_bits(pad.address, pad.mux_sel, 1)}"""
        # So that whatever the CPU runs next finds an ordinary pin, even firmware that knows no sampler.
        self.give_back = _write_bits(pad.address, pad.mux_sel, 0)


class _Writer:
    def __init__(self, chip: str, sda: int, scl: int, devices: Sequence[Device]) -> None:
        self._chip = ULP_CHIPS[chip]
        self._sda, self._scl = _Line(self._chip.pads[sda]), _Line(self._chip.pads[scl])
        self._pause = f"wait {math.ceil(_HALF_BIT_S * self._chip.clock_hz * (1 + CLOCK_TOLERANCE))}"
        self._devices = devices
        self._calls = 0

    def source(self) -> str:
        parts = [self._tick(), self._write_byte(), self._clock_byte(), self._stop(), self._read_word()]
        if any(device.sampling.checked for device in self._devices):
            parts.append(self._check_word())
        variables = ["outer", "inner", "bits", "word", "lost", "damaged"]
        variables += [f"lost_{at}" for at in range(len(self._devices))]
        return "\n".join([*parts, self._record(), *(f"{name}: .long 0" for name in variables)])

    def _call(self, routine: str, argument: int | None = None) -> str:
        self._calls += 1
        return f"""
        {"" if argument is None else f"move r1, {argument:#x}"}
        move r2, after_{self._calls}
        jump {routine}
after_{self._calls}:"""

    def _tick(self) -> str:
        chip, newline = self._chip, "\n"
        return f"""
        move r3, 0
        move r0, 1
        st r0, r3, {BUSY}
        ld r0, r3, {STOP}
        sub r0, r3, r0
        jump leave, ov
        ld r1, r3, {TICK}
        add r1, r1, 1
        st r1, r3, {TICK}
        ld r0, r3, {DEADLINE}
        sub r0, r0, r1
        jump finish, ov         # past the deadline, the bus and the buffer are the CPU's
        ld r0, r3, {NEXT}
        sub r1, r1, r0
        jump take_bus, eq
        sub r0, r1, {wait_ticks(self._devices)}
        jump take_bus, eq
        jump finish
take_bus:
        {_write_bits(*chip.iomux_clock, 1) if chip.iomux_clock else ""}
        {self._sda.take}
        {self._scl.take}
        {self._pause}
        add r1, r1, 0
        jump measure, eq
        {newline.join(self._reads())}
        ld r0, r3, {NEXT}
        ld r1, r3, {PERIOD}
        add r0, r0, r1
        st r0, r3, {NEXT}
        jump give_back
measure:
        {newline.join(self._commands())}
give_back:
        {self._sda.give_back}
        {self._scl.give_back}
finish:
        ld r1, r3, {TICK}
        ld r0, r3, {DEADLINE}
        sub r1, r1, r0
        jump leave, ov
        st r3, r3, {BUSY}
        sub r1, r1, {layout.GRACE_TICKS}
        jump wake_cpu, ov
        {_write_bits(*chip.timer_enable, 0)}
wake_cpu:
        move r1, {_READY_POLLS}
poll:
        sub r1, r1, 1
        jump leave, eq          # the CPU is up, or else the next tick tries again
        {_read_bit(*chip.ready_for_wake)}
        add r0, r0, 0
        jump poll, eq
        wake
leave:
        st r3, r3, {BUSY}
        halt"""

    def _address(self, device: Device, reading: bool) -> Iterator[str]:
        """A start condition, and the device's address."""
        yield f"{self._sda.low}\n{self._pause}"
        yield self._call("write_byte", (device.address << 1 | reading) << 8 | 0x80)

    def _commands(self) -> Iterator[str]:
        """A failure is kept for the reading, since a chip that missed a command may give an old result."""
        for at, device in enumerate(self._devices):
            yield "st r3, r3, lost"
            for command in device.sampling.commands:
                yield from self._address(device, reading=False)
                yield from (self._call("write_byte", byte << 8 | 0x80) for byte in command)
                yield self._call("stop")
            yield f"ld r0, r3, lost\nst r0, r3, lost_{at}"

    def _reads(self) -> Iterator[str]:
        slot = layout.SLOTS
        for at, device in enumerate(self._devices):
            yield f"ld r0, r3, lost_{at}\nst r0, r3, lost"
            yield from self._address(device, reading=True)
            words = device.sampling.words
            for place, quantity in enumerate(words, 1):
                ending = _READ_LAST if place == len(words) else _READ_MORE
                if device.sampling.checked:
                    yield self._call("read_word", _READ_MORE) + self._call("check_word", ending)
                else:
                    yield self._call("read_word", ending)
                for _ in range(device.quantities.count(quantity) * (words.index(quantity) == place - 1)):
                    yield self._call("record", slot)
                    slot += layout.SLOT_WORDS
            yield self._call("stop")

    def _clock_byte(self) -> str:
        sda, scl = self._sda, self._scl
        return f"""
clock_byte:                     # sends the top 9 bits of r1, and shifts what SDA shows into its bottom
        st r2, r3, inner
        move r2, 9
next_bit:
        {scl.low}
        and r0, r1, 0x8000
        jump zero_bit, eq
        {sda.release}
        jump clock_bit
zero_bit:
        {sda.low}
clock_bit:
        {self._pause}
        {scl.release}
        {self._pause}
        {scl.read}
        sub r0, r3, r0
        jump read_bit, ov
        st r2, r3, lost         # SCL is stuck, or a chip stretches it
read_bit:
        {sda.read}
        lsh r1, r1, 1
        or r1, r1, r0
        sub r2, r2, 1
        sub r0, r3, r2
        jump next_bit, ov
        ld r2, r3, inner
        jump r2"""

    def _stop(self) -> str:
        return f"""
stop:
        {self._scl.low}
        {self._pause}
        {self._sda.low}
        {self._pause}
        {self._scl.release}
        {self._pause}
        {self._sda.release}
        {self._pause}
        jump r2"""

    def _write_byte(self) -> str:
        return f"""
write_byte:                     # SDA must show the same byte, which a stuck line would not, and then a 0
        st r2, r3, outer
        st r1, r3, bits
        {self._call("clock_byte")}
        lsh r1, r1, 7
        add r1, r1, 0x80
        ld r0, r3, bits
        sub r0, r0, r1
        jump return, eq
        st r0, r3, lost
return:
        ld r2, r3, outer
        jump r2"""

    def _read_word(self) -> str:
        return f"""
read_word:                      # r1 says whether to acknowledge its second byte
        st r2, r3, outer
        st r1, r3, bits
        st r3, r3, damaged
        {self._call("clock_byte", _READ_MORE)}
        rsh r1, r1, 1
        lsh r1, r1, 8
        st r1, r3, word
        ld r1, r3, bits
        {self._call("clock_byte")}
        rsh r1, r1, 1
        ld r0, r3, word
        or r1, r1, r0
        st r1, r3, word
        jump return"""

    def _check_word(self) -> str:
        return f"""
check_word:                     # reads the word's CRC-8, which has the polynomial 0x31 and starts from 0xFF
        st r2, r3, outer
        {self._call("clock_byte")}
        rsh r1, r1, 1
        st r1, r3, bits
        ld r1, r3, word
        {_xor(0xFF00)}
        move r2, 16
crc_bit:
        rsh r0, r1, 15
        lsh r1, r1, 1
        add r0, r0, 0
        jump crc_next, eq
        {_xor(0x3100)}
crc_next:
        sub r2, r2, 1
        sub r0, r3, r2
        jump crc_bit, ov
        rsh r1, r1, 8
        ld r0, r3, bits
        sub r0, r0, r1
        st r0, r3, damaged
        jump return"""

    def _record(self) -> str:
        """A failed read leaves its word of the buffer 0. A store never does: it adds the program counter."""
        return f"""
record:                         # r1 is the slot
        st r2, r3, outer
        ld r0, r3, {POINTER}
        add r0, r0, 1
        st r0, r3, {POINTER}
        ld r2, r1, {ROW}
        ld r0, r2, {SAMPLES}
        sub r0, r0, 1
        st r0, r2, {SAMPLES}
        sub r0, r3, r0
        jump judge, ov
        add r0, r2, {layout.ROW_WORDS}
        st r0, r1, {ROW}
judge:
        ld r0, r3, lost
        sub r0, r3, r0
        jump failed, ov
        ld r0, r3, damaged
        sub r0, r3, r0
        jump failed, ov
        ld r0, r1, {PATIENCE}
        st r0, r1, {FAILURES_LEFT}
        ld r1, r3, word
        ld r0, r3, {POINTER}
        st r1, r0, 0
        ld r0, r2, {LOW}
        sub r1, r1, r0
        ld r0, r2, {SIZE}
        sub r1, r1, r0
        jump return, ov
alarm:
        ld r0, r3, {TICK}
        st r0, r3, {DEADLINE}
        jump return
failed:
        ld r0, r1, {FAILURES_LEFT}
        sub r0, r0, 1
        st r0, r1, {FAILURES_LEFT}
        add r0, r0, 0
        jump alarm, eq
        jump return"""
