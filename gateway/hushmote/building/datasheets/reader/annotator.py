"""Runs the reader's steps in order: file, sections, kind of device, specifications, maker and model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hushmote.building.datasheets.description import Description, Fact, Part
from hushmote.building.datasheets.reader.corrections import with_corrections
from hushmote.building.datasheets.reader.document import Document
from hushmote.building.datasheets.reader.files import read_file
from hushmote.building.datasheets.reader.identity import maker_and_model, title_of
from hushmote.building.datasheets.reader.matching import Matcher, label_words
from hushmote.building.datasheets.reader.mentions import (
    Sentence,
    function_sentences,
    interfaces_and_networks,
    measured_quantities,
    sentences_in,
)
from hushmote.building.datasheets.reader.sections import Section, split_into_sections
from hushmote.building.datasheets.reader.specifications import resolved, specification_facts
from hushmote.building.datasheets.reader.words import DEVICES, is_english, words_of
from hushmote.errors import UserError
from hushmote.store.descriptions import Correction, Lesson
from hushmote_models.datasheets.model import WordModel, classify

_OWNERS_WEIGHT = 5  # examples that one correction counts as
_NAMES_OF_DEVICES = [frozenset(words_of(phrase)) for _, phrase in DEVICES]


class Outline(NamedTuple):
    title: Fact | None
    sections: list[Section]
    sentences: list[Sentence]

    @property
    def title_words(self) -> list[str]:
        return words_of(self.title.text) if self.title else []

    @property
    def function_words(self) -> list[str]:
        opening = function_sentences(self.sentences) or self.sentences[:20]
        return words_of(" ".join(sentence.text for sentence in opening))


def read_datasheet(path: str | os.PathLike[str]) -> Description:
    """Describes the device of a PDF, HTML, Markdown or text datasheet. It needs no site.

    Raises UserError, with the cause, for a file that cannot be read.
    """
    return Annotator(WordModel.shipped()).annotate(Path(path))


def outline(document: Document, model: WordModel) -> Outline:
    title = title_of(document)
    sections = split_into_sections(document, title.text if title else "", model.headings)
    return Outline(title, sections, sentences_in(sections))


class Annotator:
    def __init__(
        self, model: WordModel, lessons: Sequence[Lesson] = (), corrections: Sequence[Correction] = ()
    ) -> None:
        """Trains the model further on a site's lessons and corrections."""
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
        try:
            return self.describe(*read_file(path))
        except (UserError, OSError) as error:
            raise UserError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None

    def describe(self, document: Document, digest: str = "") -> Description:
        own = {each.concept: each.value for each in self._corrections if each.digest == digest}
        if is_english(" ".join(block.text for block in document.blocks[:300])[:6000]):
            facts = self._facts(document, own.get("kind"))
            note = "" if facts else "it does not seem to describe a device"
        else:
            facts, note = [], "it is not in English, so nothing was read from it"
        return Description(digest, with_corrections(facts, own), note)

    def _facts(self, document: Document, owners_kind: str | None) -> list[Fact]:
        title, sections, sentences = found = outline(document, self._model)
        rows = specification_facts(sections, self._model.rows, self.matcher)
        in_title, in_function = found.title_words, found.function_words
        words = {*in_title, *in_function}
        names_a_device = any(name <= words for name in _NAMES_OF_DEVICES)
        if not names_a_device and not any(row.concept and row.unit in ("V", "A") for row in rows):
            return []
        kind = owners_kind or classify([(self._model.titles, in_title), (self._model.functions, in_function)])
        function = function_sentences(sentences)
        facts = [title] if title else []
        if kind and (names_a_device or function or self._model.titles.known(in_title)):
            basis = [*facts, *(each.fact("", Part.FUNCTION, "") for each in (function or sentences)[:1])]
            quoted = " | ".join(fact.words for fact in basis)
            facts.append(Fact("kind", Part.FUNCTION, quoted, basis[-1].page, basis[-1].section, text=kind))
        facts += [each.fact("function", Part.FUNCTION, each.text) for each in function[:3]]
        measures = measured_quantities(title, sentences, rows) if kind == "sensor" else []
        facts += [*measures, *interfaces_and_networks(title, sentences, kind or "", document.is_pdf)]
        specified, names = (
            resolved(rows, [fact.text for fact in measures]),
            list(maker_and_model(document, title)),
        )
        # A product page's row names the device. A PDF's tables list order codes, and other parts.
        return [*facts, *names, *specified] if document.is_pdf else [*facts, *specified, *names]
