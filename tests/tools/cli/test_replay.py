import csv
import json
import math
from random import Random

import pytest

from hushmote.times import iso

START_MS = 1_700_000_010_000
BOUNDS = ["--live", "level=0.5", "--history", "level=0.1"]


def write(path, truth, column="level"):
    rows = (
        f"{iso(time_ms)},{node},{'' if value is None else value}\n"
        for (node, time_ms), value in truth.items()
    )
    path.write_text(f"time,node,{column}\n" + "".join(rows))
    return path


def values(text):
    return {(row["node"], row["time"]): row["value"] for row in csv.DictReader(text.splitlines())}


def assert_within(found, truth, bound):
    truth = {(node, iso(time_ms)): value for (node, time_ms), value in truth.items() if value is not None}
    assert {key for key, value in found.items() if value} == set(truth)
    assert max(abs(float(found[key]) - value) for key, value in truth.items()) <= bound + 1e-9


@pytest.fixture
def truth():
    """With more decimals than a node keeps, nodes out of step, empty cells and missing rows."""
    chance = Random(1)
    return {
        (node, START_MS + shift + at * 30_000): None
        if at % 97 == 5
        else 5 * math.sin(at / 80) + chance.gauss(0, 0.04)
        for node, shift in (("a", 0), ("b", 7000), ("c", 86_400_000))
        for at in range(1000)
        if not 400 <= at < 600
    }


def test_both_bounds_hold_against_the_file_and_gaps_are_gaps(tmp_path, hushmote, truth):
    trace, site, live = write(tmp_path / "t.csv", truth), tmp_path / "site", tmp_path / "live.csv"
    report = json.loads(hushmote("replay", trace, "--site", site, *BOUNDS, "--live-csv", live, "--json"))
    assert_within(values(live.read_text()), truth, 0.5)
    exported = hushmote("export", "--site", site)
    assert_within(values(exported), truth, 0.1)
    assert exported.count(",gap,") == 3 * 1000 - report["samples"]
    assert report["frames"] < report["samples"] / 15
    nodes = json.loads(hushmote("nodes", "--site", site, "--json"))["nodes"]
    assert sum(node["frames"] for node in nodes) == report["frames"]


@pytest.mark.parametrize("frame_size", [66, 250])
def test_loss_costs_frames_and_no_history_and_a_seed_repeats(tmp_path, hushmote, truth, frame_size):
    command = ["replay", write(tmp_path / "t.csv", truth), *BOUNDS, "--frame-size", frame_size, "--json"]
    lossy = hushmote(*command, "--loss", 0.5, "--site", tmp_path / "site")
    assert_within(values(hushmote("export", "--site", tmp_path / "site")), truth, 0.1)
    assert lossy == hushmote(*command, "--loss", 0.5)
    assert json.loads(lossy)["frames"] > 2 * json.loads(hushmote(*command))["frames"]


def test_a_bound_of_zero_is_lossless_or_refused(tmp_path, hushmote, truth):
    command = [
        "replay",
        tmp_path / "t.csv",
        "--history",
        "level=0",
        "--live",
        "level=1",
        "--site",
        tmp_path / "site",
    ]
    write(tmp_path / "t.csv", truth)
    assert "more digits" in hushmote(*command, fails=True)
    write(tmp_path / "t.csv", truth := {key: value and round(value, 4) for key, value in truth.items()})
    hushmote(*command)
    assert_within(values(hushmote("export", "--site", tmp_path / "site")), truth, 0)


def test_states_keep_their_own_times(tmp_path, hushmote):
    changes = {("door", START_MS + at * at * 1234): ("on", "off")[at % 2] for at in range(100)}
    hushmote("replay", write(tmp_path / "t.csv", changes, "state"), "--site", tmp_path / "site")
    exported = values(hushmote("export", "--site", tmp_path / "site"))
    assert exported == {(node, iso(time_ms)): state for (node, time_ms), state in changes.items()}


def test_years_of_silence_are_one_gap(tmp_path, hushmote):
    truth = {("a", start + at * 30_000): 20.0 for start in (1_000_000_000_000, START_MS) for at in range(10)}
    hushmote("replay", write(tmp_path / "t.csv", truth), *BOUNDS, "--site", tmp_path / "site")
    exported = hushmote("export", "--site", tmp_path / "site")
    assert_within(values(exported), truth, 0.1)
    assert exported.count(",gap,") == 1


def test_a_replay_never_mixes_with_real_nodes_or_an_earlier_replay(tmp_path, hushmote, truth):
    command = ["replay", write(tmp_path / "t.csv", truth), "--site", tmp_path / "site"]
    hushmote(*command)
    assert "already" in hushmote(*command, fails=True)
    with (tmp_path / "site/site.toml").open("a") as file:
        file.write('[nodes.hall]\ntemplate = "room"\n')
    assert "real nodes" in hushmote(*command, fails=True)


def test_a_bad_flag_is_named(tmp_path, hushmote, truth):
    trace = write(tmp_path / "t.csv", truth)
    assert "Did you mean `level`?" in hushmote("replay", trace, "--live", "levl=1", fails=True)
    assert "decimal point" in hushmote("replay", trace, "--live", "level=0,5", fails=True)
    assert "overwrite" in hushmote("replay", trace, "--live-csv", trace, fails=True)


def test_a_raw_intel_mote_replays_with_its_gaps(tmp_path, hushmote, shared):
    trace = shared / "data/intel_lab/mote_01.txt.gz"
    report = json.loads(hushmote("replay", trace, "--period", 30, "--site", tmp_path / "site", "--json"))
    exported = hushmote("export", "--site", tmp_path / "site", "--channel", "voltage")
    assert exported.count(",good,") == report["samples"] > 40_000
    assert exported.count(",gap,") > 10_000


def test_a_threshold_can_be_tried_on_a_recording_with_an_outage(tmp_path, hushmote):
    warm = range(200, 260)
    truth = {("fridge", START_MS + at * 30_000): 12 if at in warm else 5 for at in range(600)}
    hushmote("init", site := tmp_path / "site")
    (site / "site.toml").write_text(
        '[thresholds.warm]\nchannel = "level"\nabove = 8\nduration_s = 600\n'
        '[thresholds.typo]\nchannel = "levle"\nabove = 8\n'
    )
    began, ended, back = (iso(START_MS + at * 30_000) for at in (warm.start, warm.stop, 280))
    outage = f"{iso(START_MS + 180 * 30_000)}/{back}"
    trace = write(tmp_path / "trace.csv", truth)
    done = json.loads(hushmote("replay", trace, *BOUNDS, "--outage", outage, "--site", site, "--json"))
    (alert,) = (each for each in done["alerts"] if each["kind"] == "threshold")
    assert (alert["began"], alert["ended"]) == (began, ended)
    assert alert["time"] >= back
    assert done["idle_thresholds"] == ["typo"]
