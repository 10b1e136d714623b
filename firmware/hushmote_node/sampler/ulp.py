"""Loads, starts and stops the ULP, reads its buffer, and checks its ticks against the RTC."""

import binascii
import struct
import time

import esp32
import machine

from . import layout
from .layout import TICK_MS
from .scale import Scale

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board
    from ..core.channel import Channel
    from .schedule import Plan

_MEMORY = 0x50000000  # RTC_SLOW_MEM, on both chips
_HEADER, _MAGIC = "<IHHHH", 0x00706C75  # of ESP-IDF's ulp_binary_header_t
_LONGEST_RUN_MS = 50
_START_UP_MS = 5  # from the timer's firing to the first instruction
_SLACK_MS = 100  # in the RTC's time across a boot
_MARGIN_MS = 2000  # between the latest that the ULP should wake the CPU, and the timer's doing so


class Ulp:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        """Stops it, since it may be running. That must come before anything else uses its pins."""
        self._board = board
        self._options = options
        self._program = binascii.a2b_base64(options["program"])
        self.indexes: list[int] = options["channels"]
        self.shortest_period_s: int = options["shortest_period_s"]
        self.trial_ms: int = (1 + options["wait_ticks"]) * TICK_MS
        self.sources: list[tuple[Any, str]] = []  # a sensor and a quantity for each of the node's channels
        self._entry = layout.SLOTS + layout.SLOT_WORDS * len(self.indexes)
        self._buffer = self._entry + len(self._program) // 4
        self.free_words = layout.MEMORY_WORDS - self._buffer
        self._last_words: list[int | None] = []
        # The timer's period in µs, when it was started, and how far its ticks may stray from the RTC.
        self._clock = board.kept("ulp")
        if not self._clock:
            self._clock.extend((TICK_MS * 1000, 0, 0))
        self.stop()

    def stop(self) -> None:
        """Stopping the timer does not end a run, and a run gives the pins back as it ends."""
        _write(layout.STOP, 1)
        address, bit = self._options["timer"]
        machine.mem32[address] &= ~(1 << bit)
        self._stopped_ms = self._board.now_ms()
        self._await_halt()

    def start(
        self, channels: "list[Channel]", first: int, period_s: int, until_ms: int, plans: "list[Plan]"
    ) -> int:
        image, top = self._image(), layout.MEMORY_WORDS
        for slot, (table, patience) in enumerate(plans):
            scale, number = self._scale(channels[slot]), first
            top -= layout.ROW_WORDS * len(table)
            _put(image, layout.SLOTS + layout.SLOT_WORDS * slot, top, *patience)
            for row, (low, high, until) in enumerate(table):
                _put(
                    image, top + layout.ROW_WORDS * row, min(until - number, 0xFFFF), *scale.window(low, high)
                )
                number = until
        return self._run(image, first * period_s * 1000, period_s, until_ms)

    def start_trial(self, channels: "list[Channel]") -> int:
        image, row = self._image(), layout.MEMORY_WORDS - layout.ROW_WORDS
        _put(image, row, 0xFFFF)
        for slot, channel in enumerate(channels):
            self._scale(channel).valid_words()
            _put(image, layout.SLOTS + layout.SLOT_WORDS * slot, row)
        return self._run(image, 0, self.shortest_period_s, 0)

    def collect(self, channels: "list[Channel]") -> "tuple[list[list[int | None]], str]":
        ticks, count, slots = _read(layout.TICK), _read(layout.POINTER) + 1 - self._buffer, len(channels)
        if not (self._kept_time(ticks) and 0 <= count <= self.free_words and count % slots == 0):
            return [], "does not keep time" if ticks else "does not run"  # any samples cannot be dated
        if 0 <= ticks - _read(layout.NEXT) <= self._options["wait_ticks"]:  # a sensor may still be measuring
            self._board.wait(self._options["wait_ms"])
        words = [self._word(at) for at in range(count)]
        self._last_words = words[-slots:]
        scales = [self._scale(channel) for channel in channels]
        counts = [None if word is None else scales[at % slots].counts(word) for at, word in enumerate(words)]
        rows = [counts[at : at + slots] for at in range(0, count, slots)]
        return rows, "does not wake the CPU" if machine.wake_reason() == machine.TIMER_WAKE else ""

    def agrees(self) -> bool:
        """Where the driver has no reading either, it is the sensor that is at fault."""
        for index, word in zip(self.indexes, self._last_words):
            sensor, quantity = self.sources[index]
            true = sensor.words.get(quantity)
            if true is not None and (word is None or abs(word - true) > 64 + (abs(true) >> 4)):
                return False
        return bool(self._last_words)

    def _scale(self, channel: "Channel") -> Scale:
        sensor, quantity = self.sources[channel.index]
        return Scale(sensor, quantity, channel.settings.decimals, self._board.kept("ulp%d" % channel.index))

    def _word(self, at: int) -> int | None:
        stored: int = machine.mem32[_MEMORY + 4 * (self._buffer + at)]
        if not stored:
            return None
        lowest: int = self.sources[self.indexes[at % len(self.indexes)]][0].word_range[0]
        return ((stored & 0xFFFF) - lowest & 0xFFFF) + lowest

    def _image(self) -> bytearray:
        """All of the ULP's memory, as `load_binary` takes it."""
        image, size = bytearray(12 + 4 * layout.MEMORY_WORDS), 4 * layout.MEMORY_WORDS
        struct.pack_into(_HEADER, image, 0, _MAGIC, 12, size, 0, 0)
        image[12 + 4 * self._entry : 12 + 4 * self._buffer] = self._program
        _put(image, layout.STOP, 1)
        _put(image, layout.POINTER, self._buffer - 1)
        return image

    def _run(self, image: bytearray, first_ms: int, period_s: int, until_ms: int) -> int:
        """The ULP may run at once or only after a period. STOP is cleared late, to make both the same."""
        ulp = esp32.ULP()
        ulp.load_binary(0, image)
        ulp.set_wakeup_period(0, self._clock[0])
        ulp.run(4 * self._entry)
        now_ms = self._board.now_ms()
        time.sleep_ms(_START_UP_MS)
        self._await_halt()
        # If the first sample is overdue it is taken at the first tick, and the rest keep their spacing.
        first = max((first_ms - now_ms + TICK_MS // 2) // TICK_MS, 1)
        deadline = first + max(-((first_ms - until_ms) // TICK_MS), 0) + self._options["wait_ticks"]
        for address, value in (
            (layout.NEXT, first),
            (layout.PERIOD, period_s * 1000 // TICK_MS),
            (layout.DEADLINE, deadline),
            (layout.STOP, 0),
        ):
            _write(address, value)
        stray_ms = TICK_MS + min(deadline * TICK_MS // 20, period_s * 500)
        self._clock[1:] = [now_ms, stray_ms]
        return int(now_ms + deadline * TICK_MS + stray_ms + _MARGIN_MS)

    def _kept_time(self, ticks: int) -> bool:
        """Also trims the timer, whose period leaves out the ULP's own run and the wait for its clock."""
        if ticks == _read(layout.DEADLINE) + layout.GRACE_TICKS:  # it waited in vain, and stopped itself
            return True
        tick_us, started_ms, stray_ms = self._clock
        late_ms = self._stopped_ms - started_ms - ticks * TICK_MS
        late_ms -= min(max(late_ms, -_SLACK_MS), TICK_MS + _SLACK_MS)  # it was stopped between two ticks
        if abs(late_ms) * 10 < ticks * TICK_MS:  # any more is a stall, not a rate
            self._clock[0] = tick_us - late_ms * 1000 // (ticks + 30)
        return abs(late_ms) <= stray_ms

    def _await_halt(self) -> None:
        for _ in range(_LONGEST_RUN_MS):
            if _read(layout.BUSY) != 1:
                return
            time.sleep_ms(1)


def _put(image: bytearray, address: int, *values: int) -> None:
    struct.pack_into("<%dI" % len(values), image, 12 + 4 * address, *values)


def _read(address: int) -> int:
    return int(machine.mem32[_MEMORY + 4 * address] & 0xFFFF)


def _write(address: int, value: int) -> None:
    machine.mem32[_MEMORY + 4 * address] = value
