"""An I²C bus at the level of SDA and SCL, with the emulated chips of tests/firmware/sensors behind it.

It asserts the times of the I²C specification's standard mode, which every chip here accepts. A released
line takes the longest rise that the mode allows, and a chip the longest time to put a bit on SDA.
"""

RISE_US, DATA_VALID_US = 1.0, 3.45
LEAST_US = {
    "low": 4.7,
    "high": 4.0,
    "period": 10.0,
    "start hold": 4.0,
    "start set-up": 4.7,
    "stop set-up": 4.0,
    "bus free": 4.7,
    "data set-up": 0.25,
    "data hold": 0.3,
}

_IDLE, _ADDRESS, _WRITING, _READING = range(4)
_LONG_AGO = -1e9


class Wires:
    """`bench` has `i2c_chips` by address, and `sda_held_low`."""

    def __init__(self, bench):
        self.bench = bench
        self.scl_held_low = False
        self.flip_bit = lambda: False  # asked for each bit that a chip sends
        self.shortest_us, self.longest_period_us = {}, 0
        self._master_sda = self._master_scl = self._chip_sda = 1
        self._sda = self._scl = 1
        self._at = dict.fromkeys(("sda", "scl rose", "scl fell", "start", "stop"), _LONG_AGO)
        self._state, self._bits, self._byte = _IDLE, 0, 0

    def drive(self, now_us, sda, scl):
        """The master's outputs: 0 pulls a line low, and 1 releases it."""
        moved = sda != self._master_sda
        self._master_sda, self._master_scl = sda, scl
        scl = scl and not self.scl_held_low
        if scl != self._scl:
            self._scl = scl
            (self._clock_rose if scl else self._clock_fell)(now_us)
        sda = int(sda and self._chip_sda and not self.bench.sda_held_low)
        if sda != self._sda:
            self._sda = sda
            if moved:
                self._master_moved_sda(now_us)

    def levels(self, now_us):
        """SDA and SCL, as the master reads them."""
        self.drive(now_us, self._master_sda, self._master_scl)
        assert now_us - self._at["scl fell"] >= DATA_VALID_US, "SDA is read before a chip need have set it"
        return int(self._sda and now_us >= self._at["sda"]), int(self._scl and now_us >= self._at["scl rose"])

    def leave_mid_byte(self):
        """As after a reset of the master while a chip was sending a 0."""
        self._state, self._bits, self._outgoing, self._chip_sda = _READING, 2, [0], 0

    def _check(self, name, took_us):
        assert took_us >= LEAST_US[name], "%s is only %.2f µs" % (name, took_us)
        self.shortest_us[name] = min(took_us, self.shortest_us.get(name, took_us))

    def _master_moved_sda(self, now_us):
        at = self._at
        at["sda"] = now_us + RISE_US * self._sda
        if not self._scl:
            self._check("data hold", now_us - at["scl fell"])
        elif self._sda:
            self._check("stop set-up", now_us - at["scl rose"])
            self._end()
            at["stop"] = at["sda"]
        else:
            self._check("start set-up", now_us - at["scl rose"])
            self._check("bus free", now_us - at["stop"])
            self._end()
            self._state, at["start"] = _ADDRESS, now_us

    def _clock_rose(self, now_us):
        at = self._at
        self._check("low", now_us - at["scl fell"])
        self._check("data set-up", now_us - at["sda"])
        self._check("period", now_us + RISE_US - at["scl rose"])
        if 0 < self._bits < 9:
            self.longest_period_us = max(self.longest_period_us, now_us + RISE_US - at["scl rose"])
        at["scl rose"] = now_us + RISE_US
        if self._state == _IDLE:
            return
        self._bits += 1
        if self._bits <= 8:
            self._byte = (self._byte << 1 | self._sda) & 0xFF
        elif self._state == _READING and self._sda:  # the master wants no more
            self._end()

    def _clock_fell(self, now_us):
        at = self._at
        self._check("high", now_us - at["scl rose"])
        self._check("start hold", now_us - at["start"])
        at["scl fell"], self._chip_sda = now_us, 1
        if self._bits == 9:
            self._bits = 0
            if self._state == _READING:
                del self._outgoing[:1]
        if self._bits == 8 and self._state != _READING:
            self._chip_sda = 0 if self._take_byte() else 1
        elif self._bits < 8 and self._state == _READING and self._outgoing:
            self._chip_sda = self._outgoing[0] >> 7 - self._bits & 1 ^ self.flip_bit()

    def _take_byte(self):
        """Does a chip acknowledge it?"""
        if self._state == _WRITING:
            self._incoming.append(self._byte)
            return True
        self._chip, reading = self.bench.i2c_chips.get(self._byte >> 1), self._byte & 1
        if self._chip and self.bench.time_ms >= getattr(self._chip, "busy_until_ms", 0):
            try:
                self._outgoing, self._incoming = [0] + list(self._chip.read(9) if reading else ()), []
                self._state = _READING if reading else _WRITING
                return True
            except OSError:
                pass
        self._end()
        return False

    def _end(self):
        if self._state == _WRITING and self._incoming:
            try:
                self._chip.write(bytes(self._incoming))
            except OSError:  # it does not know the command
                pass
        self._state, self._bits = _IDLE, 0
