"""Real bridge and node firmware on real MicroPython, with the air as loopback datagrams."""

import csv
import json
import math
from pathlib import Path
from random import Random

from hushmote.actions.provision import provision
from hushmote.config.parsing import load_config
from hushmote.daemon.session import session
from hushmote.store.store import Store
from hushmote_tools.flashing import bridge as flashing
from hushmote_tools.simulator import hosted
from hushmote_tools.simulator.unix_board import UnixBoard
from tests.conftest import ROOT, provided
from tests.rigs.espnow.air import Air
from tests.rigs.espnow.boards import fit_chip, install_bridge

TEMPLATE = """
[templates.quick]
period_s = 1
heartbeat_s = 4
channels.temperature = { live = 0.5, history = 0.1 }
"""
# Longer than on a chip, for a test machine that is busy.
RADIO = {"kind": "espnow", "channel": 1, "listen_ms": 400, "probe_ms": 80}


def temperatures(name):
    chance = Random(name)
    return [round(20 + 3 * math.sin(at / 5) + at // 4 % 2 + chance.gauss(0, 0.1), 2) for at in range(400)]


class Bridge(UnixBoard):
    """`path` is its port's lasting name, as in /dev/serial/by-id."""

    def plug_in(self, air, path):
        self.air, self.path = air, path
        path.symlink_to(self.port)

    def cut_power(self):
        super().cut_power()
        self.air.tuned.pop(self.mac, None)

    def unplug(self):
        if self.path.is_symlink():
            self.path.unlink()
            self.close()


class Bench:
    def __init__(self, rig, hushmote):
        self.rig, self._hushmote = rig, hushmote
        self.air = Air()
        rig.callback(self.air.close)
        self.nodes = {}

    def declare(self, links, nodes=()):
        entries = "".join(f'[nodes.{name}]\ntemplate = "quick"\n' for name in nodes)
        self.rig.declare(links + TEMPLATE + entries)

    def usb(self, name, channel=1):
        path = self.rig.folder / f"usb-{name}"
        return f'[links.{name}]\nkind = "bridge"\nboard = "host"\nserial = "{path}"\nchannel = {channel}\n'

    def blank_board(self, name, dbm=-50, watchdog_speed=1):
        folder = self.rig.folder / f"chip-{len(self.air.dbm)}"
        board = Bridge(Path(provided("micropython")), folder)
        board.mac = fit_chip(self.air, folder, folder / "lib", dbm, watchdog_speed)
        board.plug_in(self.air, self.rig.folder / f"usb-{name}")
        self.rig.callback(board.unplug)
        return board

    def start_bridge(self, name, wifi=None, **options):
        """With the files of `flash-bridge`. That refuses a gateway on loopback, so `wifi` is put in here."""
        board, config = self.blank_board(name, **options), load_config(self.rig.site.config_file)
        files = flashing.bridge_bundle(config.links[name], config).files
        if wifi:
            files["bridge.json"] = json.dumps({"wifi": wifi | {"host": "127.0.0.1"}}).encode()
        install_bridge(board.folder, files)
        board.power_on()
        return board

    def start_nodes(self, names, **radio):
        with session(self.rig.site) as call:
            issued = call(provision, nodes=list(names))
        config = load_config(self.rig.site.config_file)
        for name in names:
            folder = self.rig.folder / f"node-{name}"
            hosted.prepare(folder, config.nodes[name], issued[name], 0, {"temperature": temperatures(name)})
            wiring = json.loads((folder / "wiring.json").read_text())
            (folder / "wiring.json").write_text(json.dumps(wiring | {"radio": RADIO | radio}))
            self.nodes[name] = fit_chip(self.air, folder, folder, -60)
            (folder / "hushmote_node").symlink_to(ROOT / "firmware/hushmote_node")
            self.rig.own(hosted.launch(folder, [provided("micropython")], folder))

    def histories(self):
        found = {name: [] for name in self.nodes}
        for row in csv.DictReader(self._hushmote("export", "--site", self.rig.site.folder).splitlines()):
            found[row["node"]].append(float(row["value"]))
        return found

    def events(self):
        with Store.for_reading(self.rig.site.store_file) as store:
            found = [event for _, event in store.events.after(0) if event.kind.startswith("link_")]
        return [event.message for event in found]
