"""Who answers a request, scored by the requester's own hidden readings in the Intel Lab recording."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from benchmarks.figures import SHARED, Figures
from hushmote.building.relationships.classifier import by_rules
from hushmote.building.relationships.positions import Position
from hushmote.building.requests.request import Request, need_of
from hushmote.building.requests.routing import Router
from hushmote.building.requests.service import RequestService
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.quantities import QUANTITIES
from hushmote.series.recording import Points, record_points
from hushmote.state.present import LiveValue, Origin, Presence, Source, State
from hushmote.store.store import Store
from hushmote_models.forecast import BIN_MS
from hushmote_models.forecast.past import Past
from hushmote_tools.training.forecast import public
from hushmote_tools.training.routing.dataset import intel_profiles
from hushmote_tools.training.routing.fitting import is_held_out

_TARGETS = {"temperature": 0.78, "humidity": 0.68}
_STRIDE = 53  # bins between requests, which so come at every time of day
_DRAWS = 5  # of which positions are missing


class Outcome(NamedTuple):
    """The errors of the chosen device and of the rules' choice, and the error that the answer stated."""

    chosen: float
    ruled: float
    stated: float


def measure(figures: Figures) -> None:
    path, profiles = SHARED / "data/intel_lab/six_minutes.csv.xz", intel_profiles(SHARED / "data")
    lab, names = public.trace(path), public.nodes_in(path)
    placed = {mote: profiles[mote].position for mote in names if mote in profiles}
    random, left_out = Random(1), [mote for mote in placed if is_held_out(mote)]
    gappy = [
        {mote: None if random.random() < 1 / 3 else at for mote, at in placed.items()} for _ in range(_DRAWS)
    ]
    for channel, target in _TARGETS.items():
        figures.heading(f"Routing, {channel}: the chosen device's error over the nearest's, on the last 30%")
        past = lab[channel]

        def errors(
            positions: Mapping[str, Position | None], asking: Sequence[str], remembered: bool
        ) -> Outcome:
            outcomes = _outcomes(channel, past, names, positions, asking, remembered)  # noqa: B023
            return Outcome(*np.mean(list(outcomes), axis=0))

        known, new = errors(placed, list(placed), True), errors(placed, left_out, False)
        figures.check(f"{channel}, for a requester with a past", known.chosen / known.ruled, high=target)
        figures.check(f"{channel}, with none, on motes left out of training", new.chosen / new.ruled, high=1)
        for name, ratio in _fixed_choices(past, names, placed).items():
            figures.report(name, ratio)
        for name, outcome in (("with a past", known), ("with none", new)):
            figures.report(f"the stated error over the actual one, {name}", outcome.stated / outcome.chosen)
        for name, remembered in (("a past", True), ("no past", False)):
            for draw, positions in enumerate(gappy, 1):
                outcome = errors(positions, left_out, remembered)
                title = f"{channel}, a third of positions missing (draw {draw}) and {name}"
                figures.check(f"{title}, over the rules' choice", outcome.chosen / outcome.ruled, high=1)


def _outcomes(
    channel: str,
    past: Past,
    names: Sequence[str],
    positions: Mapping[str, Position | None],
    asking: Sequence[str],
    remembered: bool,
) -> Iterator[Outcome]:
    """The store has at most the first 70%. Later readings are live values, and never the requester's own."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "site.toml")).write_text(_site_toml(channel, positions))
        config, store, service, need = (
            load_config(file),
            Store.in_memory(),
            RequestService(),
            need_of(channel),
        )
        unit, rows = QUANTITIES[channel].unit, {mote: names.index(mote) for mote in positions}
        earlier = public.before(past, public.INTEL_TEST)
        for mote, row in rows.items() if remembered else ():
            time_ms = np.arange(earlier.first, earlier.end) * BIN_MS
            record_points(
                store, Points(mote, channel, Kind.ANALOGUE, unit, time_ms, earlier.values[row].astype(float))
            )
        router = Router(graph := service.social_graph(config, store, State(earlier.end * BIN_MS)))
        by_rule = {
            mote: [
                graph.profiles[it.device].name
                for it in router.route(graph.numbers[mote], need, by_rules)[channel]
            ]
            for mote in asking
        }
        for step in range(earlier.end, past.end, _STRIDE):
            column, now_ms = past.reading(np.array([step]))[:, 0].tolist(), step * BIN_MS
            read = {mote: column[row] for mote, row in rows.items() if not np.isnan(column[row])}
            sources = {mote: _source(mote, channel, read.get(mote), now_ms) for mote in rows}
            for mote in read.keys() & asking if len(read) > 1 else ():
                state = State(now_ms, sources | {mote: _source(mote, channel, None, now_ms)})
                (device,) = service.answer(Request(mote, need), config, store, state)["devices"]
                (reading,), ruled = device["readings"], next(read[it] for it in by_rule[mote] if it in read)
                yield Outcome(
                    abs(reading["value"] - read[mote]), abs(ruled - read[mote]), reading["expected_error"]
                )


def _site_toml(channel: str, positions: Mapping[str, Position | None]) -> str:
    return "".join(
        f'[profiles.devices.{mote}]\nchannels.{channel} = "{channel}"\n'
        + (f"position = [{position.x}, {position.y}]\n" if position else "")
        for mote, position in positions.items()
    )


def _source(mote: str, channel: str, value: float | None, now_ms: int) -> Source:
    status, unit = "offline" if value is None else "live", QUANTITIES[channel].unit
    values = {channel: LiveValue(mote, channel, value, status, None, unit, now_ms)}
    return Source(mote, Origin.DEVICE, Presence.ONLINE, now_ms, values)


def _fixed_choices(
    past: Past, names: Sequence[str], positions: Mapping[str, Position | None]
) -> dict[str, float]:
    """Each ranks the others once, and takes the first that has a reading."""
    values = past.values[[names.index(mote) for mote in positions]]
    apart, cut = np.abs(values[:, None] - values), public.INTEL_TEST - past.first
    apart[np.diag_indices(len(values))] = np.nan
    later, points = apart[..., cut::_STRIDE], np.array([complex(*it[:2]) for it in positions.values() if it])

    def error(costs: np.ndarray) -> float:
        first = np.where(np.isnan(later), np.inf, costs[..., None]).argmin(1)
        return float(np.nansum(np.take_along_axis(later, first[:, None], 1)))

    nearest = error(np.abs(points[:, None] - points))
    periods = {"picking by past agreement": apart[..., :cut], "the best fixed choice in hindsight": later}
    return {
        name: error(np.ma.masked_invalid(it).mean(-1).filled(1e9)) / nearest for name, it in periods.items()
    }
