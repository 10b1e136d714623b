"""Fakes of `machine`, `esp32` and `time`, after MicroPython's documentation and ports/esp32.

What the real module refuses raises the same error. What it would take, to the node's harm, fails an assert.
"""

TICKS = 1 << 30
PWRON_RESET, HARD_RESET, WDT_RESET, DEEPSLEEP_RESET = 1, 2, 3, 4
EXT0_WAKE, EXT1_WAKE, TIMER_WAKE, GPIO_WAKE = 2, 3, 4, 7
BOOT_MS = 300
INTERRUPT_WATCHDOG_MS = 300

# Registers, from ESP-IDF's components/soc.
GPIO_PIN0_REG = {"esp32c3": 0x60004074, "esp32c6": 0x60091074}
JTAG_FRAME_REG = {"esp32c3": 0x60043024, "esp32c6": 0x6000F024, "esp32s3": 0x60038024}
S3_OTG_STATUS_REG, S3_CLOCKS_REG, S3_OTG_CLOCK = 0x60080808, 0x600C0018, 1 << 23
S3_RTC_PAD0_REG, RTC_PULL_UP, RTC_PULL_DOWN = 0x60008484, 1 << 27, 1 << 28
INT_TYPE_SHIFT, INT_TYPE, WAKEUP_ENABLE, INT_ENA, CPU_INT_ENA = 7, 7 << 7, 1 << 10, 0x1F << 13, 1 << 13
ANY_EDGE, LOW_LEVEL, HIGH_LEVEL = 3, 4, 5

PINS = {
    "esp32": list(range(24)) + [25, 26, 27] + list(range(32, 40)),
    "esp32c3": list(range(14)) + [20, 21],
    "esp32c6": list(range(12)) + list(range(14, 24)),
    "esp32s3": list(range(22)) + list(range(33, 49)),
    "mica": range(30),
    "pico_w": range(30),
    "qemu": (),
}
RTC_PINS = {
    "esp32": [0, 2, 4, 12, 13, 14, 15, 25, 26, 27] + list(range(32, 40)),
    "esp32c3": range(6),
    "esp32c6": range(8),
    "esp32s3": range(22),
}
RP2040 = ("mica", "pico_w")
ADC_PINS = {"esp32": range(32, 40), "esp32c3": range(5), "esp32c6": range(7), "esp32s3": range(1, 11)}
ADC_PINS.update(mica=range(26, 30), pico_w=range(26, 30))


class Reset(BaseException):
    """The program ends here, and the chip boots again."""


class TimeIsUp(BaseException):
    pass


class Module:
    def __init__(self, **names):
        for name, value in names.items():
            setattr(self, name, value)


class Chip:
    def __init__(self, kind, version=(1, 29)):
        self.kind, self.version = kind, version
        self.now_ms, self.end_ms = 0, 0
        self.rtc_offset_ms = self.first_tick = 0
        self.spent_ms = {"awake": 0, "light": 0, "deep": 0}
        self.resets = []  # (time, cause)
        self.levels, self.edges = {}, []  # of the world outside; edges are (time, pin, level)
        self.microvolts = lambda: 1_500_000
        self.interrupt_at_ms = None
        self.radio_on = False
        self.floated = []  # outputs and pulls that a sleep let go of
        self.serial = None
        self.driven_ms, self.interrupts_on = {}, True  # when each output was last set
        self.usb_host_ms = (0, 0)  # from when until when a computer is on the chip's own USB port
        self.has_tinyusb = kind == "esp32s3"  # so that the port is the OTG controller's, not the JTAG one's
        self.power_on()

    def power_on(self):
        self.memory = b"\xa5" * 40  # nothing clears it
        self.held = {}
        self.boot(PWRON_RESET)

    def boot(self, cause, wake_reason=0, wakers=()):
        self.resets.append((self.now_ms, cause))
        self.cause, self.wake_reason, self.wakers = cause, wake_reason, wakers
        self.handlers, self.driven, self.pulled, self.with_rtc = {}, {}, {}, set()
        self.rtc_pads = {}  # an S3's RTC_IO_TOUCH_PADn_REG, by pin
        self.held_by_idf = set()
        self.threads = []  # (when it ends, function)
        self.pin_registers = {}  # GPIO_PINn_REG, by pin
        self.sources = {}  # wake reason: (pins, level)
        self.watchdog_ms, self.radio_on, self.deep_hold = None, False, False
        self.booted_ms = self.now_ms
        self.booting = self.hears_ctrl_c = True

    def finish_booting(self):
        if self.booting:
            self.booting = False
            self.run(BOOT_MS, "awake")

    def pulse(self, pin, at_ms, length_ms, level=0):
        for edge in ((at_ms, pin, level), (at_ms + length_ms, pin, 1 - level)):
            at = len(self.edges)
            while at and self.edges[at - 1] > edge:  # MicroPython's sort is slow on a sorted list
                at -= 1
            self.edges.insert(at, edge)

    def run(self, duration_ms, state):
        """Lets time pass. Asleep, it stops at a pin that wakes the chip, and gives reason and pins."""
        until_ms = self.now_ms + duration_ms
        while True:
            woken = state != "awake" and self._woken()
            if woken:
                return woken
            if state == "awake":
                self._serve_level_interrupts()
            if not self.edges or self.edges[0][0] > until_ms:
                self._advance(until_ms, state)
                while self.threads and self.threads[0][0] <= self.now_ms:
                    self.threads.pop(0)[1]()
                return TIMER_WAKE, ()
            self._advance(max(self.edges[0][0], self.now_ms), state)
            _, pin, level = self.edges.pop(0)
            self.levels[pin] = level
            if state == "awake" and self._interrupt_type(pin) == ANY_EDGE:
                self.handlers[pin](None)

    def set_interrupt(self, pin, kind, more_bits):
        register = self.pin_registers.get(pin, 0) & ~INT_TYPE
        self.pin_registers[pin] = register | kind << INT_TYPE_SHIFT | more_bits

    def _interrupt_type(self, pin):
        register = self.pin_registers.get(pin, 0)
        return (register & INT_TYPE) >> INT_TYPE_SHIFT if register & INT_ENA else 0

    def _serve_level_interrupts(self):
        """MicroPython's handler cannot clear one, so it runs again and again until the chip is reset."""
        for pin in self.pin_registers:
            if self._interrupt_type(pin) == LOW_LEVEL + self.levels.get(pin, 1):
                self._advance(self.now_ms + INTERRUPT_WATCHDOG_MS, "awake")
                self.boot(WDT_RESET)
                raise Reset

    def _advance(self, to_ms, state):
        stops = [(to_ms, 9), (self.end_ms, 0)]
        if self.watchdog_ms and state != "deep":  # in light sleep too, which is the worse case
            stops.append((self.fed_ms + self.watchdog_ms, 1))
        if self.interrupt_at_ms is not None and state == "awake" and self.hears_ctrl_c:
            stops.append((max(self.interrupt_at_ms, self.now_ms), 2))
        stop_ms, why = min(stops)
        self.spent_ms[state] += stop_ms - self.now_ms
        self.now_ms = stop_ms
        if why == 0:
            raise TimeIsUp
        if why == 1:
            self.boot(WDT_RESET)
            raise Reset
        if why == 2:
            self.interrupt_at_ms = None
            raise KeyboardInterrupt

    def _woken(self):
        for reason, (pins, level) in self.sources.items():
            active = [pin for pin in pins if self.levels.get(pin, 1) == level]
            needs_all = reason == EXT1_WAKE and not level and self.kind == "esp32"
            if active and (len(active) == len(pins) or not needs_all):
                return reason, tuple(active)
        return None

    def _sleep(self, duration_ms, state):
        assert duration_ms > 0
        assert not self.radio_on, "ESP-IDF wants Wi-Fi stopped before either sleep"
        self._route_to_rtc()
        if self.kind in RTC_PINS:
            for pin in list(self.driven) + list(self.pulled):
                if not self._lasts(pin, state):
                    self.floated.append(pin)
        pins, level = self.sources.get(GPIO_WAKE, ((), 0))
        for pin in pins:
            if state == "light":  # gpio_wakeup_enable, which nothing undoes after the sleep
                self.set_interrupt(pin, HIGH_LEVEL if level else LOW_LEVEL, WAKEUP_ENABLE)
            elif pin not in RTC_PINS[self.kind]:
                raise ValueError("wake-up pin not supported")
        return self.run(duration_ms, state)

    def _route_to_rtc(self):
        """As `ext0_wakeup_prepare` and `ext1_wakeup_prepare` in ESP-IDF's sleep_modes.c."""
        ext0, ext1 = (self.sources.get(reason, ((), 0))[0] for reason in (EXT0_WAKE, EXT1_WAKE))
        for pin in list(ext0) + list(ext1):
            assert pin not in self.held, "a held pad keeps its function, so it is not routed to the RTC"
            self.with_rtc.add(pin)
        if not ext0:  # which keeps the RTC's peripherals powered
            self.held_by_idf.update(ext1)

    def _lasts(self, pin, state):
        """Does its level or its pull? Only the original ESP32 has the same pulls for the RTC and the CPU."""
        if pin in self.with_rtc:
            pull = self.rtc_pads.get(pin, RTC_PULL_DOWN) & (RTC_PULL_UP | RTC_PULL_DOWN)
            return self.kind == "esp32" or pull == self.pulled.get(pin)
        holds_alone = state == "light" or pin in RTC_PINS[self.kind] or self.kind == "esp32c6"
        return pin in self.held and (holds_alone or self.deep_hold)

    def usb_frame(self):
        """A host numbers a frame each millisecond, and the chip keeps the last number that it saw."""
        first_ms, last_ms = max(self.usb_host_ms[0], self.booted_ms), min(self.usb_host_ms[1], self.now_ms)
        return last_ms % 2048 if last_ms > first_ms else 0

    def time(self):
        return Module(
            ticks_ms=lambda: (self.first_tick + self.now_ms - self.booted_ms) % TICKS,
            ticks_diff=lambda later, earlier: (later - earlier + TICKS // 2) % TICKS - TICKS // 2,
            sleep_ms=lambda duration_ms: self.run(max(duration_ms, 0), "awake"),
            time_ns=lambda: (self.now_ms + self.rtc_offset_ms) * 1_000_000,
        )

    def micropython(self):
        return Module(kbd_intr=lambda character: setattr(self, "hears_ctrl_c", character == 3))

    def machine(self):
        def lightsleep(duration_ms):
            self.wake_reason, self.wakers = self._sleep(duration_ms, "light")
            self.run(1, "awake")

        def deepsleep(duration_ms):
            self.boot(DEEPSLEEP_RESET, *self._sleep(duration_ms, "deep"))
            raise Reset

        def reset():
            self.boot(WDT_RESET if self.kind in RP2040 else HARD_RESET)  # an RP2040 resets by its watchdog
            raise Reset

        machine = Module(
            PWRON_RESET=PWRON_RESET,
            WDT_RESET=WDT_RESET,
            lightsleep=lightsleep,
            reset=reset,
            reset_cause=lambda: self.cause,
            UART=lambda *arguments, **options: self.serial,
        )
        if self.kind != "qemu":
            machine.Pin, machine.ADC, machine.WDT = pin_type(self), adc_type(self), self._watchdog
            machine.dht_readinto = self._dht_readinto
            machine.disable_irq = lambda: setattr(self, "interrupts_on", False)
            machine.enable_irq = lambda state: setattr(self, "interrupts_on", True)
            machine.SoftI2C = lambda scl, sda, *, freq: Module(scl=scl.number, sda=sda.number)
            machine.SoftSPI = lambda baudrate, *, phase, sck, mosi, miso: Module(phase=phase, sck=sck.number)
        if self.kind not in RP2040:
            machine.deepsleep, machine.DEEPSLEEP_RESET = deepsleep, DEEPSLEEP_RESET
            machine.HARD_RESET = HARD_RESET
            machine.RTC = lambda: Module(memory=self._memory)
        if self.kind in RTC_PINS:
            machine.mem32 = Registers(self)
            machine.wake_reason = lambda: self.wake_reason
            machine.EXT0_WAKE, machine.EXT1_WAKE = EXT0_WAKE, EXT1_WAKE
            if self.version >= (1, 29):
                machine.wake_pins = lambda: self.wakers
        return machine

    def esp32(self):
        def wake_on(reason, pins, level):
            if pins is None:
                return  # the documentation says that None is allowed, and the source that it changes nothing
            if reason != GPIO_WAKE and any(pin.number not in RTC_PINS[self.kind] for pin in pins):
                raise ValueError("invalid pin")
            self.sources[reason] = [pin.number for pin in pins], int(level)

        esp32 = Module()
        if self.kind != "esp32c6":
            esp32.gpio_deep_sleep_hold = lambda enable: setattr(self, "deep_hold", enable)
        if self.kind != "esp32c3":
            esp32.wake_on_ext1 = lambda pins, level: wake_on(EXT1_WAKE, pins, level)
        if self.kind not in GPIO_PIN0_REG:
            esp32.wake_on_ext0 = lambda pin, level: wake_on(EXT0_WAKE, [pin] if pin else [], level)
        elif self.version >= (1, 27):
            esp32.wake_on_gpio = lambda pins, level: wake_on(GPIO_WAKE, pins, level)
        return esp32

    def _dht_readinto(self, pin, buffer):
        self.run(268, "awake")
        buffer[:5] = b"\1\2\3\4\x0a"

    def _memory(self, data=None):
        if data is None:
            return self.memory
        if len(data) > 2048:
            raise ValueError("buffer too long")
        self.memory = bytes(data)
        return None

    def _watchdog(self, timeout):
        if timeout <= 0 or (self.kind in RP2040 and timeout > 8388):
            raise ValueError("timeout")
        self.watchdog_ms, self.fed_ms = timeout, self.now_ms
        return Module(feed=lambda: setattr(self, "fed_ms", self.now_ms))


class Registers:
    """`machine.mem32`. An address that the fake does not know fails an assert."""

    def __init__(self, chip):
        self._chip = chip

    def __getitem__(self, address):
        chip = self._chip
        if address == JTAG_FRAME_REG.get(chip.kind):
            return 0 if chip.has_tinyusb else chip.usb_frame()
        if chip.kind == "esp32s3" and address == S3_CLOCKS_REG:
            return S3_OTG_CLOCK * chip.has_tinyusb
        if chip.kind == "esp32s3" and address == S3_OTG_STATUS_REG:
            assert chip.has_tinyusb, "the controller has no clock"
            return chip.usb_frame() << 8 | 7
        registers, pin, at_reset = self._find(address)
        return registers.get(pin, at_reset)

    def __setitem__(self, address, value):
        registers, pin, _ = self._find(address)
        registers[pin] = value & 0xFFFFFFFF

    def _find(self, address):
        chip = self._chip
        s3 = chip.kind == "esp32s3"
        pin, odd = divmod(address - (S3_RTC_PAD0_REG if s3 else GPIO_PIN0_REG[chip.kind]), 4)
        assert pin in (RTC_PINS if s3 else PINS)[chip.kind]
        assert not odd
        return (chip.rtc_pads, pin, RTC_PULL_DOWN) if s3 else (chip.pin_registers, pin, 0)


def pin_type(chip):
    class Pin:
        IN, OUT, PULL_DOWN, PULL_UP, IRQ_RISING, IRQ_FALLING = 1, 3, 1, 2, 1, 2

        def __init__(self, number, mode=None, pull=-1, **options):
            if number not in PINS[chip.kind]:
                raise ValueError("invalid pin")
            self.number = number
            self.init(mode, pull, **options)

        def init(self, mode=None, pull=-1, *, value=None, hold=None):
            number = self.number
            if hold is not None and chip.kind in RP2040:
                raise TypeError("extra keyword arguments given")
            if mode == Pin.OUT and chip.kind == "esp32" and number >= 34:
                raise ValueError("pin can only be input")
            if mode and chip.kind != "esp32c6":  # on which MicroPython leaves out rtc_gpio_deinit
                chip.with_rtc.discard(number)
            if mode == Pin.OUT:
                chip.driven[number] = value
            elif mode:
                chip.driven.pop(number, None)
            if pull not in (-1, None):
                chip.pulled[number] = RTC_PULL_UP if pull == Pin.PULL_UP else RTC_PULL_DOWN
            if chip.kind == "esp32" and number >= 34:  # it has neither pulls nor, in MicroPython, a hold
                chip.pulled.pop(number, None)
            elif hold:
                chip.held[number] = chip.driven.get(number)
            elif hold is not None:
                chip.held.pop(number, None)
                chip.held_by_idf.discard(number)

        def value(self, level=None):
            if level is not None:
                assert self.number not in chip.held, "a held pad does not follow"
                chip.driven[self.number], chip.driven_ms[self.number] = level, chip.now_ms
                return None
            assert self.number not in chip.with_rtc | chip.held_by_idf, "the pad still belongs to the RTC"
            return chip.levels.get(self.number, 1)

        def irq(self, handler=None, trigger=3):
            """Even with no handler it ends in gpio_isr_handler_add, which enables the interrupt."""
            assert trigger == ANY_EDGE
            chip.handlers[self.number] = handler
            chip.set_interrupt(self.number, trigger if handler else 0, CPU_INT_ENA)

    return Pin


def adc_type(chip):
    class Adc:
        def __init__(self, pin, **options):
            if pin.number not in ADC_PINS[chip.kind]:
                raise ValueError("invalid pin")
            if chip.kind in RP2040:
                assert not options
            else:  # without attenuation the range ends at 0.95 V
                self.read_uv = lambda: min(chip.microvolts(), 2_450_000 if options.get("atten") else 950_000)

        def read_u16(self):
            return chip.microvolts() * 65535 // 3_300_000

    if chip.kind not in RP2040:
        Adc.ATTN_11DB = 3
    return Adc
