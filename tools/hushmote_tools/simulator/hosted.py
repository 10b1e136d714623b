"""A node as a process on this computer, with a file of readings in place of its sensors."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from hushmote.config.settings import NodeConfig


def prepare(
    folder: Path,
    node: NodeConfig,
    provisioned: Mapping[str, bytes],
    port: int,
    readings: Mapping[str, Sequence[float | None]],
) -> None:
    """`readings` has a value for each channel and period, and `port` is the gateway's on loopback."""
    folder.mkdir(parents=True)
    for name, data in provisioned.items():
        (folder / name).write_bytes(data)
    columns = [str(index) for index in range(len(node.channels))]
    rows = zip(*(readings[channel.name] for channel in node.channels), strict=True)
    lines = [columns, *(["" if value is None else str(value) for value in row] for row in rows)]
    (folder / "readings").write_text("".join(",".join(line) + "\n" for line in lines))
    wiring = {
        "board": {"kind": "host"},
        "radio": {"kind": "udp", "host": "127.0.0.1", "port": port},
        "sensors": {"file": {"kind": "playback", "path": "readings", "step_ms": node.period_s * 1000}},
        "sources": [["file", column] for column in columns],
    }
    (folder / "wiring.json").write_text(json.dumps(wiring))


def launch(
    folder: Path, micropython: Sequence[str] | None, firmware: Path | None = None
) -> subprocess.Popen[bytes]:
    """On the given MicroPython command, or else on CPython. `firmware` holds hushmote_node."""
    if micropython:
        command = [*micropython, "-c", "from hushmote_node.start import start; start('.')"]
    else:
        command = [sys.executable, "-m", "hushmote_tools.simulator.cpython_node", "."]
    path = firmware or Path(str(files("hushmote_node"))).parent
    environment = os.environ | {"MICROPYPATH": f"{path}:.frozen"}
    return subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, start_new_session=True
    )
