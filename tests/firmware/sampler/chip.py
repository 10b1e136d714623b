"""The fake ESP32 or ESP32-S3 of tests/firmware/boards, with an emulated ULP and sensors on its pins."""

from tests.firmware.boards.chip import EXT0_WAKE, TIMER_WAKE, Chip, Module
from tests.firmware.sampler.i2c_wires import Wires
from tests.firmware.sampler.ulp import Ulp
from tests.firmware.sensors.bench import I2c

ULP_WAKE = 6
SDA, SCL = 13, 14


class _Woken(Exception):
    pass


class _Bus:
    def __init__(self):
        self.time_ms, self.i2c_chips = 0, {}
        self.is_stuck = lambda: False

    @property
    def sda_held_low(self):
        return self.is_stuck()


class UlpChip(Chip):
    def __init__(self, kind):
        self.sensors = _Bus()
        self.wires = Wires(self.sensors)
        self.ulp = Ulp(kind, self.wires, SDA, SCL)
        self.has_ulp = True  # in its MicroPython
        self.ulp_wakes = False
        super().__init__(kind)

    def power_on(self):
        self.ulp.power_on()
        super().power_on()

    def boot(self, *arguments):
        self.ulp_wakes = self.ulp.woke = False
        super().boot(*arguments)

    def run(self, duration_ms, state):
        try:
            return super().run(duration_ms, state)
        except _Woken:
            return ULP_WAKE, ()

    def _advance(self, to_ms, state):
        ulp = self.ulp
        ulp.asleep = state != "awake" and self.ulp_wakes
        ulp.advance(min(to_ms, self.end_ms) * 1000)
        woke = ulp.woke and ulp.asleep
        super()._advance(int(ulp.now_us // 1000) + 1 if woke else to_ms, state)
        if woke:
            raise _Woken

    def machine(self):
        machine = super().machine()
        machine.mem32 = _Registers(self.ulp, machine.mem32)
        machine.TIMER_WAKE, machine.SoftI2C = TIMER_WAKE, self._soft_i2c
        return machine

    def esp32(self):
        def wake_on_ulp(wakes):
            if self.sources.get(EXT0_WAKE, ((), 0))[0]:
                raise ValueError("no resources")
            self.ulp_wakes = wakes

        esp32 = super().esp32()
        if self.has_ulp:
            esp32.ULP, esp32.wake_on_ulp = lambda: self.ulp, wake_on_ulp
        return esp32

    def _soft_i2c(self, scl, sda, *, freq):
        def take_bus():
            ulp = self.ulp
            assert not ulp.timer_is_on(), "the ULP may take the bus from the CPU"
            assert ulp.core.pc is None, "the ULP has not halted"
            assert not any(map(ulp.has_pad, (SDA, SCL))), "the pads still belong to the RTC"
            self.sensors.time_ms = self.now_ms
            return I2c(self.sensors)

        assert (sda.number, scl.number) == (SDA, SCL)
        take_bus()
        return Module(
            writeto=lambda *arguments: take_bus().writeto(*arguments),
            readfrom=lambda *arguments: take_bus().readfrom(*arguments),
        )


class _Registers:
    def __init__(self, ulp, others):
        self._ulp, self._others = ulp, others

    def __getitem__(self, address):
        return self._owner(address)[address]

    def __setitem__(self, address, value):
        self._owner(address)[address] = value

    def _owner(self, address):
        is_pad = 0x400 <= address & 0xFFF < 0x800 and address >> 28 != 5  # a watched pin's, not the ULP's
        return self._ulp if address in self._ulp and not is_pad else self._others
