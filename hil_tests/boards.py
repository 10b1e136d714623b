"""What the bench needs of a board: a `port`, its `wiring` in site.toml, and a power switch."""

import shlex
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from hushmote_tools.simulator.unix_board import UnixBoard
from tests.conftest import ROOT, provided
from tests.end_to_end.rig import until
from tests.rigs.pico import SCL, SDA, PicoBoard
from tests.rigs.qemu_board import QemuBoard


class Board:
    listen = "127.0.0.1"  # for the gateway
    deepest_sleep = "deep"
    patience_s = 120  # for anything to happen
    thermometer = None  # the options of an SHT4x that the tests can set


class Sim(Board, UnixBoard):
    wiring = 'board = "host"\nradio = { kind = "udp", listen_ms = 2000 }'
    deepest_sleep = "none"

    def __init__(self, folder, udp_port=None):
        super().__init__(provided("micropython"), folder)
        self.power_on()


class Bridged(Board):
    """An emulated board, whose UART is bridged to the gateway's UDP link."""

    def __init__(self, udp_port, *arguments):
        self._air = socket.socket(type=socket.SOCK_DGRAM)
        self._air.bind((self.listen, 0))
        super().__init__(*arguments, lambda frame: self._air.sendto(frame, (self.listen, udp_port)))
        self._bridge = threading.Thread(target=self._pass_receipts, daemon=True)
        self._bridge.start()
        self.power_on()

    def close(self):
        super().close()
        self._air.sendto(b"", self._air.getsockname())
        self._bridge.join()
        self._air.close()

    def _pass_receipts(self):
        while receipt := self._air.recv(4096):
            self.transmit(receipt)


class Qemu(Bridged, QemuBoard):
    wiring = 'board = "qemu"\nradio = { kind = "uart", listen_ms = 2000 }'

    def __init__(self, flash_file, udp_port, image=ROOT / ".tools/qemu/firmware.elf"):
        super().__init__(udp_port, provided("qemu-system-arm"), image, flash_file)


class Pico(Bridged, PicoBoard):
    wiring = 'board = "mica"\nradio = { kind = "uart", listen_ms = 2000 }'
    deepest_sleep = "light"
    patience_s = 1500
    thermometer = f"sda = {SDA}, scl = {SCL}"

    def __init__(self, flash_file, udp_port, image=ROOT / ".tools/pico/firmware.bin"):
        if not image.exists():
            pytest.fail("the Pico's image is missing. Run `make test-pico`, which builds it.")
        super().__init__(udp_port, image, flash_file)


EMULATED = {"sim": Sim, "qemu": Qemu, "pico": Pico}


class Physical(Board):
    listen = "0.0.0.0"

    _DRAIN_S = 2  # for its capacitors

    def __init__(self, port, wiring, power_command):
        self.port, self.wiring, self._power_command = port, wiring, power_command
        if power_command:  # a board that the last test left asleep is reachable again after a cold boot
            self.cut_power()
            self.power_on()

    def cut_power(self):
        self._switch("off")
        time.sleep(self._DRAIN_S)

    def power_on(self):
        self._switch("on")
        until(Path(self.port).exists)

    def close(self):
        """It keeps running, and its key dies with the test's site."""

    def _switch(self, state):
        if not self._power_command:
            pytest.skip("this test cuts the power, so it needs --power")
        subprocess.run([word.replace("{}", state) for word in shlex.split(self._power_command)], check=True)
