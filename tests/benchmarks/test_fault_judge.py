"""The fault campaign's judge passes a sound outcome, and finds each kind of damage to it."""

import json
import math

import pytest

from benchmarks.faults.judge import judge
from benchmarks.faults.outcome import Boot, Exchange, Ledger, Outcome, Published, Restore, Sample
from benchmarks.faults.verdict import ALERTS, EVENTS, HANDS, HISTORY, LIVE, STALE
from hushmote.times import iso

SERIES = ("room", "temperature")
LIVE_TOPIC = "live/room/temperature"


def live(at_ms, value, status="live"):
    return Published(LIVE_TOPIC, json.dumps({"value": value, "status": status}), at_ms, 0, True)


def event(number, message):
    return Published("event/restart", json.dumps({"id": number, "message": message}), 41_000, 0, True)


def alert(number, kind, time_ms, **times_ms):
    fields = {name: iso(at_ms) for name, at_ms in (times_ms | {"time": time_ms}).items()}
    payload = json.dumps({"id": number, "message": "", "node": "room", **fields})
    return Published(f"event/{kind}", payload, 49_000, 0, True)


def sound():
    """A node reads for 10 s, dies with two samples unsent, and is back at 40 s."""
    boots = [Boot("room", 1, 0, killed_ms=10_000), Boot("room", 2, 40_000, killed_ms=50_000)]
    outcome = Outcome(boots=boots, exchanges={"room": []}, quick=(0, 50_000), end_ms=50_000)
    outcome.published = [Published("status", "online", 0, 0, True)]
    samples = []
    for boot in boots:
        boot.readings["temperature"] = [(1000 * at + 2, 20.0 + 2 * at) for at in range(10)]
        for node_ms, value in boot.readings["temperature"]:
            at_ms = boot.began_ms + node_ms
            samples.append(Sample(boot.number, node_ms - 2, 1000, at_ms, value + 0.05, 0.1, 0.5))
            boot.frames_ms[counter := len(samples)] = at_ms + 3
            outcome.exchanges["room"].append(Exchange(b"", counter, at_ms + 5, True, at_ms + 10))
            outcome.published.append(live(at_ms + 10, value + 0.4))
        outcome.published.append(live(boot.began_ms + 19_000, None, "offline"))
    samples[8:10] = [Sample(1, 7001, 0, 7001, math.nan, 0, 0.5)]
    history = json.dumps({"id": 1, "samples": [{"value": 20.05}]})
    outcome.published += [alert(2, "threshold", 49_000, began=45_000)]
    outcome.published += [event(1, "back"), Published("history/room/temperature", history, 41_000, 0, True)]
    outcome.ledger = Ledger({SERIES: samples}, {1: "back"}, {1: [20.05]})
    return outcome


def change_sample(index, **fields):
    def damage(outcome):
        samples = outcome.ledger.samples[SERIES]
        samples[index] = samples[index]._replace(**fields)

    return damage


def lose_in_the_middle(outcome):
    change_sample(3, value=math.nan)(outcome)


def lose_more_than_a_restore_explains(outcome):
    lose_in_the_middle(outcome)
    outcome.restores.append(Restore(5000, {(*SERIES, 1): 1000}, {(*SERIES, 1): 2000}))


def lose_what_the_backup_held(outcome):
    lose_in_the_middle(outcome)
    outcome.restores.append(Restore(5000, {(*SERIES, 1): 3000}, None))


def lose_over_an_hour_with_the_power(outcome):
    outcome.boots[0].killed_ms = outcome.end_ms = 3_700_000
    outcome.end_ms += 1


def unacknowledge(index):
    return lambda outcome: setattr(outcome.published[index], "acknowledged", False)


def freeze_the_live_value(outcome):
    del outcome.published[2:11]


def fall_silent(outcome):
    """After its first frame the node makes no more, though its readings move."""
    freeze_the_live_value(outcome)
    del outcome.exchanges["room"][1:10]
    outcome.boots[0].frames_ms = {1: 5}
    outcome.published[2].at_ms = 10_000


DAMAGE = {
    "a value past its bound": (HISTORY, change_sample(3, value=26.11)),
    "a bound widened for no reason": (HISTORY, change_sample(3, bound=0.4)),
    "a time past its error": (HISTORY, change_sample(3, time_ms=3600)),
    "a sample that was never read": (HISTORY, change_sample(3, boot=7)),
    "a sample stored twice": (
        HISTORY,
        lambda it: it.ledger.samples[SERIES].append(it.ledger.samples[SERIES][0]),
    ),
    "a gap that is not recorded": (HISTORY, lambda it: it.ledger.samples[SERIES].pop(8)),
    "a living node's last sample lost": (HISTORY, lambda it: it.ledger.samples[SERIES].pop()),
    "a gap with no cause": (HISTORY, lose_in_the_middle),
    "a gap too long for its restore": (HISTORY, lose_more_than_a_restore_explains),
    "a gap in what was backed up": (HISTORY, lose_what_the_backup_held),
    "a gap too long for a power loss": (HISTORY, lose_over_an_hour_with_the_power),
    "an event that was not acknowledged": (EVENTS, unacknowledge(-2)),
    "history that was not acknowledged": (EVENTS, unacknowledge(-1)),
    "an id used twice": (EVENTS, lambda it: it.published.append(event(1, "gone"))),
    "a node that never came back": (HANDS, lambda it: it.mishaps.append("waited in vain")),
    "a dead node that stays live": (STALE, lambda it: it.published.pop(11)),
    "a value live before its node is heard": (
        STALE,
        lambda it: (it.doubts_ms.append(-1), it.published.insert(1, live(1, 20.0))),
    ),
    "a live value that stands still": (LIVE, freeze_the_live_value),
    "a node that keeps a change to itself": (LIVE, fall_silent),
    "an excursion with no alert": (ALERTS, unacknowledge(-3)),
    "an alert with no excursion": (
        ALERTS,
        lambda it: it.published.append(alert(3, "threshold", 49_000, began=0, ended=1000)),
    ),
}


def test_a_sound_outcome_passes_and_its_losses_are_put_down_to_their_causes():
    outcome = sound()
    lose_in_the_middle(outcome)
    outcome.restores.append(Restore(5000, {(*SERIES, 1): 2000}, {(*SERIES, 1): 3000}))
    verdict = judge(outcome)
    assert verdict.breaches == judge(sound()).breaches == {}
    assert verdict.judged["samples stored"] == 17
    assert verdict.judged["samples lost to a restore"] == 1
    assert verdict.judged["samples lost with a node's power"] == 2


def test_a_frame_that_finds_no_bridge_counts_as_unanswered():
    outcome = sound()
    fall_silent(outcome)
    outcome.boots[0].frames_ms[2] = 1005
    assert judge(outcome).breaches == {}
    outcome.boots[0].frames_ms[2] = 5005  # it excuses nothing that the node should have sent long before
    assert list(judge(outcome).breaches) == [LIVE]


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_fails_its_own_check_and_no_other(name):
    (check, damage), outcome = DAMAGE[name], sound()
    damage(outcome)
    assert list(judge(outcome).breaches) == [check]
