"""The CPU time that a day of the Intel Lab costs."""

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
from hushmote.analyses.base import take_step
from hushmote.series.hours import DAY_MS
from hushmote.store.chunks import Form
from hushmote.store.store import Store

TIMES = 1440  # a day in a minute
_WARM_UP, _DAY = DAY_MS // PERIOD_MS // 4, DAY_MS // PERIOD_MS  # in periods
_CATCH_UP_S, _IDLE_S = 3, 30


def measure(figures: Figures) -> None:
    nodes, start_ms = names(len(intel_motes())), time.time_ns() // 1_000_000
    figures.heading(f"CPU seconds for a day of {len(nodes)} Intel Lab motes, played {TIMES:,} times as fast")
    messages = spread(send_on_delta(nodes, intel_lab(nodes, 0), HISTORY, _WARM_UP + _DAY))
    first = next(at for at, each in enumerate(messages) if each.at_s * 1000 >= _WARM_UP * PERIOD_MS)
    figures.report("messages from send-on-delta nodes", len(messages) - first)
    with peer() as running:
        theirs_s, lost = _cpu_s(running, messages[:first], messages[first:])
        figures.check("readings that Node-RED lost", lost, high=0)
        figures.report("Node-RED", theirs_s)
        theirs_idle_s = _idle_s(running)

    with tempfile.TemporaryDirectory() as folder:
        site = declare(Path(folder), nodes, MODELS_OFF)
        recorder = Recorder(site, start_ms, intel_lab(nodes, start_ms))
        warm_up, frames = recorder.frames(_WARM_UP), recorder.frames(_DAY)
        figures.report("frames from Hushmote's nodes", len(frames))
        with unused(site) as copy, hushmote(copy, TIMES) as running:
            ours_s, _ = _cpu_s(running, warm_up, frames)
            with Store.for_reading(copy.store_file) as store:
                unpublished = _readings(recorder.live.store, 0) - _readings(store, 0)
                unpublished += _readings(store, store.cursors.history.get())
        figures.check("samples that Hushmote did not store and publish", unpublished, high=0)
        figures.report("Hushmote, models off", ours_s)
        figures.check("share of Node-RED's", ours_s / theirs_s, high=0.5)

        site = declare(Path(folder, "with models"), nodes)
        figures.report(
            "the models, in virtual time", _models_s(Recorder(site, start_ms, intel_lab(nodes, start_ms)))
        )
        with hushmote(site) as running:
            figures.report(f"Hushmote idling for a real day, from {_IDLE_S} s", _idle_s(running))
        figures.report("Node-RED likewise", theirs_idle_s)


def _cpu_s(running: Running, warm_up: Sequence[Datagram], day: Sequence[Datagram]) -> tuple[float, int]:
    """With the readings lost. A few seconds more are counted, in which work that was put off gets done."""
    running.track.play(hastened(warm_up, TIMES))
    before_s = running.cpu_s()
    lap = running.track.play(hastened(day, TIMES))
    time.sleep(_CATCH_UP_S)
    return running.cpu_s() - before_s, lap.lost


def _readings(store: Store, after: int) -> int:
    return sum(chunk.readings for _, chunk in store.chunks.after(after, -1) if chunk.form == Form.LINE)


def _idle_s(running: Running) -> float:
    before_s = running.cpu_s()
    time.sleep(_IDLE_S)
    return (running.cpu_s() - before_s) * DAY_MS / 1000 / _IDLE_S


def _models_s(recorder: Recorder) -> float:
    """Each takes a step for each period of the second day, about as often as in the daemon."""
    live, spent_s = recorder.live, 0.0
    recorder.frames(_DAY)
    models = [each for each in live.pipeline.analyses if each.name in ("faults", "forecasts")]
    for _ in range(_DAY):
        recorder.frames(1)
        began_s = time.process_time()
        for model in models:
            live.pipeline.accept(take_step(model, live.config, live.pipeline.state(live.now_ms), live.store))
        spent_s += time.process_time() - began_s
    return spent_s
