"""A small simulated office, with a few things wrong in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

import numpy as np
from numpy.typing import ArrayLike

from hushmote.config.settings import ChannelConfig, Kind, NodeConfig
from hushmote.times import DAY_MS, HOUR_MS
from hushmote_tools.demo.building import Building, Readings, Room
from hushmote_tools.simulator.trace import Life

PAST_DAYS = 12
_PAST_PERIOD_S, _LIVE_STEP_S = 120, 30  # a second of the demo stands for the latter
_VISITS_H = {  # when each room is used on any day, more or less
    "hall": ((8.2, 8.6), (12.1, 12.4), (17.4, 17.9)),
    "kitchen": ((10.2, 10.6), (12.5, 13.4), (15.4, 15.8)),
    "store": ((9.6, 9.9), (14.2, 14.5)),
    "lab": ((9.2, 12.0), (13.8, 16.8)),
    "meeting room": ((11.0, 11.7), (14.8, 15.3)),
    "office": ((8.7, 12.3), (13.5, 17.3)),
}
_CHANNELS = (
    ChannelConfig("battery", Kind.ANALOGUE, "V", 0.05, 0.01, 3, low=3.3),
    ChannelConfig("co2", Kind.ANALOGUE, "ppm", 50, 25, 0),
    ChannelConfig("humidity", Kind.ANALOGUE, "%", 2, 0.5, 2),
    ChannelConfig("occupied", Kind.BINARY),
    ChannelConfig("temperature", Kind.ANALOGUE, "°C", 0.5, 0.1, 2),
)
_TABLES = """[thresholds.stuffy]
channel = "co2"
above = 1200
hysteresis = 100
[building]
rooms.hall = { storey = 1, next_to = ["kitchen", "store", "office"] }
rooms.kitchen = { storey = 1 }
rooms.store = { storey = 1 }
rooms.office = { storey = 2, next_to = ["lab", "meeting room"] }
rooms.lab = { storey = 2 }
rooms."meeting room" = { storey = 2 }
[profiles]
room_m = 7
devices.hall.type = "wall panel"
devices.kitchen.type = "extractor"
devices.store.type = "logger"
devices.office.type = "desk monitor"
devices.lab.type = "logger"
devices."meeting room".type = "ceiling sensor"
"""

Visit = tuple[int, int, int]  # start, end, people


@dataclass
class _Air:
    """It follows the people with a lag."""

    chance: Random
    volts: float
    co2: float = 450
    temperature: float = 20

    def after(self, step_s: int, people: int, hour: float) -> dict[str, float]:
        gauss, outside = self.chance.gauss, math.sin((hour - 9) / 24 * math.tau)
        self.co2 += (430 + 170 * people - self.co2) * step_s / 1800 + gauss(0, 1.5)
        self.temperature += (20.5 + outside + 0.3 * people - self.temperature) * step_s / 2400 + gauss(
            0, 0.015
        )
        self.volts -= 0.004 * step_s / 86_400
        return {
            "battery": round(gauss(self.volts + 0.002 * self.temperature, 0.002), 3),
            "co2": round(gauss(self.co2, 4)),
            "humidity": round(gauss(42 + self.co2 / 150 - 2 * outside, 0.1), 2),
            "temperature": round(gauss(self.temperature, 0.02), 2),
        }


def simulated_building(samples: int, now_ms: int, seed: int = 1) -> Building:
    visits = {name: list(_visits(name, now_ms, Random(f"{seed} {name}"))) for name in _VISITS_H}
    # The way from a meeting leads to the kitchen: a routine to be found.
    walk = Random(seed)
    coffees = [
        (at_ms := end_ms + round(walk.gauss(40_000, 5000)), at_ms + 400_000, 2)
        for _, end_ms, _ in visits["meeting room"]
    ]
    visits["kitchen"] += coffees
    visits["meeting room"].append((now_ms - HOUR_MS * 2 // 3, now_ms + DAY_MS, 7))
    night_ms = now_ms - round((_hour(now_ms) - 3.2) % 24 * HOUR_MS)
    visits["store"].append((night_ms, night_ms + 600_000, 1))
    rooms = {name: _room(name, visits[name], samples, now_ms, Random(f"{name} {seed}")) for name in _VISITS_H}
    return Building(rooms, _TABLES, {"garden/greenhouse": {"temperature": 17.4, "humidity": 71}})


def _hour(time_ms: int) -> float:
    local = datetime.fromtimestamp(time_ms / 1000, UTC).astimezone()
    return local.hour + local.minute / 60


def _visits(name: str, now_ms: int, chance: Random) -> Iterator[Visit]:
    midnight_ms = now_ms - round(_hour(now_ms) * HOUR_MS)
    for day in range(-PAST_DAYS, 1):
        for hours in _VISITS_H[name]:
            start_h, length_h = chance.gauss(hours[0], 0.15), (hours[1] - hours[0]) * chance.uniform(0.8, 1.2)
            start_ms = midnight_ms + day * DAY_MS + round(start_h * HOUR_MS)
            yield start_ms, start_ms + round(length_h * HOUR_MS), chance.randint(1, 4)


def _room(name: str, visits: list[Visit], samples: int, now_ms: int, chance: Random) -> Room:
    def people_at(times_ms: ArrayLike) -> list[int]:
        (start, end, people), at = np.array(visits).T, np.asarray(times_ms)[:, None]
        return list((((at >= start) & (at < end)) @ people).tolist())

    air = _Air(chance, 3.29 if name == "store" else chance.uniform(3.7, 4.05))
    start_ms = now_ms - PAST_DAYS * DAY_MS
    time_ms = np.arange(start_ms, now_ms, _PAST_PERIOD_S * 1000)
    hours = (_hour(now_ms) + (time_ms - now_ms) / HOUR_MS).tolist()
    rows = [air.after(_PAST_PERIOD_S, *each) for each in zip(people_at(time_ms), hours, strict=True)]
    values = np.array([list(row.values()) for row in rows])
    if name == "lab":  # a loose contact
        loose = (time_ms > now_ms - 7 * HOUR_MS) & (time_ms < now_ms - 6 * HOUR_MS)
        values[loose, -1] += [round(chance.gauss(0, 1.2), 2) for _ in range(loose.sum())]
    edges = np.array(
        sorted({start_ms, *(at for visit in visits for at in visit[:2] if start_ms < at < now_ms)})
    )
    changes = {"occupied": (edges, np.minimum(people_at(edges), 1).astype(float))}
    past = Life(start_ms, now_ms - 1, time_ms, values, changes, 0)

    readings: Readings = {channel.name: [] for channel in _CHANNELS}
    (people,) = people_at([now_ms])
    for _ in range(samples):
        if name in ("hall", "kitchen", "office") and chance.random() < 0.03:
            people = 0 if people else chance.randint(1, 4)
        for channel, value in (air.after(_LIVE_STEP_S, people, hours[-1]) | {"occupied": people > 0}).items():
            readings[channel].append(int(value) if channel == "occupied" else value)
    return Room(
        NodeConfig(name, _CHANNELS, _PAST_PERIOD_S), past, readings, 8 if name == "store" else math.inf
    )
