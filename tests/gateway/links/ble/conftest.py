import tempfile
from pathlib import Path

import pytest

from tests.end_to_end.rig import Rig
from tests.gateway.links.ble.bluez import Bluez


@pytest.fixture
def bluez(monkeypatch):
    """For bleak, in this process and its children, the private bus stands in for the system's."""
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        bluez = Bluez(Path(folder))
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bluez.address)
        yield bluez
        bluez.close()


@pytest.fixture
def rig(bluez, tmp_path):
    with Rig(tmp_path) as rig:
        yield rig
