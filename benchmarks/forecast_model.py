"""The forecaster's figures, for `make bench-models`."""

import csv
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import forecast_elsewhere, forecast_rivals
from benchmarks.figures import SHARED, Figures
from hushmote.analyses.base import take_step
from hushmote.analyses.forecasts.live import Forecasts
from hushmote.site.folder import Site
from hushmote.state.present import DerivedValue, LiveValue, StateChange
from hushmote.times import parse_iso
from hushmote_models.forecast import BIN_MS, DAY, HOUR, LAYOUT
from hushmote_models.forecast.past import Past
from hushmote_models.forecast.scoring import backtest
from hushmote_models.model import Model, read_model, shipped_folder
from hushmote_tools.training.forecast import network, public
from tests.rigs.live_site import LiveSite

DATA = SHARED / "data"
_RATIO = "error / no-change error"


def measure(figures: Figures) -> None:
    model = read_model(shipped_folder("forecast"), LAYOUT)
    figures.heading("Forecasts an hour ahead, on the last 30% of the Intel Lab recording")
    figures.score("forecast")
    _beside_others(figures, model)
    _elsewhere(figures, model)
    _live(figures, model)


def _beside_others(figures: Figures, model: Model) -> None:
    intel = public.trace(DATA / "intel_lab/six_minutes.csv.xz")
    in_float = network.in_float(network.unpacked(model.floats))
    for channel in ("temperature", "humidity"):
        figures.heading(f"The same {channel}s, with no marks and no step added: {_RATIO}")
        past, split = intel[channel], public.INTEL_TEST
        (int8,), (floats,) = backtest(model.run, past, split), backtest(in_float, past, split)
        figures.report("boosted trees", forecast_rivals.boosted_trees(past, split))
        figures.report("the paper's plain Bi-LSTM", forecast_rivals.plain_bi_lstm(past, split))
        figures.report("ours in float", floats.ratio)
        figures.report("ours in int8", int8.ratio)
        figures.check(
            f"{channel}: int8 off float, % of error", 100 * abs(int8.ratio / floats.ratio - 1), high=1
        )
        figures.check(
            f"{channel}: int8 off float, % of coverage", 100 * abs(int8.covered / floats.covered - 1), high=1
        )


def _elsewhere(figures: Figures, model: Model) -> None:
    for name, recording in forecast_elsewhere.recordings(DATA):
        figures.heading(f"Held out, the last 30% of: {name}")
        first, end = next((past.first, past.end) for past in recording.values())
        groups = np.repeat(np.arange(len(recording)), [len(past.values) for past in recording.values()])
        together = Past.plain(first, np.concatenate([past.values for past in recording.values()]), groups)
        scores = backtest(model.run, together, end - (end - first) * 3 // 10)
        for channel, score in zip(recording, scores, strict=True):
            if score.scored:
                figures.check(f"{channel} ({score.covered:.0%} inside): {_RATIO}", score.ratio, high=1)

    figures.heading("The flat's reports, through `import` and `forecast`")
    with tempfile.TemporaryDirectory() as folder:
        forecast_elsewhere.write_trace(forecast_elsewhere.flat(DATA), trace := Path(folder, "flat.csv"))
        figures.score("forecast", str(trace), "--at-most", "1")


def _live(figures: Figures, model: Model) -> None:
    """Only the live value tells of the present here, and it is coarser than history."""
    figures.heading("Live: an office's readings through a node with the default bounds, after two days")
    path, columns = DATA / "occupancy/datatest2.txt", {"co2": 5, "humidity": 3, "temperature": 2}
    with path.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    readings = [[float(row[at]) for at in columns.values()] for row in rows]
    start_ms, truth = parse_iso(rows[0][1]), public.office(path)
    start = start_ms // BIN_MS + 2 * DAY
    live: dict[str, float] = {}
    made: dict[str, list[tuple[float, ...]]] = {channel: [] for channel in columns}

    def hear(news: StateChange) -> None:
        if isinstance(news, LiveValue) and isinstance(news.value, int | float):
            live[news.channel] = news.value
        elif isinstance(news, DerivedValue) and (step := running.now_ms // BIN_MS - 1) >= start:
            ends = np.array([news.fields[key] for key in ("value", "low", "high")])[:, -1]
            came = truth[news.channel].reading(np.array([step + HOUR]))[0, 0]
            made[news.channel].append((came, live[news.channel], *ends))

    with tempfile.TemporaryDirectory() as folder:
        channels = "".join(f"channels.{channel} = {{}}\n" for channel in columns)
        (site := Site(Path(folder))).config_file.write_text(f"[nodes.office]\nperiod_s = 60\n{channels}")
        running = LiveSite(site, start_ms, lambda _, at_ms: readings[(at_ms - start_ms) // 60_000], hear)
        analysis = Forecasts()
        for end in range(start_ms // BIN_MS + 1, truth["co2"].end - HOUR):
            running.run_until(end * BIN_MS)
            running.pipeline.accept(
                take_step(analysis, running.config, running.pipeline.state(running.now_ms), running.store)
            )
        running.store.close()
    for channel, outcomes in made.items():
        came, unchanged, value, low, high = np.array(outcomes).T
        inside = np.mean((low <= came) & (came <= high))
        ratio = np.abs(came - value).sum() / np.abs(came - unchanged).sum()
        figures.check(f"{channel} ({inside:.0%} inside): error / error of the live value", ratio, high=1)
        figures.report("  the same forecasts' mean error", np.abs(came - value).mean())
        past = truth[channel]
        hourly = np.abs(
            np.subtract(*(past.reading(np.arange(start, past.end - HOUR) + by) for by in (HOUR, 0)))
        )
        figures.report("  and in a backtest", backtest(model.run, past, start)[0].ratio * np.nanmean(hourly))
