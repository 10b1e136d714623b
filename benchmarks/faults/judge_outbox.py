"""The broker has acknowledged all that the store holds, and no id has a second meaning."""

import json

from benchmarks.faults.outcome import Outcome
from benchmarks.faults.verdict import EVENTS, Verdict

_STATES = {"off": 0, "on": 1}
_ID_STEP = 1_000_000  # a restore adds a multiple of this to the rows' ids


def judge_outbox(outcome: Outcome, verdict: Verdict) -> None:
    meanings: dict[tuple[str, int], object] = {}
    acknowledged = set[tuple[str, int, object]]()
    for message in outcome.published:
        kind = message.topic.partition("/")[0]
        if kind not in ("event", "history"):
            continue
        fields = json.loads(message.payload)
        if kind == "event":
            meaning = fields["message"]
        else:
            meaning = tuple(_STATES.get(each["value"], each["value"]) for each in fields["samples"])
        key = kind, fields["id"]
        if meanings.setdefault(key, meaning) != meaning:
            verdict.breaches[EVENTS].append(f"{kind} {key[1]} was {meanings[key]}, and then {meaning}")
        if message.acknowledged:
            acknowledged.add((kind, fields["id"] % _ID_STEP, meaning))

    stored: list[tuple[str, int, object]] = [("event", *each) for each in outcome.ledger.events.items()]
    stored += [("history", number, tuple(values)) for number, values in outcome.ledger.chunks.items()]
    for kind, number, meaning in stored:
        verdict.judged["events" if kind == "event" else "history messages"] += 1
        if (kind, number, meaning) not in acknowledged:
            verdict.breaches[EVENTS].append(f"{kind} {number} never arrived: {meaning}")
