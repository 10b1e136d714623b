"""make bench-battery: a node's modelled current on the Intel Lab recording, beside its peers."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import repeat

import numpy as np
from tabulate import tabulate

from benchmarks import wakes_and_updates
from benchmarks.figures import SHARED, Figures
from hushmote.config.charge import YEAR_DAYS, Activity, Hardware, Sleep, currents_ua, expected_day, life_days
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from hushmote_tools.simulator.equipment import Build, build_node, equip
from hushmote_tools.simulator.node_replay import Conditions, replay_node
from hushmote_tools.simulator.plan import Plan, ReplayOptions, make_plan
from hushmote_tools.simulator.trace import Life, gather

PERIOD_S = 30
LIVE, HISTORY = {"humidity": 2.0, "temperature": 0.5}, {"humidity": 0.5, "temperature": 0.1}
SEEDS = 60

_C_WAKE_MC = 3.3  # the least that has been measured for a boot of any firmware
_REPORT_S = 600
_FAILS_AT = 120  # samples


def main() -> None:
    figures = Figures()
    figures.heading("1. The acceptance checks")
    figures.score("battery")
    figures.score("radio")
    _currents(figures)
    figures.heading(f"4. The real program on an emulated ULP, with {SEEDS} seeds of bad luck")
    command = [sys.executable, "-m", "pytest", "-q", "tests/tools/sampler"]
    done = subprocess.run(command, env=os.environ | {"SEEDS": str(SEEDS)}, check=False)
    figures.check("the tests pass", not done.returncode, low=1)
    wakes_and_updates.measure(figures)
    figures.finish()


def _currents(figures: Figures) -> None:
    recording = gather(
        read_recording(SHARED / "data/intel_lab/grid_30s.csv.xz", ReadOptions(keep=tuple(LIVE)))
    )
    plan = make_plan(recording, ReplayOptions(LIVE, HISTORY, PERIOD_S))
    node = next(iter(plan.nodes.values()))
    s3, c3 = (
        build_node(chip, "espnow", equip(node.channels, ["sht4x"]), node) for chip in ("esp32s3", "esp32c3")
    )
    (first,) = plan.lives[node.name]
    outage = Conditions(outages=((first.start_ms + _FAILS_AT * PERIOD_S * 1000, first.end_ms),))
    usual = _replayed(plan, s3)
    failing = {
        "sensor": _replayed(plan, s3, change=_with_a_dead_sensor),
        "gateway": _replayed(plan, s3, outage),
    }

    figures.heading(
        "2. An ESP32-S3 with an SHT4x, every 30 s, on 38 motes' readings for 6 days. All is modelled."
    )
    figures.check("µA on ESP-NOW", _ua(s3.hardware, usual), high=50)
    figures.check("µA on Wi-Fi", _ua(replace(s3.hardware, radio="wifi"), usual), high=100)
    for radio, name in (("espnow", "ESP-NOW"), ("wifi", "Wi-Fi")):
        hardware = replace(s3.hardware, radio=radio)
        for part, did in failing.items():
            times = _ua(hardware, did) / _ua(hardware, usual)
            figures.check(f"times its usual current with a dead {part}, on {name}", times, high=2)

    lives = [life for each in plan.lives.values() for life in each]
    reports = sum(map(_delta_reports, lives)) * 86_400 / usual.seconds
    in_c = replace(c3.hardware, wake_mc=_C_WAKE_MC)
    delta_on_ulp = expected_day(Sleep.SAMPLER, PERIOD_S, reports)
    every_ten = expected_day(Sleep.DEEP, _REPORT_S, 86_400 / _REPORT_S)
    rows = {
        "Hushmote's sampler, S3": (s3.hardware, usual),
        "The same on an ESP32": (replace(s3.hardware, chip="esp32"), usual),
        "The same on Wi-Fi, S3": (replace(s3.hardware, radio="wifi"), usual),
        "Hushmote's CPU loop, C3": (c3.hardware, loop := _replayed(plan, c3)),
        "Hushmote's CPU loop, S3": (s3.hardware, loop),  # at this period both sleep lightly throughout
        "Send-on-delta in MicroPython, C3": (c3.hardware, expected_day(Sleep.LIGHT, PERIOD_S, reports)),
        "Send-on-delta in C, waking for each sample, C3": (in_c, expected_day(Sleep.DEEP, PERIOD_S, reports)),
        "Send-on-delta in MicroPython with a ULP, S3": (s3.hardware, delta_on_ulp),
        "Send-on-delta in C with a ULP, S3": (replace(s3.hardware, wake_mc=_C_WAKE_MC), delta_on_ulp),
        "A Wi-Fi report every 10 minutes in C, C3": (replace(in_c, radio="wifi"), every_ten),
    }
    table = [[name, *_daily(did), *_life(hardware, did)] for name, (hardware, did) in rows.items()]
    headers = ["on ESP-NOW unless it says", "wakes a day", "frames", "µA", "years", "with 1% self-discharge"]
    print(f"\n{tabulate(table, headers, floatfmt=('', ',.0f', '.0f', ',.1f', '.1f', '.1f'))}\n")
    figures.report(
        "% of samples outside the live bound with a report every 10 minutes", _stale_percent(lives)
    )

    figures.heading("3. The same S3 on ESP-NOW, with each assumed charge at half and at twice")
    for key in ("wake_mc", "board_ua", "ulp_ua"):
        for value in (getattr(s3.hardware, key) * factor for factor in (0.5, 2)):
            ua, years, _ = _life(replace(s3.hardware, **{key: value}), usual)
            figures.report(f"{key} = {value:g}:", f"{ua:.1f} µA, {years:.1f} years")


def _replayed(
    plan: Plan, build: Build, conditions: Conditions | None = None, change: Callable[[Life], Life] = replace
) -> Activity:
    lives = [list(map(change, plan.lives[name])) for name in plan.nodes]
    arguments = plan.nodes.values(), lives, repeat(conditions or Conditions()), repeat(None), repeat(build)
    with ProcessPoolExecutor(2) as pool:
        return sum((outcome.activity for outcome, _ in pool.map(replay_node, *arguments)), Activity())


def _with_a_dead_sensor(life: Life) -> Life:
    values = life.values.copy()
    values[_FAILS_AT:] = np.nan
    return replace(life, values=values)


def _delta_reports(life: Life) -> int:
    """One report of both channels whenever either has moved by its history bound, and one each hour."""
    reports, sent, sent_at = 0, life.values[0].tolist(), 0
    for number, row in enumerate(life.values.tolist()):
        moved = any(
            abs(a - b) > bound + 1e-9 for a, b, bound in zip(row, sent, HISTORY.values(), strict=True)
        )
        if moved or (number - sent_at) * PERIOD_S >= 3600:
            reports, sent, sent_at = reports + 1, row, number
    return reports


def _stale_percent(lives: list[Life]) -> float:
    step, stale = _REPORT_S // PERIOD_S, []
    for life in lives:
        held = np.repeat(life.values[::step], step, axis=0)[: len(life.values)]
        stale.append((np.abs(life.values - held) > np.array(list(LIVE.values())) + 1e-9).any(axis=1))
    return float(100 * np.concatenate(stale).mean())


def _ua(hardware: Hardware, did: Activity) -> float:
    return sum(currents_ua(hardware, did).values())


def _daily(did: Activity) -> list[float]:
    return [count * 86_400 / did.seconds for count in (did.boots + did.light_wakes, did.frames)]


def _life(hardware: Hardware, did: Activity) -> list[float]:
    ua = _ua(hardware, did)
    return [ua, life_days(ua) / YEAR_DAYS, life_days(ua, 0.01) / YEAR_DAYS]


if __name__ == "__main__":
    main()
