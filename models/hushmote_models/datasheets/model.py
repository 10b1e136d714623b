"""The datasheet reader's word statistics: Naive Bayes, the annotation dictionary and phrase similarity."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from importlib.resources import files
from typing import Self

_SMOOTHING = 0.3


class WordCounts:
    """How often each word has been seen under each label."""

    def __init__(self, counts: Mapping[str, Mapping[str, int]] | None = None) -> None:
        self.counts = {label: Counter(words) for label, words in (counts or {}).items()}

    def learn(self, label: str, words: Iterable[str], times: int = 1) -> None:
        self.counts.setdefault(label, Counter()).update(dict.fromkeys(words, times))

    def known(self, words: Iterable[str]) -> list[str]:
        return sorted(word for word in set(words) if any(word in seen for seen in self.counts.values()))

    def without_rare(self, least: int) -> "WordCounts":
        totals = sum(self.counts.values(), Counter[str]())
        return WordCounts(
            {
                label: {word: count for word, count in seen.items() if totals[word] >= least}
                for label, seen in self.counts.items()
            }
        )


def log_likelihoods(model: WordCounts, words: Iterable[str]) -> dict[str, float]:
    """Labels are taken to be equally likely: one vendor's range says nothing of the next datasheet."""
    known, vocabulary = model.known(words), len(set().union(*model.counts.values()))
    totals = {label: seen.total() + _SMOOTHING * vocabulary for label, seen in model.counts.items()}
    return {
        label: sum(math.log((seen[word] + _SMOOTHING) / totals[label]) for word in known)
        for label, seen in model.counts.items()
    }


def classify(fields: Iterable[tuple[WordCounts, Iterable[str]]]) -> str | None:
    """Each field has its own model. None if no word is known.

    Words are far from independent, so a field of n words counts as the root of n. Otherwise a long
    introduction would drown a title.
    """
    scores: dict[str, float] = {}
    for model, words in fields:
        if known := model.known(words):
            for label, score in log_likelihoods(model, known).items():
                scores[label] = scores.get(label, 0) + score / math.sqrt(len(known))
    return max(sorted(scores), key=scores.__getitem__, default=None)


def look_up(dictionary: WordCounts, words: Iterable[str]) -> str | None:
    """Each known word has one vote, shared by its frequencies, so that a telling word counts most."""
    votes: dict[str, float] = {}
    for word in dictionary.known(words):
        total = sum(seen[word] for seen in dictionary.counts.values())
        for label, seen in dictionary.counts.items():
            votes[label] = votes.get(label, 0) + (seen[word] / total) ** 2
    return max(sorted(votes), key=votes.__getitem__, default=None)


_MISSPELT = 0.84  # "volatge" is voltage, but "resistance" is not distance


def similarity(one: frozenset[str], other: frozenset[str]) -> float:
    """Dice's coefficient, in which a misspelt word counts for nearly as much as the right one."""
    if not one or not other:
        return 0.0
    near = sum(max((_alike(word, each) for each in other - one), default=0) for word in one - other)
    return 2 * min(len(one & other) + near, len(other)) / (len(one) + len(other))


@lru_cache(maxsize=4096)
def _ratio(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _alike(one: str, other: str) -> float:
    if one[0] != other[0] or min(len(one), len(other)) < 5 or abs(len(one) - len(other)) > 2:
        return 0.0
    return ratio if (ratio := _ratio(one, other)) >= _MISSPELT else 0.0


SHIPPED = files(__package__) / "shipped" / "words.json"


@dataclass(frozen=True)
class WordModel:
    titles: WordCounts = field(default_factory=WordCounts)  # by kind of device
    functions: WordCounts = field(default_factory=WordCounts)  # the same, of function descriptions
    headings: WordCounts = field(default_factory=WordCounts)  # by what a section holds
    rows: WordCounts = field(default_factory=WordCounts)  # by part of the description

    @classmethod
    def shipped(cls) -> Self:
        counts = json.loads(SHIPPED.read_bytes())["counts"]
        return cls(**{name: WordCounts(each) for name, each in counts.items()})

    def as_json(self, data: str) -> str:
        counts = {name: each.counts for name, each in vars(self).items()}
        return json.dumps({"data": data, "counts": counts}, indent=0, sort_keys=True) + "\n"
