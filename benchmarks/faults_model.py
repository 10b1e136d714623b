"""The fault model on the benchmark of de Bruijn et al., on real battery deaths, and on healthy buildings."""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.figures import SHARED, Figures
from hushmote.analyses.faults import create
from hushmote.analyses.faults.history import prior_of
from hushmote.config.settings import Kind
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import Reader
from hushmote.series.recording import Points
from hushmote.store.marks import GOOD
from hushmote.store.store import Store
from hushmote.times import parse_iso
from hushmote_models.faults.candidates import Case, whole_cases
from hushmote_models.faults.classifier import Kinds, Model, classify
from hushmote_models.faults.trace import HOUR_MS, Flags, Prior, Trace
from hushmote_models.runner import Runner
from hushmote_tools.training.faults import fitting, public
from hushmote_tools.training.faults.elm import fit_plain_elm
from hushmote_tools.training.faults.evaluation import Tally

_DATA = SHARED / "data"
_SITES = ("intel", "santander")
_BATTERIES_GOOD_UNTIL_MS = parse_iso("2004-03-18T00:00:00Z")

Traces = Mapping[tuple[str, str], Trace]


def measure(figures: Figures) -> None:
    figures.heading("Faults: the acceptance check")
    figures.score("faults")
    for site in _SITES:
        import_and_replay(figures, site)
    battery_deaths(figures)
    other_buildings(figures)
    other_methods(figures)


def import_and_replay(figures: Figures, site: str) -> None:
    figures.heading(f"Faults: {site}, through import and through replay")
    traces, truth = _benchmark(site)
    f1 = {}
    for command in ("import", "replay"):
        with tempfile.TemporaryDirectory() as folder:
            arguments = [
                command,
                _DATA / f"faults/{site}_faulty.csv.xz",
                "--ignore",
                "fault",
                "--site",
                folder,
            ]
            subprocess.run(
                [sys.executable, "-m", "hushmote_tools", *arguments], check=True, capture_output=True
            )
            tally = Tally()
            with Store.for_reading(Path(folder) / "store.sqlite") as store:
                for (node, _), marked, _ in _marked(store):
                    tally.add(traces[node], truth[node], marked.astype(np.int8))
        f1[command] = tally.f1
        figures.report(f"{command}:", _worded(tally))
    figures.check("F1 lost through replay", f1["import"] - f1["replay"], high=0.03)


def battery_deaths(figures: Figures) -> None:
    figures.heading("Faults: the raw Intel recording")
    store, cpu_s = _analysed(public.read_traces(_DATA / "intel_lab/readings.csv.xz"))
    dead: dict[str, list[Flags]] = defaultdict(list)
    early: dict[str, Tally] = defaultdict(Tally)
    for (_, channel), marked, trace in _marked(store):
        absurd = {"temperature": trace.value > 60, "humidity": trace.value < 0}.get(channel, marked & False)
        if absurd.sum() >= 100:
            dead[channel].append(marked[absurd])
        sound = (trace.time_ms < _BATTERIES_GOOD_UNTIL_MS) & ~absurd
        if sound.any():
            early[channel].add(trace[sound], np.zeros(sound.sum(), np.int8), marked[sound].astype(np.int8))
    for channel, motes in dead.items():
        found = sum(bool(marked.any()) for marked in motes)
        figures.check(f"{channel}: dying motes marked, of {len(motes)}", found, low=len(motes))
        figures.report(f"{channel}: % of absurd readings marked", 100 * np.concatenate(motes).mean())
    for channel, tally in early.items():
        figures.report(f"{channel}: episodes a sensor-week before 18 March", tally.alarm_rate)
    figures.report("CPU seconds for its 9 million samples", cpu_s)


def other_buildings(figures: Figures) -> None:
    figures.heading("Faults: episodes a sensor-week in recordings that the model was not trained on")
    groups = {
        "open_smart_home": sorted((_DATA / "buildings/open_smart_home").glob("*.csv")),
        "AirQualityUCI": [_DATA / "exports/AirQualityUCI.csv"],
        "office_temperature": [_DATA / "exports/office_temperature_fahrenheit.csv"],
    }
    for name, paths in groups.items():
        traces = {
            key: each for path in paths for key, each in public.read_traces(path, missing="-200").items()
        }
        tallies: dict[str, Tally] = defaultdict(Tally)
        for subject, marked, trace in _marked(_analysed(traces)[0]):
            if found := prior_of(*subject, ""):
                quantity = found.group if found.prior.grain else "other"
                tallies[quantity].add(trace, np.zeros(len(trace), np.int8), marked.astype(np.int8))
        for quantity, tally in sorted(tallies.items()):
            figures.check(f"{name}, {quantity}", tally.alarm_rate, high=1)


def other_methods(figures: Figures) -> None:
    """Only the int8 model is shipped, so this trains it again, the same way, to have its float form."""
    figures.heading("Faults: float, int8, the paper's plain ELM on the same features, and fixed rules")
    elm, rows = fitting.fit_public(*public.recordings(_DATA), lambda done: None)
    plain = fit_plain_elm(rows, fitting.UNITS, np.random.default_rng(1))

    def by(model: Model) -> Callable[[Case], Kinds]:
        return lambda case: classify(case, model)

    methods = {"float": by(elm), "int8": by(Runner(elm.tflite())), "plain": by(plain), "rules": _fixed_rules}
    prior = found.prior if (found := prior_of("", "temperature", "")) else Prior()
    for site in _SITES:
        traces, truth = _benchmark(site)
        cases, tallies = whole_cases(list(traces.values()), prior), {name: Tally() for name in methods}
        for name, method in methods.items():
            for node, case in zip(traces, cases, strict=True):
                tallies[name].add(case.trace, truth[node], method(case))
            figures.report(f"{site}, {name}:", _worded(tallies[name]))
        exact, rounded = tallies["float"].scores(), tallies["int8"].scores()
        worst = max(abs(rounded[name] / score - 1) for name, score in exact.items() if score)
        figures.check(f"{site}: int8 differs from float by %", 100 * worst, high=1)


def _fixed_rules(case: Case) -> Kinds:
    """A spike of 3 °C, steps of 1 °C all around, or an hour without change."""
    trace = case.trace
    around = np.median(sliding_window_view(np.pad(trace.value, 2, "edge"), 5), axis=1)
    steps = np.median(sliding_window_view(np.pad(trace.size, 5, "edge"), 11), axis=1)
    flat_ms = trace.time_ms[case.run_end] - trace.time_ms[trace.run_start]
    faulty: Flags = (np.abs(trace.value - around) > 3) | (steps > 1) | (flat_ms >= HOUR_MS)
    return faulty.astype(np.int8)


def _benchmark(site: str) -> tuple[dict[str, Trace], dict[str, Kinds]]:
    read = public.read_traces(_DATA / f"faults/{site}_faulty.csv.xz")
    traces = {node: trace for (node, channel), trace in read.items() if channel == "temperature"}
    return traces, {node: (read[node, "fault"].value > 0).astype(np.int8) for node in traces}


def _analysed(traces: Traces) -> tuple[Store, float]:
    """And the CPU seconds that the analysis took."""
    pipeline = Pipeline(Store.in_memory())
    pipeline.analyses = [create()]
    for (node, channel), trace in traces.items():
        if len(trace):
            pipeline.record(
                Points(node, channel, Kind.ANALOGUE, "", trace.time_ms, trace.value.astype(float))
            )
    started = time.process_time()
    pipeline.analyse()
    return pipeline.store, time.process_time() - started


def _marked(store: Store) -> Iterator[tuple[tuple[str, str], Flags, Trace]]:
    reader = Reader(store)
    for series in store.series.all():
        samples = reader.read(series.id)
        samples = samples[~np.isnan(samples.value)]
        yield (
            (series.node, series.channel),
            samples.quality != GOOD,
            Trace.exact(samples.time_ms, samples.value),
        )


def _worded(tally: Tally) -> str:
    return ", ".join(f"{name} {score:.4f}" for name, score in tally.scores().items() if "alarms" not in name)
