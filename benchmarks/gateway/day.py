"""The CPU time that a whole day of the Intel Lab costs, in all processes and with the idling."""

import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.figures import Figures
from benchmarks.gateway.arena import Running, hushmote, peer, unused
from benchmarks.gateway.rounds import side_by_side
from benchmarks.gateway.sites import MODELS_OFF, declare, intel_lab, names
from benchmarks.gateway.traffic import (
    PERIOD_MS,
    Datagram,
    Recorder,
    hastened,
    send_on_delta,
    spread,
)
from benchmarks.year import HISTORY, intel_motes
from hushmote.site.folder import Site
from hushmote.store.chunks import Form
from hushmote.store.store import Store
from hushmote.times import DAY_MS

TIMES = 480  # a day in three minutes
_WARM_UP, _DAY = DAY_MS // PERIOD_MS // 4, DAY_MS // PERIOD_MS  # in periods
_CATCH_UP_S = 1


def measure(figures: Figures) -> None:
    nodes = names(len(intel_motes()))
    figures.heading(f"CPU seconds for a day of {len(nodes)} Intel Lab motes, played {TIMES:,} times as fast")
    messages = spread(send_on_delta(nodes, intel_lab(nodes, 0), HISTORY, _WARM_UP + _DAY))
    first = next(at for at, each in enumerate(messages) if each.at_s * 1000 >= _WARM_UP * PERIOD_MS)
    with tempfile.TemporaryDirectory() as folder:
        start_ms = time.time_ns() // 1_000_000
        site = declare(Path(folder), nodes)
        recorder = Recorder(site, start_ms, intel_lab(nodes, start_ms))
        warm_up, frames = recorder.frames(_WARM_UP), recorder.frames(_DAY)
        ours = partial(_ours, site, nodes, warm_up, frames, _readings(recorder.live.store, 0))
        peers = partial(_theirs, messages[:first], messages[first:])
        theirs, off, on = side_by_side([peers, partial(ours, MODELS_OFF), partial(ours, "")])

    theirs_s = median(cpu_s for cpu_s, _ in theirs)
    figures.report(f"Node-RED, with {len(messages) - first:,} messages from send-on-delta nodes", theirs_s)
    figures.check("readings that it lost", sum(lost for _, lost in theirs), high=0)
    for models, rounds, share in (("off", off, 0.5), ("on", on, 1)):
        ours_s = median(cpu_s for cpu_s, _ in rounds)
        figures.report(f"Hushmote, with {len(frames):,} frames and the models {models}", ours_s)
        figures.check("samples that it did not store and publish", sum(lost for _, lost in rounds), high=0)
        figures.check("share of Node-RED's, which stores nothing", ours_s / theirs_s, high=share)


def _theirs(warm_up: Sequence[Datagram], day: Sequence[Datagram]) -> tuple[float, int]:
    with peer() as running:
        cpu_s, lost = _cpu_s(running, warm_up, day)
        return cpu_s + running.idle_s() * (
            DAY_MS - DAY_MS / TIMES
        ) / 60_000, lost  # its timers are not hastened


def _ours(
    site: Site,
    nodes: Sequence[str],
    warm_up: Sequence[Datagram],
    day: Sequence[Datagram],
    samples: int,
    settings: str,
) -> tuple[float, int]:
    with unused(site) as copy, hushmote(declare(copy.folder, nodes, settings), TIMES) as running:
        cpu_s, _ = _cpu_s(running, warm_up, day)
        with Store.for_reading(copy.store_file) as store:
            return cpu_s, samples - _readings(store, 0) + _readings(store, store.cursors.history.get())


def _cpu_s(running: Running, warm_up: Sequence[Datagram], day: Sequence[Datagram]) -> tuple[float, int]:
    """With the readings lost. A second more is counted, in which work that was put off gets done."""
    running.track.play(hastened(warm_up, TIMES))
    before_s = running.cpu_s()
    lap = running.track.play(hastened(day, TIMES))
    time.sleep(_CATCH_UP_S)
    return running.cpu_s() - before_s, lap.lost


def _readings(store: Store, after: int) -> int:
    return sum(chunk.readings for _, chunk in store.chunks.after(after, -1) if chunk.form == Form.LINE)
