"""500 nodes that never keep quiet: the most readings a second without loss, and the delay of a reading."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.figures import Figures
from benchmarks.gateway.arena import Running, hushmote, peer, unused
from benchmarks.gateway.rounds import ROUNDS
from benchmarks.gateway.sites import declare, names, restless
from benchmarks.gateway.track import GRACE_S, Lap
from benchmarks.gateway.traffic import Datagram, Recorder, as_json, at_rate
from hushmote.site.folder import Site
from hushmote.store.store import Store

NODES = 500
SHORT_S, LONG_S = 6, 35  # a long lap takes in a step of each model
_PEER_S = 15  # Node-RED has no such steps to wait for
_LEAST, _MOST, _STEP = 8_000, 160_000, 1.05  # readings a second
_WARM_UP, _WARM_UP_PER_S = 12_000, 3_000  # datagrams, in which Node-RED's code is compiled
_REPEATED = 20_000  # frames
_CALM_PER_S = 1_000
_HISTORY_S = 65  # after a lap, by when the broker must have all that was stored


@dataclass(frozen=True)
class _Runner:
    start: Callable[[], AbstractContextManager[Running]]
    first: Callable[[int], list[Datagram]]  # so many datagrams
    seconds: int  # of a lap that counts
    in_each: int = 4  # readings
    is_done: Callable[[Running], bool] = lambda _: True


class _Script:
    """Records as much as it is asked for."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._frames: list[Datagram] = []

    def frames(self, count: int) -> list[Datagram]:
        while len(self._frames) < count:
            self._frames += self._recorder.frames(10)
        return self._frames[:count]

    def fours(self, count: int) -> list[Datagram]:
        """Node-RED keeps no state, so it can be sent the same readings again."""
        some = [as_json(0, frame.readings) for frame in self.frames(_REPEATED) if frame.readings]
        return list(islice(cycle(some), count))

    def ones(self, count: int) -> list[Datagram]:
        some = [as_json(0, [reading]) for frame in self.frames(_REPEATED) for reading in frame.readings]
        return list(islice(cycle(some), count))


def measure(figures: Figures) -> None:
    with tempfile.TemporaryDirectory() as folder:
        nodes, start_ms = names(NODES), time.time_ns() // 1_000_000
        site = declare(Path(folder), nodes, period_s=1)
        script = _Script(Recorder(site, start_ms, restless(nodes, start_ms, 1000)))
        ours = _Runner(partial(_afresh, site), script.frames, LONG_S, is_done=_has_published_its_history)
        in_fours, in_ones = _Runner(peer, script.fours, _PEER_S), _Runner(peer, script.ones, _PEER_S, 1)

        figures.heading(f"Datagram to subscriber at {_CALM_PER_S:,} a second, each with 4 readings")
        at_work = replace(ours, is_done=_has_run_the_fault_model)
        laps = [[_lap(it, 4 * _CALM_PER_S, it.seconds) for it in (in_fours, at_work)] for _ in range(ROUNDS)]
        theirs_ms, ours_ms = np.median([[_percentiles_ms(lap) for lap, _ in each] for each in laps], axis=0)
        figures.report("Node-RED, median ms", theirs_ms[0])
        figures.report("Hushmote, median ms", ours_ms[0])
        figures.report("Node-RED, p99 ms", theirs_ms[1])
        figures.check("Hushmote, p99 ms", ours_ms[1], high=1)
        figures.check("laps with the fault model at work", sum(it for _, (_, it) in laps), low=ROUNDS)

        figures.heading(f"Readings a second without loss, from {NODES} nodes")
        runners = ours, in_fours, in_ones
        guesses = [_about(runner) for runner in runners]
        rounds = [list(map(_fastest, runners, guesses)) for _ in range(ROUNDS)]
        fastest, theirs, theirs_singly = np.median(rounds, axis=0)
        figures.report("Hushmote, 4 to a frame", fastest)
        figures.report("Node-RED, 4 to a message, storing nothing", theirs)
        figures.check("Hushmote, times that", fastest / theirs, low=1)
        figures.report("Node-RED, 1 to a message", theirs_singly)
        figures.check("Hushmote, times that", fastest / theirs_singly, low=2)


@contextmanager
def _afresh(site: Site) -> Iterator[Running]:
    with unused(site) as copy, hushmote(copy) as running:
        yield running


def _has_published_its_history(running: Running) -> bool:
    deadline_s = time.monotonic() + _HISTORY_S
    with Store.for_reading(Site(running.log.parent).store_file) as store:
        while (
            not (is_done := store.cursors.history.get() == store.chunks.last_id())
            and time.monotonic() < deadline_s
        ):
            time.sleep(0.2)
    return is_done


def _has_run_the_fault_model(running: Running) -> bool:
    with Store.for_reading(Site(running.log.parent).store_file) as store:
        return store.cursors.analyses["faults"].get() > store.chunks.last_id() // 2


def _about(runner: _Runner) -> float:
    """The most that a short lap holds."""
    per_s, too_fast = float(_LEAST), float(_MOST)
    while too_fast / per_s > _STEP:
        tried = (per_s * too_fast) ** 0.5
        per_s, too_fast = (tried, too_fast) if _holds(runner, tried, SHORT_S) else (per_s, tried)
    return per_s


def _fastest(runner: _Runner, per_s: float) -> float:
    """The rate comes down until a whole lap holds."""
    while not _holds(runner, per_s, runner.seconds):
        if (per_s := per_s / _STEP) < _LEAST:
            raise SystemExit(f"A gateway lost readings even at {_LEAST:,} a second.")
    return per_s


def _holds(runner: _Runner, per_s: float, seconds: int) -> bool:
    lap, is_done = _lap(runner, per_s, seconds)
    return is_done and lap.late_s < GRACE_S


def _lap(runner: _Runner, readings_per_s: float, seconds: int) -> tuple[Lap, bool]:
    """With whether everything arrived."""
    per_s = readings_per_s / runner.in_each
    datagrams = runner.first(_WARM_UP + round(per_s * seconds))
    warm_up, timed = at_rate(datagrams[:_WARM_UP], _WARM_UP_PER_S), at_rate(datagrams[_WARM_UP:], per_s)
    with runner.start() as running:
        running.track.play(warm_up)
        return (lap := running.track.play(timed)), not lap.lost and runner.is_done(running)


def _percentiles_ms(lap: Lap) -> list[float]:
    return [1000 * float(np.quantile(lap.delay_s, share, method="higher")) for share in (0.5, 0.99)]
