"""Every excursion reaches a person, and nothing else raises a threshold alert, under seeded bad luck."""

import math
from dataclasses import replace
from random import Random

import pytest

from hushmote.config.thresholds import Threshold
from hushmote.reports.summary import Limit, Span, sum_up
from hushmote.series.reader import ALWAYS, Reader
from hushmote.times import parse_iso
from tests.gateway.alerts.rule import excursions
from tests.gateway.alerts.test_on_nodes import CHANNEL, TEN_MINUTES, Fridge
from tests.gateway.alerts.test_through_adapters import MAKERS
from tests.world import MINUTE

SLACK_MS = 15 * MINUTE  # a time that may be further off is called a guess
OTHER = Threshold("cold", "", "temperature", -50, above=False)


def temperatures(chance, count, steps=(2, 10, 19, 22, 30, 90)):
    """A fridge that is warm now and then, for about the duration, with dips and failed reads."""
    values = []
    while len(values) < count:
        values += [4] * chance.choice((1, 5, 60, 200))
        warm, troubles = chance.choice((9, 20)), chance.choice((0, 0.1, 0.3))
        for _ in range(chance.choice(steps)):
            values.append(chance.choice((math.nan, 7.8)) if chance.random() < troubles else warm)
    return [*values, 4]


def raised(events):
    """When each alert was in force, or else the time that it tells of. None if that is a guess."""
    spans, in_force = [], None
    for _, event in events:
        if event.kind == "threshold" and "guess" in event.message:
            spans.append(None)
        elif event.kind == "threshold":
            spans.append([parse_iso(event.details["began"]), math.inf])
            if "ended" in event.details:
                spans[-1][1] = parse_iso(event.details["ended"])
            else:
                in_force = spans[-1]
        elif event.kind == "threshold_over" and in_force:
            in_force[1], in_force = event.time_ms, None
    return spans


def unmatched(spans, others, slack_ms=0):
    return [
        span
        for span in spans
        if not any(span[0] <= other[-1] + slack_ms and other[0] <= span[-1] + slack_ms for other in others)
    ]


def as_spans(found):
    return [(began_ms, back_ms or math.inf) for began_ms, _, back_ms in found]


@pytest.mark.parametrize("seed", range(18))
def test_on_a_node(tmp_path, seed):
    chance = Random(seed)
    radio = {"loss": chance.choice((0, 0.3)), "repeat": 0.1, "frame_size": chance.choice((60, 250))}
    fridge = Fridge(tmp_path, TEN_MINUTES, seed=seed, deep_sleep=seed % 2, **radio)
    taken, power_cuts = [], seed % 3 == 0
    for value in temperatures(chance, 1200):
        taken.append((fridge.now_ms, value))
        fridge.read(value)
        luck = chance.random()
        if luck < 0.015:
            fridge.connected = not fridge.connected
        elif luck < 0.02:
            fridge.kill_gateway()
        elif luck < 0.025:
            fridge.cut_gateway_power()
        elif luck < 0.03:
            fridge.config = replace(fridge.config, channels=(replace(CHANNEL, live=chance.choice((1, 2))),))
            fridge.declare(TEN_MINUTES, *[OTHER] * chance.randrange(2))
        elif luck < 0.04:
            if not power_cuts:
                fridge.reporter.spill()  # as before any restart that the node chooses
            taken.append((taken[-1][0] + 1, math.nan))
            fridge.reboot_node()
    fridge.finish()
    assert power_cuts or not fridge.check_history()
    fridge.read(4, 4, 4)

    alerts, true = raised(fridge.store.events.after(0)), as_spans(excursions(TEN_MINUTES, taken))
    assert len(alerts) <= len(true)
    guesses, alerts = alerts.count(None), list(filter(None, alerts))
    assert not unmatched(alerts, true, SLACK_MS)
    # A power cut takes samples with it. What the report can still show must have been raised.
    (series,) = fridge.store.series.named("room", "temperature")
    period = taken[0][0] - MINUTE, ALWAYS[1]
    reported = sum_up(Reader(fridge.store), series, Span(*period), [Limit(TEN_MINUTES)])
    kept = [(each.start_ms, each.end_ms) for each in reported.excursions]
    assert len(unmatched(kept, alerts, SLACK_MS)) <= guesses
    assert power_cuts or len(kept) == len(true)
    assert kept
    assert not fridge.events("cloned")


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("seed", range(3))
def test_on_an_adopted_device(tmp_path, maker, seed):
    """What it sends while the broker or the gateway is away is lost, so the truth is what could be heard."""
    chance, rule = Random(seed), "above = 8\nhysteresis = 1.5\nduration_s = 615"
    home, threshold = maker(tmp_path, rule), replace(TEN_MINUTES, hysteresis=1.5, duration_s=615)
    kind, heard = home.id.partition(":")[0], []
    for value in temperatures(chance, 700):
        if math.isnan(value):
            if not home.fail():
                continue
        else:
            home.report(int(value), 90)
        heard += [(home.now_ms, value // 1), (home.now_ms + 29_999, value // 1)]
        home.wait(30)
        luck = chance.random()
        if luck < 0.01:
            heard.append((home.now_ms, math.nan))
            home.carrier(kind, is_up=False)
            home.wait(chance.choice((100, 2000)))
            home.carrier(kind, is_up=True)
        elif luck < 0.02:
            home.restart()
        elif luck < 0.03:
            heard.append((home.now_ms, math.nan))
            home.restart(away_s=chance.choice((100, 2000)), in_doubt=True)
        elif luck < 0.04:
            home.declare(home.site + '[thresholds.cold]\nchannel = "x"\nbelow = 0' * chance.randrange(2))

    found = excursions(threshold, heard)
    assert found
    assert raised(home.store.events.after(0)) == [list(span) for span in as_spans(found)]
