"""The same tests for every kind of board. docs/internals/testing.md says how to set up a physical one."""

from itertools import count
from pathlib import Path

import pytest

from hil_tests.bench import Bench
from hil_tests.boards import EMULATED, Physical


def pytest_addoption(parser):
    option = parser.getgroup("test bench").addoption
    option("--board", default="sim", help="sim (the default), qemu, pico, or a serial port")
    option("--wiring", type=Path, help="for a serial port: a file with the node's `board` and `radio` lines")
    option("--power", help="for a serial port: a command that switches the board, with {} for on or off")


def pytest_configure(config):
    if config.getoption("board") not in EMULATED:
        if not config.getoption("wiring"):
            raise pytest.UsageError("--board is sim, qemu or pico, or else a serial port with --wiring FILE")
        if config.getoption("numprocesses", None):
            raise pytest.UsageError("one board runs one test at a time: leave out --numprocesses")


@pytest.fixture
def new_board(request, tmp_path):
    """Makes a blank emulated board, given the gateway's port."""
    numbers, kind = count(), request.config.getoption("board")

    def make(udp_port):
        if kind not in EMULATED:
            pytest.skip("this test needs a second board")
        return EMULATED[kind](tmp_path / f"board-{next(numbers)}", udp_port)

    return make


@pytest.fixture
def bench(request, tmp_path, new_board):
    option = request.config.getoption
    with Bench(tmp_path) as bench:
        if option("board") in EMULATED:
            bench.attach(new_board(bench.udp_port))
        else:
            bench.attach(Physical(option("board"), option("wiring").read_text(), option("power")))
        bench.configure()
        yield bench
