"""An SHT4x on two of the emulated chip's pins, bit by bit, after Sensirion's data sheet."""

from rp2040py.gpio_pin import GPIOPinState

_ADDRESS, _MEASURE, _MEASURING_NS = 0x44, 0xFD, 8_300_000
_HUMIDITY = 45


class Sht4x:
    def __init__(self, sda, scl, clock) -> None:
        self._sda, self._scl, self._clock = sda, scl, clock
        self._celsius: float | None = 21.0
        self._result, self._ready_ns = b"", 0
        self._transfer = None  # a generator: it is sent SDA at each rise of SCL, and gives SDA after the fall
        self._sampled = None
        self._own_level = True
        self._levels = True, True
        for pin in (sda, scl):
            pin.set_input_value(True)  # the pull-ups
            pin.add_listener(lambda *_: self._changed())

    def set(self, reading: str) -> None:
        """A temperature, or "unplugged"."""
        self._celsius = None if reading == "unplugged" else float(reading)

    def _changed(self) -> None:
        sda, scl = (pin.value != GPIOPinState.LOW for pin in (self._sda, self._scl))
        (was_sda, was_scl), self._levels = self._levels, (sda, scl)
        if scl and was_scl and sda != was_sda:  # a stop or a start
            self._transfer, self._sampled, self._own_level = None if sda else self._serve(), None, True
            if self._transfer:
                next(self._transfer)
        elif scl and not was_scl:
            self._sampled = sda
        elif was_scl and not scl and self._transfer and self._sampled is not None:
            try:
                self._own_level = self._transfer.send(self._sampled)
            except StopIteration:
                self._transfer, self._own_level = None, True
        self._sda.set_input_value(sda and self._own_level)
        self._scl.set_input_value(scl)

    def _serve(self):
        address, reading = divmod((yield from _receive()), 2)
        if self._celsius is None or address != _ADDRESS or self._clock.nanos < self._ready_ns:
            return
        if not reading:
            yield False
            if (yield from _receive()) == _MEASURE:
                self._result = _word((self._celsius + 45) / 175) + _word((_HUMIDITY + 6) / 125)
                self._ready_ns = self._clock.nanos + _MEASURING_NS
                yield False
        elif self._result:
            result, self._result = self._result, b""
            yield False
            for byte in result:
                for bit in range(7, -1, -1):
                    yield bool(byte >> bit & 1)
                if (yield True):  # not acknowledged
                    return


def _receive():
    byte = 0
    for _ in range(8):
        byte = byte << 1 | (yield True)
    return byte


def _word(share: float) -> bytes:
    data, crc = round(share * 65535).to_bytes(2, "big"), 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ 0x31 if crc & 0x80 else crc << 1) & 0xFF
    return data + bytes([crc])
