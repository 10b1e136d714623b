"""Whatever its range, a chart shows what `hushmote export` writes: its values, its extremes and its gaps."""

import csv
import io
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from hushmote.analyses.base import take_step
from hushmote.analyses.rollups import RollingUp
from hushmote.config.settings import Kind, SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.series.silences import pages_with_gaps
from hushmote.site.folder import Site
from hushmote.state.present import State
from hushmote.times import DAY_MS, HOUR_MS, parse_iso
from hushmote.web.backend import Unstored
from hushmote.web.dashboard.chart import COLUMNS, chart
from hushmote.web.dashboard.rendering import View
from hushmote.web.dashboard.window import SPANS_MS, Window
from tests.world import START_MS as NODE_MS
from tests.world import THERMOMETER, World

ZONE = ZoneInfo("Europe/Berlin")
CONFIG = SiteConfig({}, declared_time_zone=ZONE)
CLOCK_CHANGES_MS = parse_iso("2026-03-29T01:00"), parse_iso("2026-10-25T01:00")
START_MS = parse_iso("2026-02-20")
(CELSIUS,) = THERMOMETER.channels
FAHRENHEIT = replace(CELSIUS, unit="°F", live=0.9, history=0.18)


def import_months(store, chance):
    """Files with their own periods and units, holes and empty cells. The last ones are not rolled up yet."""
    edges_ms = np.linspace(START_MS, NODE_MS - DAY_MS, 9).astype(np.int64)
    for count, at in enumerate(chance.permutation(8)):
        time_ms = np.arange(*edges_ms[at : at + 2], chance.choice([300, 900, 3600]) * 1000)
        for start_ms in chance.choice(time_ms, 3):
            time_ms = time_ms[
                (time_ms < start_ms) | (time_ms > start_ms + chance.choice([1, 15, 32]) * HOUR_MS)
            ]
        values = np.where(
            chance.random(len(time_ms)) < 0.002, np.nan, chance.normal(20, 3, len(time_ms)).round(2)
        )
        record_points(
            store, Points("room", "temperature", Kind.ANALOGUE, "°F" if at == 3 else "°C", time_ms, values)
        )
        if count == 5:
            Pipeline(store).accept(take_step(RollingUp(), CONFIG, None, store))


def run_a_node(world):
    """It goes on from the files. Its period changes twice, and so does its unit. Then it restarts."""
    for changes, duration_ms in (
        ({}, 2 * DAY_MS),
        ({"channels": (FAHRENHEIT,)}, DAY_MS // 2),
        ({"channels": (CELSIUS,), "period_s": 1800}, DAY_MS),
        ({"period_s": 10}, 2 * HOUR_MS),
    ):
        world.edit(**changes)
        world.run(duration_ms)
    world.reboot_node()
    world.run(HOUR_MS // 3)
    world.store.commit()


def windows(chance, now_ms):
    ends_ms = [
        None,
        *(each + HOUR_MS // 2 for each in CLOCK_CHANGES_MS),
        *chance.integers(START_MS, now_ms, 3).tolist(),
    ]
    for end_ms in ends_ms:
        for length_ms in (*SPANS_MS.values(), int(10 ** chance.uniform(5, 10.5))):
            yield Window(length_ms, end_ms)


@pytest.mark.parametrize("seed", range(2))
def test_a_chart_equals_the_export_across_changes_of_period_unit_and_summer_time(tmp_path, hushmote, seed):
    chance, world = (
        np.random.default_rng(seed),
        World(tmp_path, seed, replace(THERMOMETER, period_s=300), loss=0.1),
    )
    Site(tmp_path).ensure()
    with world.store as store:
        import_months(store, chance)
        run_a_node(world)
        rows = list(csv.DictReader(io.StringIO(hushmote("export", "--site", tmp_path))))
        assert {each.unit for each in store.series.all()} == {"°C", "°F"}
        cells = [(parse_iso(it["time"]), it["value"] or "nan", it["bound"] or "nan") for it in rows]
        # The export lists one series after another.
        counts = [sum(map(len, pages_with_gaps(Reader(store), each))) for each in store.series.by_last_use()]
        starts = np.cumsum(counts)[:-1]
        for series, exported in zip(
            store.series.by_last_use(), np.split(np.array(cells, float), starts), strict=True
        ):
            for window in windows(chance, world.now_ms):
                start_ms, end_ms = window.range_ms(world.now_ms)
                facts = chart(View(CONFIG, store, State(world.now_ms), Unstored()), series.id, window)
                assert_shows(
                    facts, exported[(exported[:, 0] >= start_ms) & (exported[:, 0] < end_ms)], window
                )
                assert_keeps_the_sites_clock(facts)


def assert_shows(facts, rows, window):
    time_ms, value, bound = rows.T
    times_s, mean, low, high = np.array(facts["history"], float)
    starts_ms, first = np.unique(
        (times_s * 1000).round(), return_index=True
    )  # a break shares its column's time
    assert (len(starts_ms) == 0) == (len(rows) == 0), window
    if not len(rows):
        return
    assert len(starts_ms) <= COLUMNS + 2
    assert np.isin(starts_ms, time_ms).all(), window
    edges, is_read = time_ms.searchsorted(starts_ms), ~np.isnan(value)
    ends = np.append(edges[1:], len(rows)) - 1
    assert edges[0] == 0
    assert (time_ms[ends] - starts_ms).max() <= window.length_ms / COLUMNS + (
        window.length_ms > 7 * DAY_MS
    ) * HOUR_MS

    with np.errstate(invalid="ignore"):
        wanted = np.add.reduceat(np.nan_to_num(value), edges) / np.add.reduceat(is_read, edges)
    np.testing.assert_allclose(mean[first], wanted, rtol=1e-6)
    np.testing.assert_allclose(low[first], np.fmin.reduceat(value - bound, edges), rtol=1e-6)
    np.testing.assert_allclose(high[first], np.fmax.reduceat(value + bound, edges), rtol=1e-6)

    assert (np.array(facts["gaps"]) * 1000).round().tolist() == starts_ms[
        np.add.reduceat(~is_read, edges) > 0
    ].tolist()
    is_joined = (np.diff(first) == 1) & ~np.isnan(mean[first][:-1] + mean[first][1:])
    assert is_joined.tolist() == (is_read[ends][:-1] & ~np.isnan(wanted[1:])).tolist(), window


def assert_keeps_the_sites_clock(facts):
    start_s, end_s = facts["range"]
    changes_s = [each // 1000 + step for each in CLOCK_CHANGES_MS for step in (-1, 0)]
    for time_s in (each for each in (start_s, end_s, *changes_s) if start_s <= each <= end_s):
        offset_s = [offset_s for from_s, offset_s in facts["offsets"] if from_s <= time_s][-1]
        assert offset_s == datetime.fromtimestamp(time_s, ZONE).utcoffset().total_seconds()
