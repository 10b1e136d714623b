"""Trains the word statistics. Run as a module, it rebuilds the shipped ones."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hushmote.building.datasheets.ontology import CONCEPTS
from hushmote.building.datasheets.reader.annotator import outline
from hushmote.building.datasheets.reader.document import Document
from hushmote.building.datasheets.reader.files import read_file
from hushmote.building.datasheets.reader.matching import Matcher, label_words
from hushmote.building.datasheets.reader.specifications import specification_facts
from hushmote.building.datasheets.reader.words import DEVICES, HEADINGS, words_of
from hushmote_models.datasheets.model import SHIPPED, WordCounts, WordModel

_LEAST_PAGES = 3  # that must share a word. A rarer one is some product's name
_EXAMPLES_WEIGHT = 3
_DATA = "Word counts from {} model-labelled product pages by Seeed Studio, and from model-labelled examples"


class Page(NamedTuple):
    document: Document
    label: dict[str, Any]


def labelled_pages(folder: Path) -> list[Page]:
    labels = [json.loads(line) for line in (folder / "labels.jsonl").read_text("utf-8").splitlines()]
    labels.sort(key=lambda label: label["file"])
    return [Page(read_file(folder / "pages" / label["file"])[0], label) for label in labels]


def train(pages: Sequence[Page]) -> WordModel:
    model, matcher = WordModel(), Matcher()
    for role, heading in HEADINGS:
        model.headings.learn(role, words_of(heading))
    for concept in CONCEPTS.values():
        for label in concept.labels:
            model.rows.learn(concept.part, label_words(label), _EXAMPLES_WEIGHT)
    rows = WordCounts(model.rows.counts)
    for document, labels in pages:
        found = outline(document, model)
        if labels["kind"] != "unscored":
            model.titles.learn(labels["kind"], found.title_words)
            model.functions.learn(labels["kind"], found.function_words)
        # The dictionary grows by its own sorting, of the rows that the ontology vouches for.
        for fact in specification_facts(found.sections, model.rows, matcher):
            if fact.concept:
                rows.learn(fact.part, label_words(fact.label))
    titles, functions = _general_words(model.titles), model.functions.without_rare(_LEAST_PAGES)
    for kind, name in DEVICES:
        titles.learn(kind, words_of(name), _EXAMPLES_WEIGHT)
        functions.learn(kind, words_of(name), _EXAMPLES_WEIGHT)
    return WordModel(titles, functions, model.headings, rows.without_rare(2))


def _general_words(titles: WordCounts) -> WordCounts:
    """Keeps the words for kinds of device. The rest of a title names one vendor's product line."""
    general = {word for _, name in DEVICES for word in words_of(name)}
    return WordCounts(
        {kind: {word: seen[word] for word in general & seen.keys()} for kind, seen in titles.counts.items()}
    )


def shipped_text(folder: Path) -> str:
    pages = labelled_pages(folder)
    return train(pages).as_json(_DATA.format(len(pages)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuilds the shipped datasheet model.")
    parser.add_argument("folder", type=Path, help="holds labels.jsonl and pages/")
    Path(str(SHIPPED)).write_text(shipped_text(parser.parse_args().folder), "utf-8")
