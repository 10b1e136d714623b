"""Relationships and requests on the 16,216 devices of Santander."""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from benchmarks.figures import SHARED, Figures
from hushmote.building.relationships.classifier import Judgement, Pairs, by_rules, with_network
from hushmote.building.relationships.features import own_columns
from hushmote.building.relationships.graph import Numbers, RelationshipGraph
from hushmote.building.relationships.profiles import Profile
from hushmote.building.relationships.rules import leading, load_rules
from hushmote.building.requests.request import Need, Request, need_of
from hushmote.building.requests.routing import Choice, Judge, Router
from hushmote.building.requests.service import RequestService
from hushmote.config.applications import APPLICATIONS, SERVICES
from hushmote.config.parsing import load_config
from hushmote.config.settings import SiteConfig
from hushmote.quantities import default_unit
from hushmote.state.present import LiveValue, Origin, Presence, Source, State
from hushmote.store.store import Store
from hushmote_models.model import Model, read_model, shipped_folder
from hushmote_models.rann.network import LAYOUT, Floats, predict
from hushmote_tools.training.rann.examples import BLANKS, OWNERLESS, training_examples, with_gaps
from hushmote_tools.training.rann.fitting import fit_network
from hushmote_tools.training.rann.santander import DAY_S, SIDE_M, City, is_held_out

_NEEDS = [need_of(name) for name in (*APPLICATIONS, *SERVICES)]
_REQUESTS = 2000
_TEST_S = 8.5 * DAY_S  # training saw no moment after the sixth day
_STEP_S = 60
_RULES, _BOTH = "the rules alone", "rules and network, as the gateway runs them"
_EVERY_FIELD: dict[str, dict[str, Any]] = OWNERLESS | {
    "public": {"public": False},
    "services": {"channels": {}, "landmark": "", "poi": ""},
}

Outcome = dict[str, Choice]  # the best device for each service that has one


def measure(figures: Figures) -> None:
    city = City(SHARED / "data/social_santander")
    figures.heading(f"Relationships: {len(city.profiles):,} devices in a city taken as {SIDE_M} m square")
    with tempfile.TemporaryDirectory() as folder, Store.for_writing(Path(folder, "store.sqlite")) as store:
        Path(folder, "site.toml").write_text(site_toml(city))
        _time_static(figures, city, Path(folder), store)
        _time_a_day(figures, city, load_config(Path(folder, "site.toml")), store)
    figures.heading(f"R-ANN: {_REQUESTS:,} requests by owners left out of training")
    print("The paper's data are not public. These labels come from the rules, given whole profiles.")
    _score(figures, city)


def site_toml(city: City) -> str:
    lines = ["[profiles.trusts]", *(f"{it} = {json.dumps(to)}" for it, to in city.declared.trusts.items())]
    for profile in city.profiles:
        lines.append(f"[profiles.devices.{profile.name}]")
        keys = ("type", "brand", "owner", "public", "protocols", "landmark", "poi")
        lines += (f"{key} = {json.dumps(value)}" for key in keys if (value := getattr(profile, key)))
        lines += [f"position = {list(profile.position[:2])}"] if profile.position else []
        lines += (f"channels.{name} = {json.dumps(it or False)}" for name, it in profile.channels.items())
    return "\n".join(lines)


def _time_static(figures: Figures, city: City, folder: Path, store: Store) -> None:
    start_s = time.process_time()
    social_graph = RequestService().social_graph(load_config(folder / "site.toml"), store, State(0))
    static = np.flatnonzero(~social_graph.mobile)
    pairs = sum(len(a) for a, _, _ in social_graph.close_pairs(static)) // 2
    figures.check(
        "from site.toml to every static relationship, CPU s", time.process_time() - start_s, high=10
    )
    figures.report(f"close pairs among the {len(static):,} static devices", pairs)


def _time_a_day(figures: Figures, city: City, config: SiteConfig, store: Store) -> None:
    """Positions come in as live values. The data set has no readings, so every other channel reads 1."""
    service, random, first_s = RequestService(), Random(1), 2 * DAY_S
    sources: dict[str, Source] = {}

    def tell(device: int, values: dict[str, float]) -> None:
        name = city.profiles[device].name
        live = {
            key: LiveValue(name, key, it, "live", None, default_unit(key), 0) for key, it in values.items()
        }
        before = sources[name].values if name in sources else {}
        sources[name] = Source(name, Origin.NODE, Presence.ONLINE, 0, {**before, **live})

    for device, profile in enumerate(city.at(first_s)):
        assert profile.position
        place = {"x": profile.position.x, "y": profile.position.y} if profile.tracked_by else {}
        tell(device, dict.fromkeys(profile.channels, 1.0) | place)
    service.answer(
        Request(city.profiles[0].name, _NEEDS[0]), config, store, State(first_s * 1000, dict(sources))
    )

    moves = pairs = answered = 0
    took_ms, start_s = [], time.process_time()
    for now_s in range(first_s + _STEP_S, first_s + DAY_S + 1, _STEP_S):
        due = city.moves[slice(*np.searchsorted(city.moves[:, 0], [now_s - _STEP_S, now_s], "right"))]
        for _, device, x, y in due.tolist():
            tell(int(device), {"x": x, "y": y})
        moved = np.unique(due[:, 1]).astype(np.intp)
        pairs += sum(
            len(a)
            for a, _, _ in service.social_graph(
                config, store, State(now_s * 1000, dict(sources))
            ).close_pairs(moved)
        )
        moves += len(due)
        request, asked_s = (
            Request(random.choice(city.profiles).name, random.choice(_NEEDS)),
            time.thread_time(),
        )
        answered += bool(
            service.answer(request, config, store, State(now_s * 1000, dict(sources)))["devices"]
        )
        took_ms.append((time.thread_time() - asked_s) * 1000)
    figures.report(
        f"a day of {moves:,} moves, which give {pairs:,} pairs, CPU s", time.process_time() - start_s
    )
    figures.report(
        f"{len(took_ms):,} requests in it, {answered:,} met; median CPU ms", float(np.median(took_ms))
    )
    figures.check("a request, 99th percentile of CPU ms", float(np.percentile(took_ms, 99)), high=5)


def _score(figures: Figures, city: City) -> None:
    shipped = read_model(shipped_folder("rann"), LAYOUT)
    plain = _PlainRows(city.profiles)
    ablated = fit_network(training_examples(city, plain), lambda fraction: None)
    judges: dict[str, Judge] = {
        "the network alone": partial(_alone, shipped, Pairs.rows),
        "the same without relationship features": partial(_alone, ablated, plain),
        _RULES: by_rules,
        _BOTH: partial(with_network, shipped),
    }
    profiles, random = city.at(_TEST_S), Random(2)
    requesters = [at for at, profile in enumerate(profiles) if is_held_out(profile.owner)]
    requests = [(random.choice(requesters), random.choice(_NEEDS)) for _ in range(_REQUESTS)]
    whole = Router(RelationshipGraph(profiles, load_rules(None), city.declared))
    truths = [_outcome(whole, *request, by_rules) for request in requests]
    can_be_met = np.array([bool(truth) for truth in truths])
    figures.report("share that some device can meet, %", 100 * can_be_met.mean())

    for title, blanks in (
        ("whole profiles", {}),
        ("a third of types, brands, protocols and positions missing", BLANKS),
        ("a third of all seven fields missing", _EVERY_FIELD),
    ):
        print(f"    With {title}, % of requests right:")
        gappy = with_gaps(profiles, dict.fromkeys(blanks, 1 / 3), random, blanks)
        router = Router(RelationshipGraph(gappy, load_rules(None), city.declared))
        devices = {}
        for name, judge in judges.items():
            took_ms, marks = [], []
            for (requester, need), truth in zip(requests, truths, strict=True):
                asked_s = time.thread_time()
                outcome = _outcome(router, requester, need, judge)
                took_ms.append((time.thread_time() - asked_s) * 1000)
                marks.append(_marked(whole.social_graph, requester, outcome, truth))
            right, found = np.array(marks).T * 100
            details = (
                f"of those that can be met {right[can_be_met].mean():.1f}; right devices {found.mean():.1f}"
            )
            figures.report(name, f"{right.mean():.1f} ({details})")
            devices[name] = found.mean()
        if blanks:
            figures.check(
                "right devices as the gateway runs, beside the rules'", devices[_BOTH], low=devices[_RULES]
            )
        figures.report(
            "routing as the gateway does it, 99th percentile of CPU ms", np.percentile(took_ms, 99)
        )


def _outcome(router: Router, requester: int, need: Need, judge: Judge) -> Outcome:
    best = {service: next(choices, None) for service, choices in router.route(requester, need, judge).items()}
    return {service: choice for service, choice in best.items() if choice}


def _marked(whole: RelationshipGraph, requester: int, outcome: Outcome, truth: Outcome) -> tuple[bool, bool]:
    """Right is the same services, each from a related device as near as the best, its relationship named."""
    if outcome.keys() != truth.keys():
        return False, False
    chosen, best = (np.array([each[it].device for it in truth], np.intp) for each in (outcome, truth))
    asking = np.full_like(chosen, requester)
    kinds = leading(whole.held(asking, chosen, facts := whole.facts(asking, chosen)))
    found = bool(((facts.distance_m == whole.apart_m(asking, best)) & (kinds >= 0)).all())
    named = [whole.rules.names[kind] for kind in kinds] == [outcome[it].relationship for it in truth]
    return found and named, found


def _alone(model: Model, encode: Callable[[Pairs], Floats], pairs: Pairs) -> Judgement:
    """The network names every relationship, with no help from the rules."""
    prediction, known_m = predict(model, encode(pairs)), pairs.facts.distance_m
    kinds = prediction.chances.argmax(1)
    distance_m = np.where(np.isnan(known_m), prediction.distance_m, known_m)
    return Judgement(np.where(kinds > 0, kinds, -1), prediction.chances.max(1), distance_m)


class _PlainRows:
    """Two profiles side by side, with nothing that compares them."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._words = np.array(sorted({word for each in profiles for word in (each.type, each.brand)}))

    def __call__(self, pairs: Pairs) -> Floats:
        return np.hstack(
            [self._side(pairs.social_graph, devices) for devices in (pairs.requesters, pairs.responders)]
        )

    def _side(self, social_graph: RelationshipGraph, devices: Numbers) -> Floats:
        words = np.array(
            [(social_graph.profiles[at].type, social_graph.profiles[at].brand) for at in devices], str
        )
        named = (words.reshape(-1, 2, 1) == self._words).any(1)
        return np.column_stack(
            [own_columns(social_graph, devices), named, np.nan_to_num(social_graph.xyz[:2, devices].T)]
        )
