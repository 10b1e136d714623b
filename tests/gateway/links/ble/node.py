"""Runs the firmware on MicroPython, with a Bluetooth chip whose air is a socket to the mock BlueZ."""

import binascii
import select
import socket
import sys
import time

from tests.firmware.radios.bluetooth_stack import Stack

air = socket.socket()
air.connect(socket.getaddrinfo("127.0.0.1", int(sys.argv[1]), socket.AF_INET)[0][-1])
waiting = select.poll()
waiting.register(air, select.POLLIN)
stack = Stack(lambda kind, data: air.write(kind.encode() + b" " + binascii.hexlify(data) + b"\n"))


class Time:
    """The unix port has no interrupts, so the chip's events are handled while the node waits."""

    def __getattr__(self, name):
        return getattr(time, name)

    def sleep_ms(self, duration_ms):
        until = time.ticks_add(time.ticks_ms(), duration_ms)
        while waiting.poll(max(time.ticks_diff(until, time.ticks_ms()), 0)):
            line = air.readline()
            if not line:
                sys.exit()
            kind, data = line[:-1].split(b" ")
            stack.hear(kind.decode(), binascii.unhexlify(data))


sys.modules["bluetooth"], sys.modules["time"] = stack, Time()
__import__("hushmote_node.start").start.start(".")
