"""The wheel for a 64-bit Raspberry Pi, under qemu-user as a Cortex-A53. `make test-arm` runs this."""

import csv
import json
import lzma
import os
import subprocess
import sys

import numpy as np
import pytest

from hushmote.store.store import Store
from tests.conftest import ROOT, provided
from tests.end_to_end.rig import Rig, until

pytestmark = pytest.mark.thorough

MOTES = {"1", "2", "3", "4"}
NODE = "[nodes.shed]\nperiod_s = 1\nheartbeat_s = 5\nchannels.temperature = {}\n"


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    """The start of a command line, and its environment."""
    folder, python = tmp_path_factory.mktemp("arm"), provided("python-aarch64")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--wheel", "-o", folder, ROOT], check=True
    )
    asked = "import platform, sys; print(platform.machine(), '%d.%d' % sys.version_info[:2])"
    machine, version = subprocess.check_output([python, "-c", asked], text=True).split()
    assert machine == "aarch64"
    target = ["--target", folder / "packages", "--python-platform", "aarch64-manylinux_2_36"]
    install = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--quiet",
        "--only-binary",
        ":all:",
        "--python-version",
        version,
    ]
    subprocess.run([*install, *target, *folder.glob("*.whl")], check=True)
    return [python, "-P", "-m", "hushmote_tools"], os.environ | {"PYTHONPATH": str(folder / "packages")}


@pytest.fixture
def on_both(arm, tmp_path):
    """Runs a command here and on ARM, each in a site of its own."""

    def run(*arguments):
        machines = ([sys.executable, "-m", "hushmote_tools"], None), arm
        return [
            subprocess.check_output(
                [*command, *arguments, "--site", tmp_path / name], env=environment, text=True
            )
            for name, (command, environment) in zip(("here", "arm"), machines, strict=True)
        ]

    return run


def table(text):
    return list(csv.DictReader(text.splitlines()))


def test_a_replay_gives_the_same_frames_and_history(on_both, tmp_path):
    values = 20 + np.cumsum(np.random.default_rng(1).normal(0, 0.05, 3000))
    rows = "".join(f"{1_700_000_010 + 30 * at},{value:.2f}\n" for at, value in enumerate(values))
    (tmp_path / "shed.csv").write_text("time,temperature\n" + rows)
    here, there = map(json.loads, on_both("replay", tmp_path / "shed.csv", "--loss", "0.2", "--json"))
    assert here["frames"] == there["frames"]
    here, there = on_both("export")
    assert len(table(here)) >= 3000
    assert here == there


def test_the_int8_models_give_the_same_marks_and_forecasts(on_both, shared, tmp_path):
    with lzma.open(shared / "data/intel_lab/six_minutes.csv.xz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["node"] in MOTES]
    chance, failing = np.random.default_rng(1), [row for row in rows if row["node"] == "3"]
    for row in failing[1500:1700]:
        row["temperature"] = f"{chance.normal(22, 3):.2f}"
    for row in failing[2500:2700]:
        row["temperature"] = "31.5"
    lines = (",".join(each) + "\n" for each in (rows[0], *(row.values() for row in rows)))
    (tmp_path / "lab.csv").write_text("".join(lines))
    on_both("import", tmp_path / "lab.csv")
    here, there = ([row["quality"] for row in table(each)] for each in on_both("export"))
    marked = sum(each.startswith("fault") for each in here)
    differing = sum(one != other for one, other in zip(here, there, strict=True))
    print(f"{differing} of {len(here)} qualities differ, with {marked} marked")
    assert marked > 100
    assert differing <= marked / 100

    last = table(on_both("export", "--node", "1", "--channel", "temperature")[0])[-1500]["time"]
    backtest = "forecast", "--channel", "temperature", "--backtest-from", last
    here, there = (
        np.array([[float(row[key]) for key in ("value", "low", "high")] for row in table(each)])
        for each in on_both(*backtest)
    )
    share = abs(here - there) / np.maximum(here[:, 2:] - here[:, 1:2], 0.01)
    print(f"{len(here)} forecasts differ by at most {share.max():.2%} of their band")
    assert len(here) > 1000
    assert share.max() <= 0.05


def test_the_daemon_and_its_worker_run(arm, tmp_path):
    command, environment = arm
    with Rig(tmp_path) as rig:
        rig.declare(NODE)
        rig.start_broker()
        subscriber, log = rig.subscribe(), rig.enter_context(rig.log.open("w"))
        rig.own(subprocess.Popen([*command, "run", "--site", rig.site.folder], env=environment, stderr=log))
        until(lambda: subscriber.payloads("status"), 600)
        rig.start_node("shed", {"temperature": [21.0] * 5000})
        until(lambda: any(each["value"] == 21 for each in subscriber.objects("live/shed/temperature")), 600)
        until(lambda: subscriber.payloads("history/shed/temperature"), 600)

        def has_been_analysed():
            with Store.for_reading(rig.site.store_file) as store:
                return store.cursors.analyses["faults"].get()

        until(has_been_analysed, 600)
        assert "ERROR" not in rig.log.read_text()
