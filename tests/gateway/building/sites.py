"""A small site to ask questions of."""

import asyncio
import csv
import io

import numpy as np

from hushmote.building.sparql.client import Sparql
from hushmote.building.sparql.protocol import CSV
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.recording import Points
from hushmote.store.store import Store

FLAT = """
[building]
rooms.hall = { storey = 1, next_to = ["kitchen"] }
rooms.kitchen = { storey = 1, nodes = ["probe"] }
rooms.landing = { storey = 2 }
rooms.study = { storey = 2, next_to = "landing", nodes = ["desk"] }
rooms.shed = {}
lifts.lift = { storeys = [1, 2], next_to = ["hall", "landing"] }
"""


class Home:
    """Stands for a gateway that sees each edit, and for a client that keeps its process warm."""

    def __init__(self, folder, limits=None):
        self.folder = folder
        self.store = Store.for_writing(folder / "store.sqlite")
        self.runner = asyncio.Runner()
        self.sparql = Sparql(folder, limits)

    def edit(self, text, now_ms=0):
        (self.folder / "site.toml").write_text(text)
        self.config = load_config(self.folder / "site.toml")
        Pipeline(self.store).configure(self.config, [], now_ms)
        self.store.commit()

    def record(self, node, samples, channel="temperature", unit="°C"):
        time_ms, values = np.array(list(samples), np.int64), np.array(list(samples.values()), float)
        Pipeline(self.store).record(Points(node, channel, Kind.ANALOGUE, unit, time_ms, values))
        self.store.commit()

    def ask(self, query, *arguments):
        return self.runner.run(self.sparql.ask(query, *arguments))

    def rows(self, query):
        return list(csv.reader(io.StringIO(self.ask(query, [CSV]).body.decode())))[1:]

    def column(self, query):
        return sorted(cell for (cell,) in self.rows(query))

    def value(self, expression):
        return self.rows(f"SELECT ({expression} AS ?value) {{}}")[0][0]

    def close(self):
        self.runner.run(self.sparql.close())
        self.runner.close()
        self.store.close()
