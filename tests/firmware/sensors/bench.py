"""A board with a virtual clock, whose buses lead to emulated chips."""

from hushmote_node.sensors import SensorFault

ENODEV = 19  # what machine.I2C raises when nothing acknowledges


class Bench:
    def __init__(self):
        self.time_ms = 0  # the true time, which the chips go by
        self.clock_rate = 1  # of the board's own clock, which in sleep is an RC oscillator
        self.serial = self.dht_sensor = None
        self.i2c_chips = {}  # by address
        self.sda_held_low = False
        self.spi_chips = {}  # by select pin
        self.idle_miso = 0xFF
        self.wire = None
        self.pins = {}
        self._kept = {}

    def now_ms(self):
        return round(self.time_ms * self.clock_rate)

    def wait(self, duration_ms):
        assert duration_ms >= 0
        self.time_ms += duration_ms if self.clock_rate == 1 else duration_ms / self.clock_rate
        if self.serial and duration_ms >= 10:
            self.serial.sleep_through()

    def kept(self, name):
        return self._kept.setdefault(name, [])

    def i2c(self, sda, scl):
        return I2c(self)

    def spi(self, sck, mosi, miso, phase):
        return Spi(self, phase)

    def onewire(self, pin):
        return self.wire

    def uart(self, number, baud, tx, rx, timeout_ms=1000):
        assert (baud, timeout_ms) == (9600, 0)
        return self.serial

    def dht(self, pin):
        self.time_ms += 268
        acknowledge(self.dht_sensor)
        return self.dht_sensor.answer()

    def shift_in(self, clock, data, count):
        bits = 0
        for _ in range(count):
            clock.value(1)
            clock.value(0)
            bits = bits << 1 | data.value()
        return bits

    def pin(self, number):
        return self.pins.setdefault(number, Pin())

    adc = pin

    def output(self, number, value):
        self.pin(number).value(value)
        return self.pin(number)

    def watch(self, number, pull):
        self.pin(number).pull = pull
        return self.pin(number)

    input = watch

    def pulses(self, number, pull, debounce_ms):
        return self.watch(number, pull)


class Pin:
    def __init__(self):
        self.level = None  # nothing drives it
        self.pull = "none"
        self.edges = 0
        self.microvolts = [0]  # given in turn

    def value(self, level=None):
        if level is not None:
            self.level = level
        return {"up": 1, "down": 0}[self.pull] if self.level is None else self.level

    def total(self):
        return self.edges

    def read_uv(self):
        self.microvolts.append(self.microvolts.pop(0))
        return self.microvolts[-1]


class I2c:
    def __init__(self, bench):
        self._bench, self._chips = bench, bench.i2c_chips

    def writeto(self, address, data):
        if self._bench.sda_held_low:  # which SoftI2C takes for an acknowledgement
            return
        acknowledge(address in self._chips)
        self._chips[address].write(bytes(data))

    def readfrom(self, address, count):
        if self._bench.sda_held_low:
            return bytes(count)
        acknowledge(address in self._chips)
        return bytes(self._chips[address].read(count))

    def readfrom_mem(self, address, register, count):
        self.writeto(address, [register])
        return self.readfrom(address, count)


class Spi:
    def __init__(self, bench, phase):
        self._bench = bench
        self._phase = phase

    def write_readinto(self, sent, received):
        bench = self._bench
        chips = [chip for pin, chip in bench.spi_chips.items() if not bench.pin(pin).level]
        assert len(chips) <= 1, "two chips drive MISO"
        received[:] = chips[0].exchange(sent, self._phase) if chips else bytes([bench.idle_miso] * len(sent))


def acknowledge(willing):
    if not willing:
        raise OSError(ENODEV)


class Fault:
    """Equal to another with the same status, and never to a reading."""

    def __init__(self, status, reason=""):
        self.status = status
        self.reason = reason

    def __eq__(self, other):
        return isinstance(other, Fault) and self.status == other.status

    def __repr__(self):
        return "Fault(%r, %r)" % (self.status, self.reason)


NO_ANSWER = Fault("OSError")


def attempt(call, *arguments):
    try:
        return call(*arguments)
    except SensorFault as fault:
        return Fault(fault.status, str(fault))
    except OSError:
        return NO_ANSWER


def sample(bench, sensor, *quantities, meanwhile=None):
    """One sample, as the node takes it. Gives a reading or a Fault, or a list of them for several."""
    wait_ms = attempt(sensor.start)
    if isinstance(wait_ms, Fault):
        results = [wait_ms] * len(quantities)
    else:
        if meanwhile:
            meanwhile()
        bench.wait(wait_ms)
        results = [attempt(sensor.read, quantity) for quantity in quantities]
    return results if len(results) > 1 else results[0]


def near(reading, expected, tolerance):
    return not isinstance(reading, Fault) and abs(reading - expected) <= tolerance
