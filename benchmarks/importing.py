"""`hushmote import` of folders that hold years of CSV: its speed, its memory, and a kill -9 on the way.

The readings are simulated: a day and a year of swing, weather that a site shares, noise, spikes and holes.
"""

import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from benchmarks.command import HUSHMOTE, measured
from benchmarks.figures import Figures
from hushmote.errors import UserError
from hushmote.store.store import Store

_DAY_S, _START_S = 86_400, 1_640_995_200  # 2022
_ZONE = "Europe/Berlin"
# Each channel's level, its swing in a day and in a year, its noise, and its decimals.
_CHANNELS = {
    "temperature": (21, 1.5, 3, 0.03, 2),
    "humidity": (48, -4, 8, 0.15, 1),
    "pressure": (1008, 0.6, 2, 0.05, 2),
    "co2": (700, 120, -60, 6, 0),
}


@dataclass(frozen=True)
class Readings:
    nodes: int
    days: int
    period_s: int

    @property
    def time_s(self) -> NDArray[np.int64]:
        return np.arange(_START_S, _START_S + self.days * _DAY_S, self.period_s)

    def cells(self, node: int) -> list[list[str]]:
        """A column for each channel."""
        days, own = (self.time_s - _START_S) / _DAY_S, np.random.default_rng([2027, node])
        knots = np.arange(0, self.days + 1, 0.25)
        weather = np.interp(days, knots, np.random.default_rng(2027).normal(0, 0.5, len(knots)))
        columns = []
        for level, daily, yearly, noise, decimals in _CHANNELS.values():
            values = level + yearly * np.sin(days * 2 * np.pi / 365) + own.normal(0, noise, len(days))
            values += daily * (np.sin(days * 2 * np.pi + own.normal(0, 0.2)) + weather)
            values += 10 * daily * (own.random(len(days)) < 1e-4)
            distinct, which = np.unique(values.round(decimals), return_inverse=True)
            texts = np.array([*(f"{each:.{decimals}f}" for each in distinct), ""], object)
            columns.append(texts[np.where(own.random(len(days)) < 1e-3, -1, which)].tolist())
        return columns

    def files(self, days: int) -> Iterator[tuple[str, slice, list[str]]]:
        """Each one's date, rows and times."""
        times = np.datetime_as_string(self.time_s.astype("datetime64[s]"), timezone="UTC").tolist()
        for start in range(0, len(times), step := days * _DAY_S // self.period_s):
            yield times[start][:10], slice(start, start + step), times[start : start + step]


def _wide_by_day(folder: Path, readings: Readings, days: int = 1) -> None:
    rows = [list(map(",".join, zip(*readings.cells(node), strict=True))) for node in range(readings.nodes)]
    for date, part, times in readings.files(days):
        moments = zip(times, *(own[part] for own in rows), strict=True)
        lines = (f"{at},room{node},{row}\n" for at, *each in moments for node, row in enumerate(each))
        (folder / f"{date}.csv").write_text(f"time,node,{','.join(_CHANNELS)}\n{''.join(lines)}")


def _wide_by_month(folder: Path, readings: Readings) -> None:
    _wide_by_day(folder, readings, 30)


def _long_by_month(folder: Path, readings: Readings) -> None:
    names = [f"room{node},{channel}" for node in range(readings.nodes) for channel in _CHANNELS]
    columns = [column for node in range(readings.nodes) for column in readings.cells(node)]
    for date, part, times in readings.files(30):
        moments = zip(times, *(column[part] for column in columns), strict=True)
        lines = (
            f"{at},{name},{cell}\n" for at, *row in moments for name, cell in zip(names, row, strict=True)
        )
        (folder / f"{date}.csv").write_text(f"time,node,channel,value\n{''.join(lines)}")


def _local_by_node(folder: Path, readings: Readings) -> None:
    """As a German spreadsheet saves it, through the changes of summer time."""
    hours, which = np.unique(readings.time_s // 3600, return_inverse=True)
    offsets = (datetime.fromtimestamp(hour * 3600, ZoneInfo(_ZONE)).utcoffset() for hour in hours.tolist())
    local = readings.time_s.astype("datetime64[s]") + np.array(list(offsets), "timedelta64[s]")[which]
    times = [f"{at[8:10]}.{at[5:7]}.{at[:4]} {at[11:]}" for at in np.datetime_as_string(local).tolist()]
    for node in range(readings.nodes):
        rows = zip(times, *readings.cells(node), strict=True)
        lines = (f"{at};{';'.join(cells).replace('.', ',')}\r\n" for at, *cells in rows)
        (folder / f"room{node}.csv").write_text(f"Zeit;{';'.join(_CHANNELS)}\r\n{''.join(lines)}")


def measure(figures: Figures) -> None:
    def speed(name: str, write: Callable[[Path, Readings], None], readings: Readings) -> float:
        """Gives its MB."""
        values = len(readings.time_s) * readings.nodes * len(_CHANNELS)
        with tempfile.TemporaryDirectory() as scratch:
            write(folder := _made(Path(scratch, "data")), readings)
            report, seconds, memory_mb = measured(*_command(folder, Path(scratch, "site")))
        figures.report(
            f"{name}:",
            f"{readings.nodes} nodes, {readings.days} days, every {readings.period_s} s; {values:,} values",
        )
        figures.check("  values a second", values / seconds, low=300_000)
        figures.check("  values lost or doubled", abs(report["stored"] - values), high=0)
        figures.report("  MB of memory, all processes together", memory_mb)
        return memory_mb

    figures.heading("Importing a folder, with the analyses (simulated readings, 4 channels a node)")
    speed("Wide, a file a day", _wide_by_day, Readings(6, 730, 300))
    speed("Long, a file a month", _long_by_month, Readings(4, 730, 300))
    speed("Hourly, a file a month", _wide_by_month, Readings(20, 1095, 3600))
    small_mb = speed("A file a node, in local time", _local_by_node, Readings(2, 365, 120))
    large_mb = speed("The same for 4 years", _local_by_node, Readings(2, 1460, 120))
    figures.check("memory for 4 times the values, in times", large_mb / small_mb, high=1.15)
    _kill_and_resume(figures)


def _kill_and_resume(figures: Figures) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _wide_by_month(folder := _made(Path(scratch, "data")), Readings(3, 365, 600))
        whole, killed = Path(scratch, "whole"), Path(scratch, "killed")
        measured(*_command(folder, whole))
        with subprocess.Popen([*HUSHMOTE, *_command(folder, killed)], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not _has_samples(killed):
                time.sleep(0.002)
            process.kill()
        report, _, _ = measured(*_command(folder, killed))
        figures.check("values stored before a kill -9", report["known"], low=1)
        figures.check("values stored on resuming", report["stored"], low=1)
        figures.check(
            "exports that then differ from an unbroken one", _export(whole) != _export(killed), high=0
        )


def _command(folder: Path, site: Path) -> list[str]:
    return ["import", str(folder), "--site", str(site), "--timezone", _ZONE, "--json"]


def _has_samples(site: Path) -> bool:
    with suppress(UserError, sqlite3.OperationalError), Store.for_reading(site / "store.sqlite") as store:
        return store.chunks.last_id() > 0
    return False  # the store is being made


def _export(site: Path) -> bytes:
    return subprocess.run([*HUSHMOTE, "export", "--site", site], capture_output=True, check=True).stdout


def _made(folder: Path) -> Path:
    folder.mkdir()
    return folder


if __name__ == "__main__":
    measure(printed := Figures())
    printed.finish()
