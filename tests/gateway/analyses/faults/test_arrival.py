"""History comes late and in pieces, and the verdicts must not depend on that."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from hushmote.analyses.base import Change, Context, Step
from hushmote.config.general import ModelsConfig
from hushmote.config.settings import SiteConfig
from hushmote.series.reader import Reader
from hushmote.state.present import Origin, State
from hushmote.store.marks import OWNER, Mark
from tests.gateway.analyses.faults.building import HOUR_MS, START_MS, Building, during, hours, room

ALONE = SiteConfig({}, models=ModelsConfig(independent=frozenset("abcde")))


class Live(Building):
    def hear(self, node, at, values, now):
        self.add(node, at, values)
        first_ms, last_ms = (START_MS + round(each * HOUR_MS) for each in (at[0], at[-1]))
        series = self.store.series.named(node, "temperature")[0]
        return self.step([Change(series, first_ms, last_ms + 1, Origin.NODE)], now)

    def step(self, changes, now):
        context = Context(
            self.store,
            Reader(self.store),
            self.config or self.pipeline.config,
            State(START_MS + round(now * HOUR_MS)),
        )
        self.pipeline.accept(Step("test", 0, self.pipeline.analyses[0].run(context, changes), False))
        return self


def troubled(at, chance):
    a, b, c, d = (room(at, seed) for seed in range(4))
    a[during(at, 50.3, 55.1)] = 30
    a[np.searchsorted(at, [58, 66.5])] += 20
    b += during(at, 52.7, 57) * chance.normal(0, 1.2, len(at)) + during(at, 62.2, 68) * 6
    return {"a": a, "b": b, "c": c + (at - 48).clip(0) * 0.9, "d": d, "e": room(at, 4)}


@pytest.mark.parametrize(("seed", "config"), [(1, ALONE), (2, ALONE), (1, None), (2, None)])
def test_late_pieces_give_the_same_marks_and_events_as_all_at_once(seed, config):
    chance, at = np.random.default_rng(seed), hours(3, 120 * seed)
    sensors, whole, site, pieces = troubled(at, chance), Building(config), Live(config), []
    for node, values in sensors.items():
        whole.add(node, at, values)
        cuts = np.searchsorted(at, [0, *np.sort(chance.uniform(46, 72, 20)), 72])
        spans = [slice(start, end) for start, end in pairwise(cuts) if start < end]
        pieces += [(at[span][-1], node, span) for span in spans]
    for now, node, span in sorted(pieces):
        site.hear(node, at[span], sensors[node][span], now)
        if chance.random() < 0.05:
            site.restart()

    assert site.step([], 80).marks() == whole.analyse().marks()
    told, found = (sorted(each.events(), key=lambda e: (e.node, e.time_ms)) for each in (site, whole))
    assert {event.node for event in found} == ({"a", "b"} if config else {"a", "b", "c"})
    if config:  # otherwise an event may rest on a neighbour who had not reported yet
        assert [replace(event, announce=False) for event in told] == found


def test_a_file_of_the_days_before_changes_the_verdicts_after_it():
    at = hours(4, 300)
    values = np.where(at < 72, room(at), 26.0)
    late = Building().add("hall", at[at >= 72], values[at >= 72]).analyse()
    before = late.marks()
    late.add("hall", at[at < 72], values[at < 72]).analyse()
    assert before != late.marks() == Building().add("hall", at, values).analyse().marks()


def test_a_provisional_mark_is_withdrawn_and_raises_no_event():
    at, site = hours(3), Live()
    values = room(at)
    site.hear("hall", at[:3000], values[:3000], 50)
    site.store.marks.add(Mark(1, START_MS + 2990 * 60_000, START_MS + 2999 * 60_000, "fault:noise", "faults"))
    site.hear("hall", at[3000:3100], values[3000:3100], 52)
    assert site.marks() == [[]]
    assert not site.events()


def test_an_event_waits_for_an_hour_of_samples_but_not_for_ever():
    at, site = hours(3), Live()
    values = np.where(at < 50, room(at), 85)
    site.hear("hall", at[:3030], values[:3030], 50.5)
    assert site.marked("hall")[3000:].all()
    assert not site.step([], 51.5).events()
    (event,) = site.step([], 57).events()
    assert event.announce
    assert "stuck at exactly 85" in event.message


def test_a_revision_cuts_and_joins_only_its_authors_marks():
    site = Building().add("hall", np.zeros(1), [0])
    for mark in (Mark(1, 0, 100, "fault:stuck", "faults"), Mark(1, 30, 50, "good", OWNER)):
        site.store.marks.add(mark)
    site.store.marks.revise(1, 20, 60, "faults", [Mark(1, 20, 40, "fault:stuck", "faults")])
    assert site.marks() == [
        [(0, 40, "fault:stuck", "faults"), (30, 50, "good", OWNER), (60, 100, "fault:stuck", "faults")]
    ]
