"""Splits text into sentences and normalised words, and loads the example phrases of examples.toml."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files

_SMALL_WORDS = (
    "the and of to is for with it this that can be are by you from or on as at an",
    "der die das und ist mit für von ein eine zu bis le la les et est des pour avec une du el los las es "
    "para con una del il di che è het een van voor och att för är não uma się jest",
)
_ENGLISH, _FOREIGN = (frozenset(words.split()) for words in _SMALL_WORDS)
_EMPTY = _ENGLISH | {"a", "in", "its", "your", "we", "our", "has", "have", "which", "will"}
_SYNONYMS = {
    word: words[0]
    for line in (
        "operating operation operational operate work working",
        "supply vcc vdd vs supplied",
        "measurement measuring measure measured measurable",
        "detection detecting detect detectable",
        "temperature temp",
        "humidity rh",
        "environment environmental",
        "voltage volt",
        "communication communicate",
        "analog analogue",
        "specification spec",
        "i2c iic",
    )
    if (words := line.split())
    for word in words
}


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    return _SYNONYMS.get(word, word)


def words_of(text: str) -> list[str]:
    found = re.findall(r"[a-z][a-z0-9]+", text.lower().replace("i/o", "io"))
    return [_stem(word) for word in found if word not in _EMPTY]


def is_english(text: str) -> bool:
    """Judges by script and by common words. A bare list of specifications has none of those, and passes."""
    letters = re.findall(r"[^\W\d_]", text)
    words = re.findall(r"[^\W\d_]+", text.lower())
    foreign = sum(word in _FOREIGN for word in words)
    is_latin = sum(letter > "\u024f" for letter in letters) <= 0.25 * len(letters)
    return is_latin and (foreign < 3 or foreign < sum(word in _ENGLISH for word in words))


def split_sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[a-z]{2}\.)(?=[A-Z][a-z])", text)


_FILE = tomllib.loads((files(__package__) / "examples.toml").read_text("utf-8"))
HEADINGS, DEVICES = (
    [(label, phrase.strip()) for label, phrases in _FILE[table].items() for phrase in phrases.split(",")]
    for table in ("headings", "kinds")
)
