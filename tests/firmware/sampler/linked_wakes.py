"""Run by MicroPython beside a folder `slot`: boots that on the fake chip, and prints what each wake did."""

import json
import sys

from tests.firmware.boards.bench import HOUR_MS, Bench, is_ours, load
from tests.firmware.rig import thermometer
from tests.firmware.sampler.chip import UlpChip
from tests.firmware.sensors.i2c_chips import Sht4x, with_checksums

bench = Bench("esp32s3", {}, (None, thermometer()), period_s=60)
with open("slot/wiring.json", "rb") as file:
    bench.disk.files["slot_a/wiring.json"] = file.read()
chip = bench.chip = bench.gateway.chip = UlpChip("esp32s3")
chip.serial, sensor, wakes = bench.gateway, Sht4x(chip.sensors, 0x44), []


def forget_modules():
    for name in list(filter(is_ours, sys.modules)):
        del sys.modules[name]


def wake():
    sensor.measurement = with_checksums(0x6666 + chip.now_ms // HOUR_MS * 1000, 0x8000)
    forget_modules()
    frames = len(bench.gateway.frames)
    try:
        start = load("start")
        sys.modules["hushmote_node"].open = bench.disk.open
        start.start("node", "slot_a")
    finally:
        loaded = [name for name, module in sys.modules.items() if is_ours(name) and type(module) is type(sys)]
        wakes.append([len(bench.gateway.frames) - frames, loaded])


def trace():
    """First it loads each module that is not linked, as if a wake had needed it and nothing else."""
    for name in sys.argv[1:]:
        forget_modules()
        load(name)
    try:
        load("core.wire").Cursor(b"").number()
    except ValueError as error:
        return load("error_log").describe(error)


sys.path[:] = ["slot", ".frozen"]
bench.run(3 * HOUR_MS, wake)
traces = []
bench.run(4 * HOUR_MS, lambda: traces.append(trace()))
print(json.dumps([wakes, bench.gateway.levels(), bench.errors().decode(), traces[0]]))
