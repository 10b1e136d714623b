"""Turns a folder on this computer into a board with a fake chip."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from hushmote_tools.flashing.bridge import MAIN_SCRIPT
from tests.rigs.espnow.air import Air


def fit_chip(air: Air, folder: Path, library: Path, dbm: int, watchdog_speed: int = 1) -> bytes:
    """Gives its MAC address. MicroPython must run in `folder`, and find modules in `library`."""
    mac = b"\xf4\x12\xfa\x00\x00" + bytes([len(air.dbm)])
    air.dbm[mac] = dbm
    bench = {"mac": mac.hex(), "hub": air.socket.getsockname()[1], "watchdog_speed": watchdog_speed}
    (folder / "bench.json").write_text(json.dumps(bench))
    library.mkdir(exist_ok=True)
    for source, name in (("chip.py", "chip.py"), ("on_chip.py", "esp32_fakes.py")):
        (library / name).write_text((files(__package__) / source).read_text())
    (library / "espnow.py").write_text("from esp32_fakes import chip\nESPNow = chip.ESPNow\n")
    (library / "network.py").write_text("from esp32_fakes import chip\nWLAN, STA_IF = chip.WLAN, 0\n")
    return mac


def install_bridge(folder: Path, bundle_files: Mapping[str, bytes]) -> None:
    """Leaves the folder as `flash-bridge` leaves a board."""
    for path, data in bundle_files.items():
        (folder / "slot_a" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "slot_a" / path).write_bytes(data)
    (folder / "main.py").write_text(MAIN_SCRIPT)
