"""Made 0.1.0.zip. It runs only on that release, commit 3768e6d: `python make_0_1_0.py 0.1.0.zip`.

All readings, names and keys are invented. kept.py says what the zip holds.
"""

import contextlib
import io
import json
import math
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from random import Random

from hushmote.daemon.declared import read_declared
from hushmote.pipeline.pipeline import Pipeline
from hushmote_node.upkeep import fresh_files

from hushmote.adapters.payloads import Received
from hushmote.adapters.tasmota import Tasmota
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote_node.core.contact import exchange
from hushmote_node.core.notes import CRASH
from hushmote_node.error_log import ErrorLog
from hushmote_tools.cli import main
from hushmote_tools.simulator.hardware import MemoryFlash, power_on

START_MS = 1_772_323_200_000  # 2026-03-01T00:00Z
MINUTE, HOUR = 60_000, 3_600_000
CRAMPED_PAGES = 5

SITE = """
[mqtt]

[nodes.fridge]
channels.temperature = { live = 0.5, history = 0.1, calibration = [{ offset = -0.25 }] }
channels.door = { kind = "binary" }
channels.water = { kind = "counter", unit = "L", live = 10 }

[nodes."Büro"]
channels.humidity = { live = 5, history = 0.2 }
channels.floor = { kind = "state" }

[thresholds.warm]
node = "fridge"
channel = "temperature"
above = 8
hysteresis = 0.5
duration_s = 600

[thresholds.left_open]
channel = "door"
above = 0
duration_s = 900

[thresholds.frost]
node = "shed"
channel = "ds18b20_temperature"
below = 3

[building]
rooms.kitchen = { storey = 1, nodes = ["fridge"] }
rooms.study = { storey = 2, nodes = ["Büro"] }
"""


class Node:
    """The firmware's core, and its radio."""

    def __init__(self, run, name, frame_size, max_pages):
        self.run, self.name, self.max_pages = run, name, max_pages
        folder = run.folder / name
        hushmote("provision", name, folder, "--frame-size", frame_size, "--site", run.site.folder)
        self.flash = MemoryFlash({path.name: path.read_bytes() for path in folder.iterdir()} | fresh_files())
        self.connected, self.receipt = True, None
        self.reboot()

    def reboot(self):
        self.reporter, self.began_ms = power_on(self.flash, self.max_pages), self.run.now_ms

    def wake(self):
        node_ms, counts = self.run.now_ms - self.began_ms, []
        names = [channel.name for channel in self.run.config.nodes[self.name].channels]
        for name, channel in zip(names, self.reporter.channels.all, strict=True):
            value = reading(name, (self.run.now_ms - START_MS) / HOUR, self.run.chance)
            count = None if value is None else round(value * 10**channel.settings.decimals)
            if channel in self.reporter.channels.states:
                self.reporter.change(node_ms, channel.index, count)
            else:
                counts.append(count)
        if node_ms >= self.reporter.next_sample_ms():
            self.reporter.sample(node_ms, counts)
        while self.reporter.due_ms <= node_ms:
            exchange(self.reporter, self, node_ms)

    def drain(self):
        node_ms = self.run.now_ms - self.began_ms
        self.reporter.hand_over(node_ms)
        while not self.reporter.drained():
            exchange(self.reporter, self, node_ms)

    def send(self, frame):
        if self.connected:
            self.run.frames.append([self.run.now_ms, frame.hex()])
            self.receipt = self.run.pipeline.receive(frame, self.run.now_ms)
            self.run.pipeline.safety.synced(self.run.pipeline.safety.pending())

    def receive(self):
        receipt, self.receipt = self.receipt, None
        return receipt


def reading(channel, hours, chance):
    if channel == "temperature":
        if 4 <= hours < 4.25:
            return None
        return round(4.5 + math.sin(hours * 5) + 7 * (1 <= hours < 1.5 or 5.5 <= hours < 7), 2)
    if channel == "humidity":
        return round(50 + 8 * math.sin(hours / 3) + chance.gauss(0, 0.6), 1)
    if channel == "door":
        return int(1 <= hours < 1.4 or hours % 2 > 1.95)
    return int(hours * 7) if channel == "water" else int(hours) % 4


class Run:
    def __init__(self, folder):
        self.folder, self.site = folder, Site(folder / "site")
        self.now_ms, self.chance, self.frames = START_MS, Random(1), []
        time.time_ns = lambda: self.now_ms * 1_000_000

    def command(self, *arguments):
        return hushmote(*arguments, "--site", self.site.folder)

    @contextlib.contextmanager
    def gateway(self):
        declared = read_declared(self.site)
        with Store.for_writing(self.site.store_file) as store:
            self.config, self.pipeline = declared.config, Pipeline(store, lambda news: None)
            self.pipeline.configure(self.config, declared.keys, self.now_ms, in_doubt=False)
            self.pipeline.clock_is_right()
            yield
            self.pipeline.devices.save(self.now_ms)
            self.pipeline.analyse()
            store.commit()

    def live(self, nodes, duration_ms, with_device=False):
        for _ in range(duration_ms // 30_000):
            for node in nodes:
                node.wake()
            if with_device and self.now_ms % (5 * MINUTE) == 0:
                degrees = round(6 + 4 * math.cos((self.now_ms - START_MS) / HOUR), 1)
                payload = json.dumps({"DS18B20": {"Temperature": degrees}, "TempUnit": "C"}).encode()
                for observation in Tasmota().read(Received("tele/shed/SENSOR", payload, False, self.now_ms)):
                    self.pipeline.devices.observe(observation, self.now_ms)
            self.now_ms += 30_000
            while (due_ms := self.pipeline.next_due()) is not None and due_ms <= self.now_ms:
                self.pipeline.advance(due_ms)


def hushmote(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert not main([str(argument) for argument in arguments])
    return printed.getvalue()


def make(folder, kept):
    run = Run(folder)
    run.site.ensure().config_file.write_text(SITE)
    run.command("adopt", "tasmota:shed", "shed")
    rows = [f"2026-02-01T{hour:02}:00Z,attic,{'' if hour == 9 else 50 + hour / 2}\n" for hour in range(24)]
    (folder / "attic.csv").write_text("time,node,temperature (°F)\n" + "".join(rows))
    run.command("import", folder / "attic.csv")
    fridge, office = nodes = [Node(run, "fridge", 250, 128), Node(run, "Büro", 60, CRAMPED_PAGES)]
    with run.gateway():
        run.live(nodes, 3 * HOUR, with_device=True)
        fridge.reboot()
    run.command("alerts", "--acknowledge", 1)
    run.site.config_file.write_text(
        run.site.config_file.read_text().replace("history = 0.1", "history = 0.2")
    )
    with run.gateway():
        run.live(nodes, 3 * HOUR, with_device=True)
    span = "--from", "2026-03-01T00:20Z", "--to", "2026-03-01T00:40Z"
    run.command("mark", "fridge", "temperature", "fault:in_the_sun", *span)

    run.command("backup", kept / "backup.zip")
    (kept / "export.csv").write_text(run.command("export"))
    (kept / "report.json").write_text(run.command("report", "--from", "2026-02-01", "--json"))
    with contextlib.closing(Store.for_writing(run.site.store_file)):
        pass  # which folds SQLite's log into the store
    shutil.copytree(run.site.folder, kept / "site", ignore=shutil.ignore_patterns("lock"))

    run.frames.clear()
    with run.gateway():
        run.live(nodes, 2 * HOUR)
    (kept / "frames.json").write_text(json.dumps(run.frames))
    (kept / "export_after_frames.csv").write_text(run.command("export"))

    with run.gateway():
        fridge.connected = office.connected = False
        run.live(nodes, 3 * HOUR)
        ErrorLog(fridge.flash).add_for_next_boot(CRASH, "OSError: 5 at udp.py:31")
        fridge.reporter.spill()
        fridge.reboot()
        run.live(nodes, 3 * HOUR)
        fridge.reporter.spill()
        run.live([office], 66 * HOUR)
        office.reporter.spill()
        for node in nodes:
            (kept / "flash" / node.name).mkdir(parents=True)
            for name, data in node.flash.files.items():
                (kept / "flash" / node.name / name).write_bytes(data)
            node.connected = True
            node.reboot()
            node.drain()
    (kept / "export_after_pages.csv").write_text(run.command("export"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (kept := Path(name, "kept")).mkdir()
        make(Path(name), kept)
        with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_LZMA) as archive:
            for path in sorted(kept.rglob("*")):
                if path.is_file():
                    archive.write(path, path.relative_to(kept))
