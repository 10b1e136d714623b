"""`hushmote update` and `hushmote logs`, with a real gateway and a real MicroPython behind the loader."""

import json
import re
import shutil
import subprocess

import pytest

from hushmote.config.parsing import load_config
from hushmote_tools.flashing.bundle import build_bundle
from hushmote_tools.simulator.unix_board import UnixBoard
from tests.conftest import ROOT
from tests.end_to_end.rig import Rig, until

DRIVER = """
from hushmote_node import ota_update

QUANTITIES = {"temperature": "°C"}
ota_update.PROOF_MS = 1000


class Constant:
    def start(self):
        return 0

    def read(self, quantity):
        return %s


def create(board, options):
    return Constant()
"""


@pytest.fixture
def bench(tmp_path, micropython, hushmote):
    """Gives a rig and its board, and a way to run commands there. site.toml ends in the node `loft`."""
    with Rig(tmp_path) as rig:
        board = UnixBoard(micropython, tmp_path / "board")
        rig.callback(board.close)
        rig.site.config_file.write_text(f"""
            links.udp = {{ listen = "127.0.0.1", port = {rig.udp_port} }}
            [nodes.loft]
            board = "host"
            radio = {{ kind = "udp", listen_ms = 2000 }}
            period_s = 1
            heartbeat_s = 1
        """)
        yield rig, board, lambda *arguments: hushmote(*arguments, "--site", rig.site.folder)


def add_to_loft(site, *lines):
    site.config_file.write_text("\n".join([site.config_file.read_text(), *lines]))


def test_a_slot_hides_the_built_in_firmware_and_one_that_does_not_import_is_left(bench, monkeypatch):
    rig, board, run = bench
    add_to_loft(
        site := rig.site,
        'sensors.air = { driver = "constant" }',
        "channels.temperature = { decimals = 0, live = 0, history = 0 }",
    )
    (driver := site.folder / "drivers/constant.py").parent.mkdir()
    driver.write_text(DRIVER % 11)

    # The package stands where a frozen one would: further down sys.path than the slot.
    for path, data in build_bundle(site, load_config(site.config_file), "loft").files.items():
        file = board.folder / ("slot_a" if path == "wiring.json" else "lib") / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    shutil.copy(ROOT / "firmware/hushmote_node/loader.py", board.folder / "main.py")
    run("provision", "loft", board.folder / "node")
    board.power_on()

    with monkeypatch.context() as patch:
        patch.setattr("hushmote_tools.flashing.bundle.build_bundle", without_sealing)
        assert "will fetch" in run("update", "--all")
    rig.start_gateway()
    until(lambda: "went back, as the new firmware crashed" in run("nodes"), 120)
    until(lambda: "ImportError" in (log := run("logs", "loft")) and "start.py:" in log)

    driver.write_text(DRIVER % 22)
    run("update", "loft")
    until(lambda: run("nodes").endswith("done\n"), 120)
    until(lambda: ",22," in run("export"), 120)
    assert ",11," in run("export")
    assert "already runs" in run("update", "loft")


SONAR = """
from .units import to_cm

class Sonar:
    def __init__(self, trigger, echo):
        self.echo_us = 580

    def distance_cm(self):
        return to_cm(self.echo_us)
"""


def test_the_manuals_wrapper_of_a_two_file_library_is_flashed_and_then_updated(bench):
    rig, board, run = bench
    wrapper = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guide/nodes.md").read_text(), re.DOTALL)[2]
    add_to_loft(
        site := rig.site,
        'sensors.level = { driver = "tank", trigger = 6, echo = 7 }',
        'channels.distance = { unit = "cm", decimals = 0, live = 0, history = 0 }',
    )
    for name, source in {
        "drivers/tank.py": wrapper + "from hushmote_node import ota_update\nota_update.PROOF_MS = 1000\n",
        "mip/sonar/__init__.py": SONAR,
        "mip/sonar/units.py": "def to_cm(us): return us / 58",
    }.items():
        (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (site.folder / name).write_text(source)

    board.power_on()
    rig.start_gateway()
    assert run("flash", "loft", "--port", board.port).endswith("loft is online.\n")
    (site.folder / "mip/sonar/units.py").write_text("def to_cm(us): return us / 29")
    run("update", "loft")
    until(lambda: run("nodes").endswith("done\n"), 120)
    until(lambda: ",20," in run("export"), 120)
    assert ",10," in run("export")


def without_sealing(*arguments):
    bundle = build_bundle(*arguments)
    del bundle.files["hushmote_node/core/sealing.mpy"]
    return bundle


def test_the_command_names_what_it_cannot_update(tmp_path, hushmote):
    (tmp_path / "site.toml").write_text("""
        links.udp = {}
        [nodes.loft]
        board = "host"
        radio = "udp"
        sensors.air = { driver = "playback", path = "air.csv", step_ms = 1000 }
        channels.temperature = {}
    """)

    def refused(*arguments):
        return hushmote("update", *arguments, "--site", tmp_path, fails=True)

    assert "--all" in refused()
    assert "Did you mean `loft`?" in refused("lofty")
    assert "loft needs flashing: it has no key yet" in refused("--all")
    hushmote("provision", "loft", tmp_path / "files", "--frame-size", 60, "--site", tmp_path)
    assert "loft needs flashing: its frames would have 250 bytes, not 60" in refused("loft")
    assert "no update to cancel" in hushmote("update", "loft", "--cancel", "--site", tmp_path)


GREEDY = """
import %s as owner
owner.hoard = None
while True:
    owner.hoard = [owner.hoard]
"""


@pytest.mark.parametrize("owner", ["hushmote_node", "builtins"])
def test_the_loader_goes_back_from_firmware_that_leaves_it_no_memory(tmp_path, micropython, owner):
    for slot, code in (
        ("slot_a", "def start(path, slot): print('running', slot)"),
        ("slot_b", GREEDY % owner),
    ):
        (package := tmp_path / slot / "hushmote_node").mkdir(parents=True)
        (package / "start.py").write_text(code)
    (state := tmp_path / "node/slots").parent.mkdir()
    state.write_text('{"slot": "slot_b", "left": 399}')
    command = [micropython, "-X", "heapsize=48K", ROOT / "firmware/hushmote_node/loader.py"]
    for _ in range(4):  # a board that the loader does not reset would stay at the REPL
        started = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert started.stdout == "running slot_a\n"
    assert json.loads(state.read_text())["why"] in ("crashed", "restarting")
