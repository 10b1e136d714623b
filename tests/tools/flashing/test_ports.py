import errno
import os
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from hil_tests.boards import Qemu
from hushmote.config.parsing import load_config
from hushmote.errors import UserError
from hushmote_tools.flashing import ports, procedure
from hushmote_tools.flashing.console import open_console
from hushmote_tools.simulator.ports import free_port


def plug_in(monkeypatch, *devices):
    found = [SimpleNamespace(device=device, description="CP2102", vid=0x10C4) for device in devices]
    built_in = SimpleNamespace(device="/dev/ttyAMA0", description="n/a", vid=None)
    monkeypatch.setattr(ports, "comports", lambda: [built_in, *found])


def test_the_only_usb_port_is_chosen(desk, monkeypatch):
    plug_in(monkeypatch, desk.board.port)
    assert ports.usable_port(None) == desk.board.port


@pytest.mark.parametrize(
    ("devices", "complaint"),
    [([], "a cable that carries data"), (["/a", "/b"], r"/a \(CP2102\), /b \(CP2102\). Choose one")],
)
def test_no_port_is_guessed(monkeypatch, devices, complaint):
    plug_in(monkeypatch, *devices)
    with pytest.raises(UserError, match=complaint):
        ports.usable_port(None)


def test_a_links_own_port_is_never_taken_for_the_board(tmp_path, monkeypatch):
    bridge, by_id = tmp_path / "ttyUSB0", tmp_path / "by-id"
    by_id.symlink_to(bridge)
    (tmp_path / "site.toml").write_text(f'links.bridge.serial = "{by_id}"')
    config = load_config(tmp_path / "site.toml")
    plug_in(monkeypatch, str(bridge), "/b")
    assert ports.port_clear_of_links(None, config) == "/b"
    with pytest.raises(UserError, match="belongs to the site's link `bridge`"):
        ports.port_clear_of_links(str(bridge), config)
    plug_in(monkeypatch, str(bridge))
    with pytest.raises(UserError, match="but the gateway's own"):
        ports.port_clear_of_links(None, config)


def test_a_missing_port_and_a_plain_file_are_told_apart(tmp_path, monkeypatch):
    plug_in(monkeypatch, "/a")
    with pytest.raises(UserError, match=r"there is no port .*: /a"):
        open_console(str(tmp_path / "tty"), 0)
    (tmp_path / "tty").touch()
    with pytest.raises(UserError, match="is not a serial port"):
        open_console(str(tmp_path / "tty"), 0)


def test_the_program_that_keeps_a_port_busy_is_named(desk):
    code = f"import serial; held = serial.Serial({desk.board.port!r}, exclusive=True); input('open\\n')"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        with pytest.raises(UserError, match=rf"is busy: .*\(process {other.pid}\)"):
            open_console(desk.board.port, 0)
        other.communicate(b"\n")


def test_a_forbidden_port_says_so(desk, monkeypatch):
    def refuse(*arguments):  # file modes would not stop root, who runs CI
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="not permitted to use"):  # noqa: PT012
        patch.setattr(os, "open", refuse)
        ports.usable_port(desk.board.port)


def test_a_port_without_micropython_says_how_to_get_it(desk, hushmote, monkeypatch):
    desk.board.cut_power()
    monkeypatch.setattr(procedure, "AWAKE_S", 0.3)
    complaint = hushmote(*desk.arguments, fails=True)
    assert "no MicroPython answers" in complaint
    assert "--image" in complaint
    assert desk.keys() == []


def test_a_boot_script_that_never_ends_does_not_keep_flashing_out(tmp_path):
    with closing(Qemu(tmp_path / "flash.bin", free_port())) as board:
        with closing(open_console(board.port, 60)) as console:
            console.write("boot.py", b"import time\nwhile True: time.sleep(1)")
        with closing(open_console(board.port, 60)) as console:
            assert console.call("names", "") == ["boot.py"]
