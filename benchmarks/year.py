"""A site with a year of history, made in a fraction of the time that replaying a year would take.

Some days of real motes go through the real firmware and gateway. Their rows are then repeated: along the
year as one boot after another, and under further names. The roll-ups are made for the first name, and copied.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.figures import SHARED
from hushmote.analyses.base import take_step
from hushmote.analyses.rollups import RollingUp
from hushmote.config.parsing import load_config
from hushmote.config.settings import NodeConfig, SiteConfig
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from hushmote.ingest.pipeline import Pipeline
from hushmote.site.folder import Site
from hushmote.site.keys import Key, new_key, save_key
from hushmote.store.database import fill_in_checksums
from hushmote.store.rollups import Rollups
from hushmote.store.store import Store
from hushmote.times import DAY_MS
from hushmote_node.core.frame import MAX_FRAME_SIZE
from hushmote_tools.simulator.node_replay import Conditions, replay_node
from hushmote_tools.simulator.plan import ReplayOptions, make_plan
from hushmote_tools.simulator.trace import Life, gather

YEAR_MS = 365 * DAY_MS
_ROOMS_ON_A_STOREY, _NODES_IN_A_ROOM = 10, 4
LIVE = {"temperature": 0.5, "humidity": 2, "light": 50, "voltage": 0.05}
HISTORY = {"temperature": 0.1, "humidity": 0.5, "light": 20, "voltage": 0.02}

Mote = tuple[NodeConfig, Life]


@cache
def intel_motes() -> list[Mote]:
    grid = read_recording(SHARED / "data/intel_lab/grid_30s.csv.xz", ReadOptions(), lambda _: None)
    plan = make_plan(gather(grid), ReplayOptions(LIVE, HISTORY, 30))
    return [(node, plan.lives[name][0]) for name, node in plan.nodes.items()]


def build_site(site: Site, motes: Sequence[Mote], spans_ms: Sequence[int], now_ms: int, port: int) -> None:
    """With a node for each span of history."""
    nodes = [replace(motes[at % len(motes)][0], name=f"node {at:03}") for at in range(len(spans_ms))]
    site.ensure().config_file.write_text(_site_toml(nodes, port), encoding="utf-8")
    past = cache(lambda mote, span_ms: repeated(*motes[mote], now_ms, span_ms))
    pasts = [past(at % len(motes), each) for at, each in enumerate(spans_ms)]
    give_history(site, list(load_config(site.config_file).nodes.values()), pasts, now_ms)  # with their units


def give_history(site: Site, nodes: Sequence[NodeConfig], pasts: Sequence[bytes], now_ms: int) -> None:
    """Each node gets a key, and the next of the pasts that `repeated` gave."""
    keys: list[Key] = []
    with Store.for_writing(site.store_file) as store:
        for at, node in enumerate(nodes):
            keys.append(new_key(node, MAX_FRAME_SIZE, keys))
            save_key(site, keys[-1])
            with closing(sqlite3.connect(":memory:")) as db:
                db.deserialize(pasts[at % len(pasts)])
                names = node.name, keys[-1].fingerprint
                db.execute("UPDATE boards SET node = ?, fingerprint = ?, checksum = NULL", names)
                db.execute("UPDATE series SET node = ?, checksum = NULL", (node.name,))
                units = ((each.unit, each.name) for each in node.channels)
                db.executemany("UPDATE series SET unit = ? WHERE channel = ?", units)
                fill_in_checksums(db)
                store.merge(Store(db).serialize())
                for old in Store(db).series.all():
                    (new,) = store.series.named(old.node, old.channel)
                    store.table(Rollups).replace(new.id, 0, 0, Rollups(db).days(old.id, 0, now_ms // DAY_MS))
                    store.table(Rollups).set_stamp(new.id, 0)
            store.commit()
        for analysis in Pipeline(store).analyses:  # as after a year of keeping up
            store.cursors.analyses[analysis.name].set(store.chunks.last_id())
        store.commit()


def repeated(node: NodeConfig, life: Life, now_ms: int, span_ms: int) -> bytes:
    """A store with at least this span of one node, up to now."""
    by_ms, length_ms = now_ms - life.end_ms, life.end_ms - life.start_ms + node.period_s * 1000
    life = replace(life, start_ms=life.start_ms + by_ms, end_ms=now_ms, time_ms=life.time_ms + by_ms)
    copies = int(np.ceil(span_ms / length_ms)) - 1
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(replay_node(node, [life], Conditions(), None)[1])
        (boot,) = db.execute("SELECT id FROM boots").fetchone()
        for later in range(1, copies + 1):
            values = {"boot": boot, "later": later, "ms": later * length_ms}
            for statement in (
                "INSERT INTO boots SELECT id + :later, held, last_node_ms, rate, NULL"
                " FROM boots WHERE id = :boot",
                "INSERT INTO contacts SELECT boot + :later, node_ms, utc_ms + :ms, counter, late_s, NULL"
                " FROM contacts WHERE boot = :boot",
                "INSERT INTO chunks SELECT NULL, series, boot + :later, first_ms, last_ms, form, coding,"
                " readings, data, NULL FROM chunks WHERE boot = :boot",
            ):
                db.execute(statement, values)
        db.execute("UPDATE contacts SET utc_ms = utc_ms - ?, checksum = NULL", (copies * length_ms,))
        db.execute(
            "UPDATE boards SET boot = boot + ?1, frames = frames * (?1 + 1), readings = readings * (?1 + 1),"
            " checksum = NULL",
            (copies,),
        )
        fill_in_checksums(db)
        store, more = Store(db), True
        while more:
            Pipeline(store).accept(step := take_step(RollingUp(), SiteConfig({}), None, store))
            more = step.more
        return store.serialize()


def _site_toml(nodes: Sequence[NodeConfig], port: int) -> str:
    lines = [f"[http]\nport = {port}\n[models]\nfaults = false\nforecasts = false\n[building]"]
    for room, start in enumerate(range(0, len(nodes), _NODES_IN_A_ROOM)):
        storey, along = divmod(room, _ROOMS_ON_A_STOREY)
        names = [node.name for node in nodes[start : start + _NODES_IN_A_ROOM]]
        next_to = [f"r{room - 1}"] if along else []
        lines.append(f"rooms.r{room} = {{ storey = {storey}, nodes = {names}, next_to = {next_to} }}")
    for node in nodes:
        lines.append(f'[nodes."{node.name}"]\nboard = "esp32c3"')
        for each in node.channels:
            more = "" if each.decimals is None else f", decimals = {each.decimals}"
            more += ", low = 2.3" * (each.name == "voltage")
            lines.append(f"channels.{each.name} = {{ live = {each.live}, history = {each.history}{more} }}")
    return "\n".join(lines) + "\n"
