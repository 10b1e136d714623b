"""Presence on real labels, and stand-ins on the Intel Lab motes, as part of make bench-social."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.figures import SHARED, Figures
from hushmote.analyses.estimates.analysis import Estimator, Heard
from hushmote.analyses.forecasts.window import Window
from hushmote.building.relationships.graph import gather
from hushmote.building.requests.status import Column, judge
from hushmote.config.applications import DEFAULTS
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from hushmote.ingest.files.rows import read_rows
from hushmote.ingest.files.spool import Spool
from hushmote.quantities import QUANTITIES
from hushmote.series.reader import Reader
from hushmote.series.recording import record_points
from hushmote.store.marks import OWNER, Mark
from hushmote.store.store import Store
from hushmote.times import parse_iso
from hushmote_models.forecast import BIN_MS, DAY, HOUR

_LAB = SHARED / "data/intel_lab"
# A Tuesday, a Saturday and a Monday. The model's settings were chosen on days up to 8 March.
_DAYS = ("2004-03-09", "2004-03-13", "2004-03-15")
_STEP = 2 * HOUR


def measure(figures: Figures) -> None:
    figures.heading("Presence in an office (Candanedo and Feldheim's labels, from photographs)")
    figures.score("presence")
    for name in ("datatest", "datatest2"):
        rows = read_rows(
            SHARED / f"data/occupancy/{name}.txt", ReadOptions(timezone="UTC"), "Occupancy", True
        )
        columns = [Column(channel, channel, "", rows.values[channel]) for channel in ("light", "co2")]
        judged = judge(columns, len(rows.labels), DEFAULTS["presence"], None)
        occupied = np.array([status.word == "occupied" for status in judged.statuses])[judged.numbers]
        figures.report(
            f"{name}: accuracy % of the thresholds alone", 100 * np.mean(occupied == (rows.labels == "1"))
        )

    figures.heading("Stand-ins: each Intel Lab mote removed for each of three days")
    with tempfile.TemporaryDirectory() as folder, Store.in_memory() as store, threadpool_limits(1):
        lab = _Lab.build(Path(folder), store)
        for channel in ("temperature", "humidity"):
            began_s = time.process_time()
            days = np.array(
                [errors for day in _DAYS for errors in lab.removed(channel, parse_iso(day) // BIN_MS)]
            )
            ours, nearest, coarse, coarse_nearest, held, coarse_held, given = days.mean(axis=0)
            unit = QUANTITIES[channel].unit
            figures.report(
                f"{channel}: mean error in {unit}", f"{ours:.3f}, and {nearest:.3f} by copying the nearest"
            )
            figures.check(f"{channel}: the one over the other", ours / nearest, high=0.5)
            figures.report(
                f"{channel}: the same, with sources off by up to their live bound", coarse / coarse_nearest
            )
            figures.report(
                f"{channel}: % within the 90% interval",
                f"{100 * held:.1f}, or with those sources {100 * coarse_held:.1f}",
            )
            figures.report(
                f"{channel}: % of moments with an estimate", f"{100 * given:.1f}, of {len(days)} mote-days"
            )
            figures.report(f"{channel}: s of CPU a mote-day", (time.process_time() - began_s) / len(days))


@dataclass(frozen=True)
class _Lab:
    store: Store
    config: SiteConfig
    positions: dict[str, NDArray[np.float64]]

    @classmethod
    def build(cls, folder: Path, store: Store) -> "_Lab":
        positions = {str(int(row[0])): row[1:] for row in np.loadtxt(_LAB / "mote_locs.txt")}
        tables = (f"[profiles.devices.{name}]\nposition = {at.tolist()}\n" for name, at in positions.items())
        (folder / "site.toml").write_text("".join(tables))
        with Spool() as spool:
            spool.add_file(
                read_recording(_LAB / "six_minutes.csv.xz", ReadOptions(keep=("temperature", "humidity")))
            )
            for points in spool.points():
                record_points(store, points)
        store.commit()
        return cls(store, load_config(folder / "site.toml"), positions)

    def removed(self, channel: str, first: int) -> Iterator[list[float]]:
        """For each mote with readings for half of the day. A missing estimate counts as a copy."""
        series = [it for it in self.store.series.all() if it.channel == channel and it.node in self.positions]
        window = Window(series, first + DAY, DAY + HOUR)
        window.read_all(reader := Reader(self.store))
        social_graph, bound = (
            gather(self.config, self.store, first * BIN_MS),
            (QUANTITIES[channel].bounds or (0, 0))[0],
        )
        random = np.random.default_rng(0)
        # What the gateway would hold of each: its last value within the hour.
        held = window.values.astype(np.float64)
        for _ in range(HOUR):
            held[:, 1:] = np.where(np.isnan(held[:, 1:]), held[:, :-1], held[:, 1:])
        places = np.array([self.positions[each.node] for each in series])

        for row, own in enumerate(series):
            if np.isnan(window.values[row, HOUR:]).mean() > 0.5:
                continue
            self.store.marks.add(
                Mark(own.id, first * BIN_MS, (first + 2 * DAY) * BIN_MS, "fault:removed", OWNER)
            )
            by_distance = np.argsort(np.linalg.norm(places - places[row], axis=1))[1:]
            estimator, moments = Estimator(), []
            for at in range(HOUR + _STEP // 2, HOUR + DAY, _STEP):
                if np.isnan(actual := window.values[row, at]):
                    continue
                alive = by_distance[~np.isnan(held[by_distance, at])]
                errors, inside = [], []
                for off_by in (0, bound):
                    values = held[alive, at] + random.uniform(-off_by, off_by, len(alive))
                    heard = {
                        series[it]: Heard(value, off_by) for it, value in zip(alive, values, strict=True)
                    }
                    now_ms = (window.first + at) * BIN_MS
                    found = dict(
                        estimator.estimates([own], heard, social_graph, self.config, reader, now_ms)
                    ).get(own)
                    errors += [abs((found.value if found else values[0]) - actual), abs(values[0] - actual)]
                    inside.append(bool(found and found.low <= actual <= found.high))
                moments.append([*errors, *inside, bool(found)])
            self.store.rollback()
            yield np.mean(moments, axis=0).tolist()
