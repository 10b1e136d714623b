"""The forecaster's figures, for `make bench-models`."""

import csv
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import forecast_elsewhere, forecast_rivals
from benchmarks.figures import SHARED, Figures
from hushmote.analyses.base import take_step
from hushmote.analyses.forecasts.analysis import Forecasts
from hushmote.config.settings import Kind
from hushmote.quantities import QUANTITIES
from hushmote.series.recording import Points
from hushmote.site.folder import Site
from hushmote.state.present import DerivedValue, State
from hushmote.times import parse_iso
from hushmote_models.forecast import BIN_MS, DAY, HOUR, LAYOUT
from hushmote_models.forecast.past import Past
from hushmote_models.forecast.scoring import backtest
from hushmote_models.model import Model, read_model, shipped_folder
from hushmote_tools.training.faults.public import read_traces
from hushmote_tools.training.forecast import network, public
from tests.rigs.live_site import LiveSite

DATA = SHARED / "data"
_LIVE_TARGETS = {"temperature": 0.70}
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
        figures.heading(f"The same {channel}, with no marks and no step added: {_RATIO}")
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
    """Through real node cores with the default bounds, the pipeline and the analysis."""
    figures.heading("Live: an office's readings, after two days")
    with (path := DATA / "occupancy/datatest2.txt").open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    columns, truth = {"co2": 5, "humidity": 3, "temperature": 2}, public.office(path)
    readings = np.array([[[float(row[at]) for at in columns.values()] for row in rows]])
    start_ms, truth = parse_iso(rows[0][1]), {channel: truth[channel] for channel in columns}
    _score_live(figures, model, truth, readings, start_ms, start_ms // BIN_MS + 2 * DAY)

    figures.heading("Live: the last 30% of the Intel Lab recording, with the rest as history")
    intel = public.trace(path := DATA / "intel_lab/six_minutes.csv.xz")
    truth, raw = (
        {channel: intel[channel] for channel in ("humidity", "temperature")},
        read_traces(DATA / "intel_lab/readings.csv.xz"),
    )
    minutes_ms = np.arange(public.INTEL_TEST * BIN_MS, intel["humidity"].end * BIN_MS, 60_000)
    motes = public.nodes_in(path)
    readings = np.full((len(motes), len(minutes_ms), len(truth)), np.nan)
    for (row, mote), (column, channel) in product(enumerate(motes), enumerate(truth)):
        low, high = QUANTITIES[channel].plausible
        trace = raw[mote, channel][(raw[mote, channel].value > low) & (raw[mote, channel].value < high)]
        known = ~np.isnan(truth[channel].reading(minutes_ms // BIN_MS)[row])
        if known.any():  # the motes' radios lost samples that a node would have had
            readings[row, known, column] = np.interp(minutes_ms[known], trace.time_ms, trace.value)
    _score_live(figures, model, truth, readings, int(minutes_ms[0]), public.INTEL_TEST)


def _score_live(
    figures: Figures, model: Model, truth: public.Recording, readings: np.ndarray, start_ms: int, start: int
) -> None:
    """`readings` is [node, minute, channel] from `start_ms`. Forecasts count from the bin `start`."""
    made: dict[str, list[tuple[float, ...]]] = {channel: [] for channel in truth}
    for step, state, forecast in _live_forecasts(truth, readings, start_ms):
        now = state.value(forecast.node, forecast.channel)
        exact, came = truth[forecast.channel].reading(np.array([step, step + HOUR]))[int(forecast.node)]
        if step >= start and now and not np.isnan(exact + came):
            ends = np.array([forecast.fields[key] for key in ("value", "low", "high")])[:, -1]
            made[forecast.channel].append((came, exact, float(now.value or 0), *ends))
    for channel, outcomes in made.items():
        came, exact, live, value, low, high = np.array(outcomes).T
        error, inside = np.abs(came - value).mean(), np.mean((low <= came) & (came <= high))
        title = f"{channel} ({inside:.0%} inside): error / error of the live value"
        figures.check(title, error / np.abs(came - live).mean(), high=_LIVE_TARGETS.get(channel, 1))
        figures.report(
            "  over the error of the exact reading, which a gateway lacks",
            error / np.abs(came - exact).mean(),
        )
        figures.report(
            "  and a backtest on exact readings, over the same",
            backtest(model.run, truth[channel], start)[0].ratio,
        )


def _live_forecasts(
    truth: public.Recording, readings: np.ndarray, start_ms: int
) -> Iterator[tuple[int, State, DerivedValue]]:
    """Each with its step and the state then. The recording's bins before `start_ms` are stored first."""
    with tempfile.TemporaryDirectory() as folder:
        channels = "".join(f"channels.{channel} = {{}}\n" for channel in truth)
        nodes = (f"[nodes.{node}]\nperiod_s = 60\n{channels}" for node in range(len(readings)))
        (site := Site(Path(folder))).config_file.write_text("".join(nodes))
        running = LiveSite(
            site,
            start_ms,
            lambda node, at_ms: readings[int(node), (at_ms - start_ms) // 60_000].tolist(),
            lambda news: None,
        )
        for channel, past in truth.items():
            time_ms, unit = np.arange(past.first, start_ms // BIN_MS) * BIN_MS, QUANTITIES[channel].unit
            for node, values in enumerate(
                past.values[:, : len(time_ms)].astype(float) if len(time_ms) else ()
            ):
                running.pipeline.record(Points(str(node), channel, Kind.ANALOGUE, unit, time_ms, values))
        analysis = Forecasts()
        running.store.cursors.analyses[analysis.name].set(running.store.chunks.last_id())
        for end in range(start_ms // BIN_MS + 1, next(iter(truth.values())).end - HOUR):
            running.run_until(end * BIN_MS)
            state = running.pipeline.state(running.now_ms)
            running.pipeline.accept(step := take_step(analysis, running.config, state, running.store))
            yield from ((end - 1, state, each) for each in step.findings.values)
        running.store.close()
