"""A real Mosquitto on loopback."""

import socket
import subprocess
import time
from pathlib import Path

from hushmote.errors import UserError

_START_S = 30


def start_mosquitto(program: str | Path, folder: Path, port: int, *settings: str) -> subprocess.Popen[bytes]:
    """Returns once it listens. The caller stops it."""
    config = folder / "mosquitto.conf"
    lines = ["per_listener_settings true", f"listener {port} 127.0.0.1", "allow_anonymous true", *settings]
    config.write_text("\n".join([*lines, ""]))
    broker = subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL)
    deadline = time.monotonic() + _START_S
    while broker.poll() is None and time.monotonic() < deadline:
        with socket.socket() as sock:
            if not sock.connect_ex(("127.0.0.1", port)):
                return broker
        time.sleep(0.02)
    broker.kill()
    raise UserError(f"Mosquitto did not start with {config}")
