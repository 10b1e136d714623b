"""From a document to a description."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hushmote.building.datasheets.description import Description, Fact, Part
from hushmote.building.datasheets.reader.corrections import corrected
from hushmote.building.datasheets.reader.document import Document
from hushmote.building.datasheets.reader.examples import DEVICES
from hushmote.building.datasheets.reader.files import read_file
from hushmote.building.datasheets.reader.identity import identity, title_of
from hushmote.building.datasheets.reader.matching import Matcher, label_words
from hushmote.building.datasheets.reader.mentions import (
    Sentence,
    connections,
    function_sentences,
    measured,
    sentences_in,
)
from hushmote.building.datasheets.reader.sections import Section, divide
from hushmote.building.datasheets.reader.specifications import settled, specification_facts
from hushmote.building.datasheets.reader.words import is_english, words_of
from hushmote.store.descriptions import Correction, Lesson
from hushmote_models.datasheets.model import WordModel
from hushmote_models.datasheets.naive_bayes import classify

_OWNERS_WEIGHT = 5  # examples that one correction counts as
_NAMES_OF_DEVICES = [frozenset(words_of(phrase)) for _, phrase in DEVICES]


class Outline(NamedTuple):
    title: Fact | None
    sections: list[Section]
    said: list[Sentence]

    @property
    def title_words(self) -> list[str]:
        return words_of(self.title.text) if self.title else []

    @property
    def function_words(self) -> list[str]:
        sentences = function_sentences(self.said) or self.said[:20]
        return words_of(" ".join(sentence.text for sentence in sentences))


def outline(document: Document, model: WordModel) -> Outline:
    title = title_of(document)
    sections = divide(document, title.text if title else "", model.headings)
    return Outline(title, sections, sentences_in(sections))


class Annotator:
    def __init__(
        self, model: WordModel, lessons: Sequence[Lesson] = (), corrections: Sequence[Correction] = ()
    ) -> None:
        """Adds to the model what the site has learnt."""
        self._model = model
        self._corrections = corrections
        self.matcher = Matcher(lessons)
        for lesson in lessons:
            if lesson.concept and lesson.part != Part.UNSORTED:
                model.rows.learn(
                    lesson.part, label_words(lesson.label), _OWNERS_WEIGHT if lesson.by_owner else 1
                )
        for correction in corrections:
            if correction.concept == "kind" and correction.value in model.titles.counts:
                model.titles.learn(correction.value, words_of(correction.title), _OWNERS_WEIGHT)

    def annotate(self, path: Path) -> Description:
        return self.describe(*read_file(path))

    def describe(self, document: Document, digest: str = "") -> Description:
        own = {each.concept: each.value for each in self._corrections if each.digest == digest}
        if is_english(" ".join(block.text for block in document.blocks[:300])[:6000]):
            facts = self._facts(document, own.get("kind"))
            note = "" if facts else "it does not seem to describe a device"
        else:
            facts, note = [], "it is not in English, so nothing was read from it"
        return Description(digest, corrected(facts, own), note)

    def _facts(self, document: Document, owners_kind: str | None) -> list[Fact]:
        title, sections, said = found = outline(document, self._model)
        rows = specification_facts(sections, self._model.rows, self.matcher)
        in_title, in_function = found.title_words, found.function_words
        words = {*in_title, *in_function}
        names_a_device = any(name <= words for name in _NAMES_OF_DEVICES)
        if not names_a_device and not any(row.concept and row.unit in ("V", "A") for row in rows):
            return []
        kind = owners_kind or classify([(self._model.titles, in_title), (self._model.functions, in_function)])
        function = function_sentences(said)
        facts = [title] if title else []
        if kind and (names_a_device or function or self._model.titles.known(in_title)):
            basis = [*facts, *(each.fact("", Part.FUNCTION, "") for each in (function or said)[:1])]
            quoted = " | ".join(fact.words for fact in basis)
            facts.append(Fact("kind", Part.FUNCTION, quoted, basis[-1].page, basis[-1].section, text=kind))
        facts += [each.fact("function", Part.FUNCTION, each.text) for each in function[:3]]
        measures = measured(title, said, rows) if kind == "sensor" else []
        facts += [*measures, *connections(title, said, kind or "")]
        return [*facts, *settled(rows, [fact.text for fact in measures]), *identity(document, title)]
