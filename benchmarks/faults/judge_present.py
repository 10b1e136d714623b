"""What the broker was told about the present: true while frames are answered, and never live in vain."""

import json
from bisect import bisect, bisect_left
from collections import defaultdict
from itertools import pairwise

from benchmarks.faults.outcome import LIVE_BOUNDS, QUICK, Boot, Exchange, Outcome, Published
from benchmarks.faults.verdict import LIVE, STALE, Verdict
from hushmote.ingest.nodes.node import allowance_ms

_SLACK_MS = 3000  # for a message to be published, on a busy computer
_PROMPT_MS = 400
_ROUNDING = 1e-9


def judge_present(outcome: Outcome, verdict: Verdict) -> None:
    topics = _Topics(outcome)
    _judge_doubts(outcome, verdict)
    for node, exchanges in outcome.exchanges.items():
        _judge_silences(outcome, topics, node, [each.sent_ms for each in exchanges if each.passed], verdict)
    for boot in outcome.boots:
        _judge_bounds(outcome, topics, boot, verdict)


class _Topics:
    def __init__(self, outcome: Outcome) -> None:
        self._blind = outcome.blind
        self._messages: dict[str, list[Published]] = defaultdict(list)
        for message in outcome.published:
            self._messages[message.topic].append(message)

    def held(self, topic: str, start_ms: int, end_ms: int) -> list[Published]:
        """Each message that is the topic's latest at some time of the span."""
        messages = self._messages[topic]
        first, last = (bisect(messages, at_ms, key=lambda each: each.at_ms) for at_ms in (start_ms, end_ms))
        return messages[max(first - 1, 0) : last]

    def are_current(self, start_ms: int, end_ms: int) -> bool:
        statuses = [each.payload for each in self.held("status", start_ms, end_ms)]
        blind = any(start <= end_ms and start_ms <= end for start, end in self._blind)
        return statuses == ["online"] and not blind


def _reads_as_live(message: Published) -> bool:
    if message.topic.startswith("live/"):
        return bool(message.payload and json.loads(message.payload)["status"] == "live")
    return message.topic.startswith("node/") and message.payload == "online"


def _judge_doubts(outcome: Outcome, verdict: Verdict) -> None:
    """After a power cut or a restore, only a frame that the node has made since can vouch for it."""
    heard_ms = {
        (doubt_ms, node): min(
            (each.sent_ms for each in exchanges if each.passed and each.sent_ms > doubt_ms), default=1 << 62
        )
        for doubt_ms in outcome.doubts_ms
        for node, exchanges in outcome.exchanges.items()
    }
    for message in outcome.published:
        if (doubts := bisect(outcome.doubts_ms, message.connected_ms)) and _reads_as_live(message):
            verdict.judged["messages that called something live"] += 1
            if message.at_ms < heard_ms[outcome.doubts_ms[doubts - 1], message.topic.split("/")[1]]:
                verdict.breaches[STALE].append(f"{message} came before the node was heard again")


def _judge_silences(
    outcome: Outcome, topics: _Topics, node: str, heard_ms: list[int], verdict: Verdict
) -> None:
    overdue_ms = allowance_ms(QUICK.heartbeat_s) + _SLACK_MS
    for last_ms, next_ms in pairwise([*heard_ms, outcome.quick[1]]):
        if last_ms < outcome.quick[0]:
            continue
        for at_ms in range(last_ms + overdue_ms, min(next_ms, outcome.quick[1]), 1000):
            if topics.are_current(at_ms - _SLACK_MS, at_ms):
                verdict.judged["seconds in which a node was overdue"] += 1
                for topic in (f"node/{node}", *(f"live/{node}/{channel}" for channel in LIVE_BOUNDS)):
                    if any(map(_reads_as_live, topics.held(topic, at_ms, at_ms))):
                        verdict.breaches[STALE].append(f"{topic} after {at_ms - last_ms} ms of silence")


def _judge_bounds(outcome: Outcome, topics: _Topics, boot: Boot, verdict: Verdict) -> None:
    exchanges = _with_unsent(outcome.exchanges[boot.node], boot)
    for channel, bound in LIVE_BOUNDS.items():
        for node_ms, value in boot.readings.get(channel, ()):
            start_ms = boot.began_ms + node_ms
            end_ms = start_ms + _SLACK_MS
            if start_ms < outcome.quick[0] or end_ms >= min(boot.killed_ms or 0, outcome.quick[1]):
                continue
            first, last = (
                bisect_left(exchanges, at, key=lambda each: each.sent_ms) for at in (start_ms, end_ms)
            )
            around = exchanges[max(first - 1, 0) : last]
            if not (around and around[0].sent_ms >= boot.began_ms and all(map(_was_prompt, around))):
                continue
            if not topics.are_current(start_ms, end_ms):
                continue
            held = [
                json.loads(each.payload)
                for each in topics.held(f"live/{boot.node}/{channel}", start_ms, end_ms)
            ]
            restarted = any(around[0].sent_ms < at_ms < end_ms for at_ms in outcome.starts_ms)
            if restarted and any(each["status"] == "stale" for each in held):
                continue
            verdict.judged["samples with answered frames"] += 1
            if not any(
                each["status"] == "live" and abs(each["value"] - value) <= bound + _ROUNDING for each in held
            ):
                verdict.breaches[LIVE].append(f"{boot.node} {channel} read {value} at {start_ms}, not {held}")


def _with_unsent(exchanges: list[Exchange], boot: Boot) -> list[Exchange]:
    """A frame that found no bridge was never on the air. It is as unanswered as one that was lost."""
    sent = {each.counter for each in exchanges}
    unsent = [Exchange(b"", it, made_ms, False) for it, made_ms in boot.frames_ms.items() if it not in sent]
    return sorted(exchanges + unsent, key=lambda each: each.sent_ms)


def _was_prompt(exchange: Exchange) -> bool:
    return exchange.answered_ms is not None and exchange.answered_ms - exchange.sent_ms < _PROMPT_MS
