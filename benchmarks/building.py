"""The graph on three public buildings, the time that queries take, and then the routines."""

import asyncio
import csv
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import SHARED, Figures
from benchmarks.routines import measure as measure_routines
from hushmote.building.sparql.client import Sparql
from hushmote.building.sparql.protocol import CSV

_BUILDINGS = SHARED / "data/buildings"
_ROUNDS = 50
_COUNTS = """SELECT ?rooms ?sensors ?pairs {
  { SELECT (COUNT(*) AS ?rooms) { ?room a bot:Space } }
  { SELECT (COUNT(*) AS ?sensors) {
      ?sensor a sosa:Sensor FILTER NOT EXISTS { ?sensor a hm:Channel }
      FILTER EXISTS { ?room a bot:Space ; bot:containsElement ?sensor } } }
  { SELECT (COUNT(*) AS ?pairs) { ?one bot:adjacentZone ?other FILTER (STR(?one) < STR(?other)) } } }"""
_BY_STOREY = """SELECT ?room ?sensor {
  ?storey hm:level 3 ; bot:hasSpace ?room . ?room bot:containsElement ?sensor . ?sensor a sosa:Sensor }"""
_PAPERS_LISTING = """SELECT ?level ?space ?ele ?ucode {
  ?lift a hm:Lift ; bot:intersectsZone ?level . ?level hm:level 1 ; bot:hasSpace ?space .
  ?space bot:hasElement ?ele . ?ele hm:type "Light" ; hm:ucode ?ucode }"""
_BY_ROOM = """SELECT ?name ?highest {
  ?room a bot:Space ; hm:name ?name
  BIND (hm:max(?room, "temperature") AS ?highest) FILTER BOUND(?highest) }"""
_ONE_DAY = """SELECT (hm:max(?storey, "temperature", hm:day("2017-04-01"), hm:day("2017-04-02")) AS ?highest)
  { ?storey hm:level 1 }"""


def measure(figures: Figures) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in (_duplex, _soda_hall, _open_smart_home, _papers_listing):
            asyncio.run(_with_site(part, figures, Path(folder, part.__name__)))


async def _with_site(
    part: Callable[[Figures, Path, Sparql], Awaitable[None]], figures: Figures, site: Path
) -> None:
    sparql = Sparql(site)
    try:
        await part(figures, site, sparql)
    finally:
        await sparql.close()


async def _duplex(figures: Figures, site: Path, sparql: Sparql) -> None:
    figures.heading("Duplex, in BOT")
    _import(site, *_BUILDINGS.glob("duplex*.ttl"))
    await _check_counts(figures, sparql, rooms=21, sensors=0, pairs=46)


async def _soda_hall(figures: Figures, site: Path, sparql: Sparql) -> None:
    figures.heading("Soda Hall, in Brick")
    figures.report("import, s", _import(site, _BUILDINGS / "soda_hall_brick.ttl"))
    figures.report("first query, with the start of its process, ms", await _ms(sparql, _BY_STOREY))
    await _check_counts(figures, sparql, rooms=243, sensors=459, pairs=0)
    figures.report("sensors in the rooms of level 3", len(await _rows(sparql, _BY_STOREY)))
    figures.check("a query by storey, median ms", await _median_ms(sparql, _BY_STOREY), high=20)
    memory = max(child.memory_info().rss for child in psutil.Process().children())
    figures.report("memory of the process that answers, MB", memory / 1e6)


async def _open_smart_home(figures: Figures, site: Path, sparql: Sparql) -> None:
    figures.heading("Open Smart Home, with its readings")
    folder = _BUILDINGS / "open_smart_home"
    figures.report("import, s", _import(site, *folder.iterdir()))
    await _check_counts(figures, sparql, rooms=9, sensors=26, pairs=21)
    found = {row["name"]: float(row["highest"]) for row in await _rows(sparql, _BY_ROOM)}
    in_files = {
        path.name.partition("_")[0]: np.loadtxt(path)[:, 1].max() for path in folder.glob("*_Temperature.csv")
    }
    right = sum(found.get(room) == highest for room, highest in in_files.items())
    figures.check("rooms whose highest temperature is that of their file", right, low=len(in_files))
    figures.report("a storey's highest temperature in a day, median ms", await _median_ms(sparql, _ONE_DAY))


async def _papers_listing(figures: Figures, site: Path, sparql: Sparql) -> None:
    figures.heading("A made-up list of 5 storeys and 500 rooms, with a light in each")
    rows = ["storey,room,next to,device,type"]
    for storey in ("B2F", "B1F", "1F", "2F", "3F"):
        rows += [f"{storey},Lift,Hall,,lift", f"{storey},Hall,,hall light {storey},Light"]
        rows += (f"{storey},{storey} {n},Hall,light {storey} {n},Light" for n in range(99))
    (path := site.with_suffix(".csv")).write_text("\n".join(rows))
    figures.report("import, s", _import(site, path))
    figures.check(
        "lights that the paper's listing finds", len(await _rows(sparql, _PAPERS_LISTING)), 100, 100
    )
    figures.report("the listing, median ms", await _median_ms(sparql, _PAPERS_LISTING))


def _import(site: Path, *files: Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "hushmote_tools", "import", "--site", str(site), *map(str, files)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


async def _check_counts(figures: Figures, sparql: Sparql, **expected: int) -> None:
    (found,) = await _rows(sparql, _COUNTS)
    names = {"rooms": "rooms", "sensors": "sensors in rooms", "pairs": "pairs of neighbours"}
    for key, count in expected.items():
        figures.check(names[key], int(found[key]), count, count)


async def _rows(sparql: Sparql, query: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO((await sparql.ask(query, [CSV])).body.decode())))


async def _ms(sparql: Sparql, query: str) -> float:
    """By the wall clock, from the question to the last byte of the answer."""
    start = time.perf_counter()
    await sparql.ask(query)
    return (time.perf_counter() - start) * 1000


async def _median_ms(sparql: Sparql, query: str) -> float:
    return statistics.median([await _ms(sparql, query) for _ in range(_ROUNDS)])


if __name__ == "__main__":
    figures = Figures()
    measure(figures)
    measure_routines(figures)
    figures.finish()
