"""Recordings that neither trained nor tuned the forecaster."""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from hushmote.times import iso
from hushmote_models.forecast import BIN_MS
from hushmote_models.forecast.past import Past
from hushmote_tools.training.forecast.public import Recording, binned

_ROOMS = ("Bathroom", "Kitchen", "Room1", "Room2", "Room3", "Toilet")
_MISSING = "-200"


def recordings(data: Path) -> Iterator[tuple[str, Recording]]:
    yield "flat, as reported", (reported := flat(data))
    yield "flat, each report held until the next", {name: held(past) for name, past in reported.items()}

    with (data / "exports/office_temperature_fahrenheit.csv").open(newline="") as file:
        yield (
            "hourly office",
            binned(["temperature"], [(at, "", it) for at, it in list(csv.reader(file))[1:]]),
        )

    with (data / "exports/AirQualityUCI.csv").open(newline="") as file:
        header, *rows = (row[:15] for row in csv.reader(file, delimiter=";") if row[0])
    samples = []
    for day, clock, *cells in rows:
        at = datetime.strptime(f"{day} {clock}", "%d/%m/%Y %H.%M.%S").replace(tzinfo=UTC).isoformat()
        samples.append(
            [at, "", *("" if it.split(",")[0] == _MISSING else it.replace(",", ".") for it in cells)]
        )
    yield "hourly roadside", binned(header[2:], samples)


def flat(data: Path) -> Recording:
    """Its sensors report when they have changed."""
    channels = ("Temperature", "Humidity", "Brightness", "ThermostatTemperature")
    rows = []
    for room in _ROOMS:
        for channel in channels:
            for path in (data / "buildings/open_smart_home").glob(f"{room}_{channel}.csv"):
                for at, value in map(str.split, path.read_text().splitlines()):
                    rows.append([iso(int(at) * 1000), room, *(value * (it == channel) for it in channels)])
    return binned([channel.lower() for channel in channels], rows)


def held(past: Past) -> Past:
    last = np.maximum.accumulate(np.where(np.isnan(past.values), 0, np.arange(past.end - past.first)), axis=1)
    return Past.plain(past.first, np.take_along_axis(past.values, last, 1))


def write_trace(recording: Recording, path: Path) -> None:
    values = np.stack([past.values for past in recording.values()], -1)
    first = next(iter(recording.values())).first
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", "node", *recording])
        for step, node in np.argwhere(~np.isnan(values).all(-1).T).tolist():
            cells = ("" if np.isnan(value) else f"{value:.2f}" for value in values[node, step])
            writer.writerow([iso((first + step) * BIN_MS), node, *cells])
