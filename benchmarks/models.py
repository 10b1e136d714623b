"""make bench-models"""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import faults_model, forecast_model
from benchmarks.figures import Figures
from hushmote.analyses.base import Analysis, take_step
from hushmote.config.settings import Kind
from hushmote.quantities import QUANTITIES
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.state.present import DerivedValue, StateChange
from hushmote_models.forecast import BIN_MS, DAYS, HOUR
from hushmote_tools.training.forecast import public
from tests.rigs.live_site import LiveSite

_NODES = 500
_START_MS = 1_800_000_000_000
_STARTING_STEPS = 25  # the forecaster reads a large site's past in parts
_ROUNDS = HOUR  # an hour of them, in which every node has its heartbeat


def measure_rounds(figures: Figures) -> None:
    """Each node plays one Intel mote. Its first two weeks are already in the store, as 6-minute means."""
    intel = public.trace(forecast_model.DATA / "intel_lab/six_minutes.csv.xz")
    channels = sorted(intel)
    figures.heading(
        f"A round of both models over {_NODES * len(channels):,} channels, with reading the store"
    )
    values = np.stack([intel[channel].values for channel in channels], -1).astype(float).round(3)
    now = DAYS * 24 * HOUR + 6 * HOUR  # a morning
    values = values[np.isnan(values[:, now - 1 : now + 3 * _ROUNDS]).mean((1, 2)) < 0.05]
    forecasts: list[StateChange] = []

    def signal(node: str, at_ms: int) -> list[float]:
        step, part = divmod(at_ms - _START_MS, BIN_MS)
        earlier, later = values[int(node) % len(values), now + step - 1 : now + step + 1]
        return list(earlier + (later - earlier) * part / BIN_MS)

    def hear(news: StateChange) -> None:
        if isinstance(news, DerivedValue):
            forecasts.append(news)

    with tempfile.TemporaryDirectory() as folder:
        declared = "".join(f"channels.{channel} = {{}}\n" for channel in channels)
        (site := Site(Path(folder))).config_file.write_text(
            "".join(f"[nodes.{n}]\n{declared}" for n in range(_NODES))
        )
        running, time_ms = LiveSite(site, _START_MS, signal, hear), _START_MS + BIN_MS * np.arange(-now, 0)
        for node in range(_NODES):
            for channel, past in zip(channels, values[node % len(values), :now].T, strict=True):
                running.pipeline.record(
                    Points(str(node), channel, Kind.ANALOGUE, QUANTITIES[channel].unit, time_ms, past)
                )
        both = [each for each in running.pipeline.analyses if each.name in ("faults", "forecasts")]
        for analysis in both:  # as if they had met this past as it came
            running.store.cursors.analyses[analysis.name].set(running.store.chunks.last_id())

        running.run_until(_START_MS + BIN_MS)
        start_s = sum(_step_s(running, analysis) for _ in range(_STARTING_STEPS) for analysis in both)
        rounds_s = []
        for _ in range(_ROUNDS):
            running.run_until(running.now_ms + BIN_MS)
            forecasts.clear()
            rounds_s.append([_step_s(running, analysis) for analysis in both])
        running.store.close()

    figures.report("CPU seconds from a start to the first forecasts", start_s)
    figures.check("channels forecast in the last round", len(forecasts), low=0.9 * _NODES * len(channels))
    for analysis, mean_s in zip(both, np.mean(rounds_s, 0), strict=True):
        figures.report(f"{analysis.name}: mean CPU seconds for a round", mean_s)
    figures.check("both: mean CPU seconds for a round", np.sum(rounds_s, 1).mean(), high=1)
    figures.check("both: CPU seconds for the slowest round", np.sum(rounds_s, 1).max(), high=1)


def _step_s(running: LiveSite, analysis: Analysis) -> float:
    began_s = time.process_time()
    running.pipeline.accept(
        take_step(analysis, running.config, running.pipeline.state(running.now_ms), running.store)
    )
    return time.process_time() - began_s


def main() -> None:
    figures = Figures()
    faults_model.measure(figures)
    forecast_model.measure(figures)
    measure_rounds(figures)
    figures.finish()


if __name__ == "__main__":
    main()
