"""Requests put to recorded and simulated sites, each with what the requester itself read at that moment."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hushmote.building.plan import Plan
from hushmote.building.relationships.agreement import COMPARABLE
from hushmote.building.relationships.classifier import by_rules
from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.building.relationships.positions import Position
from hushmote.building.relationships.profiles import Profile
from hushmote.building.relationships.rules import load_rules
from hushmote.building.requests.ranking import COMPARED, Candidates, Question, shortlist
from hushmote.building.requests.request import need_of
from hushmote.building.requests.routing import Router
from hushmote.quantities import Quantity
from hushmote.store.building import Verdict
from hushmote_models.forecast import DAY, HOUR
from hushmote_models.routing.network import PAST_HOURS, Agreement, Floats
from hushmote_tools.training.rann.examples import BLANKS, with_gaps
from hushmote_tools.training.rann.small_sites import small_site

_WITH_NO_PAST = 0.35
_REQUESTS_IN_A_ROW = 4  # of one requester, which share the work of routing


@dataclass(frozen=True)
class Recording:
    """One quantity on one site."""

    graph: RelationshipGraph
    quantity: Quantity
    values: Floats  # [device, 6-minute bin], for whole hours from a local midnight

    @cached_property
    def hourly(self) -> Floats:
        """With `PAST_HOURS` of NaN before it."""
        by_hour = self.values.reshape(len(self.values), -1, HOUR)
        counts = np.count_nonzero(by_hour == by_hour, axis=-1)
        means = np.nansum(by_hour, -1) / np.where(counts, counts, np.nan)
        padded: Floats = np.pad(means, ((0, 0), (PAST_HOURS, 0)), constant_values=np.nan)
        return padded


class Example(NamedTuple):
    candidates: Candidates
    truth: float

    @property
    def errors(self) -> Floats:
        errors: Floats = np.abs(self.candidates.inputs.readings - self.truth)
        return errors


def requests(
    recording: Recording, count: int, bins: range, random: Generator, requesters: Sequence[int] | None = None
) -> Iterator[Example]:
    """Up to `count`, at moments in `bins`. The requester's past may be hidden, short or some days old."""
    router, values, service = Router(recording.graph), recording.values, recording.quantity.name
    measuring = np.flatnonzero(~np.isnan(values[:, bins.start : bins.stop]).all(1))
    pool = measuring if requesters is None else np.intersect1d(measuring, requesters)
    for requester in random.choice(pool, count // _REQUESTS_IN_A_ROW).tolist() if len(pool) else ():
        choices = list(islice(router.route(requester, need_of(service), by_rules)[service], COMPARED))
        moments = bins.start + np.flatnonzero(~np.isnan(values[requester, bins.start : bins.stop]))
        for now in random.choice(moments, _REQUESTS_IN_A_ROW).tolist():
            past = _past(recording, requester, [choice.device for choice in choices], now, random)
            question = Question(
                recording.graph, requester, recording.quantity, now % DAY / HOUR, choices, past
            )
            read = {device: value for device, value in enumerate(values[:, now].tolist()) if value == value}
            if candidates := shortlist(question, read.get):
                yield Example(candidates, read[requester])


def _past(recording: Recording, requester: int, devices: list[int], now: int, random: Generator) -> Agreement:
    if random.random() < _WITH_NO_PAST:
        return Agreement.unknown(len(devices))
    end = max(now // HOUR - int(random.choice([0, 1, 1]) * random.uniform(0, 7 * 24)), min(now // HOUR, 48))
    week = recording.hourly[:, end : end + PAST_HOURS]
    own = week[requester].copy()
    if random.random() < 0.2:  # a young site
        own[: -int(random.integers(3, 72))] = np.nan
    return Agreement.of(own, week[devices], (now + 0.5) / HOUR - end)


def varied(
    profiles: Sequence[Profile], quantity: Quantity, values: Floats, plan: Plan, random: Generator
) -> Recording:
    """As another owner might have described the site: with gaps, and with some pairs accepted or rejected."""
    shares = {name: random.choice([0, 0, 0, 0.33, 0.33, 1]) for name in BLANKS}
    seen = with_gaps(profiles, shares, Random(int(random.integers(1 << 30))))
    decisions = {}
    for one in random.integers(len(profiles), size=random.choice([0, 1 + len(profiles) // 3])).tolist():
        apart = np.ma.masked_invalid(np.abs(values - values[one])).mean(1).filled(np.inf)
        order = np.argsort(apart * random.lognormal(0, 0.3, len(apart)))[1:].tolist()
        other, verdict = (
            (order[0], Verdict.ACCEPTED)
            if random.random() < 0.5
            else (random.choice(order[len(order) // 2 :]), Verdict.REJECTED)
        )
        decisions[profiles[one].name, profiles[other].name] = verdict
    return Recording(
        RelationshipGraph(seen, load_rules(None), decisions=decisions, plan=plan), quantity, values
    )


def parts_of_lab(
    profiles: Sequence[Profile], quantity: Quantity, values: Floats, random: Generator
) -> Recording:
    """Some of its sensors, since most sites have few. They are moved, so that no distance names a pair."""
    kept = random.permutation(len(profiles))[
        : random.choice([3, 4, 6, 12, len(profiles), len(profiles), len(profiles)])
    ]
    points = np.array([(profiles[at].position or (0, 0))[:2] for at in kept])
    points = (points + random.normal(0, 1, points.shape)) * np.exp(random.uniform(-1, 1.5))
    moved = [
        replace(profiles[at], position=Position(*point))
        for at, point in zip(kept, points.tolist(), strict=True)
    ]
    return varied(moved, quantity, values[kept], Plan(), random)


def intel_profiles(data: Path) -> dict[str, Profile]:
    with (data / "intel_lab/mote_locs.txt").open() as file:
        places = {mote: Position(float(x), float(y)) for mote, x, y, *_ in csv.reader(file, delimiter=" ")}
    channels = {name: name for name in ("temperature", "humidity", "light")}
    return {
        mote: Profile(mote, "mote", "crossbow", "lab", position=at, channels=channels)
        for mote, at in places.items()
    }


def simulated(sites: int, requests_each: int, random: Generator) -> Iterator[Example]:
    """Walls part one room's climate from the next, which no recording with positions shows."""
    quantity, bins = COMPARABLE["temperature"], range(9 * DAY)
    for _ in range(sites):
        profiles, plan = small_site(Random(int(random.integers(1 << 30))))
        profiles = profiles[: random.choice([3, 4, 5, 8, len(profiles)])]
        if profiles[0].position and random.random() < 0.6:  # within one building
            points = random.uniform(0, random.uniform(4, 30), (len(profiles), 2)).tolist()
            profiles = [replace(it, position=Position(*at)) for it, at in zip(profiles, points, strict=True)]
        if random.random() < 0.5:  # as on most sites
            profiles = [replace(each, owner="site", public=False) for each in profiles]
        profiles = [replace(each, channels={quantity.name: quantity.name}) for each in profiles]
        values = _climates(profiles, plan, len(bins), random)
        yield from requests(varied(profiles, quantity, values, plan, random), requests_each, bins, random)


def _climates(profiles: Sequence[Profile], plan: Plan, bins: int, random: Generator) -> Floats:
    """The nearer two devices are, the more they share. Each also has a bias, and a few are badly placed."""
    graph, count = RelationshipGraph(profiles, load_rules(None), plan=plan), len(profiles)
    a, b = np.divmod(np.arange(count**2), count)
    facts = graph.facts(a, b)
    apart_m = np.where(a == b, 0, facts.distance_m).reshape(count, count)
    likeness = np.exp(-apart_m / (apart_m.max() * random.uniform(0.2, 1.5)))
    if profiles[0].place.room:
        rooms = np.array([each.place.room and each.place.room.iri for each in profiles])
        likeness += random.uniform(1, 6) * (rooms[:, None] == rooms)
    strengths, shapes = np.linalg.eigh(likeness / likeness.max())
    shared = shapes * np.sqrt(strengths.clip(0)) @ _signals(count, bins, random)
    own = random.uniform(0.1, 0.4) * random.lognormal(0, 0.6, (count, 1)) * _signals(count, bins, random)
    climates: Floats = (shared + own) * np.exp(random.uniform(-1.5, 2)) + 20
    return climates


def _signals(count: int, bins: int, random: Generator) -> Floats:
    """An offset, a daily rhythm and slow wander, in shares that differ from site to site."""
    hours, steps = np.arange(bins) / HOUR, np.arange(0, bins / HOUR + 6, random.choice([1, 3, 6]))
    daily = np.sin((hours - random.normal(9, 3, (count, 1))) * np.pi / 12).clip(0) ** 2 * 2
    wander = np.array([np.interp(hours, steps, each) for each in random.normal(size=(count, len(steps)))])
    offset, rhythm, noise = np.sqrt(random.dirichlet([2, 2, 1.5]))
    levels, swings = random.normal(size=(2, count, 1))
    signals: Floats = offset * levels + rhythm * swings * daily + noise * wander
    return signals


def as_rows(examples: Iterable[Example]) -> tuple[Floats, Floats]:
    """The inputs, and each candidate's error in the inputs' scale."""
    pairs = [(each.candidates.inputs.rows, each.errors / each.candidates.inputs.scale) for each in examples]
    rows, errors = map(np.concatenate, zip(*pairs, strict=True))
    return rows, errors.astype(np.float32)
