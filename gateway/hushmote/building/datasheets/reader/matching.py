"""Matches a row's label to the most similar concept of the ontology."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hushmote.building.datasheets.description import Part
from hushmote.building.datasheets.ontology import MEASURANDS, Concept, concepts_with
from hushmote.building.datasheets.reader.words import words_of
from hushmote.store.descriptions import Lesson
from hushmote_models.datasheets.model import similarity

THRESHOLD = 0.75  # from the sweep in `make bench-datasheets`

_FILLERS = frozenset(
    words_of(
        "wide ultra typical typ max maximum min minimum recommended dc default total mode relative single "
        "extended flexible only about approx over main value module product applicable supported required"
    )
)
# With one of these words a label means something else: "supply voltage ripple" is no supply voltage.
QUALIFIERS = frozenset(
    words_of(
        "rejection ripple threshold coefficient offset drift reset ramp slew dependence change accuracy "
        "io ios vddio interface heater led programming junction storage soldering compensation "
        "standby shutdown sleep pullup"
    )
)
_IMPLIED = {"V": "voltage", "A": "current", "°C": "temperature", "%": "humidity"}
_OF_A_QUANTITY = ("measuring_range", "accuracy", "resolution", "repeatability", "drift", "response_time")


class Match(NamedTuple):
    concept: Concept | None
    similarity: float


@lru_cache(maxsize=4096)
def label_words(label: str) -> frozenset[str]:
    """A label's significant words. Those in brackets are a symbol or a condition, unless they are all."""
    words = frozenset(words_of(re.sub(r"\([^)]*\)?", " ", label)) or words_of(label))
    return words - _FILLERS or words


class Matcher:
    def __init__(self, lessons: Iterable[Lesson] = (), threshold: float = THRESHOLD) -> None:
        lessons = list(lessons)
        self.concepts = concepts_with(lessons)
        self.threshold = threshold
        self._taught = {label_words(each.label): each.concept for each in lessons if each.by_owner}
        self._labels = [
            (label_words(label), each) for each in self.concepts.values() for label in each.labels
        ]
        self._by_start: dict[str, set[int]] = {}  # only labels that share the start of a word can be similar
        for at, (words, _) in enumerate(self._labels):
            for word in words:
                self._by_start.setdefault(word[:3], set()).add(at)

    def is_taught(self, label: str) -> bool:
        return label_words(label) in self._taught

    def match(self, label: str, unit: str = "", part: str = "") -> Match:
        """Finds the most similar concept that can have this unit. The part breaks a tie.

        The unit also implies a word, so that "Supply" in volts matches "supply voltage".
        """
        words = label_words(label)
        if words in self._taught:
            return Match(self.concepts.get(self._taught[words]), 2)
        if len(words) > 8:
            return Match(None, 0)
        implied = frozenset(
            [_IMPLIED[unit]] if unit in _IMPLIED and (unit != "%" or "operating" in words) else []
        )
        unqualified = _without_quantities(words)
        best, best_rank = None, (0.0, False, 0.0)
        for at in sorted({at for word in words for at in self._by_start.get(word[:3], ())}):
            known, concept = self._labels[at]
            if (unit and concept.units and unit not in concept.units) or (
                concept.part != Part.INTERFACE and words & QUALIFIERS - known
            ):
                continue
            score = plain = similarity(words, known)
            if concept.units:
                score = max(score, similarity(words - {"range"} | implied, known | implied) - 0.01)
            if concept.name in _OF_A_QUANTITY and unit not in ("V", "A"):
                score = max(score, similarity(unqualified, known))
            if (rank := (score, concept.part == part, plain)) > best_rank:
                best, best_rank = concept, rank
        return Match(best if best_rank[0] >= self.threshold else None, best_rank[0])


@lru_cache(maxsize=4096)
def _without_quantities(words: frozenset[str]) -> frozenset[str]:
    """Drops the names of quantities, so that "humidity accuracy" matches "accuracy"."""
    return frozenset(
        word for word in words if not any(q.pattern.fullmatch(word) for q in MEASURANDS.values())
    )
