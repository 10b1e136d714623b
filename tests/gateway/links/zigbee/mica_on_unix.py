"""Runs on MicroPython's unix port: starts a Mica-class node whose UART is a pty, and whose pin is a file."""

import os
import select
import sys
import time

PORT, SLEEP_PIN = sys.argv[1:3]


class UART:
    def __init__(self, number, baud, **settings):
        os.system("stty -F '%s' %d" % (PORT, baud))  # noqa: UP031
        self._file = open(PORT, "r+b")  # noqa: PTH123, SIM115
        self._poll = select.poll()
        self._poll.register(self._file, select.POLLIN)
        self.write = self._file.write

    def read(self, count):
        data = b""
        while len(data) < count and self._poll.poll(0):
            data += self._file.read(1)
        return data or None


class Pin:
    OUT = 1

    def __init__(self, number, mode=None, value=None):
        self._level = 0
        if value is not None:
            self.value(value)

    def value(self, level):
        if level and not self._level:
            open(SLEEP_PIN, "w").close()  # noqa: PTH123
        elif self._level and not level:
            os.remove(SLEEP_PIN)  # noqa: PTH107
        self._level = level


class WDT:
    def __init__(self, timeout):
        pass

    def feed(self):
        pass


class Machine:
    PWRON_RESET = 1
    UART, Pin, WDT = UART, Pin, WDT
    lightsleep, reset = time.sleep_ms, sys.exit

    @staticmethod
    def reset_cause():
        return Machine.PWRON_RESET


sys.modules["machine"] = Machine
sys.path[0] = ""
__import__("hushmote_node.start", None, None, ["start"]).start(".")
