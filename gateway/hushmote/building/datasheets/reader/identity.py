"""Finds the device's title, maker and model."""

import re
from collections import Counter
from collections.abc import Iterator

from hushmote.building.datasheets.description import Fact, Part
from hushmote.building.datasheets.reader.document import Document, Form
from hushmote.building.datasheets.reader.examples import HEADINGS
from hushmote.building.datasheets.reader.words import words_of

_LONGEST_TITLE = 150
_PART_NUMBER = re.compile(
    r"\b(?!RS-?\d|IP\d\d\b|PM\d|SO[TP]|[A-Z]?QFN|ISO|IEC)[A-Z]{2,}\d?[A-Z]*-?\d{2,}[A-Z\d]*\b"
)
_COPYRIGHT = re.compile(
    r"(?:Copyright|©)(?: ?(?:©|\([cC]\)))?[ \d,-]*(?:by )?"
    r"((?!All\b)[A-Z][\w&-]+(?: (?!All\b)[A-Z&][\w&-]*){0,3})"
)
_COMPANY = re.compile(r",? (?:Incorporated|Inc|Ltd|Limited|LLC|GmbH|AG|Corp|Corporation|Co)\b.*")
_HOST = re.compile(r"https?://(?:[\w-]+\.)*?([\w-]+)(?:\.com?)?\.[a-z]+(?:/|$)")
_SHARED_HOSTS = (
    "github",
    "githubusercontent",
    "wikipedia",
    "youtube",
    "google",
    "amazon",
    "twitter",
    "facebook",
)
_USUAL_HEADINGS = {frozenset(words_of(phrase)) for _, phrase in HEADINGS}


def _fact(concept: str, value: str, words: str, page: int = 1, section: str = "") -> Fact:
    return Fact(concept, Part.IDENTIFICATION, words, page, section, text=value)


def title_of(document: Document) -> Fact | None:
    opening = [block for block in document.blocks[:60] if block.page == 1 and block.form is not Form.ROW]
    headings = [block.text for block in opening if block.form is Form.HEADING and block.level == 1]
    # A web page's own title adds the shop's name to its heading, and a word processor's is a file's name.
    stated = "" if re.search(r"(?i)\.(?:docx?|pdf|indd|fm)$|^untitled", document.title) else document.title
    early = [block.text for block in opening[:3] if block.form is Form.HEADING]
    within = [text for text in headings if stated.startswith(text) and " " in text]
    for text in (*within, stated, *headings[:1], *early[:2], *(block.text for block in opening[:1])):
        if (
            not re.search(r"://|^[{<]", text)
            and len(text) <= _LONGEST_TITLE
            and (words := frozenset(words_of(text)))
            and words not in _USUAL_HEADINGS
        ):
            return _fact("title", " ".join(text.replace("_", " ").split()), text)
    return None


def identity(document: Document, title: Fact | None) -> Iterator[Fact]:
    """To be trusted less than a row that names the maker or the model."""
    if maker := next(_makers(document), None):
        yield maker
    if not title:
        return
    if found := _PART_NUMBER.search(title.text):
        yield _fact("model", found[0], title.text)
        return
    # A chip's datasheet has its number alone at the head of its pages. A module's names chips in passing.
    alone = Counter(block.text for block in document.blocks if _PART_NUMBER.fullmatch(block.text))
    if document.blocks[-1].page > 1 and alone and (best := alone.most_common(1)[0])[1] > 1:
        yield _fact("model", best[0], best[0], next(b.page for b in document.blocks if b.text == best[0]))
    else:
        yield _fact("model", title.text, title.text)


def _makers(document: Document) -> Iterator[Fact]:
    for block in document.blocks:
        if found := _COPYRIGHT.search(block.text):
            yield _fact("maker", _COMPANY.sub("", found[1]), found[0], block.page)
    is_paged = document.blocks and document.blocks[-1].page > 1
    if document.author and (_COMPANY.search(document.author) or not is_paged):  # a PDF's may be a person
        yield _fact("maker", _COMPANY.sub("", document.author), document.author, section="properties")
    links = [(found[1], link) for link in document.links if (found := _HOST.match(link[:200]))]
    links = [(host, link) for host, link in links if host not in _SHARED_HOSTS]
    for host, count in Counter(host for host, _ in links).most_common(1):
        if count >= 3 and 2 * count > len(links):
            yield _fact("maker", host, next(link for each, link in links if each == host), section="links")
