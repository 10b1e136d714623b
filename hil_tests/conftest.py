"""The same tests for every kind of board. docs/internals/testing.md says how to set up a physical one."""

from pathlib import Path

import pytest

from hil_tests.bench import Bench
from hil_tests.boards import Physical, Qemu, Sim


def pytest_addoption(parser):
    option = parser.getgroup("test bench").addoption
    option("--board", default="sim", help="sim (the default), qemu, or a serial port")
    option("--wiring", type=Path, help="for a serial port: a file with the node's `board` and `radio` lines")
    option("--power", help="for a serial port: a command that switches the board, with {} for on or off")


def pytest_configure(config):
    if config.getoption("board") not in ("sim", "qemu"):
        if not config.getoption("wiring"):
            raise pytest.UsageError("--board is sim or qemu, or else a serial port with --wiring FILE")
        if config.getoption("numprocesses", None):
            raise pytest.UsageError("one board runs one test at a time: leave out --numprocesses")


@pytest.fixture
def bench(request, tmp_path):
    option = request.config.getoption
    with Bench(tmp_path) as bench:
        match option("board"):
            case "sim":
                bench.attach(Sim(tmp_path / "board"))
            case "qemu":
                bench.attach(Qemu(tmp_path / "flash.bin", bench.udp_port))
            case port:
                bench.attach(Physical(port, option("wiring").read_text(), option("power")))
        yield bench
