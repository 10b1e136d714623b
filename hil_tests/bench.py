"""A site, its gateway and a board, driven as their owner would: by `hushmote` and `mpremote`."""

import csv
import io
import math
import re
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import serial

from hushmote_tools.cli import main
from tests.end_to_end.rig import Rig, until

NODE = "probe"
ROWS = 600
LIVE_BOUND, HISTORY_BOUND = 0.5, 0.1


FEED = f"""
    sensors.feed.driver = "feed"
    channels.row.kind = "counter"
    channels.temperature = {{ live = {LIVE_BOUND}, history = {HISTORY_BOUND} }}
"""


def temperature_in(row):
    return round(21 + 3 * math.sin(row / 3) + row % 4 / 5, 2)


class Bench(Rig):
    def __init__(self, folder):
        super().__init__(folder)
        self.temperature_in = temperature_in  # None is a reading that fails
        self.driver = self.site.folder / "drivers/feed.py"
        self.driver.parent.mkdir()
        self.driver.write_bytes(Path(__file__).with_name("feed.py").read_bytes())

    def attach(self, board):
        self.board = board
        self.callback(board.close)

    def configure(self, period_s=1, heartbeat_s=None, sleep="none", sensors=FEED, more=""):
        self.site.config_file.write_text(f"""
            mqtt = {{ host = "127.0.0.1", port = {self.mqtt_port} }}
            links.udp = {{ listen = "{self.board.listen}", port = {self.udp_port} }}

            [templates.bench]
            {self.board.wiring}

            [nodes.{NODE}]
            template = "bench"
            board.sleep = "{sleep}"
            period_s = {period_s}
            heartbeat_s = {heartbeat_s or 2 * period_s}
            {sensors}
            {more}
        """)

    def until(self, condition):
        return until(lambda: condition() or time.sleep(0.2), self.board.patience_s)

    def hushmote(self, *arguments, fails=False):
        """Gives what the command prints. It runs in this process, since tests poll with it."""
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
            status = main([*map(str, arguments), "--site", str(self.site.folder)])
        assert bool(status) == fails, printed.getvalue()
        return printed.getvalue()

    def mpremote(self, *arguments):
        """It stops the node, which moves its history to flash."""
        command = [sys.executable, "-m", "mpremote", "connect", self.board.port, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def flash(self, *options, **expected):
        arguments = "--port", self.board.port, "--wait", self.board.patience_s
        return self.hushmote("flash", NODE, *arguments, *options, **expected)

    def set_up(self):
        """Feeds the board its samples, and flashes it. It may hold an earlier test's history."""
        readings = self.folder / "readings.csv"
        rows = (f"{row},{self.temperature_in(row) or ''}\n" for row in range(ROWS))
        readings.write_text("row,temperature\n" + "".join(rows))
        self.mpremote("cp", readings, ":readings.csv")
        return self.flash("--discard-history")

    def start_site(self):
        """Starts the broker and the gateway, and gives a subscriber."""
        self.start_broker()
        subscriber = self.subscribe()
        self.start_gateway()
        return subscriber

    def watch(self, count):
        """Waits while the board takes some more samples, and gives their rows."""
        printed = bytearray()
        with serial.Serial(self.board.port, 115_200, timeout=0.05) as port:

            def rows():
                printed.extend(port.read(4096))
                found = [int(row) for row in re.findall(rb"fed row (\d+);", printed)]
                return found if len(found) >= count else None

            return until(rows, self.board.patience_s)

    def stored(self):
        """What `hushmote export` gives: for each boot, its rows with their temperatures and bounds."""
        lines = list(csv.DictReader(self.hushmote("export").splitlines()))
        temperatures = {line["time"]: line for line in lines if line["channel"] == "temperature"}
        boots, last = [], math.inf
        for line in lines:
            if line["channel"] == "row" and line["value"]:
                if (row := int(float(line["value"]))) < last:
                    boots.append({})
                last, found = row, temperatures.get(line["time"])
                if found and found["value"]:
                    boots[-1][row] = float(found["value"]), float(found["bound"])
        for boot in boots:
            for row, (value, bound) in boot.items():
                assert abs(value - self.temperature_in(row)) <= bound + 1e-6, (
                    f"row {row} is outside its bound"
                )
        return boots

    def await_stored(self, rows, boot=0):
        self.until(lambda: any(set(rows) <= set(each) for each in self.stored()[boot : boot + 1]))
