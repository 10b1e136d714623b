"""Grows the ontology from a datasheet's unmatched rows, and from what the owner says of a label."""

import re
from collections.abc import Iterator

from hushmote.building.datasheets.description import Description, Fact, Part
from hushmote.building.datasheets.reader.corrections import NOTHING
from hushmote.building.datasheets.reader.matching import Matcher, label_words
from hushmote.building.datasheets.reader.words import words_of
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.store.descriptions import Lesson
from hushmote_models.datasheets.similarity import similarity

_ROW_PARTS = (Part.PERFORMANCE, Part.INTERFACE, Part.WORKING_CONDITION)
_LONGEST_NAME = 4  # words


def grown_from(description: Description, matcher: Matcher) -> Iterator[Lesson]:
    """Each section is a subtree: its heading is the root, and its unmatched labels are the leaves.

    They go under the concept or part that is like the root. Failing that, they go beside a concept that
    one of the section's other rows matched. Failing that, they go under the top.
    """
    sections: dict[str, list[Fact]] = {}
    for fact in description.facts:
        if fact.label and not fact.is_absolute_maximum:
            sections.setdefault(fact.section, []).append(fact)
    for heading, facts in sections.items():
        root, root_part = _like(heading, matcher)
        for fact in facts:
            words = words_of(re.sub(r"\(.*", "", fact.label))
            name = "_".join(words)
            if fact.concept or not 0 < len(words) <= _LONGEST_NAME or _is_taken(name, matcher):
                continue
            matched = [each for each in facts if each.concept and each.part in _ROW_PARTS]
            companion = next((each for each in matched if each.part == fact.part), next(iter(matched), None))
            if root:
                yield Lesson(fact.label, name, root_part, root)
            elif companion:
                part = companion.part if fact.part == Part.UNSORTED else fact.part
                yield Lesson(fact.label, name, part, part, companion.concept)
            else:
                yield Lesson(fact.label, name, fact.part)


def _like(heading: str, matcher: Matcher) -> tuple[str, str]:
    """The part or the concept that a heading is like, and its part."""
    for part in _ROW_PARTS:
        if similarity(label_words(heading), label_words(part.replace("_", " "))) >= matcher.threshold:
            return part, part
    concept = matcher.match(heading).concept
    return (concept.name, concept.part) if concept else ("", "")


def _is_taken(name: str, matcher: Matcher) -> bool:
    return name in (*matcher.concepts, *Part, "title", "kind", "measures", "network", "property")


def taught(label: str, meaning: str, matcher: Matcher) -> Lesson:
    """`meaning` is a concept, PART/NAME for a new one, or NOTHING."""
    if not label_words(label):
        raise UserError(f'"{label}" has no word to know it by')
    if meaning == NOTHING:
        return Lesson(label, "", Part.UNSORTED, by_owner=True)
    part, _, name = meaning.rpartition("/")
    if known := matcher.concepts.get(name):
        return Lesson(label, name, known.part, known.parent, by_owner=True)
    if part in _ROW_PARTS and re.fullmatch(r"[a-z][a-z0-9_]{0,60}", name) and not _is_taken(name, matcher):
        return Lesson(label, name, part, part, by_owner=True)
    raise UserError(
        f'there is no concept "{meaning}". For a new one, write PART/new_name, where PART is one of '
        f"{', '.join(_ROW_PARTS)}. {suggestion(name, list(matcher.concepts))}"
    )
