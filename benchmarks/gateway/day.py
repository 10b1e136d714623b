"""The CPU time that a whole day of the Intel Lab costs, in all processes and with the idling."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.figures import Figures
from benchmarks.gateway.arena import Running, hushmote, peer, unused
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
    figures.report("messages from send-on-delta nodes", len(messages) - first)
    with peer() as running:
        theirs_s, lost = _cpu_s(running, messages[:first], messages[first:])
        figures.check("readings that Node-RED lost", lost, high=0)
        theirs_s += running.idle_s() * (DAY_MS - DAY_MS / TIMES) / 60_000  # its timers are not hastened
        figures.report("Node-RED, which stores nothing", theirs_s)

    for models, settings, share in (("off", MODELS_OFF, 0.5), ("on", "", 1)):
        with tempfile.TemporaryDirectory() as folder:
            start_ms = time.time_ns() // 1_000_000
            site = declare(Path(folder), nodes, settings)
            recorder = Recorder(site, start_ms, intel_lab(nodes, start_ms))
            warm_up, frames = recorder.frames(_WARM_UP), recorder.frames(_DAY)
            with unused(site) as copy, hushmote(copy, TIMES) as running:
                ours_s, _ = _cpu_s(running, warm_up, frames)
                with Store.for_reading(copy.store_file) as store:
                    unpublished = _readings(recorder.live.store, 0) - _readings(store, 0)
                    unpublished += _readings(store, store.cursors.history.get())
        figures.report(f"Hushmote, with {len(frames):,} frames and the models {models}", ours_s)
        figures.check("samples that it did not store and publish", unpublished, high=0)
        figures.check("share of Node-RED's", ours_s / theirs_s, high=share)


def _cpu_s(running: Running, warm_up: Sequence[Datagram], day: Sequence[Datagram]) -> tuple[float, int]:
    """With the readings lost. A second more is counted, in which work that was put off gets done."""
    running.track.play(hastened(warm_up, TIMES))
    before_s = running.cpu_s()
    lap = running.track.play(hastened(day, TIMES))
    time.sleep(_CATCH_UP_S)
    return running.cpu_s() - before_s, lap.lost


def _readings(store: Store, after: int) -> int:
    return sum(chunk.readings for _, chunk in store.chunks.after(after, -1) if chunk.form == Form.LINE)
