"""Runs a MicroPython image on an emulated RP2040, until its standard input closes.

Its arguments are the image, the file that keeps its flash, and the descriptors of three sockets: its USB
serial port, its UART 1, and the world around its SHT4x. Time in which the CPU waits or sleeps passes at
the computer's pace. Instructions take 20 to 40 times longer than on a chip, so its clock falls behind.
"""

import select
import socket
import sys
from pathlib import Path

from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.execute_batch import execute_batch
from rp2040py.peripherals import uart
from rp2040py.simulator import Simulator
from rp2040py.usb.cdc import USBCDC
from rp2040py.utils.logging import ConsoleLogger, LogLevel

from tests.rigs.pico import SCL, SDA
from tests.rigs.pico.sht4x import Sht4x

_FLASH_BYTES = 2 << 20
_WAITING_STEP_NS, _BUSY_STEP_NS = 1_000_000, 100_000  # between two looks at the sockets


class Chip:
    def __init__(self, flash: bytes, repl: socket.socket, radio: socket.socket, world: socket.socket) -> None:
        self._simulator = Simulator()
        self._mcu = mcu = self._simulator.rp2040
        mcu.logger = ConsoleLogger(LogLevel.ERROR)
        mcu.load_bootrom(BOOTROM_B1)
        mcu.flash[: len(flash)] = flash
        self._repl, self._radio, self._world = repl, radio, world
        self._sensor = Sht4x(mcu.gpio[SDA], mcu.gpio[SCL], mcu.clock)
        self._attach_usb()
        self._attach_uart()
        self._alarm = mcu.clock.create_alarm(self._look_outside)

    def run(self) -> bytes:
        """Gives the flash as the loss of power left it."""
        self._mcu.leave_reset()
        self._alarm.schedule(0)
        self._simulator.stopped = False
        while not self._simulator.stopped:
            execute_batch(self._simulator, 1)
        return bytes(self._mcu.flash[:_FLASH_BYTES])

    def _attach_usb(self) -> None:
        """rp2040py's host sends empty packets without end, which a real one does not. They prevent sleep."""
        usb = self._mcu.usb_ctrl
        USBCDC(usb).on_serial_data = self._repl.sendall
        control_read, reset = usb.on_endpoint_read, usb.on_reset
        self._room: tuple[int, int] | None = None  # the endpoint that waits for data, and for how much

        def on_read(endpoint: int, size: int) -> None:
            if endpoint:
                self._room = endpoint, size
            else:
                control_read(endpoint, size)

        def on_reset() -> None:
            self._room = None
            reset()

        usb.on_endpoint_read, usb.on_reset = on_read, on_reset

    def _attach_uart(self) -> None:
        """rp2040py never lowers the interrupt for a free transmitter, so that is masked."""
        port = self._mcu.uart[1]
        port.on_byte = lambda byte: self._radio.sendall(bytes([byte]))
        write = port.write_uint32
        port.write_uint32 = lambda offset, value: write(
            offset, value & ~uart.UARTTXINTR if offset == uart.UARTIMSC else value
        )

    def _look_outside(self) -> None:
        mcu, port = self._mcu, self._mcu.uart[1]
        step_ns = _WAITING_STEP_NS if mcu.core.waiting else _BUSY_STEP_NS
        sources = (
            [sys.stdin, self._world] + [self._radio] * port.rx_fifo.empty + [self._repl] * bool(self._room)
        )
        ready = select.select(sources, [], [], step_ns / 1e9 if mcu.core.waiting else 0)[0]
        if sys.stdin in ready:
            self._simulator.stop()
        if self._world in ready:
            self._sensor.set(self._world.recv(4096).split()[-1].decode())
        if self._radio in ready:
            for byte in self._radio.recv(8):  # about what the line carries in a step
                port.feed_byte(byte)
        if self._repl in ready and self._room:
            (endpoint, size), self._room = self._room, None
            mcu.usb_ctrl.endpoint_read_done(endpoint, self._repl.recv(size))
        self._alarm.schedule(_BUSY_STEP_NS if ready else step_ns)


def main(image: str, flash_file: str, *descriptors: str) -> None:
    kept = Path(flash_file)
    lines = [socket.socket(fileno=int(each)) for each in descriptors]
    kept.write_bytes(Chip((kept if kept.exists() else Path(image)).read_bytes(), *lines).run())


if __name__ == "__main__":
    main(*sys.argv[1:])
