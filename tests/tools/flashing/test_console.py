"""Getting the attention of a board that sleeps."""

import os
import time
import tty
from contextlib import suppress
from types import SimpleNamespace

import pytest

from hushmote_tools.flashing import console, ports
from hushmote_tools.flashing.console import Console, NoAnswer, open_console


class LightSleeper:
    """A serial line, on a clock of its own, to a chip whose UART hears only during one short wake."""

    out_waiting = 0

    def __init__(self, wake_ms):
        self.now_s, self._wake_s, self._answer = 0, wake_ms / 1000, b""

    def write(self, data):
        if b"\x03" in data and self._wake_s <= self.now_s < self._wake_s + 0.010:
            self._answer = b"raw REPL; CTRL-B to exit\r\n>"

    def read(self, size):
        self.now_s += self.timeout + 0.001  # the computer is never quite on time
        answer, self._answer = self._answer, b""
        return answer

    def read_until(self, text):
        return text

    def reset_output_buffer(self):
        pass


def test_a_wake_of_ten_milliseconds_is_caught_whenever_it_comes(monkeypatch):
    for wake_ms in range(1000, 1060):
        line = LightSleeper(wake_ms)
        monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda line=line: line.now_s))
        assert Console("port", SimpleNamespace(serial=line)).knock(2, quickly=True), wake_ms


def test_a_port_that_takes_no_bytes_is_given_up_on_time():
    """As a chip's own USB port while it sleeps."""
    master, slave = os.openpty()
    tty.setraw(slave)
    os.set_blocking(slave, False)
    for _ in range(3):  # the kernel moves some on to another buffer
        with suppress(BlockingIOError):
            while os.write(slave, b"x"):
                pass
        time.sleep(0.02)
    began = time.monotonic()
    with pytest.raises(NoAnswer):
        open_console(os.ttyname(slave), 0.2)
    assert time.monotonic() - began < 30
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize(("maker", "quickly"), [(0x10C4, True), (0x303A, False)])
def test_only_a_uart_is_knocked_at_quickly_since_usb_would_clog(monkeypatch, maker, quickly):
    master, slave = os.openpty()
    monkeypatch.setattr(ports, "comports", lambda: [SimpleNamespace(device=os.ttyname(slave), vid=maker)])
    paces = []
    monkeypatch.setattr(Console, "knock", lambda _, until, quickly: paces.append(quickly))
    with pytest.raises(NoAnswer):
        open_console(os.ttyname(slave), 0, asleep=True)
    assert paces == [quickly]
    os.close(master)
    os.close(slave)
