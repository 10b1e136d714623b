"""The ULP on a real ESP32 or ESP32-S3. It takes about five minutes, in a room whose air is still.

Wire an SHT4x, with pull-ups, to GPIO 13 (SDA) and 14 (SCL). SENSOR=sht3x names the other kind. Power the
board through a USB-to-serial chip: on its own USB port it does not sleep while a computer is there.
"""

import csv
import os
import time

import pytest
import serial

from hil_tests.bench import NODE
from hil_tests.boards import Physical
from tests.end_to_end.rig import until

PERIOD_S, HEARTBEAT_S, WATCHED_S = 5, 120, 240


def test_the_ulp_samples_while_the_cpu_sleeps(bench):
    board = bench.board
    if not isinstance(board, Physical):
        pytest.skip("this needs a real ESP32 or ESP32-S3, with an SHT4x")
    bench.site.config_file.write_text(f"""
        links.udp = {{ listen = "{board.listen}", port = {bench.udp_port} }}

        [templates.bench]
        {board.wiring}

        [nodes.{NODE}]
        template = "bench"
        board = {{ sleep = "sampler", wake_mc = 5 }}  # so low that even the first, short sleeps are the ULP's
        period_s = {PERIOD_S}
        heartbeat_s = {HEARTBEAT_S}
        sensors.air = {{ driver = "{os.environ.get("SENSOR", "sht4x")}", sda = 13, scl = 14 }}
        channels.temperature = {{ live = 3, history = 0.01 }}
    """)
    bench.start_gateway()
    assert "The ULP coprocessor samples" in bench.flash("--discard-history")

    printed, until_s = b"", time.monotonic() + WATCHED_S
    with serial.Serial(board.port, 115_200, timeout=1) as port:
        while time.monotonic() < until_s:
            printed += port.read(4096)
    assert "the ULP" not in (log := bench.hushmote("logs", NODE)), log
    boots = printed.count(b"rst:0x5 ")  # how the ROM announces a wake from deep sleep
    assert 3 <= boots <= 8, "a trial, two short sleeps, and then one for each heartbeat"

    def rows():
        found = list(csv.DictReader(bench.hushmote("export").splitlines()))
        return found if len(found) >= HEARTBEAT_S // PERIOD_S else None

    values = [row["value"] for row in until(rows, 2 * HEARTBEAT_S)]
    assert all(values), "no sample is missing"
    assert max(map(float, values)) - min(map(float, values)) < 3
