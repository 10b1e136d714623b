"""Routines and unusual events: real homes beside the paper's method, a simulated office, and speed."""

import random
import runpy
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.figures import SHARED, Figures
from hushmote.analyses.base import Findings, take_step
from hushmote.analyses.routines.analysis import Routines
from hushmote.analyses.routines.knowledge import VISIT_MS, Knowledge
from hushmote.analyses.routines.live_events import LiveEvents
from hushmote.analyses.routines.sources import What, sources_of
from hushmote.analyses.routines.trail import Trails
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind, SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.site.folder import Site
from hushmote.store.devices import Recent
from hushmote.store.store import Store
from hushmote_models.routines.habits import LEAST_DAYS, UNUSUAL, judge
from hushmote_models.routines.mining import mine
from hushmote_models.routines.stream import DAY_MS, Stream, Times
from hushmote_models.routines.walks import FROM_LIFT, TO_LIFT
from tests.rigs.office import FROM_LIFT_S, START_MS, TO_LIFT_S, Office

_HOUR_MS = 3_600_000
_OFFICES, _CLOSER_LOOKS = 20, 3
_DEVICES, _DAYS, _USES_A_DAY = 500, 365, 10

# The paper states neither threshold. These are its table's least linked probability, and our own.
_PAPER_LINKS_FROM, _PAPER_UNUSUAL = 0.18, UNUSUAL
_PAPER_LONGEST_LAG_MS = 300_000

Key = tuple[str, str]  # a node and a state
Log = dict[Key, Times]
Links = dict[tuple[Key, Key], tuple[float, float, float]]  # each with its window in ms, and its probability


def measure(figures: Figures) -> None:
    figures.heading("Routines in real homes, with a lift, night visits and decoys planted")
    figures.score("routines")
    _beside_the_paper(figures)
    _offices(figures)
    _speed(figures)


def _beside_the_paper(figures: Figures) -> None:
    check = runpy.run_path(str(SHARED / "acceptance/score"))
    for home in sorted(SHARED.glob("data/events/*.csv")):
        file, share, nights = check["planted"](home, random.Random(1))
        events, states = defaultdict(list), dict[str, str]()
        for row in check["rows"](file):
            if states.get(row["node"]) != row["state"]:
                events[row["node"], row["state"]].append(check["seconds"](row["time"]) * 1000)
            states[row["node"]] = row["state"]
        log = {key: np.array(times_ms) for key, times_ms in events.items()}
        for name, links, judged in (
            ("ours", _our_links, _our_alarms),
            ("the paper's", _paper_links, _paper_alarms),
        ):
            found = links(log)
            decoys = {frozenset((a, b)) for (a, _), (b, _) in found if "decoy" in a + b}
            opens_ms, closes_ms, probability = found.get((("hall_light", "off"), ("lift", "on")), (0, 0, 0))
            flagged = {key: times_ms[judged(times_ms)] for key, times_ms in log.items()}
            caught = len(nights & set((flagged["office_light", "on"] // 1000).tolist()))
            real = [
                key
                for key in log
                if "decoy" not in key[0] and key[0] not in ("office_light", "hall_light", "lift")
            ]
            alarms = {(key[0], at // VISIT_MS) for key in real for at in flagged[key].tolist()}
            days = np.ptp(np.concatenate(list(log.values()))) / DAY_MS - LEAST_DAYS
            figures.report(
                f"{home.stem}, {name}:",
                f"lift in {opens_ms / 1000:.0f} to {closes_ms / 1000:.0f} s "
                f"with {probability:.2f} (true {share:.2f}); "
                f"{len(decoys)} decoys linked; {caught} of {len(nights)} nights; "
                f"{len(alarms) / days:.1f} other alarms a day",
            )


def _our_links(log: Log) -> Links:
    keys, nodes = list(log), [node for node, _ in log]
    streams = [Stream(at, at, (at[0], at[-1]), nodes.index(node)) for (node, _), at in log.items()]
    return {
        (keys[each.first], keys[each.then]): (*each.window_ms, each.probability) for each in mine(streams)[0]
    }


def _paper_links(log: Log) -> Links:
    """Lags up to 300 s; a window from one deviation below their mean to two above; no test against chance."""
    found: Links = {}
    for first, then in permutations(log, 2):
        lags_ms = Stream(log[then], log[then], (0, 0), 0).next_after(log[first])
        near = lags_ms[(lags_ms > 0) & (lags_ms <= _PAPER_LONGEST_LAG_MS)]
        if first[0] != then[0] and len(near) >= 4:
            opens_ms, closes_ms = max(near.mean() - near.std(), 0), near.mean() + 2 * near.std()
            probability = float(np.sum((near >= opens_ms) & (near <= closes_ms))) / len(lags_ms)
            if probability >= _PAPER_LINKS_FROM:
                found[first, then] = opens_ms, closes_ms, probability
    return found


def _our_alarms(time_ms: Times) -> np.ndarray:
    return judge(time_ms)[0] < UNUSUAL


def _paper_alarms(time_ms: Times) -> np.ndarray:
    """The mass of the event's hour under one bell curve, as in its Table I, fitted on earlier days."""
    hours, day = time_ms % DAY_MS / _HOUR_MS, time_ms // DAY_MS
    flagged = np.zeros(len(time_ms), bool)
    for today in np.unique(day)[LEAST_DAYS:]:
        past = hours[day < today]
        bell = statistics.NormalDist(float(np.median(past)), max(float(past.std()), 0.01))
        mass = np.diff([bell.cdf(hour) for hour in range(25)])
        flagged[day == today] = mass[hours[day == today].astype(int)] < _PAPER_UNUSUAL
    return flagged


@contextmanager
def _site(declared: str, all_points: Iterable[Points]) -> Iterator[tuple[Store, SiteConfig]]:
    with TemporaryDirectory() as folder:
        site = Site(Path(folder)).ensure()
        site.config_file.write_text(declared)
        with Store.for_writing(site.store_file) as store:
            for points in all_points:
                record_points(store, points)
            store.commit()
            yield store, load_config(site.config_file)


def _learnt(store: Store, config: SiteConfig) -> Knowledge:
    Pipeline(store).accept(take_step(Routines(), config, None, store))
    store.commit()
    return Knowledge.load(store)


def _offices(figures: Figures) -> None:
    figures.heading("A simulated office of 5 storeys and 43 spaces, over 78 days")
    counts: Counter[str] = Counter()
    for seed in range(1, _OFFICES + 1):
        office = Office(seed)
        with _site(office.site_toml(), office.points()) as (store, config):
            known = _learnt(store, config)
            if seed <= _CLOSER_LOOKS:
                counts += _trails(office, store, config, known)
        for kind, truths_s in ((TO_LIFT, TO_LIFT_S), (FROM_LIFT, FROM_LIFT_S)):
            fit = known.regressions[kind]
            for name, true_s, fitted_s, margin_s in zip(
                ("intercept", "a hop", "a floor"), truths_s, fit.coefficients_s, fit.margins_s, strict=True
            ):
                assert margin_s is not None
                counts.update(intervals=1, held=int(abs(fitted_s - true_s) <= margin_s))
                if seed == 1:
                    name = f"{kind}, {name}: {fitted_s:.2f} s, whose 95% interval holds the paper's"
                    figures.check(name, true_s, fitted_s - margin_s, fitted_s + margin_s)
        if seed <= _CLOSER_LOOKS:
            counts += _rare_rooms(Office(seed, rare=1))
    figures.check(
        f"share of intervals that hold, in {_OFFICES} offices", counts["held"] / counts["intervals"], 0.85
    )
    figures.report(
        "rooms left 6 times, whose way to the lift is found:",
        f"{counts['with']} of {counts['rare']}, and {counts['without']} with no building declared",
    )
    figures.report(
        "first arrivals by lift that are traced to their room:", f"{counts['traced']} of {counts['rides']}"
    )


def _rare_rooms(office: Office) -> Counter[str]:
    counts = Counter(rare=len(office.rare_rooms))
    for name, declared in (("with", office.site_toml()), ("without", '[local]\ntime_zone = "UTC"')):
        with _site(declared, office.points()) as site:
            found = {(routine.first, routine.then) for routine in _learnt(*site).routines}
        for room in office.rare_rooms:
            counts[name] += (
                What(f"{room.name} light", "state", "off"),
                What("lift", "floor", room.level),
            ) in found
    return counts


def _trails(office: Office, store: Store, config: SiteConfig, known: Knowledge) -> Counter[str]:
    counts: Counter[str] = Counter()
    reader, sources = Reader(store), sources_of(store.series.all(), config)
    for day, (_, room, by_lift) in office.first_in.items():
        if by_lift and day % 2:
            trails = Trails(
                reader, sources, known.routines, START_MS + day * DAY_MS, START_MS + (day + 1) * DAY_MS
            )
            path = trails.follow(next(step for step in trails.starts() if step.what.node == "entrance"))
            counts.update(rides=1, traced=int(path[-1].what.node == f"{room.name} light"))
    return counts


def _busy_year() -> Iterator[Points]:
    """Devices that are all busy in the same ten hours. Each odd one follows the one before, half the time."""
    chance, on_s = np.random.default_rng(1), np.zeros(0)
    for device in range(_DEVICES):
        own_s = (
            np.repeat(np.arange(_DAYS) * 86_400, _USES_A_DAY)
            + chance.uniform(8, 18, _DAYS * _USES_A_DAY) * 3600
        )
        if device % 2:
            own_s = np.where(chance.random(len(on_s)) < 0.5, on_s + chance.normal(80, 15, len(on_s)), own_s)
        on_s = np.sort(own_s)
        off_s = on_s + np.minimum(chance.uniform(5, 1800, len(on_s)), np.diff(on_s, append=np.inf) / 2)
        time_ms = START_MS + (np.column_stack([on_s, off_s]).ravel() * 1000).astype(np.int64)
        yield Points(f"device {device}", "state", Kind.BINARY, "", time_ms, np.tile([1.0, 0.0], len(on_s)))


def _speed(figures: Figures) -> None:
    figures.heading(
        f"A year of {_DEVICES} devices, {2 * _DEVICES * _DAYS * _USES_A_DAY:,} events, in CPU time"
    )
    with _site('[local]\ntime_zone = "Europe/Rome"', _busy_year()) as (store, config):
        started = time.process_time()
        known = _learnt(store, config)
        figures.check("reading, mining and storing, s", time.process_time() - started, high=30)
        pairs = {frozenset((each.first.node, each.then.node)) for each in known.routines}
        planted = {frozenset((f"device {at}", f"device {at + 1}")) for at in range(0, _DEVICES, 2)}
        figures.report(
            "planted pairs found:",
            f"{len(pairs & planted)} of {len(planted)}, and {len(pairs - planted)} others",
        )

        now_ms, analysis, pipeline = (
            START_MS + (_DAYS + 1) * DAY_MS + 10 * _HOUR_MS,
            Routines(),
            Pipeline(store),
        )

        def step_ms() -> float:
            started = time.process_time()
            pipeline.accept(take_step(analysis, config, pipeline.state(now_ms), store))
            return (time.process_time() - started) * 1000

        figures.report("a step with nothing new, ms", statistics.median(step_ms() for _ in range(200)))
        steps_ms = []
        for series in store.series.all()[:100]:
            now_ms += 10
            store.devices.add_recent([Recent(series.id, now_ms, 1)])
            steps_ms.append(step_ms())
        figures.report("a step that finds, reads and judges a live event, ms", statistics.median(steps_ms))
        watch, findings, started = LiveEvents(known, now_ms), Findings(), time.process_time()
        for habit in known.habits:
            watch.judge(habit.what, now_ms, now_ms, UTC, findings)
        figures.check("judging it, ms", (time.process_time() - started) * 1000 / len(known.habits), high=1)


if __name__ == "__main__":
    measure(figures := Figures())
    figures.finish()
