"""An office building of any size, with three weeks behind it.

Analogue history is the Intel Lab's, repeated as in `year`. People's movements are simulated, and so is a mast
that has every quantity that a request may need.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import numpy as np

from benchmarks.year import give_history, intel_motes, repeated
from hushmote.analyses import routines
from hushmote.analyses.base import take_step
from hushmote.config.applications import MEASURES
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.times import DAY_MS, HOUR_MS
from hushmote_tools.simulator.ports import free_port

DAYS = 21
SPARE = "spare"  # a node with no history, to be flashed and revoked
_MOTES = 12
_ROOMS_ON_A_STOREY, _NODES_IN_A_ROOM = 12, 3
_VISITS_A_DAY = 8

_DRIVER = """QUANTITIES = {
    "temperature": "°C", "humidity": "%", "light": "lx", "voltage": "V", "motion": ("", "binary")
}


class Steady:
    def read(self, quantity):
        return 1


def create(board, options):
    return Steady()
"""


class Ports(NamedTuple):
    mqtt: int
    udp: int
    http: int


@dataclass(frozen=True)
class Building:
    site: Site
    names: list[str]  # of the nodes that have a history
    ports: Ports
    until_ms: int


def pasts_until(now_ms: int, chance: Random) -> list[bytes]:
    return [repeated(*mote, now_ms, DAYS * DAY_MS) for mote in chance.sample(intel_motes(), _MOTES)]


def build(site: Site, count: int, pasts: Sequence[bytes], now_ms: int, chance: Random) -> Building:
    names, ports = [f"n{at:04}" for at in range(count)], Ports(free_port(), free_port(), free_port())
    rooms = [names[at : at + _NODES_IN_A_ROOM] for at in range(0, count, _NODES_IN_A_ROOM)]
    site.ensure().config_file.write_text(_site_toml(rooms, ports), encoding="utf-8")
    (site.folder / "drivers").mkdir()
    (site.folder / "drivers/steady.py").write_text(_DRIVER, encoding="utf-8")
    config = load_config(site.config_file)
    sampled = tuple(each for each in config.nodes[SPARE].channels if each.kind is Kind.ANALOGUE)
    give_history(site, [replace(config.nodes[name], channels=sampled) for name in names], pasts, now_ms)

    with Store.for_writing(site.store_file) as store:
        pipeline = Pipeline(store)
        for points in (*_movements(rooms, now_ms, chance), *_mast(now_ms)):
            pipeline.record(points)
        pipeline.accept(take_step(routines.create(), config, None, store))
        for cursor in (store.cursors.history, *(store.cursors.analyses[it.name] for it in pipeline.analyses)):
            cursor.set(store.chunks.last_id())
        store.commit()
    return Building(site, names, ports, now_ms)


def _movements(rooms: Sequence[Sequence[str]], now_ms: int, chance: Random) -> Iterator[Points]:
    """A visit to a room sets off its nodes one after another, which is a routine to be found."""
    midnights_ms = now_ms // DAY_MS * DAY_MS - DAY_MS * np.arange(DAYS, 0, -1)
    for room in rooms:
        hours = [[8 + visit + chance.uniform(0, 0.8) for visit in range(_VISITS_A_DAY)] for _ in midnights_ms]
        visits_ms = (midnights_ms[:, None] + np.array(hours) * HOUR_MS).ravel()
        for turn, name in enumerate(room):
            on_ms = visits_ms + [chance.gauss(20_000 * turn, 3000) for _ in visits_ms]
            time_ms = np.column_stack([on_ms, on_ms + 120_000]).ravel().astype(np.int64)
            yield Points(name, "motion", Kind.BINARY, "", time_ms, np.tile([1.0, 0.0], len(on_ms)))


def _mast(now_ms: int) -> Iterator[Points]:
    time_ms = np.arange(now_ms - DAY_MS, now_ms, 600_000)
    for quantity in MEASURES:
        yield Points("mast", quantity, Kind.ANALOGUE, "", time_ms, (20 + np.sin(time_ms / DAY_MS)).round(2))


def _site_toml(rooms: Sequence[Sequence[str]], ports: Ports) -> str:
    storeys = range(-(-len(rooms) // _ROOMS_ON_A_STOREY))
    halls = [f"r{storey * _ROOMS_ON_A_STOREY}" for storey in storeys]
    lines = [
        f'mqtt = {{ host = "127.0.0.1", port = {ports.mqtt}, topics = ["garden/#"] }}',
        f'links.udp = {{ listen = "127.0.0.1", port = {ports.udp} }}',
        f"http.port = {ports.http}",
        'local.time_zone = "Europe/Rome"',
        'profiles.devices.mast = { public = true, landmark = "the gate", poi = "the café" }',
        '[templates.room]\nboard = "host"\nradio = { kind = "udp", listen_ms = 2000 }',
        'sensors.steady.driver = "steady"',
        'channels = { temperature = {}, humidity = {}, light = {}, voltage = {}, motion.kind = "binary" }',
        f"[building]\nlifts.lift = {{ storeys = {list(storeys)}, next_to = {halls} }}",
        'rooms.yard = { storey = 0, nodes = ["mast"], next_to = "r0" }',
    ]
    for number, names in enumerate(rooms):
        storey, along = divmod(number, _ROOMS_ON_A_STOREY)
        next_to = [f"r{number - 1}"] if along else []
        lines.append(f"rooms.r{number} = {{ storey = {storey}, nodes = {list(names)}, next_to = {next_to} }}")
    for name in (name for names in rooms for name in names):
        lines.append(f'[thresholds."{name} hot"]\nnode = "{name}"\nchannel = "temperature"\nabove = 30')
    lines += (f'[nodes.{name}]\ntemplate = "room"' for names in (*rooms, [SPARE]) for name in names)
    return "\n".join(lines) + "\n"
