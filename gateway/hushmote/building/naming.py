"""Names as IRIs and ucodes, and what a name gives away."""

import hashlib
import re
import unicodedata
from urllib.parse import quote, unquote

BASE = "urn:hushmote:"
_NAMED_LEVELS = {"ground": 0, "g": 0, "gf": 0, "eg": 0, "basement": -1, "cellar": -1} | {
    word: level for level, word in enumerate(("first", "second", "third", "fourth", "fifth", "sixth"), 1)
}


def iri(kind: str, *names: str) -> str:
    return BASE + ":".join((kind, *(quote(name, safe="") for name in names)))


def local_name(text: str) -> str:
    """The last part of an IRI."""
    return unquote(re.split("[#/:]", text.rstrip("#/"))[-1])


def ucode(node: str, channel: str = "") -> str:
    """128 bits for a node or one of its channels. `node` is its permanent id, as `Places.ucode` gives it."""
    return hashlib.blake2b(f"{node}\0{channel}".encode(), digest_size=16).hexdigest().upper()


def folded(name: str) -> str:
    """What is left to compare of "Living Room", "living_room" and "living-room". A minus sign stays."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?:[\s_]|(?<=[^\s_])-)+", " ", text).strip()


def words(name: str) -> str:
    """Also parts "OutdoorTemperature"."""
    return folded(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name))


def level_in(name: str) -> int | None:
    """As in "Level 2", "floor_3", "2nd floor", "B1F" and "Ground floor"."""
    text = re.sub(r"floor|level|storey|story|etage|lvl", " ", folded(name)).strip()
    if found := re.fullmatch(r"(-|b|basement)?[ lf]*(\d{1,3})(?:st|nd|rd|th|f|\.)?", text):
        return -int(found[2]) if found[1] else int(found[2])
    return _NAMED_LEVELS.get(text)
