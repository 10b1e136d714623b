"""MicroPython's `bluetooth` module in the peripheral role, after extmod/nimble/modbluetooth_nimble.c.

What the chip sends goes to `air(kind, data)`, and what a central does comes in through `hear`.
"""

import binascii
import errno

CONNECTED, DISCONNECTED, WRITTEN, MTU_EXCHANGED = 1, 2, 3, 21
CENTRAL, HANDLE = 0, 16  # 0 is a valid handle of a connection


def UUID(text):
    """The real one has the buffer protocol, and its bytes are little-endian."""
    return bytes(reversed(binascii.unhexlify(text.replace("-", ""))))


class Stack:
    """Stands for the module, and for its one BLE object."""

    UUID = staticmethod(UUID)

    def __init__(self, air):
        self.air = air
        self.on = self.connected = self.advertising = False
        self.refusals = 0  # of notifications, for want of buffers
        self.broken = False
        self._handler = None

    def BLE(self):
        return self

    def active(self, on):
        """Turning it on starts it afresh, even if it was on."""
        if on and self.broken:
            raise OSError(errno.ETIMEDOUT)
        if on or self.on:
            self._own_mtu, self._mtu, self._services = 23, 23, None
            self._value, self._room, self._append = b"", 20, False
            if self.connected:
                self.air("disconnect", b"")
            self.connected = False
            self._stop_advertising()
        self.on = on

    def irq(self, handler):
        self._handler = handler

    def config(self, mtu):
        assert self.on
        self._own_mtu = mtu

    def gatts_register_services(self, services):
        assert self.on
        assert not self.advertising
        ((service, ((characteristic, flags),)),) = services
        self._services = service + characteristic + bytes([flags])
        return ((HANDLE,),)

    def gatts_set_buffer(self, handle, size, append=False):
        assert handle == HANDLE
        self._room, self._append = size, append

    def gap_advertise(self, interval_us, data=None):
        assert self.on
        if interval_us is None:
            self._stop_advertising()
        else:
            assert interval_us >= 20_000
            assert len(data) <= 31
            self.advertising = True
            self.air("advertise", data)

    def gatts_read(self, handle):
        assert handle == HANDLE
        value = self._value
        if self._append:
            self._value = b""
        return value

    def gatts_notify(self, central, handle, data):
        if central is None:
            raise TypeError("can't convert NoneType to int")
        if not self.connected or (central, handle) != (CENTRAL, HANDLE):
            raise OSError(errno.ENOTCONN)
        if self.refusals:
            self.refusals -= 1
            raise OSError(errno.ENOMEM)
        self.air("notify", data[: self._mtu - 3])

    def gap_disconnect(self, central):
        if not self.connected or central != CENTRAL:
            return False
        self.air("disconnect", b"")  # the event follows when the other end agrees
        return True

    def hear(self, kind, data):
        if kind == "connect" and self.advertising:
            self._stop_advertising()
            self.connected = True
            self._handler(CONNECTED, (CENTRAL, 0, bytes(6)))
            self._mtu = min(self._own_mtu, int.from_bytes(data, "little"))
            if self._mtu > 23:
                self._handler(MTU_EXCHANGED, (CENTRAL, self._mtu))
            self.air("connected", self._mtu.to_bytes(2, "little") + self._services)
        elif kind == "write" and self.connected and len(data) <= self._mtu - 3:
            self._value = ((self._value if self._append else b"") + data)[: self._room]
            self._handler(WRITTEN, (CENTRAL, HANDLE))
        elif kind == "disconnect" and self.connected:
            self.connected = False
            self._handler(DISCONNECTED, (CENTRAL, 0, bytes(6)))

    def _stop_advertising(self):
        if self.advertising:
            self.advertising = False
            self.air("silent", b"")
