"""Finds the device's title, maker and model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hushmote.building.datasheets.description import Fact, Part
from hushmote.building.datasheets.reader.document import Block, Document, Form
from hushmote.building.datasheets.reader.mentions import quantities_named
from hushmote.building.datasheets.reader.words import DEVICES, HEADINGS, words_of

_LONGEST_TITLE = 150
_PART_NUMBER = re.compile(
    r"\b(?!RS-?\d|IP\d\d\b|PM\d|SO[TP]|TO-|[A-Z]?[QD]FN|[LB]GA|[MT]?S?SOP|SOIC|ISO|IEC|AEC|[CNS]O2|Rev)"
    r"(?:[A-Z]{2,}\d?[A-Z]*-?\d[\dx]|Si\d\d|[A-Z]\d[A-Z]{2,}\d|[A-Z]{3}\d[A-Z]{2})[A-Z\dx]*(?:-(?=[A-Z\d]*[A-Z])[A-Z\d]{2,6})?\b"
)
_LEGAL_FORM = r"(?i:Incorporated|Inc|Ltd|Limited|LLC|GmbH|Corp|Corporation)|AG|Co|CO(?=\.)|B\.V|N\.V"
# A notice has a sign, a year or a legal form. The word alone is not enough, as in "the Copyright Act".
_COPYRIGHT = re.compile(
    rf"""(?x) (?: © | \([cC]\)(?=\ ?\d{{4}})
                | (?i:copyright)(?=\ ?\d{{4}} | (?:\ \w+){{1,3}},?\ (?:{_LEGAL_FORM})\b)
                | ^(?=\d{{4}}[\d,-]*(?:\ [A-Z]\w+){{1,3}},?\ (?:{_LEGAL_FORM})\b) )
    (?:\ ?(?i:copyright))? [\ \d,-]* (?:by\ )?
    ((?!All\b)[A-Za-z][\w&-]+ (?:\ (?!All\b)[A-Z&][\w&-]*){{0,3}})"""
)
_COMPANY = re.compile(rf",? (?:{_LEGAL_FORM})\b.*")
_INCORPORATED = re.compile(rf"\b((?:[A-Z][\w&-]+ ){{0,2}}[A-Z][\w&-]+),? (?:{_LEGAL_FORM})\b")
_WEB_ADDRESS = re.compile(r"(?:www\.|@|https?://)([a-z][a-z-]+)\.(?:com|net|de|ch|cn|co)\b")
_NOT_A_TITLE = re.compile(r"(?i)\.(?:docx?|pdf|indd|fm|book)$|^untitled|^microsoft word")
_KIND_OF_DOCUMENT = re.compile(r"(?i)\b(?:(?:preliminary|final|product|technical) )*data ?sheet\b")
_HOST = re.compile(r"https?://(?:[\w-]+\.)*?([\w-]+)(?:\.com?)?\.[a-z]+(?:/|$)")
_SHARED_HOSTS = {
    "github",
    "githubusercontent",
    "wikipedia",
    "youtube",
    "google",
    "amazon",
    "twitter",
    "facebook",
}
_NAMES_OF_DEVICES = {words[0] for _, phrase in DEVICES if len(words := words_of(phrase)) == 1}
_USUAL_HEADINGS = {frozenset(words_of(phrase)) for _, phrase in HEADINGS}


def _fact(concept: str, value: str, words: str, page: int = 1, section: str = "") -> Fact:
    return Fact(concept, Part.IDENTIFICATION, words, page, section, text=value)


def title_of(document: Document) -> Fact | None:
    for text in _titles(document):
        if _could_be_title(text):
            return _fact("title", " ".join(text.replace("_", " ").split()), text)
    return None


def _could_be_title(text: str) -> bool:
    words = frozenset(words_of(text))
    is_plain = len(text) <= _LONGEST_TITLE and not re.search(r"://|www\.|^[{<]", text)
    return is_plain and bool(words) and words not in _USUAL_HEADINGS


def _titles(document: Document) -> Iterator[str]:
    """The likeliest first."""
    # A PDF's own properties are often those of the template that it was made from.
    shown = [_KIND_OF_DOCUMENT.sub("", text).strip(" -:") for text in document.display]
    shown = list(filter(_could_be_title, shown))[:6]
    number = next((found[0] for text in shown if (found := _PART_NUMBER.search(text))), "")
    for text in shown:
        if _NAMES_OF_DEVICES & {*words_of(text)} or quantities_named(text):
            yield text if _PART_NUMBER.search(text) else f"{number} {text}".strip()
    opening = [block for block in document.blocks[:60] if block.page == 1 and block.form is not Form.ROW]
    headings = [block.text for block in opening if block.form is Form.HEADING and block.level == 1]
    stated = "" if _NOT_A_TITLE.search(document.title) else document.title
    # A web page's own title adds the shop's name to its heading.
    yield from (text for text in headings if stated.startswith(text) and " " in text)
    yield from (stated, *headings[:1])
    yield from [block.text for block in opening[:3] if block.form is Form.HEADING][:2]
    lines = [block.text for block in opening[:2]]
    if len(lines) == 2 and _PART_NUMBER.fullmatch(lines[0]) and _could_be_title(lines[1]):
        yield " ".join(lines)
    yield from lines[:1]


def maker_and_model(document: Document, title: Fact | None) -> Iterator[Fact]:
    """The maker and the model."""
    if maker := _maker(document):
        yield maker
    if title:
        yield _model(document, title)


def _model(document: Document, title: Fact) -> Fact:
    """The part number in the title, or else the one of a PDF's first page that its text uses most."""
    if found := _PART_NUMBER.search(title.text):
        return _fact("model", found[0], title.text)
    if document.is_pdf:
        uses = Counter(number for block in document.blocks for number in _PART_NUMBER.findall(block.text))
        first_page = [*document.margins, *document.blocks[:8]]
        lines = [*document.display, document.title, *(block.text for block in first_page if block.page == 1)]
        named = {number: line for line in reversed(lines) for number in _PART_NUMBER.findall(line)}
        if named and uses[best := max(named, key=uses.__getitem__)]:
            return _fact("model", best, named[best])
    return _fact("model", title.text, title.text)


def _maker(document: Document) -> Fact | None:
    """The company that is named on most pages. Legal text names others, but only once."""
    blocks = [*document.margins, *document.blocks]
    named = [_fact("maker", *found, block.page) for block in blocks for found in _companies(block, document)]
    if document.author and (_COMPANY.search(document.author) or not document.is_pdf):  # else a person's name
        named.append(_fact("maker", _COMPANY.sub("", document.author), document.author, 0, "properties"))
    if document.is_pdf:
        named += _owners_of_addresses(blocks)
    if not named:
        return _most_linked(document.links)
    votes = Counter(word for word, _, _ in {(_first_word(it), it.page, it.section) for it in named})
    best = max(named, key=lambda fact: (votes[_first_word(fact)], not fact.text.isupper()))
    return replace(best, page=best.page or 1)


def _first_word(fact: Fact) -> str:
    return fact.text.casefold().partition(" ")[0]


def _companies(block: Block, document: Document) -> Iterator[tuple[str, str]]:
    """Each name, with the words that it is in."""
    for cell in block.cells:
        found = _COPYRIGHT.search(cell)
        if found and found[1].islower() and not _COMPANY.match(cell, found.end()):
            found = None  # as in "Copyright 2020 applies"
        if not found and document.is_pdf and "trademark" not in cell:
            found = _INCORPORATED.search(cell[:200])
        if found:
            yield _COMPANY.sub("", found[1]), found[0]


def _owners_of_addresses(blocks: Sequence[Block]) -> Iterator[Fact]:
    """The company of an address such as www.bosch-sensortec.com, as the sheet spells its name."""
    pages: dict[str, set[int]] = {}
    for block in blocks:
        for host in _WEB_ADDRESS.findall(block.text.lower()):
            pages.setdefault(host, set()).add(block.page)
    for host in sorted(pages.keys() - _SHARED_HOSTS, key=lambda host: (-len(pages[host]), host))[:2]:
        spelling = re.compile(
            rf"(?<![\w.@/-])(?=[A-Z])(?i:{'[ -]?'.join(host.replace('-', ''))})\b(?![.@]\w)"
        )
        if len(host) > 2 and (found := next(filter(None, (spelling.search(it.text) for it in blocks)), None)):
            yield from (_fact("maker", found[0], host, page, "web address") for page in sorted(pages[host]))


def _most_linked(addresses: Sequence[str]) -> Fact | None:
    links = [(found[1], link) for link in addresses if (found := _HOST.match(link[:200]))]
    links = [(host, link) for host, link in links if host not in _SHARED_HOSTS]
    for host, count in Counter(host for host, _ in links).most_common(1):
        if count >= 3 and 2 * count > len(links):
            return _fact("maker", host, next(link for each, link in links if each == host), section="links")
    return None
