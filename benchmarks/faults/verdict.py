"""What the judge finds."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

# The checks.
HISTORY = "samples outside their bound or their time, or missing where the design allows no gap"
EVENTS = "events or history that did not reach the broker, or came under another's id"
HANDS = "crashes, and things that did not recover by themselves"
STALE = "values or nodes that read as live when they must not"
LIVE = "samples outside the live bound while frames were answered"
ALERTS = "excursions that raised no alert, and threshold alerts with no excursion"
CHECKS = (HISTORY, EVENTS, HANDS, STALE, LIVE, ALERTS)


@dataclass
class Verdict:
    breaches: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by check
    judged: Counter[str] = field(default_factory=Counter)  # how much there was to check
