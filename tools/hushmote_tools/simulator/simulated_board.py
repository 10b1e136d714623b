"""A simulated board for one of a site's nodes, to be flashed, updated and mistreated like a real one.

Its flash is a folder in the site. Its frames reach the gateway through the control socket, so it works
whichever radio the node has, and sends nothing on any network.
"""

import json
import math
import socket
import threading
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from hushmote.actions.provision import carry
from hushmote.config.settings import ChannelConfig, Kind, SiteConfig
from hushmote.config.table import suggestion
from hushmote.daemon.control import connect
from hushmote.errors import UserError
from hushmote.quantities import quantity_of
from hushmote.site.folder import Site
from hushmote.site.keys import load_keys
from hushmote.units import convert
from hushmote_node.core.flash import IDENTITY
from hushmote_tools.flashing.handover import NODE_FOLDER
from hushmote_tools.flashing.wiring import check_wiring
from hushmote_tools.simulator.unix_board import UnixBoard

FOLDER = "simulated-boards"

_FIRST_READINGS = {"temperature": 21, "humidity": 45}  # in the quantity's usual unit


class SimulatedBoard:
    def __init__(self, site: Site, config: SiteConfig, name: str, micropython: Path) -> None:
        if name not in config.nodes:
            raise UserError(f'{site.config_file} has no node "{name}". {suggestion(name, config.nodes)}')
        node = config.nodes[name]
        wiring = check_wiring(site, config, node)
        if "cluster" in wiring.radio.options:
            raise UserError(f"{name} is in a cluster, which only `hushmote simulate` can simulate.")
        folder = site.folder.absolute() / FOLDER / quote(name, safe="").replace(".", "%2E")
        self.is_flashed = _holds_the_key(site, name, folder / "flash")
        self.channels = {channel.name: channel for channel in node.channels}
        self.readings: dict[str, float | None] = {it.name: _first_reading(it) for it in node.channels}
        self.in_range = True
        self._site = site
        self._sources = dict(zip(self.channels, zip(wiring.sources, wiring.units, strict=True), strict=True))
        self._readings_file = folder / "readings.json"

        self._air = socket.socket(type=socket.SOCK_DGRAM)
        self._air.bind(("127.0.0.1", 0))
        platform = "linux" if wiring.board.kind == "host" else wiring.board.kind
        arguments = platform, self._air.getsockname()[1], str(self._readings_file)
        hardware = (files(__package__) / "unix_hardware.py").read_text() + f"\nfit(scope, *{arguments!r})"
        self._board = UnixBoard(micropython, folder / "flash", hardware=hardware)
        self.port = self._board.port
        self._write_readings()
        self._relay = threading.Thread(target=self._carry_frames, daemon=True)
        self._relay.start()
        self._board.power_on()

    def set_reading(self, channel: str, value: float | None) -> None:
        """In the channel's unit, before any calibration. None makes the sensor fail."""
        self.readings[channel] = value
        self._write_readings()

    def set_power(self, on: bool) -> None:
        if on != self._board.powered():
            self._board.cut_power()
            if on:
                self._board.power_on()

    def close(self) -> None:
        self._board.close()
        self._air.sendto(b"", self._air.getsockname())
        self._relay.join()
        self._air.close()

    def _write_readings(self) -> None:
        sensors: dict[str, dict[str, float | None]] = {}
        for name, ((sensor, quantity), unit) in self._sources.items():
            value = self.readings[name]
            raw = None if value is None else convert(value, self.channels[name].unit, unit)
            sensors.setdefault(sensor, {})[quantity] = value if raw is None else raw
        draft = self._readings_file.with_suffix(".draft")
        draft.write_text(json.dumps(sensors))
        draft.replace(self._readings_file)

    def _carry_frames(self) -> None:
        while (datagram := self._air.recvfrom(4096))[0]:
            frame, board, receipt = *datagram, None
            if self.in_range:
                with suppress(OSError, UserError), connect(self._site) as call:  # no gateway may be running
                    receipt = call(carry, frame)
            self._air.sendto(receipt or b"", board)


def _holds_the_key(site: Site, node: str, flash: Path) -> bool:
    """Refuses a node whose key is on another board, since flashing this one would cut that off."""
    keys = [key for key in load_keys(site) if key.node == node]
    if not keys:
        return False
    identity = flash / NODE_FOLDER / IDENTITY
    newest = max(keys, key=lambda key: key.serial)
    if identity.exists() and json.loads(identity.read_bytes())["address"] == newest.address:
        return True
    raise UserError(
        f"{node} already has a board. A simulated one would replace it, and add made-up readings to its "
        "history. Declare another node, or make a site for trials with `hushmote init`."
    )


def _first_reading(channel: ChannelConfig) -> float:
    """An ordinary value."""
    quantity = quantity_of(channel.name, channel.unit)
    if channel.kind != Kind.ANALOGUE or not quantity:
        return 0
    middle = sum(quantity.plausible) / 2
    usual = _FIRST_READINGS.get(quantity.name, middle if math.isfinite(middle) else 0)
    value = quantity.convert(usual, quantity.unit, channel.unit) or 0
    return round(value if channel.low is None else max(value, channel.low * 1.2), 2)
