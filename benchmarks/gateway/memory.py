"""Each gateway's memory through an hour of readings: at its peak since the start, and in steady work."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from statistics import median
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.figures import Figures
from benchmarks.gateway.arena import HTTP_PORT, Running, hushmote, peer
from benchmarks.gateway.models_at_work import with_models
from benchmarks.gateway.track import Lap
from benchmarks.gateway.traffic import Datagram, at_rate
from hushmote.site.folder import Site

_LAP_S, _SAMPLE_S = 20, 0.25
_QUERY = "SELECT ?room ?node { ?room bot:containsElement ?node }"


class Weight(NamedTuple):
    peak_mb: float
    steady_mb: float


def of_peer(figures: Figures, messages: Sequence[Datagram]) -> Weight:
    with peer() as running:
        weight, laps = _weigh(running, messages)
    figures.report("Node-RED at its peak", weight.peak_mb)
    figures.report("in steady work", weight.steady_mb)
    figures.check("readings that it lost", sum(lap.lost for lap in laps), high=0)
    return weight


def with_everything(figures: Figures, site: Site, frames: Sequence[Datagram], theirs: Weight) -> None:
    with with_models(site) as (running, models):
        running.until_logged("HTTP is at")
        _get("/")
        most = theirs._replace(steady_mb=theirs.steady_mb / 2)
        weight, laps = _weigh(running, frames, models.until_done)
        _judge(figures, "Hushmote with models, graph and HTTP", weight, most, frames, laps)
        models.check(figures)
        _get(f"/sparql?{urlencode({'query': _QUERY})}")
        figures.report("what a SPARQL query's process adds, until it has been idle", running.children_mb())
        figures.report("all processes meanwhile", running.resident_mb())


def with_nothing(figures: Figures, site: Site, frames: Sequence[Datagram], theirs: Weight) -> None:
    with hushmote(site) as running:
        weight, laps = _weigh(running, frames)
    half = Weight(theirs.peak_mb / 2, theirs.steady_mb / 2)
    _judge(figures, "Hushmote without them", weight, half, frames, laps)


def _judge(
    figures: Figures, name: str, ours: Weight, most: Weight, frames: Sequence[Datagram], laps: Sequence[Lap]
) -> None:
    figures.check(f"{name}, at its peak", ours.peak_mb, high=most.peak_mb)
    figures.check(f"{name}, in steady work", ours.steady_mb, high=most.steady_mb)
    figures.check("frames unanswered", len(frames) - sum(lap.receipts for lap in laps), high=0)


def _weigh(
    running: Running, datagrams: Sequence[Datagram], until_done: Callable[[], None] = lambda: None
) -> tuple[Weight, list[Lap]]:
    """Steady work is the second half, once all that the start and the first half set off is done."""
    laps, half, peak_mb = [], len(datagrams) // 2, 0.0
    with ThreadPoolExecutor(1) as thread:

        def sampled_mb(work: Future[Any]) -> list[float]:
            nonlocal peak_mb
            samples_mb = []
            while not wait([work], _SAMPLE_S).done:
                samples_mb.append(running.resident_mb())
            peak_mb = max([peak_mb, *samples_mb])
            return samples_mb

        for some in (datagrams[:half], datagrams[half:]):
            playing = thread.submit(running.track.play, at_rate(some, half / _LAP_S))
            steady_mb = median(sampled_mb(playing))
            laps.append(playing.result())
            sampled_mb(thread.submit(until_done))
            running.until_calm()
    return Weight(max(peak_mb, running.peak_mb()), steady_mb), laps


def _get(path: str) -> None:
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{HTTP_PORT}{path}") as answer:
        answer.read()
